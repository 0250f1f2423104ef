/** Where the user is in one picture. */

import type { BoxId } from "../protocol/graph";
import type { Anchor } from "./anchors";

export interface PictureState {
  open: BoxId[];
  /** The group that fills the screen. */
  focus: BoxId;
  selected: BoxId | null;
  /** The first of these whose box is drawn counts. With none, the camera shows the first screen. */
  camera?: Anchor[];
  /** Groups that open only if there is room. Without `open`, they are those of the document's first screen. */
  offered?: BoxId[];
}

/** What the user has before them, in enough detail to find it again in another drawing. */
export interface Survey extends PictureState {
  camera: Anchor[];
  /** The groups that are drawn, open or closed. */
  drawn: BoxId[];
  /** Whether the camera still shows the first screen. */
  isHome: boolean;
}
