/** Keeps the SVG in step with the scene. Of a large scene, only what is on or near the screen is in the page. */

import { contains, overlaps, type Rectangle } from "../layout/geometry";
import type { Scene } from "../layout/scene";
import type { BoxId } from "../protocol/graph";
import type { Palette } from "./colouring";
import { describeBox, drawBox, drawFrame, drawRing, drawRoutes, drawWiring, svg } from "./draw";
import { isTerminal } from "./face";
import { allScenes, boxAt, followWires, type Place, rectangleOf } from "./places";

/** Up to this many boxes are all drawn, wherever the camera is. */
const ALWAYS_DRAWN = 500;
/** Below this zoom no text can be read. */
const FAR = 0.28;
/** A group narrower than this on the screen is drawn without its contents. */
const NARROWEST_GROUP = 20;
/** How many screens are drawn beyond each edge. */
const OVERSCAN = 0.75;

let painters = 0;

export class Painter {
  private readonly frames = svg("g", { "aria-hidden": "true" });
  private readonly wires = svg("g", { class: "jv-passive", "aria-hidden": "true" });
  private readonly marks = svg("g", { class: "jv-passive jv-marked", "aria-hidden": "true" });
  private readonly boxes = svg("g");
  private readonly lights = {
    selected: svg("g", { class: "jv-passive", "aria-hidden": "true" }),
    hovered: svg("g", { class: "jv-passive", "aria-hidden": "true" }),
  };
  readonly element = svg(
    "svg",
    { width: 1, height: 1, role: "none" },
    this.frames,
    this.wires,
    this.marks,
    this.boxes,
    this.lights.selected,
    this.lights.hovered,
  );

  private readonly prefix = `jv${painters++}-`;
  private serial = 0;
  private drawn = new Map<string, SVGElement>();
  private shown?: { root: Scene; palette: Palette; isCulled: boolean };
  private covered?: { region: Rectangle; zoom: number };
  private selected?: Place;

  show(root: Scene, palette: Palette, count: number): void {
    this.clear();
    this.shown = { root, palette, isCulled: count > ALWAYS_DRAWN };
  }

  clear(): void {
    for (const layer of this.element.children) layer.replaceChildren();
    this.drawn.clear();
    this.shown = this.covered = this.selected = undefined;
  }

  /** Draws what `view`, a part of the scene, needs. It costs nothing while that is already there. */
  cover(view: Rectangle, zoom: number): void {
    if (!this.shown) return;
    const { root, palette, isCulled } = this.shown;
    if (this.covered) {
      const ratio = zoom / this.covered.zoom;
      const isSameDetail = zoom < FAR === this.covered.zoom < FAR && ratio < 2;
      if (!isCulled || (isSameDetail && contains(this.covered.region, view))) return;
    }
    const region = grow(view, OVERSCAN);
    this.covered = { region, zoom };
    const detail = isCulled && zoom < FAR ? "far" : "near";
    const isWanted = (rectangle: Rectangle) => !isCulled || overlaps(region, rectangle);
    const isLegible = ({ x, y, geometry: { width, height } }: Scene) =>
      isWanted({ x, y, width, height }) && (!isCulled || width * zoom >= NARROWEST_GROUP);

    const stale = this.drawn;
    this.drawn = new Map();
    const keep = (key: string, layer: SVGElement, draw: () => SVGElement) => {
      this.drawn.set(key, stale.get(key) ?? layer.appendChild(draw()));
      stale.delete(key);
    };
    for (const scene of allScenes(root, isLegible)) {
      keep(`wires ${detail} ${scene.group.id}`, this.wires, () => drawWiring(scene, detail === "near"));
      scene.group.boxes.forEach((box, index) => {
        const place = { scene, index };
        if (!isWanted(rectangleOf(place))) return;
        if (scene.children[index]) keep(`frame ${box.id}`, this.frames, () => drawFrame(place));
        keep(`${detail} ${box.id}`, this.boxes, () => this.drawItem(place, palette, detail));
      });
    }
    for (const element of stale.values()) element.remove();
    this.announce();
  }

  /** Rings a box and lights the way to its producers and consumers. */
  light(reason: "selected" | "hovered", place: Place | undefined): void {
    if (reason === "selected") {
      if (this.selected) this.elementOf(boxAt(this.selected).id)?.setAttribute("aria-selected", "false");
      this.selected = place;
      this.announce();
    }
    this.lights[reason].replaceChildren();
    if (!place) return;
    for (const direction of ["upstream", "downstream"] as const) {
      const { boxes, wires, stubs } = followWires(place, direction);
      const parts = [
        ...wires.map(({ scene, route }) => drawRoutes(scene, [route])),
        ...stubs.map((stub) => drawRing(stub, true)),
        ...boxes.map(ring),
      ];
      this.lights[reason].append(svg("g", { class: `jv-${direction}` }, ...parts));
    }
    this.lights[reason].append(svg("g", { class: `jv-${reason}` }, ring(place)));
  }

  mark(places: Place[]): void {
    this.marks.replaceChildren();
    for (const place of places) this.marks.append(ring(place));
  }

  private elementOf(id: BoxId): SVGElement | undefined {
    return this.drawn.get(`near ${id}`) ?? this.drawn.get(`far ${id}`);
  }

  /** Tells assistive technology which box is selected. */
  private announce(): void {
    const element = this.selected && this.elementOf(boxAt(this.selected).id);
    const tree = this.element.closest("[role=tree]");
    element?.setAttribute("aria-selected", "true");
    if (element) tree?.setAttribute("aria-activedescendant", element.id);
    else tree?.removeAttribute("aria-activedescendant");
  }

  private drawItem(place: Place, palette: Palette, detail: "far" | "near"): SVGElement {
    const box = boxAt(place);
    const element = drawBox(place, palette, detail);
    const description = describeBox(box);
    element.id = `${this.prefix}${this.serial++}`;
    element.setAttribute("role", "treeitem");
    element.setAttribute("aria-label", description.join(", "));
    element.setAttribute("aria-level", `${place.scene.depth + 1}`);
    element.setAttribute("aria-selected", "false");
    if (box.holds !== undefined) element.setAttribute("aria-expanded", `${Boolean(place.scene.children[place.index])}`);
    element.append(svg("title", {}, description.join("\n")));
    return element;
  }
}

function ring(place: Place): SVGElement {
  return drawRing(rectangleOf(place), isTerminal(boxAt(place)) && !boxAt(place).rows);
}

function grow({ x, y, width, height }: Rectangle, share: number): Rectangle {
  return {
    x: x - width * share,
    y: y - height * share,
    width: width * (1 + 2 * share),
    height: height * (1 + 2 * share),
  };
}
