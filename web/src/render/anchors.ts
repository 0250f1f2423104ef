/** Where the camera is, told by a box and not by coordinates, so that it outlasts a new layout or another window. */

import { contains, overlaps, type Rectangle } from "../layout/geometry";
import type { BoxId } from "../protocol/graph";
import type { Camera } from "./camera";
import { HEADER_HEIGHT } from "./face";
import { anchorOf, boxAt, type Place, rectangleOf } from "./places";

/** The middle of a box's top edge is `x` and `y` pixels from the middle of the screen's top edge, at zoom `k`. */
export interface Anchor {
  box: BoxId;
  x: number;
  y: number;
  k: number;
}

/** A closed box, or the title bar of an open one. */
export function headOf(place: Place): Rectangle {
  const rectangle = rectangleOf(place);
  return place.scene.children[place.index] ? { ...rectangle, height: HEADER_HEIGHT } : rectangle;
}

/** The boxes that say best where the user is: the selected one if it is in sight, then those nearest the middle. */
export function anchorsOf(
  camera: Camera,
  places: Iterable<Place>,
  selected: Place | undefined,
  most: number,
): Anchor[] {
  const { view } = camera;
  const { k } = camera.viewpoint;
  const middle = view.x + view.width / 2;
  const anchors = [...places].map((place) => {
    const head = headOf(place);
    const [x, y] = [head.x + head.width / 2 - middle, head.y - view.y];
    const distance = place === selected && overlaps(view, head) ? -1 : Math.hypot(x, y - view.height / 2);
    return { distance, anchor: { box: boxAt(place).id, x: Math.round(x * k), y: Math.round(y * k), k } };
  });
  return anchors
    .sort((a, b) => a.distance - b.distance)
    .slice(0, most)
    .map(({ anchor }) => anchor);
}

export function moveToAnchor(camera: Camera, place: Place, { x, y, k }: Anchor): void {
  const head = headOf(place);
  const screenWidth = camera.view.width * camera.viewpoint.k;
  camera.moveTo({ x: screenWidth / 2 + x - (head.x + head.width / 2) * k, y: y - head.y * k, k });
  if (!camera.sees(head)) camera.bringIntoView(head, "nudge");
}

/** Puts the first of these boxes that is drawn back where it was on the screen. False if none is. */
export function moveToFirst(camera: Camera, places: Map<BoxId, Place> | undefined, anchors: Anchor[]): boolean {
  const anchor = anchors.find(({ box }) => places?.has(box));
  const place = anchor && places?.get(anchor.box);
  if (place) moveToAnchor(camera, place, anchor);
  return place !== undefined;
}

/** Moves the camera only if a box is not wholly in sight. */
export function keepInSight(camera: Camera, place: Place | undefined): void {
  if (!place || contains(camera.view, headOf(place))) return;
  camera.bringIntoView(rectangleOf(place), "centre");
  if (!camera.sees(headOf(place))) camera.bringIntoView(headOf(place), "centre");
}

/** Keeps a box under the pointer while it opens or closes. */
export function holdStill(camera: Camera, before: Place | undefined, now: Place | undefined): void {
  if (!before || !now) return;
  camera.follow(anchorOf(before), anchorOf(now));
  if (!camera.sees(headOf(now))) camera.bringIntoView(rectangleOf(now), "nudge");
}
