/** The page's buttons that start a comparison, turn it round, and save it. */

import { download } from "../app/bytes.ts";
import { EXAMPLES } from "../app/examples.ts";
import type { Opening, Page } from "../app/page.ts";
import type { FileSource } from "../engine/types.ts";
import { IconButton } from "../panels/icons.tsx";
import { comparisonPage } from "./export.ts";
import { isComparison } from "./stepping.ts";

function chooseOther(onFile: (file: File) => void): void {
  const input = Object.assign(document.createElement("input"), { type: "file" });
  input.addEventListener("change", () => input.files?.[0] && onFile(input.files[0]));
  input.click();
}

async function sourceOf({ sources, example }: Opening): Promise<FileSource> {
  const url = EXAMPLES.find(({ id }) => id === example)?.url;
  return sources.length || !url ? sources[0] : new File([await (await fetch(url)).blob()], `${example}.pt`);
}

export function CompareControls({ page }: { page: Page }) {
  const { store } = page;
  const opening = page.opening.value;
  if (!opening || page.playground.value) return null;
  if (!isComparison(store)) {
    if (opening.sources.length > 1 || !store.backend.value?.isLive) return null;
    const compare = async (file: File) =>
      page.openFiles([await sourceOf(opening), file], opening.member ? { oldMember: opening.member } : undefined);
    return (
      <IconButton
        icon="compare"
        label="Compare with a newer file"
        onClick={() => chooseOther((file) => store.attempt(compare(file)))}
      >
        {!store.isNarrow.value && "Compare"}
      </IconButton>
    );
  }
  if (opening.sources.length !== 2) return null;
  const swap = () => {
    const { oldMember = "", newMember = "" } = opening.options ?? {};
    const options = oldMember || newMember ? { oldMember: newMember, newMember: oldMember } : undefined;
    store.attempt(page.openFiles([...opening.sources].reverse(), options));
  };
  const save = async () => {
    const snapshot = await store.request("storedComparison", {});
    download(await comparisonPage(snapshot, store.overview.peek()?.name ?? ""), "comparison.html");
  };
  return (
    <>
      <IconButton icon="swap" label="Swap old and new" onClick={swap} />
      <IconButton icon="source" label="Save the comparison as HTML" onClick={() => store.attempt(save())}>
        {!store.isNarrow.value && "HTML"}
      </IconButton>
    </>
  );
}
