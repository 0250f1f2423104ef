/** The second step: the order within each row, chosen so that few wires cross, and which wires run straight. */

import type { Layers, Segment, Slot } from "./layers";

const MOST_SWEEPS = 8;

/** Orders the rows by barycentres, and returns the number of crossings that remain. */
export function untangle(layers: Layers): number {
  const inner = layers.rows.slice(1, -1);
  let fewest = countCrossings(layers);
  let best = currentOrder(layers);
  for (let sweep = 0; sweep < MOST_SWEEPS && fewest > 0; sweep++) {
    const isDownward = sweep % 2 === 0;
    for (const row of isDownward ? inner : [...inner].reverse()) {
      if (row.length > 1) sortByNeighbours(row, isDownward);
    }
    for (const row of inner) swapNeighbours(row, sweep % 4 >= 2);
    const crossings = countCrossings(layers);
    if (crossings < fewest) [fewest, best] = [crossings, currentOrder(layers)];
  }
  // A box with no wires, such as a constant output, stays just before the next one in the code.
  for (const slot of layers.slots.toReversed()) {
    const next = layers.slots[slot.index + 1];
    const isLoose = slot.kind === "box" && slot.above.length + slot.below.length === 0;
    if (isLoose && next?.kind === "box" && next.row === slot.row) best[slot.index] = best[next.index] - 1 / best.length;
  }
  applyOrder(layers, best);
  return fewest;
}

function currentOrder(layers: Layers): number[] {
  return layers.slots.map((slot) => slot.order);
}

/** Sorts the rows between the borders by a key for each slot. */
function applyOrder(layers: Layers, keys: number[]): void {
  for (const row of layers.rows.slice(1, -1)) renumber(row.sort((a, b) => keys[a.index] - keys[b.index]));
}

function renumber(row: Slot[]): void {
  row.forEach((slot, order) => {
    slot.order = order;
  });
}

function sortByNeighbours(row: Slot[], isDownward: boolean): void {
  const centres = new Map<Slot, number>();
  for (const slot of row) {
    const segments = isDownward ? slot.above : slot.below;
    const sum = segments.reduce((total, { from, to }) => total + (isDownward ? from : to).order, 0);
    if (segments.length) centres.set(slot, sum / segments.length);
  }
  // A slot with no neighbour on that side keeps its place.
  const moving = [...centres].sort((a, b) => a[1] - b[1]);
  let next = 0;
  row.forEach((slot, order) => {
    if (centres.has(slot)) row[order] = moving[next++][0];
  });
  renumber(row);
}

function crossingsBetween(left: Slot, right: Slot): number {
  let count = 0;
  for (const a of left.above) for (const b of right.above) if (a.from.order > b.from.order) count++;
  for (const a of left.below) for (const b of right.below) if (a.to.order > b.to.order) count++;
  return count;
}

/** `onTies` also swaps where it gains nothing yet, which lets a long wire slide past a box over several sweeps. */
function swapNeighbours(row: Slot[], onTies: boolean): void {
  for (let order = 0; order + 1 < row.length; order++) {
    const [left, right] = [row[order], row[order + 1]];
    const now = crossingsBetween(left, right);
    if (now > 0 && crossingsBetween(right, left) < now + (onTies ? 1 : 0)) {
      [row[order], row[order + 1]] = [right, left];
      [left.order, right.order] = [order + 1, order];
    }
  }
}

export function countCrossings(layers: Layers): number {
  let count = 0;
  layers.rows.forEach((row, index) => {
    if (row.length < 2 || index + 1 === layers.rows.length) return;
    // A Fenwick tree of how many wires seen so far end at each place of the next row, counted from the right.
    const width = layers.rows[index + 1].length;
    const ends = new Int32Array(width + 1);
    for (const slot of row) {
      for (const { to } of slot.below) for (let i = width - to.order - 1; i > 0; i -= i & -i) count += ends[i];
      for (const { to } of slot.below) for (let i = width - to.order; i <= width; i += i & -i) ends[i]++;
    }
  });
  return count;
}

/** Marks the segments to draw straight down: at most one on each side of a slot, and no two that cross. */
export function straighten(layers: Layers): void {
  const depth = longestPaths(layers.rows, "above", "from");
  const height = longestPaths([...layers.rows].reverse(), "below", "to");
  const cost = ({ from, to }: Segment) => {
    if (from.kind === "bend" && to.kind === "bend") return -Infinity;
    // The longest chain of boxes is the spine. Among equals the middle one wins, which keeps a fan symmetrical.
    const offCentre =
      Math.abs(to.order - mean(from.below.map((segment) => segment.to.order))) +
      Math.abs(from.order - mean(to.above.map((segment) => segment.from.order)));
    return offCentre - 1000 * (depth[from.index] + height[to.index]);
  };
  for (const row of layers.rows) {
    const candidates = row.flatMap((slot) => slot.below).map((segment) => ({ segment, cost: cost(segment) }));
    const chosen: Segment[] = [];
    const taken = new Set<Slot>();
    candidates.sort((a, b) => (a.cost === b.cost ? 0 : a.cost - b.cost));
    for (const [index, { segment, cost }] of candidates.entries()) {
      const { from, to } = segment;
      // Two equal arms, such as "then" and "else", both bend, and what they share stands between them.
      const twin = candidates[index + 1]?.cost === cost ? candidates[index + 1].segment : undefined;
      if (twin?.from === from && twin.to !== to) taken.add(from);
      if (twin?.to === to && twin.from !== from) taken.add(to);
      if (taken.has(from) || taken.has(to)) continue;
      segment.isStraight = chosen.every((other) => (other.from.order - from.order) * (other.to.order - to.order) > 0);
      if (segment.isStraight) chosen.push(segment);
    }
  }
}

function longestPaths(rows: Slot[][], side: "above" | "below", end: "from" | "to"): number[] {
  const lengths: number[] = [];
  for (const slot of rows.flat()) {
    const before = slot[side].reduce((most, segment) => Math.max(most, lengths[segment[end].index]), 0);
    lengths[slot.index] = before + (slot.kind === "box" ? 1 : 0);
  }
  return lengths;
}

function mean(numbers: number[]): number {
  return numbers.reduce((a, b) => a + b, 0) / numbers.length;
}
