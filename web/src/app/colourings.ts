/** The colourings that the viewer offers, in the order of its menu. */

import { isComparison } from "../comparing/stepping.ts";
import type { Colouring } from "../render/index.ts";
import type { ViewerStore } from "./store.ts";

interface ColouringChoice {
  id: Colouring;
  /** It follows "Colour by". */
  label: string;
  isOffered?(store: ViewerStore): boolean;
}

export const COLOURINGS: ColouringChoice[] = [
  { id: "kind", label: "kind", isOffered: (store) => !isComparison(store) },
  { id: "kind", label: "change", isOffered: isComparison },
  { id: "moved", label: "weight movement", isOffered: isComparison },
  { id: "parameters", label: "parameters" },
  { id: "flops", label: "FLOPs" },
  { id: "memory", label: "memory" },
];

export function offeredColourings(store: ViewerStore): ColouringChoice[] {
  return COLOURINGS.filter(({ isOffered }) => isOffered?.(store) ?? true);
}

export function nextColouring(store: ViewerStore): Colouring {
  const ids = offeredColourings(store).map(({ id }) => id);
  return ids[(ids.indexOf(store.colouring.value) + 1) % ids.length];
}
