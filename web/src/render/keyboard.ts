/** Where the arrow keys lead. */

import type { Rectangle } from "../layout/geometry";
import type { Scene } from "../layout/scene";
import { transpose } from "../layout/transpose";
import { followWires, type Place, rectangleOf } from "./places";

export const SHORTCUTS = [
  { keys: "↑ ↓", action: "Select the box above or below" },
  { keys: "← →", action: "Select the box to the left or right" },
  { keys: "Alt+↑ Alt+↓", action: "Follow a wire to a producer or a consumer" },
  { keys: "Home End", action: "Select the first or the last box" },
  { keys: "Enter", action: "Open or close the selected group" },
  { keys: "Shift+Enter", action: "Show the selected group full-screen" },
  { keys: "Escape", action: "Clear the selection, then leave a full-screen group" },
  { keys: "Shift+arrows", action: "Pan" },
  { keys: "+ -", action: "Zoom in or out" },
  { keys: "0", action: "Fit the whole graph" },
  { keys: "1", action: "Go back to the top, at reading size" },
];

/** Further down than any box. */
const BEYOND = 2 ** 32;
const TRANSPOSED_KEYS: Record<string, string> = {
  ArrowRight: "ArrowDown",
  ArrowLeft: "ArrowUp",
  ArrowDown: "ArrowRight",
  ArrowUp: "ArrowLeft",
};

/** The box that a key selects next. Nothing if the key is not one that moves, and `from` at a dead end. */
export function navigate(event: KeyboardEvent, root: Scene, from: Place | undefined): Place | undefined {
  if (event.key === "Home" || (!from && !event.altKey && event.key.startsWith("Arrow"))) return edgeOf(root, 1);
  if (event.key === "End") return edgeOf(root, -1);
  if (!from) return undefined;
  // With Alt the keys follow wires whichever way those run, as browsers keep Alt+← for Back.
  const key = root.geometry.direction === "down" || event.altKey ? event.key : TRANSPOSED_KEYS[event.key];
  switch (key) {
    case "ArrowDown":
      return (event.altKey ? followWires(from, "downstream").boxes[0] : below(from)) ?? from;
    case "ArrowUp":
      return (event.altKey ? followWires(from, "upstream").boxes[0] : above(from)) ?? from;
    case "ArrowLeft":
    case "ArrowRight":
      return event.altKey ? undefined : (beside(from, key === "ArrowLeft" ? -1 : 1) ?? from);
    default:
      return undefined;
  }
}

/** Where a box would be if the picture flowed down. */
function inFlow(place: Place): Rectangle {
  return place.scene.geometry.direction === "down" ? rectangleOf(place) : transpose(rectangleOf(place));
}

function placesIn(scene: Scene): Place[] {
  return scene.group.boxes.map((_, index) => ({ scene, index }));
}

function middleOf(place: Place): number {
  const { x, width } = inFlow(place);
  return x + width / 2;
}

/** The box of a group's next row down (1) or up (-1) from `y` that is nearest to `x`. */
function nextRow(scene: Scene, x: number, y: number, sign: number): Place | undefined {
  const distance = (place: Place) => sign * (inFlow(place).y - y);
  const ahead = placesIn(scene).filter((place) => distance(place) > 0);
  return ahead.sort((a, b) => distance(a) - distance(b) || Math.abs(middleOf(a) - x) - Math.abs(middleOf(b) - x))[0];
}

function edgeOf(scene: Scene, sign: number, x = 0): Place | undefined {
  return nextRow(scene, x, sign > 0 ? -1 : BEYOND, sign);
}

function around(place: Place): Place | undefined {
  return place.scene.parent && { scene: place.scene.parent, index: place.scene.index };
}

function below(from: Place): Place | undefined {
  const inner = from.scene.children[from.index];
  let found = inner && edgeOf(inner, 1, middleOf(from));
  for (let place: Place | undefined = from; place && !found; place = around(place)) {
    found = nextRow(place.scene, middleOf(from), inFlow(place).y, 1);
  }
  return found;
}

function above(from: Place): Place | undefined {
  let found = nextRow(from.scene, middleOf(from), inFlow(from).y, -1);
  while (found) {
    const inner = found.scene.children[found.index];
    const last = inner && edgeOf(inner, -1, middleOf(from));
    if (!last) break;
    found = last;
  }
  return found ?? around(from);
}

function beside(from: Place, sign: number): Place | undefined {
  for (let place: Place | undefined = from; place; place = around(place)) {
    const { x, y } = inFlow(place);
    const distance = (other: Place) => sign * (inFlow(other).x - x);
    const row = placesIn(place.scene).filter((other) => inFlow(other).y === y && distance(other) > 0);
    if (row.length) return row.sort((a, b) => distance(a) - distance(b))[0];
  }
  return undefined;
}
