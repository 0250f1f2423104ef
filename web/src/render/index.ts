/** Draws a graph document. It needs no framework, and works inside a shadow root. */

export type { Direction } from "../layout/geometry";
export type { Anchor } from "./anchors";
export type { Colouring } from "./colouring";
export type { SvgPicture } from "./export";
export { GraphView, type ViewOptions } from "./graph-view";
export { SHORTCUTS } from "./keyboard";
export type { PictureState, Survey } from "./picture-state";
export type { Theme } from "./style";
