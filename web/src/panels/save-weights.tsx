/** Saves all the weights of the open file as safetensors. */

import { collect, download } from "../app/bytes.ts";
import type { ViewerStore } from "../app/store.ts";
import { formatBytes, plural } from "./format.ts";
import { Icon } from "./icons.tsx";

async function saveWeights(store: ViewerStore): Promise<void> {
  const say = (text: string) => {
    store.notice.value = { text, isError: false };
  };
  const overview = store.overview.peek();
  const { tensors, bytes, notes } = await store.request("weightsFile", {});
  const blob = await collect((position) => {
    if (store.overview.peek() !== overview) throw new Error("The weights were not saved: another file was opened.");
    say(`Saving the weights: ${formatBytes(position)} of ${formatBytes(bytes)}…`);
    return store.request("weights", { position });
  });
  download(blob, `${overview?.name.replace(/\.[a-z]\w*$/i, "") || "weights"}.safetensors`);
  say([`Saved ${plural(tensors, "tensor")}`, ...notes].map((sentence) => `${sentence}.`).join(" "));
}

export function SaveWeights({ store, onStart }: { store: ViewerStore; onStart?(): void }) {
  if (!store.backend.value?.isLive) return null;
  const save = () => {
    onStart?.();
    store.attempt(saveWeights(store));
  };
  return (
    <button type="button" class="button" onClick={save}>
      <Icon name="save" />
      Save weights as safetensors
    </button>
  );
}
