/**
 * The first step of a layout: which row each box is in, and which rows each wire crosses.
 * Nothing here depends on sizes, so opening a box never reshuffles its neighbours.
 */

import type { Box, Group, Role } from "../protocol/graph";

/** Stands for the group's own border where a box's number is expected. */
export const BORDER = -1;

const MOST_BOXES_IN_A_ROW = 6;
/** The boxes that tend to be wide count as more than one. */
const ROOM: Partial<Record<Role, number>> = { input: 1.5, if: 3, loop: 3 };
/** A value that is read in this many different rows is drawn as stubs. */
const STUB_READERS = 6;
/** The most row crossings that a group's wires may add up to. Past it the longest become stubs. */
const MOST_BENDS = 2500;
/** A box waits beside its inputs unless its first reader is further away than this. */
const LONGEST_WAIT = 4;

/** A place in a row: a box, a port on the border, or a wire passing through. */
export interface Slot {
  /** Its position in `Layers.slots`. */
  index: number;
  kind: "box" | "entry" | "exit" | "bend";
  /** The number of the box, of the group's input or output, or of the wire. */
  item: number;
  row: number;
  /** Its position in the row. */
  order: number;
  above: Segment[];
  below: Segment[];
}

/** The part of a wire between two neighbouring rows. */
export interface Segment {
  from: Slot;
  to: Slot;
  value: number;
  isStraight: boolean;
}

/** One value on its way from a producer to all its readers, along one shared trunk. */
export interface Wire {
  value: number;
  source: Slot;
  bends: Slot[];
  targets: Slot[];
}

export interface Layers {
  /** The boxes come first, in their own order. */
  slots: Slot[];
  /** The first row holds the entries and the last the exits. Their order is given from outside. */
  rows: Slot[][];
  wires: Wire[];
  /** For each box, the values that reach it by a labelled stub and not by a wire. */
  stubs: number[][];
}

/** The order, from the left, in which the wires outside meet a group's inputs and outputs. */
export interface PortOrder {
  entries: number[];
  exits: number[];
}

/** Without `ports`, they are in the order of the group's own lists. */
export function buildLayers(group: Group, ports?: PortOrder): Layers {
  const producers = group.values.map((): number[] => []);
  const readers = group.values.map((): number[] => []);
  group.boxes.forEach((box, index) => {
    for (const value of new Set(box.inputs)) readers[value].push(index);
    for (const value of new Set(box.outputs)) producers[value].push(index);
  });
  const ranks = rankBoxes(group, producers, readers);
  const lastRow = ranks.reduce((a, b) => Math.max(a, b), 0) + 1;
  const layers: Layers = {
    slots: [],
    rows: Array.from({ length: lastRow + 1 }, () => []),
    wires: [],
    stubs: group.boxes.map(() => []),
  };
  const boxes = ranks.map((row, index) => addSlot(layers, "box", index, row));
  const sources = producers.map((list) => list.map((index) => boxes[index]));
  const targets = readers.map((list) => list.map((index) => boxes[index]).sort((a, b) => a.row - b.row));
  for (const index of ports?.exits ?? group.outputs.keys()) {
    const exit = addSlot(layers, "exit", index, lastRow);
    targets[group.outputs[index]]?.push(exit);
  }
  for (const index of ports?.entries ?? group.inputs.keys()) {
    sources[group.inputs[index]].push(addSlot(layers, "entry", index, 0));
  }

  const stubbed = chooseStubs(sources, targets);
  sources.forEach((slots, value) => {
    let wired = targets[value];
    if (stubbed.has(value)) {
      const nearest =
        wired[0].row - slots[0].row <= LONGEST_WAIT || stubbed.get(value) === "popular" ? wired[0].row : -1;
      const isWired = (slot: Slot) => slot.kind === "exit" || slot.row === nearest;
      for (const slot of wired) if (!isWired(slot)) layers.stubs[slot.item].push(value);
      wired = wired.filter(isWired);
    }
    for (const source of slots) if (wired.length) addWire(layers, value, source, wired);
  });
  return layers;
}

/** How the wires of an ordered group meet one of its boxes. A value that comes by a stub is at the left. */
export function portOrderOf(layers: Layers, group: Group, index: number): PortOrder {
  const [slot, box] = [layers.slots[index], group.boxes[index]];
  const sorted = (values: number[], order: number[]) =>
    [...values.keys()].sort((a, b) => order.indexOf(values[a]) - order.indexOf(values[b]));
  return {
    entries: sorted(box.inputs, valuesInOrder(slot.above, "from")),
    exits: sorted(box.outputs, valuesInOrder(slot.below, "to")),
  };
}

/** The values of some segments, from the left by their far ends. */
export function valuesInOrder(segments: Segment[], end: "from" | "to"): number[] {
  return [...new Set([...segments].sort((a, b) => a[end].order - b[end].order).map((segment) => segment.value))];
}

function addSlot(layers: Layers, kind: Slot["kind"], item: number, row: number): Slot {
  const slot: Slot = {
    index: layers.slots.length,
    kind,
    item,
    row,
    order: layers.rows[row].length,
    above: [],
    below: [],
  };
  layers.slots.push(slot);
  layers.rows[row].push(slot);
  return slot;
}

