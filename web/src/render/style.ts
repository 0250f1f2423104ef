/** Colours and type. The rules are plain, with no variables, so that any program can read an exported picture. */

import type { Category } from "../protocol/graph";
import { CHANGED_GROUPS, CHANGED_OPERATORS } from "./changes";

export type Theme = "light" | "dark";

const SANS = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif';

/** Text is measured in exactly these fonts. */
export const FONTS = {
  title: `600 13px ${SANS}`,
  subtitle: `400 12px ${SANS}`,
  row: `400 11px ${SANS}`,
  badge: `600 11px ${SANS}`,
  label: `400 11px ${SANS}`,
};
export type Font = keyof typeof FONTS;

type Pair = [light: string, dark: string];

const INK = {
  canvas: ["#f7f8fa", "#12141a"],
  /** Groups within groups alternate between this and the canvas. */
  nested: ["#ffffff", "#12141a"],
  card: ["#ffffff", "#1e222c"],
  outline: ["#c5cbd7", "#444c5e"],
  text: ["#1b2030", "#e5e8ef"],
  muted: ["#586174", "#a3acbe"],
  wire: ["#7c869a", "#7b859b"],
  accent: ["#2f54eb", "#9db4ff"],
  upstream: ["#08875d", "#4fd6a2"],
  downstream: ["#d9480f", "#ffa266"],
  mark: ["#f5b700", "#f2c744"],
  pill: ["#e6e9f0", "#2b3140"],
} satisfies Record<string, Pair>;

/** The bar of an operator, under white text. */
const CATEGORIES: Record<Category, Pair> = {
  layer: ["#3459c0", "#3b5dbb"],
  attention: ["#7a3fc0", "#7645b4"],
  activation: ["#b8422f", "#a8432f"],
  normalization: ["#1f7a55", "#226f51"],
  pooling: ["#0f7488", "#156c7e"],
  arithmetic: ["#384152", "#4a5468"],
  shape: ["#7d6647", "#6d5a41"],
  data: ["#636c7e", "#3a4252"],
  state: ["#b02e73", "#a0326c"],
  control: ["#96600a", "#87590f"],
  unknown: ["#c01d2e", "#b12a38"],
};

/** The bar, outline and inside of a group. */
const FAMILIES: Record<string, [bar: Pair, line: Pair, inside: Pair]> = {
  module: [
    ["#e7ecfa", "#252d45"],
    ["#a3b2dc", "#4a5884"],
    ["#3459c0", "#8da7ff"],
  ],
  flow: [
    ["#fdf0d2", "#3a3019"],
    ["#dab25e", "#80682e"],
    ["#d99a12", "#e2b04a"],
  ],
  aside: [
    ["#dcf3ef", "#183634"],
    ["#74bcb0", "#35726a"],
    ["#0f8877", "#4fd6c0"],
  ],
  plain: [
    ["#eceef3", "#242934"],
    ["#b9c0cd", "#444c5e"],
    ["#586174", "#a3acbe"],
  ],
};

/** From nothing to the most. Each has the colour of the text on it. */
const HEAT: [fill: Pair, text: Pair][] = [
  [["#e9ebf0", "#2a2f3b"], INK.text],
  [["#fdeec4", "#42353f"], INK.text],
  [["#fbd288", "#6b3b44"], INK.text],
  [
    ["#f6a556", "#9e4640"],
    ["#1b2030", "#ffffff"],
  ],
  [
    ["#c9481c", "#e88a43"],
    ["#ffffff", "#14161c"],
  ],
  [
    ["#8f1d1d", "#fcc95e"],
    ["#ffffff", "#14161c"],
  ],
];
export const HEAT_STEPS = HEAT.length;

export function canvasColour(theme: Theme): string {
  return INK.canvas[theme === "dark" ? 1 : 0];
}

