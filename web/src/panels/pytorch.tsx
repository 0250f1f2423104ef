/** The model as PyTorch code, linked with the boxes, and its download. */

import { useState } from "preact/hooks";
import { collect, download } from "../app/bytes.ts";
import type { ViewerStore } from "../app/store.ts";
import { CodeView } from "./code-view.tsx";
import { useAnswer } from "./hooks.ts";
import { Icon } from "./icons.tsx";
import { Failed, Waiting } from "./messages.tsx";
import "../theme/pytorch.css";

export function PyTorchCode({ store, id }: { store: ViewerStore; id: string }) {
  const view = store.shown.value?.key;
  const code = useAnswer(store, "pytorch", {});
  const located = useAnswer(store, "pytorchLine", view && code.value ? { view, id } : null);
  const [clicked, setClicked] = useState<{ id: string; line: number }>();
  if (code.failure) return <Failed failure={code.failure} />;
  if (!code.value) return <Waiting>Decompiling…</Waiting>;

  /** Marks the boxes of a line and selects one: the first, or the next if the line is clicked again. */
  const selectLine = async (line: number) => {
    const ids = view ? await store.request("pytorchBoxes", { view, line }) : [];
    const next = ids[(ids.indexOf(id) + 1) % ids.length];
    if (next !== undefined) {
      setClicked({ id: next, line });
      await store.select({ type: "box", id: next });
    }
    store.graph.mark(ids);
  };
  const { text, warnings } = code.value;
  const isClicked = clicked?.id === id;
  const line = isClicked ? clicked.line : located.value;
  const marked = line ? (text.split("\n")[line - 1] ?? "") : "";
  const column = marked.length - marked.trimStart().length;
  return (
    <>
      <CodeView
        identity={text}
        document={{ text, firstLine: 1, language: "python", label: "PyTorch source" }}
        mark={line ? { line, column, endLine: line, endColumn: marked.length } : undefined}
        shouldScroll={!isClicked}
        onLine={(line) => store.attempt(selectLine(line))}
      />
      {warnings.length > 0 && (
        <ul class="pytorch-warnings" aria-label="Where the code differs from the file">
          {warnings.map((warning) => (
            <li key={warning}>{warning}</li>
          ))}
        </ul>
      )}
    </>
  );
}

export function DownloadPyTorch({ store }: { store: ViewerStore }) {
  const [isBusy, setBusy] = useState(false);
  const save = async () => {
    const name = (store.overview.peek()?.name ?? "model").replace(/\.[^.]*$/, "");
    setBusy(true);
    try {
      download(await collect((position) => store.request("pytorchZip", { position })), `${name}-pytorch.zip`);
    } finally {
      setBusy(false);
    }
  };
  return (
    <button
      type="button"
      class="button pytorch-download"
      title="Download model.py and weights.safetensors"
      aria-label="Download code and weights"
      disabled={isBusy}
      onClick={() => store.attempt(save())}
    >
      <Icon name="save" />
      <span>{isBusy ? "Preparing…" : "Download"}</span>
    </button>
  );
}
