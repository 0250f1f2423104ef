/** The whole graph as one SVG file that needs nothing else. */

import type { Scene } from "../layout/scene";
import type { Palette } from "./colouring";
import { drawBox, drawFrame, drawWiring, svg } from "./draw";
import { allScenes } from "./places";
import { canvasColour, pictureCss, type Theme } from "./style";
import { printable } from "./text";

export interface SvgPicture {
  text: string;
  width: number;
  height: number;
}

export function exportSvg(root: Scene, title: string, palette: Palette, theme: Theme): SvgPicture {
  const { width, height } = root.geometry;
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
    svg("rect", { width, height, fill: canvasColour(theme) }),
    frames,
    wires,
    boxes,
  );
  // The rules are added as text because the page's Content-Security-Policy forbids making a `<style>` element.
  const markup = printable(new XMLSerializer().serializeToString(picture));
  return { text: markup.replace("<title", () => `<style>${pictureCss(theme)}</style><title`), width, height };
}
