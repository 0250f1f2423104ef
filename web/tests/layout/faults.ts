/** Finds what must never be in a picture: things that overlap or stick out, and wires through boxes or text. */

import { overlaps, type Point, type Rectangle } from "../../src/layout/geometry.ts";
import type { Scene } from "../../src/layout/scene.ts";
import { allScenes } from "../../src/render/places.ts";

export function findFaults(root: Scene): string[] {
  const faults: string[] = [];
  const distinct = new Map(allScenes(root).map((scene) => [scene.geometry, scene.group]));
  for (const [geometry, group] of distinct) {
    const things = [
      ...geometry.boxes.map((rectangle, index) => ({ ...rectangle, text: group.boxes[index].id })),
      ...geometry.labels,
      ...geometry.stubs,
    ];
    things.forEach((thing, index) => {
      const { x, y, width, height } = thing;
      if (!(x >= 0 && y >= 0 && x + width <= geometry.width && y + height <= geometry.height)) {
        faults.push(`${thing.text} sticks out of "${group.id}"`);
      }
      for (const other of things.slice(index + 1)) {
        if (overlaps(thing, other)) faults.push(`${thing.text} overlaps ${other.text} in "${group.id}"`);
      }
    });
    for (const { trunk, branches, value } of geometry.routes) {
      const paths = [trunk, ...branches.map(({ after, points }) => [trunk[after - 1], ...points])];
      for (const hull of paths.flatMap(hullsOf)) {
        const crossed = things.find((thing) => overlaps(thing, hull));
        if (crossed) faults.push(`value ${value} runs through ${crossed.text} in "${group.id}"`);
      }
    }
  }
  return faults;
}

/** Each line or curve stays inside the rectangle of its two ends. */
function hullsOf(points: Point[]): Rectangle[] {
  return points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    return { x: Math.min(x, fromX), y: Math.min(y, fromY), width: Math.abs(x - fromX), height: Math.abs(y - fromY) };
  });
}
