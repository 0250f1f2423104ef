/** Makes the SVG elements. Text from a file only ever becomes a text node or an attribute's value. */

import { ARROW, type Direction, type Point, type Rectangle, type Route, STUB_ARROW } from "../layout/geometry";
import type { Scene } from "../layout/scene";
import { transposePoint } from "../layout/transpose";
import type { Box } from "../protocol/graph";
import { familyClass, type Palette } from "./colouring";
import { BUTTON, type Face, faceOf, HEADER_HEIGHT, isTerminal, MARGIN } from "./face";
import { DOT, foldClass } from "./folds";
import { boxAt, type Place, rectangleOf } from "./places";
import { describeFlops, describeParameters, printable } from "./text";

const RADIUS = 6;
const ICONS = { open: "M10.5 10l4 4-4 4", close: "M8.5 12.5l4 4 4-4", focus: "M13 9h4v4M11 19h-4v-4M17 9l-10 10" };

type Attributes = Record<string, string | number | undefined>;

export function svg<Name extends keyof SVGElementTagNameMap>(
  name: Name,
  attributes: Attributes = {},
  ...children: (Node | string)[]
): SVGElementTagNameMap[Name] {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const key in attributes) if (attributes[key] !== undefined) element.setAttribute(key, `${attributes[key]}`);
  element.append(...children);
  return element;
}

const round = (number: number) => Math.round(number * 10) / 10;
const at = (x: number, y: number) => `translate(${round(x)} ${round(y)})`;

/** The inside and the border of an open group. */
export function drawFrame(place: Place): SVGElement {
  const { x, y, width, height } = rectangleOf(place);
  return svg("rect", {
    class: `jv-frame-${place.scene.depth % 2} ${familyClass(boxAt(place))}`,
    x: round(x),
    y,
    width,
    height,
    rx: RADIUS,
  });
}

/** A closed box, or the title bar of an open one. Seen from afar it goes without text. */
export function drawBox(place: Place, palette: Palette, detail: "far" | "near" | "print"): SVGElement {
  const box = boxAt(place);
  const isOpen = place.scene.children[place.index] !== undefined;
  const { x, y, width, ...rectangle } = rectangleOf(place);
  const height = isOpen ? HEADER_HEIGHT : rectangle.height;
  const face = faceOf(box);
  const rx = isTerminal(box) && !box.rows ? face.barHeight / 2 : RADIUS;
  const element = svg("g", {
    class: foldClass(box, isOpen, palette) ?? palette.classOf(box, isOpen),
    transform: at(x, y),
    "data-node": box.id,
    "data-kind": box.kind,
    "data-role": box.role,
  });
  if (box.isOnEdge && !isOpen) {
    element.append(...drawDot(place, detail === "print"));
    return element;
  }
  if (detail === "far") {
    element.append(svg("rect", { class: "jv-bar", width, height, rx }));
    return element;
  }

  if (box.role === "repeat" && !isOpen) {
    for (const shift of [6, 3])
      element.append(svg("rect", { class: "jv-deck", x: shift, y: shift / 2, width, height, rx }));
  }
  if (isOpen || height > face.barHeight) {
    const outline = `M0 ${face.barHeight}V${rx}q0-${rx} ${rx}-${rx}H${width - rx}q${rx} 0 ${rx} ${rx}V${face.barHeight}z`;
    if (!isOpen) element.append(svg("rect", { class: "jv-card", width, height, rx }));
    element.append(svg("path", { class: isOpen ? "jv-bar jv-deck" : "jv-bar", d: outline }));
  } else {
    element.append(svg("rect", { class: "jv-bar", width, height, rx }));
  }
  if (!isOpen) element.append(svg("rect", { class: "jv-outline", width, height, rx }));
  const hasButton = box.holds !== undefined;
  drawText(element, face, width, isOpen, hasButton && detail === "print" ? MARGIN - BUTTON : 0);
  if (hasButton && detail !== "print") element.append(drawButton(isOpen ? "close" : "open", 0));
  if (isOpen && detail === "near") element.append(drawButton("focus", width - BUTTON - 2));
  return element;
}

/** The wire runs on through it. On the screen a click opens it. */
function drawDot(place: Place, isPrinted: boolean): SVGElement[] {
  const middle = DOT / 2;
  const d = place.scene.geometry.direction === "down" ? `M${middle} 0v${DOT}` : `M0 ${middle}h${DOT}`;
  const circle = (name: string, r: number) => svg("circle", { class: name, cx: middle, cy: middle, r });
  const dot = svg("g", { "data-action": "open" }, circle("jv-reach", 12), circle("jv-dot", 2.5));
  return [svg("path", { class: "jv-wire", d }), ...(isPrinted ? [] : [dot])];
}

