/** The whole graph as one SVG file that needs nothing else. */

import type { Scene } from "../layout/scene";
import type { Palette } from "./colouring";
import { drawBox, drawFrame, drawWiring, svg } from "./draw";
import { drawLegend } from "./legend";
import { allScenes } from "./places";
import { canvasColour, pictureCss, type Theme } from "./style";
import { printable } from "./text";

export interface SvgPicture {
  text: string;
  width: number;
  height: number;
}

export type Background = "canvas" | "white" | "transparent";

/** A white background takes the light theme, since the dark one's text could not be read on it. */
export function exportSvg(
  root: Scene,
  title: string,
  palette: Palette,
  shownTheme: Theme,
  background: Background = "canvas",
): SvgPicture {
  const theme = background === "white" ? "light" : shownTheme;
  const legend = drawLegend(root, palette);
  const [width, height] = [Math.max(root.geometry.width, legend.width), root.geometry.height + legend.height];
  const fill = background === "white" ? "#ffffff" : canvasColour(theme);
  const [frames, wires, boxes] = [svg("g"), svg("g"), svg("g")];
  for (const scene of allScenes(root)) {
    wires.append(drawWiring(scene, true));
    for (const index of scene.group.boxes.keys()) {
      if (scene.children[index]) frames.append(drawFrame({ scene, index }));
      boxes.append(drawBox({ scene, index }, palette, "print"));
    }
  }
  const picture = svg(
    "svg",
    { class: `jv-${theme}`, width, height, viewBox: `0 0 ${width} ${height}`, role: "img" },
    svg("title", {}, title),
    ...(background === "transparent" ? [] : [svg("rect", { width, height, fill })]),
    frames,
    wires,
    boxes,
    legend.element,
  );
  // The screen's swatches are HTML, which has a background where SVG has a fill.
  const css = pictureCss(theme).replaceAll("{background:", "{fill:");
  // The rules are added as text because the page's Content-Security-Policy forbids making a `<style>` element.
  const markup = printable(new XMLSerializer().serializeToString(picture));
  return { text: markup.replace("<title", () => `<style>${css}</style><title`), width, height };
}
