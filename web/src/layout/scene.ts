/** Lays out the tree of open groups. Equal groups are laid out once. */

import type { BoxId, Group } from "../protocol/graph";
import { computeGeometry, type Direction, type Geometry, type Measures } from "./geometry";
import { buildLayers, type Layers, type PortOrder, portOrderOf } from "./layers";
import { straighten, untangle } from "./order";

/** How long a layout may hold the page between frames. */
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
  private sliceStart = 0;

  constructor(readonly direction: Direction = "down") {}

  async build(root: Group, source: SceneSource): Promise<Scene> {
    this.sliceStart = performance.now();
    // Orders go inwards, so that wires need not twist at a border. Sizes then go outwards.
    const pending = [{ group: root, plan: await this.plan(root, source), parent: -1, index: 0 }];
    for (const [parent, { group: outer, plan: outerPlan }] of pending.entries()) {
      for (const [index, box] of outer.boxes.entries()) {
        const group = box.holds === undefined ? undefined : source.opened(box.id);
        if (!group) continue;
        const plan =
          this.plans.get(group) ?? (await this.plan(group, source, portOrderOf(outerPlan.layers, outer, index)));
        pending.push({ group, plan, parent, index });
      }
    }

    const children = pending.map((): (Scene | undefined)[] => []);
    const scenes: Scene[] = [];
    for (let at = pending.length - 1; at >= 0; at--) {
      const { group, plan, parent, index } = pending[at];
      const geometry = this.geometry(group, plan, children[at]);
      scenes[at] = { group, geometry, x: 0, y: 0, depth: 0, index, children: children[at] };
      if (parent >= 0) children[parent][index] = scenes[at];
      await this.breathe();
    }
    scenes.forEach((scene, at) => {
      if (at === 0) return;
      const parent = scenes[pending[at].parent];
      const { x, y } = parent.geometry.boxes[scene.index];
      Object.assign(scene, { parent, x: parent.x + x, y: parent.y + y, depth: parent.depth + 1 });
    });
    return scenes[0];
  }

  private async breathe(): Promise<void> {
    if (performance.now() - this.sliceStart < SLICE_MS) return;
    // Unlike a timer, a message is not held back in a hidden tab.
    const { port1, port2 } = new MessageChannel();
    await new Promise((resolve) => {
      port1.onmessage = resolve;
      port2.postMessage(null);
    });
    port1.close();
    this.sliceStart = performance.now();
  }

  private geometry(group: Group, plan: Plan, children: (Scene | undefined)[]): Geometry {
    const inner = children.map((child) => child?.geometry);
    const key = inner.map((geometry) => geometry && this.serials.get(geometry)).join();
    let geometry = plan.geometries.get(key);
    if (!geometry) {
      geometry = computeGeometry(group, plan.layers, plan.measures, inner, this.direction);
      plan.geometries.set(key, geometry);
      this.serials.set(geometry, this.nextSerial++);
    }
    return geometry;
  }

  private async plan(group: Group, source: SceneSource, ports?: PortOrder): Promise<Plan> {
    const known = this.plans.get(group);
    if (known) return known;
    const boxes = group.boxes.map((box) => [box.role, box.inputs, box.outputs, box.after]);
    const wiring = JSON.stringify([group.inputs, group.outputs, ports, boxes]);
    const layers = this.layersByWiring.get(wiring) ?? arrange(group, ports);
    this.layersByWiring.set(wiring, layers);
    const measures = source.measure(group);
    // Titles reach the geometry only through stubs, which may be named after the box that they come from.
    const titles = layers.stubs.some((values) => values.length) ? group.boxes.map((box) => box.title) : [];
    const look = wiring + JSON.stringify([measures.boxes, measures.header, group.values, titles]);
    const plan = this.plansByLook.get(look) ?? { layers, measures, geometries: new Map() };
    this.plansByLook.set(look, plan);
    this.plans.set(group, plan);
    await this.breathe();
    return plan;
  }
}

function arrange(group: Group, ports?: PortOrder): Layers {
  const layers = buildLayers(group, ports);
  untangle(layers);
  straighten(layers);
  return layers;
}
