/** The legend of a saved picture. */

import type { Scene } from "../layout/scene";
import type { Palette } from "./colouring";
import { svg } from "./draw";
import { fillLegend, html } from "./overlays";
import { allScenes } from "./places";
import { textWidth } from "./text";

const MARGIN = 12;
const SWATCH = { width: 18, height: 10 };
const LINE = 18;
const NARROWEST = 260;

/** Swatches, each the classes that colour it, and then a text. A line never breaks within one. */
interface Entry {
  swatches: string[];
  text: string;
}

function kinds(root: Scene): Entry[] {
  const boxes = [...allScenes(root)].flatMap(({ group, children }) => group.boxes.filter((_, i) => !children[i]));
  const solid = boxes.filter((box) => !box.isQuiet && (box.role === "operator" || box.role === "fold"));
  const categories = new Set(solid.map((box) => box.category ?? "data"));
  return [...categories].map((category) => ({ swatches: [`jv-is-${category}`], text: category }));
}

/** The legend that the screen shows. */
function asOnScreen(palette: Palette): Entry[] {
  const legend = html("div");
  fillLegend(legend, palette);
  const entries: Entry[] = [];
  let swatches: string[] = [];
  for (const child of legend.children) {
    if (child.localName === "i") swatches.push(child.className);
    else {
      entries.push({ swatches, text: child.textContent ?? "" });
      swatches = [];
    }
  }
  return entries;
}

/** Goes under a picture, and is no wider than it unless that is very narrow. */
export function drawLegend(root: Scene, palette: Palette): { element: SVGElement; width: number; height: number } {
  const element = svg("g", { class: "jv-key-to-colours", transform: `translate(0 ${root.geometry.height})` });
  const entries = palette.colouring === "kind" ? kinds(root) : asOnScreen(palette);
  const room = Math.max(root.geometry.width, NARROWEST);
  let [x, y, width] = [MARGIN, 0, 0];
  for (const { swatches, text } of entries) {
    const length = swatches.length * SWATCH.width + 5 + textWidth(text, "label");
    if (x > MARGIN && x + length + MARGIN > room) [x, y] = [MARGIN, y + LINE];
    for (const [index, name] of swatches.entries()) {
      const swatch = svg("rect", { class: "jv-bar", x: x + index * SWATCH.width, y: y + 2, ...SWATCH });
      element.append(svg("g", { class: name }, swatch));
    }
    element.append(svg("text", { class: "jv-label", x: x + swatches.length * SWATCH.width + 5, y: y + 11 }, text));
    x += Math.ceil(length) + (swatches.length ? MARGIN : 5);
    width = Math.max(width, x);
  }
  return { element, width, height: entries.length ? y + LINE + MARGIN / 2 : 0 };
}
