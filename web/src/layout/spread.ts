/** The third step: how far across each slot is. Slots joined by straight segments move together as a column. */

import type { Layers, Segment, Slot } from "./layers";

const ROUNDS = 16;
const GATHERING_ROUNDS = 3;
/** With its padding and one group around it, this can still be read between the panels of a laptop's screen. */
const ROOM = 1080;
/** A larger group is not taken in at a glance anyway. */
const MOST_SQUEEZED_SLOTS = 400;
const MOST_BENT = 32;

/** The room that slots need, measured from their left edge. */
export interface Footprints {
  /** How far a slot reaches to the left (not above zero) and to the right. */
  reach(slot: Slot): [left: number, right: number];
  start(segment: Segment): number;
  end(segment: Segment): number;
  gap(left: Slot, right: Slot): number;
}

interface Tie {
  other: Column;
  distance: number;
}

interface Neighbour extends Tie {
  row: number;
}

interface Column {
  x: number;
  /** Its slots from the top, each with its left edge from `x`. */
  slots: { slot: Slot; offset: number }[];
  /** How far its slots reach, from `x`. */
  least: number;
  most: number;
  /** This column stays at least `distance` away from each. */
  left: Neighbour[];
  right: Tie[];
  /** A curved segment would be straight if this column were `distance` to the right of the other. */
  pulls: Tie[];
}

/** The left edge of every slot. */
export function spread(layers: Layers, footprints: Footprints): number[] {
  let columns = columnsOf(layers, footprints, new Set());
  settle(leftToRight(columns));
  gather(columns);
  const room = Math.max(ROOM, 1.05 * widestRow(layers, footprints));
  if (layers.slots.length <= MOST_SQUEEZED_SLOTS && widthOf(columns) > room) {
    columns = squeeze(layers, footprints, room);
    gather(columns);
  }
  const edges: number[] = [];
  for (const { x, slots } of columns) for (const { slot, offset } of slots) edges[slot.index] = x + offset;
  return edges;
}

function widthOf(columns: Column[]): number {
  const right = columns.reduce((end, { x, most }) => Math.max(end, x + most), -Infinity);
  return right - columns.reduce((start, { x, least }) => Math.min(start, x + least), Infinity);
}

function widestRow(layers: Layers, { reach, gap }: Footprints): number {
  const taken = (slot: Slot, before?: Slot) => reach(slot)[1] - reach(slot)[0] + (before ? gap(before, slot) : 0);
  const widths = layers.rows.map((row) => row.reduce((sum, slot, order) => sum + taken(slot, row[order - 1]), 0));
  return widths.reduce((a, b) => Math.max(a, b), 0);
}

/** Straight columns push each other aside like stairs. This bends them, one segment at a time, until all fits. */
function squeeze(layers: Layers, footprints: Footprints, room: number): Column[] {
  const bent = new Set<Segment>();
  const pack = () => {
    const columns = leftToRight(columnsOf(layers, footprints, bent));
    for (const column of columns) column.x = Math.max(-column.least, leftmost(column));
    return columns;
  };
  let columns = pack();
  while (widthOf(columns) > room && bent.size < MOST_BENT) {
    const segment = weakestLink(columns, footprints);
    if (!segment) break;
    bent.add(segment);
    columns = pack();
  }
  const width = Math.max(widthOf(columns), room);
  // A later bend may have made an earlier one needless.
  for (const segment of [...bent]) {
    bent.delete(segment);
    if (widthOf(pack()) > width) bent.add(segment);
  }
  columns = pack();
  settle(columns, width);
  return columns;
}

/** Of the straight segments on the critical path through columns that are packed to the left, the best to bend. */
function weakestLink(columns: Column[], { reach }: Footprints): Segment | undefined {
  const rowReaching = ({ slots }: Column, side: 0 | 1, edge: number) =>
    (slots.find(({ slot, offset }) => offset + reach(slot)[side] === edge) ?? slots[0]).slot.row;
  const links: Segment[] = [];
  let column: Column | undefined = columns.reduce((a, b) => (b.x + b.most > a.x + a.most ? b : a));
  let row = rowReaching(column, 1, column.most);
  while (column) {
    const { x, left, slots, least }: Column = column;
    const tie: Neighbour | undefined = left.find(({ other, distance }) => other.x + distance === x);
    const next: number = tie?.row ?? rowReaching(column, 0, least);
    const between = slots.filter(({ slot }) => slot.row > Math.min(row, next) && slot.row <= Math.max(row, next));
    links.push(...between.flatMap(({ slot }) => slot.above.filter((segment) => segment.isStraight)));
    [column, row] = [tie?.other, next];
  }
  // The end of a long wire bends first, then its middle, and a chain of boxes last.
  const cost = ({ from, to }: Segment) => (from.kind !== to.kind ? 0 : from.kind === "bend" ? 1 : 2);
  return links.sort((a, b) => cost(a) - cost(b))[0];
}

