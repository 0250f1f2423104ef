/** The third step: how far across each slot is. Slots joined by straight segments move together as a column. */

import type { Layers, Segment, Slot } from "./layers";

const ROUNDS = 16;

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
      if (!straight) columns.push({ x: 0, left: [], right: [], pulls: [] });
      const column = straight ? columnOf[straight.from.index] : columns[columns.length - 1];
      const offsetFor = (s: Segment) => offsets[s.from.index] + footprints.start(s) - footprints.end(s);
      const offset = straight ? offsetFor(straight) : 0;
      columnOf[slot.index] = column;
      offsets[slot.index] = offset;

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

function wish(column: Column): number {
  if (column.pulls.length)
    return column.pulls.reduce((sum, tie) => sum + tie.other.x + tie.distance, 0) / column.pulls.length;
  // Nothing is wired to it, so it keeps close to a neighbour.
  return column.left.length ? leftmost(column) : column.right.length ? rightmost(column) : column.x;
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
