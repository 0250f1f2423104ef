/** The third step: how far across each slot is. Slots joined by straight segments move together as a column. */

import type { Layers, Segment, Slot } from "./layers";

const ROUNDS = 16;
const GATHERING_ROUNDS = 3;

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

interface Column {
  x: number;
  /** How far its slots reach, from `x`. */
  least: number;
  most: number;
  /** This column stays at least `distance` away from each. */
  left: Tie[];
  right: Tie[];
  /** A curved segment would be straight if this column were `distance` to the right of the other. */
  pulls: Tie[];
}

/** The left edge of every slot. */
export function spread(layers: Layers, footprints: Footprints): number[] {
  const columns: Column[] = [];
  const columnOf: Column[] = [];
  const offsets: number[] = [];
  for (const row of layers.rows) {
    for (const slot of row) {
      const straight = slot.above.find((segment) => segment.isStraight);
      if (!straight) columns.push({ x: 0, least: 0, most: 0, left: [], right: [], pulls: [] });
      const column = straight ? columnOf[straight.from.index] : columns[columns.length - 1];
      const offsetFor = (s: Segment) => offsets[s.from.index] + footprints.start(s) - footprints.end(s);
      const offset = straight ? offsetFor(straight) : 0;
      columnOf[slot.index] = column;
      offsets[slot.index] = offset;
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
        column.left.push({ other: columnOf[before.index], distance });
        columnOf[before.index].right.push({ other: column, distance });
      }
    }
  }
  settle(leftToRight(columns));
  gather(columns);
  return layers.slots.map((slot) => columnOf[slot.index].x + offsets[slot.index]);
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

function settle(columns: Column[]): void {
  const backwards = [...columns].reverse();
  for (let round = 0; round < ROUNDS; round++) {
    // Grant every wish twice, shoving rightwards and then leftwards. The mean of two valid placements is valid.
    const wishes = new Map(columns.map((column) => [column, round ? (column.x + wish(column)) / 2 : 0]));
    for (const column of columns) column.x = Math.max(wishes.get(column) ?? 0, leftmost(column));
    const shoved = columns.map((column) => column.x);
    for (const column of backwards) column.x = Math.min(wishes.get(column) ?? 0, rightmost(column));
    columns.forEach((column, index) => {
      column.x = (column.x + shoved[index]) / 2;
    });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const column of round % 2 ? backwards : columns) {
      column.x = Math.min(Math.max(wish(column), leftmost(column)), rightmost(column));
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
