/** The HTML around a picture: its viewport, the breadcrumb of a full-screen group, and the legend of a colouring. */

import { formatBytes } from "../panels/format";
import type { BoxId } from "../protocol/graph";
import { type Colouring, MOVEMENT_LEGEND, type Palette } from "./colouring";
import { HEAT_STEPS } from "./style";
import { describeFlops, describeParameters, printable } from "./text";

const MOST_CRUMBS = 8;
const SCALES: Partial<Record<Colouring, { none: string; describe(amount: number): string }>> = {
  parameters: { none: "No parameters here.", describe: describeParameters },
  flops: { none: "No FLOPs are known here. They need the inputs' shapes.", describe: describeFlops },
  memory: { none: "No memory is known here. It needs the inputs' shapes.", describe: (n) => `${formatBytes(n)} live` },
};

export function html(
  name: string,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElement {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

export function createElements(picture: Node) {
  const stage = html("div", { class: "jv-stage" }, picture);
  const viewport = html("div", { class: "jv-viewport", role: "tree", tabindex: "0", "aria-label": "Graph" }, stage);
  const breadcrumb = html("nav", { class: "jv-panel jv-breadcrumb", "aria-label": "Enclosing groups", hidden: "" });
  const legend = html("div", { class: "jv-panel jv-legend", hidden: "" });
  const root = html("div", { class: "jv-root" }, viewport, html("div", { class: "jv-focus" }), breadcrumb, legend);
  return { root, viewport, stage, breadcrumb, legend };
}

export function fillBreadcrumb(
  element: HTMLElement,
  path: { id: BoxId; title: string }[],
  go: (id: BoxId) => void,
): void {
  const skipped = Math.max(0, path.length - MOST_CRUMBS);
  const crumbs = [path[0], ...path.slice(1 + skipped)].flatMap(({ id, title }, index, { length }) => {
    if (index === length - 1) return [html("span", { "aria-current": "location" }, printable(title))];
    const button = html("button", { type: "button" }, printable(title));
    button.addEventListener("click", () => go(id));
    return [button, html("span", { "aria-hidden": "true" }, index === 0 && skipped ? "› … ›" : "›")];
  });
  element.hidden = path.length < 2;
  element.replaceChildren(...(element.hidden ? [] : crumbs));
  // It keeps to one line, which the picture leaves free. If that is too short, the nearest groups matter most.
  if (!element.hidden) element.scrollLeft = element.scrollWidth;
}

export function fillLegend(element: HTMLElement, { colouring, most }: Palette): void {
  const scale = SCALES[colouring];
  element.hidden = colouring === "kind";
  const measured = scale && most > 0 ? ["0", scale.describe(most)] : undefined;
  const ends = colouring === "moved" ? MOVEMENT_LEGEND : measured;
  if (!ends) {
    element.replaceChildren(html("span", {}, scale?.none ?? ""));
    return;
  }
  const swatches = Array.from({ length: HEAT_STEPS }, (_, step) => html("i", { class: `jv-swatch-${step}` }));
  element.replaceChildren(html("span", {}, ends[0]), ...swatches, html("span", {}, ends[1]));
}
