// In a frame the wheel scrolls the page, so nothing else tells the reader that a graph goes on past the edge.
import type { GraphView } from "../render/index.ts";

/** So much of the picture's own margin may lie outside. */
const SLACK = 16;

export function hintAtCutoff(graph: GraphView, container: HTMLElement): void {
  const hint = Object.assign(document.createElement("button"), {
    type: "button",
    className: "button cutoff",
    textContent: "Show all ↓",
    title: "The graph goes on past the edge. Drag it, or show all of it.",
    onclick: () => graph.fit(),
  });
  const update = () => {
    const viewport = container.querySelector(".jv-viewport");
    const drawn = viewport?.querySelector(".jv-stage > svg");
    if (!viewport || !drawn) return;
    const parts = [...drawn.children].map((layer) => layer.getBoundingClientRect()).filter((part) => part.width);
    const room = viewport.getBoundingClientRect();
    hint.hidden = parts.every(
      ({ top, left, bottom, right }) =>
        Math.max(room.top - top, room.left - left, bottom - room.bottom, right - room.right) < SLACK,
    );
    if (!hint.isConnected) viewport.parentElement?.append(hint);
  };
  graph.on("change", update);
  update();
}