/** `bent` are the straight segments that are not to be. */
function columnsOf(layers: Layers, footprints: Footprints, bent: Set<Segment>): Column[] {
  const columns: Column[] = [];
  const columnOf: Column[] = [];
  const offsets: number[] = [];
  for (const row of layers.rows) {
    for (const slot of row) {
      const straight = slot.above.find((segment) => segment.isStraight && !bent.has(segment));
      if (!straight) columns.push({ x: 0, slots: [], least: 0, most: 0, left: [], right: [], pulls: [] });
      const column = straight ? columnOf[straight.from.index] : columns[columns.length - 1];
      const offsetFor = (s: Segment) => offsets[s.from.index] + footprints.start(s) - footprints.end(s);
      const offset = straight ? offsetFor(straight) : 0;
      columnOf[slot.index] = column;
      offsets[slot.index] = offset;
      column.slots.push({ slot, offset });
      column.least = Math.min(column.least, offset + footprints.reach(slot)[0]);
      column.most = Math.max(column.most, offset + footprints.reach(slot)[1]);

      for (const segment of slot.above) {
        const other = columnOf[segment.from.index];
        if (other === column) continue;
        column.pulls.push({ other, distance: offsetFor(segment) - offset });
        other.pulls.push({ other: column, distance: offset - offsetFor(segment) });
      }
      if (slot.order > 0) {
        const before = row[slot.order - 1];
        const taken = offsets[before.index] + footprints.reach(before)[1] + footprints.gap(before, slot);
        const distance = taken - offset - footprints.reach(slot)[0];
        column.left.push({ other: columnOf[before.index], distance, row: slot.row });
        columnOf[before.index].right.push({ other: column, distance });
      }
    }
  }
  return columns;
}

function leftToRight(columns: Column[]): Column[] {
  const waiting = new Map(columns.map((column) => [column, column.left.length]));
  const sorted = columns.filter((column) => !column.left.length);
  for (const column of sorted) {
    for (const { other } of column.right) {
      const count = (waiting.get(other) ?? 0) - 1;
      waiting.set(other, count);
      if (count === 0) sorted.push(other);
    }
  }
  return sorted;
}

const leftmost = (column: Column) => column.left.reduce((x, tie) => Math.max(x, tie.other.x + tie.distance), -Infinity);
const rightmost = (column: Column) =>
  column.right.reduce((x, tie) => Math.min(x, tie.other.x - tie.distance), Infinity);

function wish({ x, pulls }: Column): number {
  return pulls.length ? pulls.reduce((sum, tie) => sum + tie.other.x + tie.distance, 0) / pulls.length : x;
}

/** How far each column can go to either side before it pushes another out of the room. */
function boundsWithin(columns: Column[], room: number): Map<Column, [least: number, most: number]> {
  for (const column of columns) column.x = Math.max(-column.least, leftmost(column));
  const least = columns.map((column) => column.x);
  for (const column of columns.toReversed()) column.x = Math.min(room - column.most, rightmost(column));
  return new Map(columns.map((column, index) => [column, [least[index], column.x]]));
}

/** With a `room`, all stays between zero and that. */
function settle(columns: Column[], room?: number): void {
  const backwards = [...columns].reverse();
  const bounds = room === undefined ? undefined : boundsWithin(columns, room);
  const bounded = (column: Column, x: number) => {
    const [least, most] = bounds?.get(column) ?? [x, x];
    return Math.max(least, Math.min(x, most));
  };
  for (let round = 0; round < ROUNDS; round++) {
    // Grant every wish twice, shoving rightwards and then leftwards. The mean of two valid placements is valid.
    const wishes = new Map(
      columns.map((column) => [column, bounded(column, round ? (column.x + wish(column)) / 2 : (room ?? 0) / 2)]),
    );
    for (const column of columns) column.x = Math.max(wishes.get(column) ?? 0, leftmost(column));
    const shoved = columns.map((column) => column.x);
    for (const column of backwards) column.x = Math.min(wishes.get(column) ?? 0, rightmost(column));
    columns.forEach((column, index) => {
      column.x = (column.x + shoved[index]) / 2;
    });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const column of round % 2 ? backwards : columns) {
      column.x = Math.min(Math.max(bounded(column, wish(column)), leftmost(column)), rightmost(column));
    }
  }
}

/** Parts that no wire joins slide, each as a whole, towards the middle of the widest. */
function gather(columns: Column[]): void {
  const seen = new Set<Column>();
  const parts = columns.flatMap((first) => {
    if (seen.has(first)) return [];
    const members = new Set([first]);
    for (const column of members) {
      seen.add(column);
      for (const { other } of column.pulls) members.add(other);
    }
    const left = [...members].reduce((x, column) => Math.min(x, column.x + column.least), Infinity);
    const right = [...members].reduce((x, column) => Math.max(x, column.x + column.most), -Infinity);
    return [{ members, middle: (left + right) / 2, width: right - left }];
  });
  if (parts.length < 2) return;
  const goal = parts.reduce((a, b) => (b.width > a.width ? b : a)).middle;
  for (let round = 0; round < GATHERING_ROUNDS; round++) {
    for (const part of parts.sort((a, b) => Math.abs(a.middle - goal) - Math.abs(b.middle - goal))) {
      let shift = goal - part.middle;
      for (const { x, left, right } of part.members) {
        for (const { other, distance } of left)
          if (!part.members.has(other)) shift = Math.max(shift, other.x + distance - x);
        for (const { other, distance } of right)
          if (!part.members.has(other)) shift = Math.min(shift, other.x - distance - x);
      }
      for (const column of part.members) column.x += shift;
      part.middle += shift;
    }
  }
}
