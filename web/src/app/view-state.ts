/** The one record of what the user is looking at. Every change keeps it, the link holds it, and Back walks it. */

import type { ViewKey } from "../protocol/session.ts";
import type { Direction, PictureState } from "../render/index.ts";

export interface ViewState {
  function?: string;
  exact?: boolean;
  inputs?: string[];
  /** Values for the named sizes of the inferred inputs. */
  sizes?: ViewKey["sizes"];
  /** The inputs and sizes of the functions that are not on screen. */
  others?: { function: string; inputs?: string[]; sizes?: ViewKey["sizes"] }[];
  view?: PictureState;
  /** The path of a selected module that has no box of its own. */
  module?: string;
  /** The path of a checkpoint's selected row. */
  item?: string;
  colouring?: string;
  direction?: Direction;
  extras?: Record<string, string>;
}

/** By form, the text of each field that is typed but not applied yet. */
export type Drafts = Record<string, string[]>;

export function isSameKey(a: ViewKey, b: ViewKey | undefined): boolean {
  return (
    a.function === b?.function &&
    a.exact === b.exact &&
    JSON.stringify([a.inputs, a.sizes]) === JSON.stringify([b.inputs, b.sizes])
  );
}
