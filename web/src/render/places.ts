/** Finding boxes in a laid-out scene, and following wires between them. */

import type { Point, Rectangle, Route } from "../layout/geometry";
import { BORDER } from "../layout/layers";
import type { Scene } from "../layout/scene";
import type { Box, BoxId } from "../protocol/graph";

/** A box as it stands in the picture. */
export interface Place {
  scene: Scene;
  index: number;
}

export function boxAt({ scene, index }: Place): Box {
  return scene.group.boxes[index];
}

export function rectangleOf({ scene, index }: Place): Rectangle {
  const { x, y, width, height } = scene.geometry.boxes[index];
  return { x: scene.x + x, y: scene.y + y, width, height };
}

/** Every open group, each before those inside it. */
export function allScenes(root: Scene, isWanted: (scene: Scene) => boolean = () => true): Scene[] {
  const scenes = [root];
  for (const scene of scenes) {
    for (const child of scene.children) if (child && isWanted(child)) scenes.push(child);
  }
  return scenes;
}

export function indexPlaces(root: Scene): Map<BoxId, Place> {
  const places = new Map<BoxId, Place>();
  for (const scene of allScenes(root)) {
    for (const [index, box] of scene.group.boxes.entries()) places.set(box.id, { scene, index });
  }
  return places;
}

/** The point to hold still while a box opens or closes: where the nearest wire from above arrives, or else its corner. */
export function anchorOf(place: Place): Point {
  const { x, y, width } = rectangleOf(place);
  if (place.scene.geometry.direction === "right") return [x, y];
  const arrivals = place.scene.geometry.routes.flatMap(({ trunk, branches }) =>
    branches
      .filter((branch) => branch.target === place.index)
      .map(({ points, after }) => ({ x: points[0][0], distance: 1000 * after + Math.abs(points[0][0] - trunk[0][0]) })),
  );
  const nearest = arrivals.sort((a, b) => a.distance - b.distance)[0];
  return [nearest ? place.scene.x + nearest.x : x + width / 2, y];
}

/** All that lies between a box and its producers, or its consumers, through the borders of open groups. */
export interface Trail {
  boxes: Place[];
  wires: { scene: Scene; route: Route }[];
  stubs: Rectangle[];
}

export function followWires(start: Place, direction: "upstream" | "downstream"): Trail {
  const isUp = direction === "upstream";
  const [near, far] = isUp ? (["inputs", "outputs"] as const) : (["outputs", "inputs"] as const);
  const trail: Trail = { boxes: [], wires: [], stubs: [] };
  // `from` is the box, or the border, at which the walk takes up the value.
  const pending = [...new Set(boxAt(start)[near])].map((value) => ({ scene: start.scene, value, from: start.index }));
  const seen = new Set<string>();
  for (const { scene, value, from } of pending) {
    const key = `${value} ${from} ${scene.group.id}`;
    if (value < 0 || seen.has(key)) continue;
    seen.add(key);

    for (const route of scene.geometry.routes) {
      if (route.value !== value || (!isUp && route.source !== from)) continue;
      const branches = isUp ? route.branches.filter((branch) => branch.target === from) : route.branches;
      const trunk = route.trunk.slice(0, Math.max(...branches.map((branch) => branch.after)));
      if (branches.length) trail.wires.push({ scene, route: { ...route, trunk, branches } });
    }
    for (const stub of scene.geometry.stubs) {
      if (stub.values.includes(value) && (!isUp || stub.box === from)) {
        trail.stubs.push({ ...stub, x: scene.x + stub.x, y: scene.y + stub.y });
      }
    }
    scene.group.boxes.forEach((box, index) => {
      const [port, inner] = [box[far].indexOf(value), scene.children[index]];
      if (port >= 0 && inner) pending.push({ scene: inner, value: inner.group[far][port], from: BORDER });
      else if (port >= 0) trail.boxes.push({ scene, index });
    });
    const port = scene.group[near].indexOf(value);
    if (port >= 0 && scene.parent) {
      pending.push({
        scene: scene.parent,
        value: scene.parent.group.boxes[scene.index][near][port],
        from: scene.index,
      });
    }
  }
  return trail;
}
