/** How folds and bookkeeping look while they are closed. */

import type { Box } from "../protocol/graph";
import type { Palette } from "./colouring";

/** The width and height of a box that is only a dot on its edge. */
export const DOT = 8;

/** Another colouring than by kind has something to say of these boxes too. */
export function foldClass(box: Box, isOpen: boolean, palette: Palette): string | undefined {
  if (isOpen || palette.colouring !== "kind") return undefined;
  if (box.isQuiet) return "jv-quiet";
  return box.role === "fold" ? `jv-solid jv-is-${box.category}` : undefined;
}
