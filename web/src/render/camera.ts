/** Pan and zoom. The stage moves by a CSS transform, which the compositor applies without drawing anything again. */

import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { contains, type Direction, overlaps, type Point, type Rectangle, type Size } from "../layout/geometry";

export interface Viewpoint {
  x: number;
  y: number;
  k: number;
}

/** A part of the scene, and how much it matters that the first screen shows it. */
export interface Sight extends Rectangle {
  worth: number;
}

export const CLOSEST = 4;
/** The first screen shrinks this far at most to show the whole height, and a little more for the whole width. */
const LEGIBLE = 0.8;
const BARELY_LEGIBLE = 0.65;
const LARGEST_AT_FIRST = 1.15;
const MARGIN = 12;
/** So much of the picture always stays on the screen. */
const KEPT_IN_VIEW = 60;
const REST_MS = 200;

export class Camera {
  private readonly behaviour = zoom<HTMLElement, unknown>();
  private readonly observer: ResizeObserver;
  private point: Viewpoint = { x: 0, y: 0, k: 1 };
  private screen: Size = { width: 0, height: 0 };
  private content: Size = { width: 0, height: 0 };
  private resting?: ReturnType<typeof setTimeout>;
  /** What to do again when the screen changes size, until the user takes over. */
  private framing?: () => void;
  private homing?: () => void;
  /** A part of the scene that a smaller screen must not hide, nor a step of zoom. */
  subject?: Rectangle;

