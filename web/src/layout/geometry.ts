/**
 * The last step: sizes and coordinates of one group's contents.
 *
 * Wires run straight down within a row and curve only in the gaps between rows, where there is no box and
 * no text. That is why none can pass through either. A layout that flows to the right is worked out in the same way,
 * with every size transposed, and is transposed back at the end.
 */

import type { Group } from "../protocol/graph";
import { BORDER, type Layers, type Segment, type Slot, valuesInOrder } from "./layers";
import { spread } from "./spread";
import { transposeGeometry, transposeSize } from "./transpose";

export const LABEL_HEIGHT = 14;
export const STUB_HEIGHT = 18;
export const STUB_ARROW = 14;
export const ARROW = 6;
const PORT_SPACING = 16;
const WIDEST_PORT_SPAN = 380;
const MOST_STUBS = 3;
const PADDING = 16;

export type Direction = "down" | "right";

/** The gap between a wire and its label, and between a box's corner and its first port. */
const CLEARANCES = { down: { label: 6, port: 10 }, right: { label: 2, port: 6 } };

export interface Size {
  width: number;
  height: number;
}

export interface Rectangle extends Size {
  x: number;
  y: number;
}

export function overlaps(a: Rectangle, b: Rectangle): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

export function contains(outer: Rectangle, inner: Rectangle): boolean {
  const isWideEnough = outer.x <= inner.x && inner.x + inner.width <= outer.x + outer.width;
  return isWideEnough && outer.y <= inner.y && inner.y + inner.height <= outer.y + outer.height;
}

export type Point = [x: number, y: number];

/** Text beside a wire, or a stub standing in for wires. */
export interface Tag extends Rectangle {
  text: string;
}

export interface Stub extends Tag {
  box: number;
  values: number[];
}

export interface Branch {
  /** The box that it reaches, or `BORDER`. */
  target: number;
  /** How many points of the trunk lead to it. */
  after: number;
  points: Point[];
  hasArrow: boolean;
}

/** Consecutive points are joined by a line along the flow, or by a curve that leaves and arrives along the flow. */
export interface Route {
  value: number;
  source: number;
  trunk: Point[];
  branches: Branch[];
}

export interface Geometry extends Size {
  direction: Direction;
  boxes: Rectangle[];
  routes: Route[];
  labels: Tag[];
  stubs: Stub[];
  /** Where each of the group's inputs and outputs meets its border. */
  entries: number[];
  exits: number[];
}

export interface Measures {
  /** The size of each box while it is closed. */
  boxes: Size[];
  /** The title bar of the group itself. */
  header: Size;
  labelWidth(text: string): number;
}

/** A slot with its size, and where each value meets its top and bottom. */
interface Shape extends Size {
  inputs: Map<number, number>;
  outputs: Map<number, number>;
  labels: Tag[];
  stubs: Stub[];
}