/** `shift` moves the text of the bar, into the room of a button that is not drawn. */
function drawText(element: SVGElement, face: Face, width: number, isOpen: boolean, shift: number): void {
  for (const run of face.runs) {
    if (isOpen && run.tone !== "head") continue;
    const attributes = {
      class: `jv-${run.font} jv-${run.tone}`,
      x: run.isRight ? width - run.x : run.x + (run.tone === "head" ? shift : 0),
      y: run.y,
      "text-anchor": run.isRight ? "end" : undefined,
      "data-row": run.row,
    };
    element.append(svg("text", attributes, printable(run.text)));
  }
  if (face.badge) {
    const { text, width } = face.badge;
    const x = face.badge.x + shift;
    const middle = face.barHeight / 2;
    element.append(
      svg("rect", { class: "jv-chip", x, y: middle - 8, width, height: 16, rx: 8 }),
      svg("text", { class: "jv-badge", x: x + 6, y: middle + 4 }, printable(text)),
    );
  }
}

function drawButton(action: keyof typeof ICONS, x: number): SVGElement {
  return svg(
    "g",
    { class: "jv-button", transform: at(x, 0), "data-action": action },
    svg("rect", { x: 1, y: 2, width: BUTTON - 1, height: BUTTON, rx: 5 }),
    svg("path", { class: "jv-icon", d: ICONS[action] }),
  );
}

/** All that a box says, for screen readers and for the tooltip. */
export function describeBox(box: Box): string[] {
  const heading = [isTerminal(box) && box.role, box.title, box.subtitle, box.badge].filter(Boolean).join(" ");
  const rows = (box.rows ?? []).map((row) => `${row.tensor || row.name} ${row.text}`.trim());
  const totals = [box.parameters && describeParameters(box.parameters), box.flops && describeFlops(box.flops)];
  return [heading, ...rows, ...totals].flatMap((line) => (line ? [printable(line)] : []));
}

/** The wires, labels and stubs of one open group. */
export function drawWiring(scene: Scene, hasText: boolean): SVGElement {
  const { routes, labels, stubs, direction } = scene.geometry;
  const element = drawRoutes(scene, routes);
  if (!hasText) return element;
  for (const { text, x, y } of labels)
    element.append(svg("text", { class: "jv-label", x: round(x), y: y + 11 }, printable(text)));
  for (const stub of stubs) {
    const { text, x, y, width, height } = stub;
    const [tail, tip]: Point[] =
      direction === "down"
        ? [
            [x + width, y + height / 2],
            [x + width + STUB_ARROW - ARROW, y + height / 2],
          ]
        : [
            [x + width / 2, y + height],
            [x + width / 2, y + height + STUB_ARROW - ARROW],
          ];
    element.append(
      svg("rect", { class: "jv-tag", x: round(x), y: round(y), width, height, rx: height / 2 }),
      svg("text", { class: "jv-label", x: round(x + 6), y: round(y + 12) }, printable(text)),
      svg("path", { class: "jv-wire", d: `M${tail.map(round)}L${tip.map(round)}` }),
      svg("path", { class: "jv-arrow", d: arrowFrom(tip, direction === "down" ? "right" : "down") }),
    );
  }
  return element;
}

function arrowFrom([x, y]: Point, direction: Direction): string {
  return direction === "down"
    ? `M${round(x)} ${round(y + ARROW)}l-3.4-${ARROW + 0.5}h6.8z`
    : `M${round(x + ARROW)} ${round(y)}l-${ARROW + 0.5}-3.4v6.8z`;
}

export function drawRoutes(scene: Scene, routes: Route[]): SVGElement {
  const { direction } = scene.geometry;
  const lines: string[] = [];
  const arrows: string[] = [];
  for (const { trunk, branches } of routes) {
    lines.push(pathThrough(trunk, direction));
    for (const { after, points, hasArrow } of branches) {
      lines.push(pathThrough([trunk[after - 1], ...points], direction));
      if (hasArrow) arrows.push(arrowFrom(points[points.length - 1], direction));
    }
  }
  return svg(
    "g",
    { transform: at(scene.x, scene.y) },
    svg("path", { class: "jv-wire", d: lines.join("") }),
    svg("path", { class: "jv-arrow", d: arrows.join("") }),
  );
}

/** The further a wire moves sideways, the harder it turns, so that it still arrives along the flow. */
function pathThrough(points: Point[], direction: Direction): string {
  const inFlow = (point: Point) => (direction === "down" ? point : transposePoint(point));
  const write = (point: Point) => inFlow(point).map(round).join(" ");
  const steps = points.map(inFlow).map(([x, y], index, all) => {
    if (index === 0) return `M${write([x, y])}`;
    const [fromX, fromY] = all[index - 1];
    if (Math.abs(x - fromX) < 0.1) return `${direction === "down" ? "V" : "H"}${y}`;
    const lean = (y - fromY) * Math.min(0.85, 0.5 + Math.abs(x - fromX) / 400);
    return `C${write([fromX, fromY + lean])} ${write([x, y - lean])} ${write([x, y])}`;
  });
  return steps.join("");
}

export function drawRing({ x, y, width, height }: Rectangle, isRound: boolean): SVGElement {
  const rx = (isRound ? height / 2 : RADIUS) + 2.5;
  return svg("rect", { class: "jv-ring", x: round(x - 2.5), y: y - 2.5, width: width + 5, height: height + 5, rx });
}
