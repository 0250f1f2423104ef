/** The breadcrumb of a full-screen group, and the legend of a colouring. */

import type { BoxId } from "../protocol/graph";
import type { Palette } from "./colouring";
import { HEAT_STEPS } from "./style";
import { describeFlops, describeParameters, printable } from "./text";

const MOST_CRUMBS = 8;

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
}

export function fillLegend(element: HTMLElement, { colouring, most }: Palette): void {
  element.hidden = colouring === "kind";
  if (most === 0) {
    const note =
      colouring === "flops" ? "No FLOPs are known here. They need the inputs' shapes." : "No parameters here.";
    element.replaceChildren(html("span", {}, element.hidden ? "" : note));
    return;
  }
  const swatches = Array.from({ length: HEAT_STEPS }, (_, step) => html("i", { class: `jv-swatch-${step}` }));
  const greatest = colouring === "flops" ? describeFlops(most) : describeParameters(most);
  element.replaceChildren(html("span", {}, "0"), ...swatches, html("span", {}, greatest));
}