/** `inner` has the geometry of each box that is open. */
export function computeGeometry(
  group: Group,
  layers: Layers,
  measures: Measures,
  inner: (Geometry | undefined)[],
  direction: Direction,
): Geometry {
  const isDown = direction === "down";
  const captions = new Captions(group, layers);
  const shapes = layers.slots.map((slot) => shapeOf(slot, group, layers, measures, inner, captions, direction));
  const start = (segment: Segment) => shapes[segment.from.index].outputs.get(segment.value) ?? 0;
  const end = (segment: Segment) => shapes[segment.to.index].inputs.get(segment.value) ?? 0;
  const reaches = shapes.map((shape): [number, number] => [
    shape.stubs.reduce((x, stub) => Math.min(x, stub.x), 0),
    shape.labels.reduce((x, label) => Math.max(x, label.x + label.width), shape.width),
  ]);
  const gap = (left: Slot, right: Slot) =>
    left.kind === "box" && right.kind === "box" ? 22 : left.kind === right.kind ? 12 : 16;
  const across = spread(layers, { reach: (slot) => reaches[slot.index], start, end, gap });

  const left = across.reduce((x, at, i) => Math.min(x, at + reaches[i][0]), across[0] ?? 0);
  const right = across.reduce((x, at, i) => Math.max(x, at + reaches[i][1]), left);
  // The title bar stays on top, which is beside the flow if that runs to the right.
  const inset = isDown ? 0 : measures.header.height;
  const width = Math.ceil(Math.max(right - left + 2 * PADDING + inset, isDown ? measures.header.width : 0));
  const xs = across.map((x) => x - left + (width + inset - (right - left)) / 2);

  const tops: number[] = [];
  const bottoms: number[] = [];
  for (const row of layers.rows) {
    const segments = row.flatMap((slot) => slot.above);
    const swing = segments.reduce(
      (most, s) => Math.max(most, Math.abs(xs[s.from.index] + start(s) - xs[s.to.index] - end(s))),
      0,
    );
    const isAfterLabels = segments.some((segment) => shapes[segment.from.index].labels.length);
    const space = swing > 1 ? Math.min(64, 22 + 1.1 * Math.sqrt(swing)) : isAfterLabels ? 10 : 18;
    const top = tops.length ? Math.round(bottoms[bottoms.length - 1] + space) : measures.header.height - inset;
    tops.push(top);
    bottoms.push(row.reduce((low, slot) => Math.max(low, top + depthOf(shapes[slot.index])), top));
  }
  if (!isDown) tops[tops.length - 1] = Math.max(tops[tops.length - 1], measures.header.width);

  const geometry: Geometry = {
    direction,
    width,
    height: tops[tops.length - 1],
    boxes: [],
    routes: [],
    labels: [],
    stubs: [],
    entries: [],
    exits: [],
  };
  for (const slot of layers.slots) {
    const [shape, x, y] = [shapes[slot.index], xs[slot.index], tops[slot.row]];
    if (slot.kind === "box") geometry.boxes[slot.item] = { x, y, width: shape.width, height: shape.height };
    if (slot.kind === "entry") geometry.entries[slot.item] = x;
    if (slot.kind === "exit") geometry.exits[slot.item] = x;
    for (const label of shape.labels) geometry.labels.push({ ...label, x: x + label.x, y: y + label.y });
    for (const stub of shape.stubs) geometry.stubs.push({ ...stub, x: x + stub.x, y: y + stub.y });
  }
  for (const { value, source, bends, targets } of layers.wires) {
    const x = xs[source.index] + (shapes[source.index].outputs.get(value) ?? 0);
    const trunk: Point[] = [
      [x, tops[source.row] + shapes[source.index].height],
      [x, bottoms[source.row]],
    ];
    for (const bend of bends) trunk.push([xs[bend.index], tops[bend.row]], [xs[bend.index], bottoms[bend.row]]);
    const branches = targets.map((target): Branch => {
      const isBox = target.kind === "box";
      const hasArrow = isBox && !(group.boxes[target.item].isOnEdge && !inner[target.item]);
      const tip = xs[target.index] + (shapes[target.index].inputs.get(value) ?? 0);
      const points: Point[] = [[tip, tops[target.row] - (hasArrow ? ARROW : 0)]];
      return { target: isBox ? target.item : BORDER, after: 2 * (target.row - source.row), points, hasArrow };
    });
    geometry.routes.push({ value, source: source.kind === "box" ? source.item : BORDER, trunk, branches });
  }
  return isDown ? geometry : transposeGeometry(geometry);
}

function depthOf(shape: Shape): number {
  return [...shape.labels, ...shape.stubs].reduce((low, tag) => Math.max(low, tag.y + tag.height), shape.height);
}

/** What is written for each value. */
class Captions {
  private readonly stubbed: Set<number>;
  private readonly producers = new Map<number, string>();

  constructor(
    private readonly group: Group,
    layers: Layers,
  ) {
    this.stubbed = new Set(layers.stubs.flat());
    for (const box of group.boxes) {
      box.outputs.forEach((value, index) => {
        this.producers.set(value, box.outputs.length > 1 ? `${box.title}[${index}]` : box.title);
      });
    }
  }

  isStubbed(value: number): boolean {
    return this.stubbed.has(value);
  }

  name(value: number): string {
    return (
      this.group.values[value].name ?? this.producers.get(value) ?? `input ${this.group.inputs.indexOf(value) + 1}`
    );
  }

  /** A value with stubs is named where it starts, so that the reader can find the other end. */
  atSource(value: number, slot: Slot, isOpen: boolean): string {
    const { name, label, isNamed: hasRole } = this.group.values[value];
    if (slot.kind === "entry")
      return hasRole || this.isStubbed(value) ? this.name(value) : this.group.inputs.length > 1 ? (name ?? "") : "";
    const { title, role, isOnEdge } = this.group.boxes[slot.item];
    const isNamed = (hasRole || this.isStubbed(value)) && this.name(value) !== title;
    const isRepeated = isOpen || role === "branch" || isOnEdge;
    return [isNamed && this.name(value), !isRepeated && label].filter(Boolean).join(": ");
  }
}