/** The rules for what is drawn, under an element of the class `jv-light` or `jv-dark`. */
export function pictureCss(theme: Theme): string {
  const of = (pair: Pair) => pair[theme === "dark" ? 1 : 0];
  const rules: [selector: string, declarations: string][] = [
    ["text", `fill:${of(INK.text)};white-space:pre;font-variant-ligatures:none;text-rendering:geometricPrecision`],
    ...Object.entries(FONTS).map(([name, font]): [string, string] => [`.jv-${name}`, `font:${font}`]),
    [".jv-label, .jv-subtitle, .jv-key", `fill:${of(INK.muted)}`],
    [".jv-wire", `fill:none;stroke:${of(INK.wire)};stroke-width:1.25`],
    [".jv-arrow", `fill:${of(INK.wire)}`],
    [".jv-card", `fill:${of(INK.card)}`],
    [".jv-outline", `fill:none;stroke:${of(INK.outline)}`],
    [".jv-tag", `fill:${of(INK.card)};stroke:${of(INK.wire)};stroke-dasharray:2 2`],
    [".jv-terminal .jv-bar", `fill:${of(INK.pill)}`],
    [".jv-icon", `fill:none;stroke:${of(INK.muted)};stroke-width:1.6;stroke-linecap:round;stroke-linejoin:round`],
    [".jv-button rect", "fill-opacity:0"],
    [".jv-solid .jv-head, .jv-solid .jv-badge", "fill:#ffffff"],
    [".jv-solid .jv-icon", "stroke:#ffffff"],
    [".jv-quiet .jv-bar", `fill:${of(INK.canvas)}`],
    [".jv-quiet .jv-outline", "stroke-dasharray:3 2"],
    [".jv-quiet .jv-head, .jv-quiet .jv-badge", `fill:${of(INK.muted)}`],
    [".jv-quiet .jv-chip, .jv-reach", "fill-opacity:0"],
    [".jv-dot", `fill:${of(INK.canvas)};stroke:${of(INK.wire)}`],
    [".jv-solid .jv-chip", "fill:#000000;fill-opacity:0.25"],
  ];
  for (const [name, colour] of Object.entries({ ...CATEGORIES, ...CHANGED_OPERATORS })) {
    rules.push(
      [`.jv-is-${name} .jv-bar`, `fill:${of(colour)}`],
      [`.jv-is-${name} .jv-outline`, `stroke:${of(colour)}`],
    );
  }
  for (const [name, [bar, line, inside]] of Object.entries({ ...FAMILIES, ...CHANGED_GROUPS })) {
    rules.push(
      [`.jv-of-${name} .jv-bar`, `fill:${of(bar)}`],
      [`.jv-of-${name} .jv-outline`, `stroke:${of(line)}`],
      [`.jv-of-${name} .jv-deck`, `fill:${of(bar)};stroke:${of(line)}`],
      [`.jv-of-${name}.jv-frame-0`, `fill:${blend(of(INK.canvas), of(inside), 0.05)};stroke:${of(line)}`],
      [`.jv-of-${name}.jv-frame-1`, `fill:${blend(of(INK.nested), of(inside), 0.015)};stroke:${of(line)}`],
      [`.jv-of-${name} .jv-chip`, `fill:${of(INK.card)};stroke:${of(line)}`],
    );
  }
  HEAT.forEach(([fill, text], step) => {
    rules.push(
      [`.jv-heat-${step} .jv-bar`, `fill:${of(fill)}`],
      [`.jv-heat-${step} .jv-head`, `fill:${of(text)}`],
      [`.jv-heat-${step} .jv-icon`, `stroke:${of(text)}`],
      [`.jv-heat-${step} .jv-chip`, `fill:${of(INK.card)}`],
      [`.jv-swatch-${step}`, `background:${of(fill)}`],
    );
  });
  return scoped(theme, rules);
}

function blend(base: string, tint: string, share: number): string {
  const channel = (colour: string, at: number) => Number.parseInt(colour.slice(at, at + 2), 16);
  return `rgb(${[1, 3, 5].map((at) => Math.round(channel(base, at) * (1 - share) + channel(tint, at) * share))})`;
}

function scoped(theme: Theme, rules: [string, string][]): string {
  const scope = (selector: string) => selector.replace(/(^|, )/g, `$1.jv-${theme} `);
  return rules.map(([selector, declarations]) => `${scope(selector)}{${declarations}}`).join("\n");
}