  constructor(
    private readonly viewport: HTMLElement,
    private readonly stage: HTMLElement,
    isEmbedded: boolean,
    private readonly onMove: () => void,
  ) {
    this.behaviour
      .extent((): [Point, Point] => [
        [0, 0],
        [this.screen.width, this.screen.height],
      ])
      .clickDistance(4)
      .filter((event: Event) => {
        if (event instanceof WheelEvent) return event.ctrlKey || event.metaKey;
        if (event instanceof MouseEvent) return event.button < 2 && event.type !== "dblclick";
        return !isEmbedded || (event as TouchEvent).touches.length > 1;
      })
      // A pinch comes in small steps and a mouse wheel in large ones.
      .wheelDelta((event: WheelEvent) => clamp(-pixels(event, event.deltaY) * 0.02, -0.35, 0.35))
      .constrain(({ x, y, k }) => {
        const keep = (at: number, side: keyof Size) =>
          clamp(at, KEPT_IN_VIEW - this.content[side] * k, Math.max(KEPT_IN_VIEW, this.screen[side] - KEPT_IN_VIEW));
        return zoomIdentity.translate(keep(x, "width"), keep(y, "height")).scale(k);
      })
      .on("zoom", (event: D3ZoomEvent<HTMLElement, unknown>) => {
        const { x, y, k } = event.transform;
        this.point = { x, y, k };
        if (event.sourceEvent) this.promote();
        stage.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${k})`;
        onMove();
      });
    // Without its own handler for a double click, d3 lets a double tap become one too.
    select(viewport).call(this.behaviour).on("dblclick.zoom", null);
    // A click may open a panel, and the picture must not jump from under the pointer.
    viewport.addEventListener("pointerdown", () => {
      this.framing = undefined;
    });
    if (!isEmbedded) viewport.addEventListener("wheel", (event) => this.scroll(event), { passive: false });
    this.observer = new ResizeObserver(() => this.resize());
    this.observer.observe(viewport);
  }

  get viewpoint(): Viewpoint {
    return this.point;
  }

  /** Whether it still shows the first screen. */
  get isHome(): boolean {
    return this.framing !== undefined && this.framing === this.homing;
  }

  /** The part of the scene that is on the screen. */
  get view(): Rectangle {
    const { x, y, k } = this.point;
    return { x: -x / k, y: -y / k, width: this.screen.width / k, height: this.screen.height / k };
  }

  /** Whether any of a rectangle, or of the whole scene, is on the screen. */
  sees(rectangle: Rectangle = { x: 0, y: 0, width: this.content.width, height: this.content.height }): boolean {
    return overlaps(this.view, rectangle);
  }

  setContent(size: Size): void {
    this.content = size;
    this.measure();
  }

  moveTo({ x, y, k }: Viewpoint): void {
    this.framing = undefined;
    this.behaviour.transform(select(this.viewport), zoomIdentity.translate(x, y).scale(k));
  }

  /** Keeps a point of the scene still on the screen after a new layout has moved it. */
  follow(before: Point, after: Point): void {
    const { x, y, k } = this.point;
    this.moveTo({ x: x + (before[0] - after[0]) * k, y: y + (before[1] - after[1]) * k, k });
  }

  panBy(dx: number, dy: number): void {
    this.framing = undefined;
    this.behaviour.translateBy(select(this.viewport), dx / this.point.k, dy / this.point.k);
  }

  zoomBy(factor: number): void {
    this.framing = undefined;
    const { subject } = this;
    const wasSeen = subject && this.sees(subject);
    this.behaviour.scaleBy(select(this.viewport), factor);
    if (wasSeen && !this.sees(subject)) this.bringIntoView(subject, "nudge");
  }

  fit(): void {
    const k = Math.min(this.zoomToFit("width"), this.zoomToFit("height"), LARGEST_AT_FIRST);
    this.moveTo({ x: this.centred("width", k), y: this.centred("height", k), k });
    this.framing = () => this.fit();
  }

  /** The first screen: as much as can be read, from where the flow starts, and where there is most to see. */
  home(sights: Sight[], direction: Direction, inset: number): void {
    const [along, across] = direction === "down" ? (["height", "width"] as const) : (["width", "height"] as const);
    const insets = { width: 0, height: inset };
    const whole = this.zoomToFit(along, insets[along]);
    const forLength = whole >= BARELY_LEGIBLE + 0.08 ? whole : LEGIBLE + 0.05;
    const k = Math.min(forLength, Math.max(this.zoomToFit(across, insets[across]), BARELY_LEGIBLE), LARGEST_AT_FIRST);
    const spare = (side: keyof Size) => this.screen[side] - insets[side] - this.content[side] * k;
    const [forwards, sideways] = direction === "down" ? (["y", "x"] as const) : (["x", "y"] as const);
    const near = sights.filter((sight) => sight[forwards] * k < this.screen[along]);
    const worthAt = (shift: number) =>
      near.reduce((sum, sight) => {
        const [start, end] = [shift + sight[sideways] * k, shift + (sight[sideways] + sight[across]) * k];
        return start >= 0 && end <= this.screen[across] ? sum + sight.worth : sum;
      }, 0);
    const shifts = near.map((sight) =>
      clamp(this.screen[across] / 2 - (sight[sideways] + sight[across] / 2) * k, spare(across), 0),
    );
    const best = shifts.reduce((a, b) => (worthAt(b) > worthAt(a) ? b : a), shifts[0] ?? 0);
    const place = (side: keyof Size) => insets[side] + (spare(side) >= 0 ? spare(side) / 2 : side === along ? 0 : best);
    this.moveTo({ x: place("width"), y: place("height"), k });
    this.framing = this.homing = () => this.home(sights, direction, inset);
  }

  /** Moves only if the rectangle is off the screen or too small to read: to the middle, or just far enough. */
  bringIntoView(rectangle: Rectangle, how: "centre" | "nudge"): void {
    const k = how === "centre" && this.point.k < BARELY_LEGIBLE ? 1 : this.point.k;
    const along = (axis: "x" | "y", side: keyof Size) => {
      const [start, length, room] = [rectangle[axis] * k, rectangle[side] * k, this.screen[side]];
      const margin = Math.min(48, room / 8);
      const [least, most] = [margin - start, room - margin - start - length];
      if (least > most) return least;
      const isThere = k === this.point.k && least - margin <= this.point[axis] && this.point[axis] <= most + margin;
      if (how === "nudge") return clamp(this.point[axis], least, most);
      return isThere ? this.point[axis] : (least + most) / 2;
    };
    this.moveTo({ x: along("x", "width"), y: along("y", "height"), k });
  }

  /** Whether the whole scene, or a part of it, has room on the screen at a size that can be read. */
  hasRoom({ width, height }: Size = this.content, k = LEGIBLE): boolean {
    return width * k + 2 * MARGIN <= this.screen.width && height * k + 2 * MARGIN <= this.screen.height;
  }

  destroy(): void {
    this.observer.disconnect();
    clearTimeout(this.resting);
  }

  private showsWhole(rectangle: Rectangle): boolean {
    return contains(this.view, rectangle);
  }

  private zoomToFit(side: keyof Size, inset = 0): number {
    return Math.max(1, this.screen[side] - 2 * MARGIN - inset) / Math.max(1, this.content[side]);
  }

  private centred(side: keyof Size, k: number): number {
    return (this.screen[side] - this.content[side] * k) / 2;
  }

  private measure(): void {
    this.screen = { width: this.viewport.clientWidth, height: this.viewport.clientHeight };
    this.behaviour.scaleExtent([Math.min(0.2, this.zoomToFit("width"), this.zoomToFit("height")), CLOSEST]);
  }

  private resize(): void {
    const { subject } = this;
    const wasSeen = subject && this.sees(subject);
    this.measure();
    this.framing?.();
    if (wasSeen && this.screen.width > 0 && !this.showsWhole(subject)) this.bringIntoView(subject, "nudge");
    this.onMove();
  }

  private scroll(event: WheelEvent): void {
    event.preventDefault();
    this.framing = undefined;
    if (event.ctrlKey || event.metaKey) return;
    const [dx, dy] = [pixels(event, event.deltaX), pixels(event, event.deltaY)];
    this.promote();
    if (event.shiftKey && !dx) this.panBy(-dy, 0);
    else this.panBy(-dx, -dy);
  }

  /** A layer of its own moves fast but blurs when scaled, so the stage has one only while it moves. */
  private promote(): void {
    this.stage.classList.add("jv-moving");
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.stage.classList.remove("jv-moving"), REST_MS);
  }
}

function pixels(event: WheelEvent, delta: number): number {
  return delta * [1, 20, 400][event.deltaMode];
}

function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}