function shapeOf(
  slot: Slot,
  group: Group,
  layers: Layers,
  measures: Measures,
  inner: (Geometry | undefined)[],
  captions: Captions,
  direction: Direction,
): Shape {
  const clearance = CLEARANCES[direction];
  const inFlow = ({ width, height }: Size) =>
    direction === "down" ? { width, height } : transposeSize({ width, height });
  const labelSize = (text: string) => inFlow({ width: measures.labelWidth(text), height: LABEL_HEIGHT });
  const shape: Shape = { width: 0, height: 0, inputs: new Map(), outputs: new Map(), labels: [], stubs: [] };
  const addLabel = (text: string, port: number) => {
    if (text) shape.labels.push({ text, x: port + clearance.label, y: shape.height + 3, ...labelSize(text) });
  };
  if (slot.kind === "entry" && (slot.below.length || captions.isStubbed(group.inputs[slot.item])))
    addLabel(captions.atSource(group.inputs[slot.item], slot, false), 0);
  if (slot.kind !== "box") return shape;

  const box = group.boxes[slot.item];
  const open = inner[slot.item];
  ({ width: shape.width, height: shape.height } = inFlow(open ?? measures.boxes[slot.item]));
  const leaving = valuesInOrder(slot.below, "to");
  const texts = leaving.map((value) => captions.atSource(value, slot, Boolean(open)));
  const widths = texts.map((text) => (text ? labelSize(text).width + 2 * clearance.label : 0));

  if (open) {
    box.inputs.forEach((value, index) => {
      shape.inputs.set(value, open.entries[index]);
    });
    box.outputs.forEach((value, index) => {
      shape.outputs.set(value, open.exits[index]);
    });
  } else {
    const steps = widths.slice(0, -1).map((width) => Math.max(width, PORT_SPACING));
    const isRoomy = new Set(texts).size > 1 && sum(steps) <= WIDEST_PORT_SPAN;
    if (isRoomy) shape.width = Math.max(shape.width, Math.ceil(sum(steps)) + 2 * clearance.port + 8);
    shape.outputs = placePorts(leaving, slot.below, shape.width, clearance.port, isRoomy ? steps : undefined);
    shape.inputs = placePorts(valuesInOrder(slot.above, "from"), slot.above, shape.width, clearance.port);
  }
  const ports = leaving.map((value) => shape.outputs.get(value) ?? 0);
  const fits = (index: number) =>
    ports.every((port) => port <= ports[index] || port >= ports[index] + widths[index] - 1);
  // One label at the right of a bundle reads as the label of all its wires, so it stands alone only if it is.
  if (open || new Set(texts).size === 1 || ports.every((_, index) => fits(index))) {
    ports.forEach((port, index) => {
      if (fits(index)) addLabel(texts[index], port);
    });
  }

  const stubbed = layers.stubs[slot.item];
  const bundles = stubbed.map((value) => [value]);
  if (bundles.length > MOST_STUBS) bundles.splice(MOST_STUBS - 1, Infinity, stubbed.slice(MOST_STUBS - 1));
  let lowest = 6;
  shape.stubs = bundles.map((values) => {
    const text = values.length > 1 ? `${values.length} more` : captions.name(values[0]);
    const size = inFlow({ width: measures.labelWidth(text) + 12, height: STUB_HEIGHT - 2 });
    const y = lowest - 2;
    lowest += size.height + 2;
    return { text, values, box: slot.item, x: -size.width - STUB_ARROW, y, ...size };
  });
  if (!open && lowest > shape.height) {
    for (const label of shape.labels) label.y += lowest - shape.height;
    shape.height = lowest;
  }
  return shape;
}

/** The straight wire takes the middle where there is room, so that a chain of boxes stays centred on one line. */
function placePorts(
  values: number[],
  segments: Segment[],
  width: number,
  margin: number,
  steps?: number[],
): Map<number, number> {
  const even = Math.min(PORT_SPACING, Math.max(0, width - 2 * margin) / Math.max(1, values.length - 1));
  const offsets = [0];
  for (let index = 1; index < values.length; index++) offsets.push(offsets[index - 1] + (steps?.[index - 1] ?? even));
  const span = offsets[offsets.length - 1];
  const straight = segments.find((segment) => segment.isStraight);
  const wanted = width / 2 - (straight ? offsets[values.indexOf(straight.value)] : span / 2);
  const first = Math.max(Math.min(margin, width / 2), Math.min(wanted, width - margin - span));
  return new Map(values.map((value, index) => [value, first + offsets[index]]));
}

function sum(numbers: number[]): number {
  return numbers.reduce((a, b) => a + b, 0);
}