function addWire(layers: Layers, value: number, source: Slot, targets: Slot[]): void {
  const join = (from: Slot, to: Slot) => {
    const segment = { from, to, value, isStraight: false };
    from.below.push(segment);
    to.above.push(segment);
  };
  const bends: Slot[] = [];
  let tip = source;
  for (const target of targets) {
    while (tip.row < target.row - 1) {
      const bend = addSlot(layers, "bend", layers.wires.length, tip.row + 1);
      join(tip, bend);
      bends.push(bend);
      tip = bend;
    }
    join(tip, target);
  }
  layers.wires.push({ value, source, bends, targets });
}

function chooseStubs(sources: Slot[][], targets: Slot[][]): Map<number, "popular" | "long"> {
  const stubbed = new Map<number, "popular" | "long">();
  const lengths: [value: number, length: number][] = [];
  targets.forEach((slots, value) => {
    if (!slots.length || !sources[value].length) return;
    if (new Set(slots.map((slot) => slot.row)).size >= STUB_READERS) stubbed.set(value, "popular");
    else lengths.push([value, slots[slots.length - 1].row - sources[value][0].row - 1]);
  });
  let bends = lengths.reduce((sum, [, length]) => sum + length, 0);
  for (const [value, length] of lengths.sort((a, b) => b[1] - a[1])) {
    if (bends <= MOST_BENDS) break;
    stubbed.set(value, "long");
    bends -= length;
  }
  return stubbed;
}

function roomFor(box: Box): number {
  return ROOM[box.role] ?? 1;
}

/** Rows count from 1. Each box goes as high as it can, and side computations then sink towards their readers. */
function rankBoxes(group: Group, producers: number[][], readers: number[][]): number[] {
  const { boxes } = group;
  const ranks: number[] = [];
  const crowd: number[] = [];
  const isFed: boolean[] = [];
  const followers = boxes.map((): number[] => []);
  const entering = new Set(group.inputs);
  const firstRow = boxes.some((box) => box.role === "input") ? 2 : 1;
  const put = (index: number, row: number) => {
    ranks[index] = row;
    crowd[row] = (crowd[row] ?? 0) + roomFor(boxes[index]);
  };
  let lastBlockRow = 0;
  const isFull = (row: number) => (crowd[row] ?? 0) >= MOST_BOXES_IN_A_ROW;

  boxes.forEach((box, index) => {
    const feeders = [...box.inputs.flatMap((value) => producers[value]), ...(box.after ?? [])];
    for (const earlier of box.after ?? []) followers[earlier].push(index);
    isFed[index] = box.role === "input" || box.inputs.some((v) => entering.has(v)) || feeders.some((f) => isFed[f]);
    let row = feeders.reduce(
      (lowest, feeder) => Math.max(lowest, ranks[feeder] + 1),
      box.role === "input" ? 1 : firstRow,
    );
    // With no wire to tell its place, a box stays near its neighbour in the code.
    if (index && !box.inputs.length && !box.outputs.length) row = Math.max(row, ranks[index - 1]);
    // Writes go one to a row, under the last branch, loop or write. Beside it, they would widen the widest row.
    const isTrailing = !box.outputs.length && box.role === "operator";
    if (isTrailing) row = Math.max(row, lastBlockRow + 1);
    while (isFull(row)) row++;
    put(index, row);
    if (isTrailing || box.role === "if" || box.role === "loop") lastBlockRow = row;
  });

  const bottom = boxes.reduce((low, box, i) => Math.max(low, ranks[i] + (box.role === "output" ? 0 : 1)), 1);
  const hasOutputs = boxes.some((box) => box.role === "output");
  const leaving = new Set(group.outputs);
  for (let index = boxes.length - 1; index >= 0; index--) {
    const box = boxes[index];
    const next = [...box.outputs.flatMap((value) => readers[value]), ...followers[index]].map((later) => ranks[later]);
    if (!isFed[index] && box.outputs.some((value) => leaving.has(value))) next.push(bottom);
    // Bookkeeping that no input feeds and nothing reads would otherwise widen the first rows, which are seen first.
    if (hasOutputs && !isFed[index] && box.inputs.length && !next.length) next.push(bottom + 1);
    let row = box.role === "output" ? bottom : next.reduce((a, b) => Math.min(a, b), Infinity) - 1;
    const isCheap = new Set(box.inputs).size <= box.outputs.length && row - ranks[index] > LONGEST_WAIT;
    if (box.role === "input" || row === Infinity || !(box.role === "output" || !isFed[index] || isCheap)) continue;
    while (row > ranks[index] && isFull(row)) row--;
    crowd[ranks[index]] -= roomFor(box);
    put(index, Math.max(row, ranks[index]));
  }

  const used = [...new Set(ranks)].sort((a, b) => a - b);
  const packed = new Map(used.map((row, index) => [row, index + 1]));
  return ranks.map((row) => packed.get(row) ?? row);
}
