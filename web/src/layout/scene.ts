/** Lays out the tree of open groups, inner ones first. Equal groups are laid out once. */

import type { BoxId, Group } from "../protocol/graph";
import type { ElkOrderer } from "./elk-order";
import { computeGeometry, type Geometry, type Measures } from "./geometry";
import { buildLayers, type Layers } from "./layers";
import { applyOrder, countCrossings, currentOrder, straighten, untangle } from "./order";

/** ELK gets a group with at least this many crossings, unless it has so many slots that the wait would be felt. */
const TANGLED = 4;
const MOST_SLOTS_FOR_ELK = 120;
/** How long one layout may spend waiting for ELK, and how long it may hold the page between frames. */
const ELK_BUDGET_MS = 120;
const SLICE_MS = 30;

/** An open group at its place in the picture. */
export interface Scene {
  group: Group;
  geometry: Geometry;
  x: number;
  y: number;
  depth: number;
  /** The scene around it, and the number of the box there that it fills. */
  parent?: Scene;
  index: number;
  children: (Scene | undefined)[];
}

export interface SceneSource {
  /** The group inside a box, if that box is open. */
  opened(id: BoxId): Group | undefined;
  measure(group: Group): Measures;
}

interface Plan {
  layers: Layers;
  measures: Measures;
  /** By the serial numbers of the geometries inside. */
  geometries: Map<string, Geometry>;
}

export class SceneBuilder {
  private readonly layersByWiring = new Map<string, Layers>();
  private readonly plansByLook = new Map<string, Plan>();
  private readonly plans = new WeakMap<Group, Plan>();
  private readonly serials = new WeakMap<Geometry, number>();
  private nextSerial = 1;
  private elkTime = 0;

  constructor(private readonly elk?: ElkOrderer) {}

  async build(root: Group, source: SceneSource): Promise<Scene> {
    const pending = [{ group: root, parent: -1, index: 0 }];
    for (let parent = 0; parent < pending.length; parent++) {
      pending[parent].group.boxes.forEach((box, index) => {
        const group = box.holds === undefined ? undefined : source.opened(box.id);
        if (group) pending.push({ group, parent, index });
      });
    }

    this.elkTime = 0;
    let sliceStart = performance.now();
    const children = pending.map((): (Scene | undefined)[] => []);
    const scenes: Scene[] = [];
    for (let at = pending.length - 1; at >= 0; at--) {
      const { group, parent, index } = pending[at];
      const plan = this.plans.get(group) ?? (await this.plan(group, source));
      const geometry = this.geometry(group, plan, children[at]);
      scenes[at] = { group, geometry, x: 0, y: 0, depth: 0, index, children: children[at] };
      if (parent >= 0) children[parent][index] = scenes[at];
      if (performance.now() - sliceStart > SLICE_MS) {
        await new Promise((resolve) => setTimeout(resolve));
        sliceStart = performance.now();
      }
    }
    scenes.forEach((scene, at) => {
      if (at === 0) return;
      const parent = scenes[pending[at].parent];
      const { x, y } = parent.geometry.boxes[scene.index];
      Object.assign(scene, { parent, x: parent.x + x, y: parent.y + y, depth: parent.depth + 1 });
    });
    return scenes[0];
  }

  private geometry(group: Group, plan: Plan, children: (Scene | undefined)[]): Geometry {
    const inner = children.map((child) => child?.geometry);
    const key = inner.map((geometry) => geometry && this.serials.get(geometry)).join();
    let geometry = plan.geometries.get(key);
    if (!geometry) {
      geometry = computeGeometry(group, plan.layers, plan.measures, inner);
      plan.geometries.set(key, geometry);
      this.serials.set(geometry, this.nextSerial++);
    }
    return geometry;
  }

  private async plan(group: Group, source: SceneSource): Promise<Plan> {
    const wiring = JSON.stringify([
      group.inputs,
      group.outputs,
      group.boxes.map((box) => [box.role, box.inputs, box.outputs]),
    ]);
    const layers = this.layersByWiring.get(wiring) ?? (await this.arrange(group));
    this.layersByWiring.set(wiring, layers);
    const measures = source.measure(group);
    // Titles reach the geometry only through stubs, which may be named after the box that they come from.
    const titles = layers.stubs.some((values) => values.length) ? group.boxes.map((box) => box.title) : [];
    const look = wiring + JSON.stringify([measures.boxes, measures.header, group.values, titles]);
    const plan = this.plansByLook.get(look) ?? { layers, measures, geometries: new Map() };
    this.plansByLook.set(look, plan);
    this.plans.set(group, plan);
    return plan;
  }

  private async arrange(group: Group): Promise<Layers> {
    const layers = buildLayers(group);
    const crossings = untangle(layers);
    if (this.elk && crossings >= TANGLED && layers.slots.length <= MOST_SLOTS_FOR_ELK && this.elkTime < ELK_BUDGET_MS) {
      const [direct, started] = [currentOrder(layers), performance.now()];
      const keys = await this.elk.order(layers);
      this.elkTime += performance.now() - started;
      if (keys) applyOrder(layers, keys);
      if (countCrossings(layers) >= crossings) applyOrder(layers, direct);
    }
    straighten(layers);
    return layers;
  }
}
