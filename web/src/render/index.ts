/** Draws a graph document. It needs no framework, and works inside a shadow root. */

export type { Colouring } from "./colouring";
export type { SvgPicture } from "./export";
export { GraphView, type ViewOptions, type ViewState } from "./graph-view";
export { SHORTCUTS } from "./keyboard";
export type { Theme } from "./style";
