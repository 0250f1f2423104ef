/** What is written where on a box, and so how large it is. */

import type { Measures, Size } from "../layout/geometry";
import type { Box, Group, Row } from "../protocol/graph";
import { DOT } from "./folds";
import type { Font } from "./style";
import { describeFlops, describeParameters, textWidth, truncate, wrap } from "./text";

export const MARGIN = 10;
export const BUTTON = 24;
export const HEADER_HEIGHT = 28;
const BAR_HEIGHT = 24;
const LINE_HEIGHT = 15;
const WIDEST_TITLE = 460;
const WIDEST_TEXT = 260;
const WIDEST_BRIEF = 130;
const WIDEST_MESSAGE = 440;
/** Short rows share a line up to this width. */
const LINE_WIDTH = 170;
const SPACE = 8;

export interface Run {
  text: string;
  font: Font;
  x: number;
  /** The baseline. */
  y: number;
  /** On the bar, a quiet name, or a value. */
  tone: "head" | "key" | "value";
  /** `x` counts back from the right edge. */
  isRight?: boolean;
  /** The row of the weight that it names. */
  row?: number;
}

export interface Face extends Size {
  barHeight: number;
  /** The width that the bar alone needs. */
  barWidth: number;
  runs: Run[];
  badge?: { text: string; x: number; width: number };
}

const faces = new WeakMap<Box, Face>();

export function faceOf(box: Box): Face {
  let face = faces.get(box);
  if (!face) {
    face = composeFace(box);
    faces.set(box, face);
  }
  return face;
}

/** `box` is the one that the group fills. The outermost group has none, and so no title bar. */
export function measureGroup(group: Group, box: Box | undefined): Measures {
  return {
    boxes: group.boxes.map(faceOf).map(({ width, height }) => ({ width, height })),
    header: box ? { width: faceOf(box).barWidth + BUTTON, height: HEADER_HEIGHT } : { width: 0, height: 0 },
    labelWidth: (text) => textWidth(text, "label"),
  };
}

function composeFace(box: Box): Face {
  const opens = box.holds !== undefined;
  const isBrief = box.isQuiet || box.role === "fold";
  const barHeight = opens ? HEADER_HEIGHT : BAR_HEIGHT;
  const face: Face = { width: 0, height: barHeight, barHeight, barWidth: 0, runs: [] };
  let x = opens ? BUTTON + 2 : MARGIN + (isTerminal(box) ? 2 : 0);
  const write = (whole: string, font: Font, room: number) => {
    const text = truncate(whole, font, room);
    face.runs.push({ text, font, x, y: barHeight / 2 + 4.5, tone: "head" });
    x += textWidth(text, font) + SPACE;
  };
  write(box.title, box.isQuiet ? "subtitle" : "title", WIDEST_TITLE);
  const brief = briefRows(box);
  if (box.subtitle || brief) write(box.subtitle ?? brief, "subtitle", WIDEST_TEXT);
  if (box.badge) {
    const text = truncate(box.badge, "badge", WIDEST_TEXT);
    face.badge = { text, x, width: textWidth(text, "badge") + 12 };
    x += face.badge.width + SPACE - 4;
  }
  face.barWidth = x - SPACE + MARGIN + (isTerminal(box) ? 2 : 0);
  face.width = Math.max(face.barWidth, 44);
  if (isTerminal(box) && !face.badge) for (const run of face.runs) run.x += (face.width - face.barWidth) / 2;

  if (box.isOnEdge) return { ...face, width: DOT, height: DOT };
  const rows = brief || (box.isQuiet && opens) ? [] : (box.rows ?? []);
  const lines = box.role === "error" ? messageLines(box.rows ?? []) : rowLines(rows, face.width);
  const totals = opens && !isBrief ? describeTotals(box) : "";
  if (totals) lines.push([{ text: totals, tone: "key" }]);
  lines.forEach((line, index) => {
    let at = MARGIN;
    for (const word of line) {
      face.runs.push({ ...word, font: "row", x: word.isRight ? MARGIN : at, y: barHeight + 14 + index * LINE_HEIGHT });
      at += textWidth(word.text, "row") + (word.space ?? 0);
    }
    face.width = Math.max(face.width, at - (line[line.length - 1].space ?? 0) + MARGIN);
  });
  if (lines.length) face.height += lines.length * LINE_HEIGHT + 6;
  // An even width puts the wire in the middle on a whole pixel.
  face.width += face.width % 2;
  return face;
}

/** A few short constants fit on the bar, which keeps a small operator one line high. */
function briefRows({ role, subtitle, rows = [] }: Box): string {
  if (role !== "operator" || subtitle || rows.some((row) => row.tensor !== undefined)) return "";
  const text = rows
    .map(({ name, text }) => (/^\w/.test(name) ? `${name}=${text}` : `${name} ${text}`.trim()))
    .join(", ");
  return textWidth(text, "subtitle") <= WIDEST_BRIEF ? text : "";
}

export function isTerminal(box: Box): boolean {
  return box.role === "input" || box.role === "output";
}

function describeTotals({ holds, parameters, flops }: Box): string {
  const operators = holds && `${holds.toLocaleString("en")} op${holds === 1 ? "" : "s"}`;
  return [operators, parameters && describeParameters(parameters), flops && describeFlops(flops)]
    .filter(Boolean)
    .join("  ·  ");
}

type Word = Pick<Run, "text" | "tone" | "isRight" | "row"> & { space?: number };

function messageLines(rows: Row[]): Word[][] {
  return rows.flatMap((row) => wrap(row.text, "row", WIDEST_MESSAGE, 6)).map((text) => [{ text, tone: "value" }]);
}

/** Weights of one shape share a line, as do short constants: a batch norm takes two lines, not six. */
function rowLines(rows: Row[], width: number): Word[][] {
  const lines: Word[][] = [];
  const room = Math.max(LINE_WIDTH, width - 2 * MARGIN);
  const widthOf = (words: Word[]) =>
    words.reduce((sum, word) => sum + textWidth(word.text, "row") + (word.space ?? 0), 0);
  rows.forEach((row, index) => {
    const [name, text] = [truncate(row.name, "row", WIDEST_TEXT), truncate(row.text, "row", WIDEST_TEXT)];
    const [line, before] = [lines[lines.length - 1], rows[index - 1]];
    if (row.tensor !== undefined) {
      const word: Word = { text: name, tone: "key", row: index, space: 12 };
      const joins = before?.tensor !== undefined && before.text === row.text && widthOf([...line, word]) <= room;
      if (joins) line.splice(-1, 0, word);
      else lines.push([word, { text, tone: "value", isRight: true, row: index }]);
      return;
    }
    const words: Word[] = [{ text, tone: "value", space: 12 }];
    if (name) words.unshift({ text: name, tone: "key", space: 5 });
    if (before && before.tensor === undefined && widthOf([...line, ...words]) <= room) line.push(...words);
    else lines.push(words);
  });
  return lines;
}