function interactionCss(theme: Theme): string {
  const of = (pair: Pair) => pair[theme === "dark" ? 1 : 0];
  const lit = (side: "upstream" | "downstream"): [string, string][] => [
    [`.jv-${side} .jv-wire, .jv-${side} .jv-ring`, `stroke:${of(INK[side])};stroke-width:2`],
    [`.jv-${side} .jv-arrow`, `fill:${of(INK[side])}`],
  ];
  return scoped(theme, [
    [".jv-viewport", `background:${of(INK.canvas)}`],
    [".jv-viewport:focus-visible + .jv-focus", `box-shadow:inset 0 0 0 2px ${of(INK.accent)}`],
    [".jv-ring", "fill:none"],
    ...lit("upstream"),
    ...lit("downstream"),
    [".jv-selected .jv-ring", `stroke:${of(INK.accent)};stroke-width:2.5`],
    [".jv-hovered .jv-ring", `stroke:${of(INK.accent)};stroke-opacity:0.55;stroke-width:2`],
    [".jv-marked .jv-ring", `stroke:${of(INK.mark)};stroke-opacity:0.75;stroke-width:6`],
    [".jv-button:hover rect", `fill:${of(INK.text)};fill-opacity:0.12`],
    ["[data-row]:hover", `fill:${of(INK.accent)};text-decoration:underline`],
    [".jv-panel", `background:${of(INK.card)};color:${of(INK.muted)};border:1px solid ${of(INK.outline)}`],
    [".jv-panel button", `color:${of(INK.accent)}`],
    [".jv-panel [aria-current]", `color:${of(INK.text)}`],
  ]);
}

const LAYOUT_CSS = `
.jv-root{position:relative;width:100%;height:100%;overflow:clip;direction:ltr}
.jv-viewport{position:absolute;inset:0;overflow:clip;outline:none;cursor:grab;touch-action:none;user-select:none;-webkit-user-select:none}
.jv-embedded .jv-viewport{touch-action:pan-x pan-y}
.jv-viewport:active{cursor:grabbing}
.jv-viewport[aria-busy=true],.jv-viewport[aria-busy=true] [data-node]{cursor:progress}
.jv-focus{position:absolute;inset:0;pointer-events:none}
.jv-stage{position:absolute;left:0;top:0;transform-origin:0 0}
.jv-stage>svg{display:block;overflow:visible;max-width:none}
.jv-moving{will-change:transform}
.jv-stage [data-node]{cursor:pointer}
.jv-passive{pointer-events:none}
.jv-panel{position:absolute;left:12px;display:flex;flex-wrap:wrap;align-items:center;box-sizing:border-box;max-width:calc(100% - 24px);padding:3px 8px;border-radius:8px;font:${FONTS.subtitle}}
.jv-panel[hidden]{display:none}
.jv-breadcrumb{top:12px;flex-wrap:nowrap;overflow:auto hidden;scrollbar-width:none}
.jv-breadcrumb>*{flex:none}
.jv-breadcrumb button,.jv-breadcrumb [aria-current]{max-width:16em;min-height:24px;padding:0 5px;border:0;background:none;font:inherit;line-height:24px;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}
.jv-breadcrumb button{cursor:pointer}
.jv-breadcrumb button:hover{text-decoration:underline}
.jv-breadcrumb [aria-current]{font-weight:600}
.jv-legend{bottom:12px;padding:6px 4px;white-space:pre}
.jv-legend span{padding:0 6px}
.jv-legend i{width:18px;height:10px}
`;

const styled = new WeakSet<Node>();

/** A constructed sheet is allowed under a Content-Security-Policy that forbids `<style>`. */
export function adoptStyles(element: Element): void {
  const found = element.getRootNode();
  const root = found instanceof ShadowRoot ? found : element.ownerDocument;
  // A browser without such sheets must still get as far as being told that it is too old.
  if (styled.has(root) || !root.adoptedStyleSheets) return;
  styled.add(root);
  const sheet = new CSSStyleSheet();
  const themes: Theme[] = ["light", "dark"];
  sheet.replaceSync([LAYOUT_CSS, ...themes.flatMap((theme) => [pictureCss(theme), interactionCss(theme)])].join("\n"));
  root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
}
