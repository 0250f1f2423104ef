/** The changes of a comparison, and the way from one to the next. */

import type { Selection, ViewerStore } from "../app/store.ts";
import type { Backend } from "../protocol/backend.ts";
import type { ComparisonSummary, Stop } from "../protocol/comparison.ts";

/** The change that was last gone to, from which stepping goes on after the user has looked at something else. */
const lastStops = new WeakMap<Backend, number>();

export function isComparison(store: ViewerStore): boolean {
  return store.overview.value?.isComparison ?? false;
}

export function stopAt(stops: Stop[], selection: Selection | null): number {
  if (selection?.type === "box") return stops.findIndex(({ box }) => box === selection.id);
  return selection?.type === "item" ? stops.findIndex(({ box, path }) => !box && path === selection.row.path) : -1;
}

export async function goTo(store: ViewerStore, { stops, rows }: ComparisonSummary, stop: Stop): Promise<void> {
  const backend = store.backend.peek();
  if (backend) lastStops.set(backend, stops.indexOf(stop));
  if (stop.box) return store.select({ type: "box", id: stop.box });
  if (store.shown.peek()) store.graph.select(null);
  const row = rows.find(({ path }) => path === stop.path) ?? { ...stop, depth: 0, bytes: 0 };
  return store.select({ type: "item", row });
}

export function stepThroughChanges(store: ViewerStore, step: 1 | -1): void {
  const backend = store.backend.peek();
  if (!backend || !isComparison(store)) return;
  const go = (summary: ComparisonSummary) => {
    const { stops } = summary;
    const selected = stopAt(stops, store.selection.peek());
    const from = selected >= 0 ? selected : (lastStops.get(backend) ?? (step > 0 ? -1 : 0));
    return stops.length ? goTo(store, summary, stops[(from + step + stops.length) % stops.length]) : undefined;
  };
  store.attempt(store.request("comparison", {}).then(go));
}
