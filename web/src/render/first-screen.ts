/** What a picture shows first: the main path, with side matters closed where they would push it off the screen. */

import type { Rectangle } from "../layout/geometry";
import type { Scene } from "../layout/scene";
import type { Box, BoxId } from "../protocol/graph";
import type { Sight } from "./camera";
import { allScenes, rectangleOf } from "./places";

/** A wider picture cannot be read whole between the panels of a laptop's screen. */
const WIDEST = 1150;
const MOST_SIGHTS = 200;

const isAside = (box: Box) => (box.role === "if" || box.role === "loop") && !box.parameters;

/** The widest open branch or loop that holds no layer, if the picture is too wide. */
export function widestAside(root: Scene, among: Set<BoxId>): BoxId | undefined {
  const side = root.geometry.direction === "down" ? "width" : "height";
  if (root.geometry[side] <= WIDEST || !root.group.boxes.some((box) => box.parameters)) return undefined;
  const asides = allScenes(root).filter(
    ({ group, parent, index }) => among.has(group.id) && parent && isAside(parent.group.boxes[index]),
  );
  return asides.sort((a, b) => b.geometry[side] - a.geometry[side])[0]?.group.id;
}

/** The first closed boxes along the flow. The first input and the boxes with weights matter most. */
export function sightsOf(root: Scene): Sight[] {
  const start = ({ x, y }: Rectangle) => (root.geometry.direction === "down" ? y : x);
  const sights = allScenes(root).flatMap((scene) =>
    scene.group.boxes.flatMap((box, index) => {
      const worth = scene === root && index === 0 ? 6 : box.parameters || box.role === "module" ? 4 : 1;
      return scene.children[index] ? [] : [{ ...rectangleOf({ scene, index }), worth }];
    }),
  );
  return sights.sort((a, b) => start(a) - start(b)).slice(0, MOST_SIGHTS);
}
