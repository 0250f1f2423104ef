/** Where the camera goes after each kind of change. An aim notes the old layout, and is then given the new one. */

import { contains, type Size } from "../layout/geometry";
import type { BoxId } from "../protocol/graph";
import { type Anchor, anchorsOf, holdStill, keepInSight, moveToAnchor, moveToFirst } from "./anchors";
import { nearestPlace, type Shown } from "./arrangement";
import type { Camera } from "./camera";
import { sightsOf } from "./first-screen";
import { rectangleOf } from "./places";

export type Aim = (now: Shown) => void;

const BREADCRUMB_HEIGHT = 40;
export const SPARE_ANCHORS = 16;

function differsMuch(a: Size, b: Size): boolean {
  return Math.abs(Math.log(a.width / b.width)) + Math.abs(Math.log(a.height / b.height)) > Math.log(1.5);
}

export class Aims {
  constructor(
    private readonly camera: Camera,
    private readonly selected: () => BoxId | null,
  ) {}

  anchors(shown: Shown | undefined, most: number): Anchor[] {
    return anchorsOf(this.camera, shown?.places.values() ?? [], nearestPlace(shown, this.selected()), most);
  }

  /** The top of the graph, at a size that can be read. */
  home({ root, focus }: Shown): void {
    this.camera.home(sightsOf(root), root.geometry.direction, focus ? BREADCRUMB_HEIGHT : 0);
  }

  /** The place that a state names, unless another document has another shape and fits the screen whole. */
  entering(before: Shown | undefined, anchors: Anchor[], selected: BoxId | null): Aim {
    return (now) => {
      const isReshaped = before && before.groups !== now.groups && differsMuch(before.root.geometry, now.root.geometry);
      const isHeld = !(isReshaped && this.camera.hasRoom()) && moveToFirst(this.camera, now.places, anchors);
      if (!isHeld) this.home(now);
      if (!isHeld || anchors[0].box === selected) this.keepSelection(now);
    };
  }

  toggling(before: Shown, id: BoxId): Aim {
    return (now) => holdStill(this.camera, before.places.get(id), now.places.get(id));
  }

  /** Holds still the selection, or else the boxes in the middle of the screen. */
  rearranging(before: Shown): Aim {
    const [anchor] = this.camera.isHome && this.selected() === null ? [] : this.anchors(before, 1);
    return (now) => {
      const place = nearestPlace(now, anchor?.box ?? null);
      if (place && !this.camera.hasRoom()) moveToAnchor(this.camera, place, anchor);
      else this.home(now);
      this.keepSelection(now);
    };
  }

  /** `left` is the full-screen group that the user goes outwards from. */
  focusing(before: Shown, left: BoxId | null): Aim {
    const { camera } = this;
    const anchors = left ? this.anchors(before, SPARE_ANCHORS) : [];
    return (now) => {
      if (camera.hasRoom() || !moveToFirst(camera, now.places, anchors)) this.home(now);
      const place = nearestPlace(now, left);
      const rectangle = place && rectangleOf(place);
      if (rectangle && camera.hasRoom(rectangle, camera.viewpoint.k) && !contains(camera.view, rectangle))
        camera.bringIntoView(rectangle, "nudge");
      this.keepSelection(now);
    };
  }

  turning(before: Shown): Aim {
    const [anchor] = this.camera.isHome ? [] : this.anchors(before, 1);
    return (now) => {
      this.home(now);
      keepInSight(this.camera, nearestPlace(now, anchor?.box ?? this.selected()));
    };
  }

  private keepSelection(now: Shown): void {
    keepInSight(this.camera, nearestPlace(now, this.selected()));
  }
}
