/** Measures and shortens the text that is drawn. */

import { FONTS, type Font } from "./style";

const MOST_CACHED = 50_000;
/** Control characters, the marks that reverse text, and what XML cannot hold. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;

const rulers = new Map<Font, { context: CanvasRenderingContext2D | null; widths: Map<string, number> }>();

export function textWidth(text: string, font: Font): number {
  let ruler = rulers.get(font);
  if (!ruler) {
    ruler = { context: document.createElement("canvas").getContext("2d"), widths: new Map() };
    if (ruler.context) Object.assign(ruler.context, { font: FONTS[font], textRendering: "geometricPrecision" });
    rulers.set(font, ruler);
  }
  let width = ruler.widths.get(text);
  if (width === undefined) {
    if (ruler.widths.size > MOST_CACHED) ruler.widths.clear();
    width = Math.ceil(ruler.context?.measureText(printable(text)).width ?? text.length * 8);
    ruler.widths.set(text, width);
  }
  return width;
}

export function printable(text: string): string {
  return text.replace(UNPRINTABLE, "\ufffd");
}

/** The text, or as much of its start as fits, with an ellipsis. */
export function truncate(text: string, font: Font, room: number): string {
  if (textWidth(text, font) <= room) return text;
  const characters = [...text.slice(0, room)];
  let [low, high] = [0, characters.length];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (textWidth(`${characters.slice(0, middle).join("")}…`, font) <= room) low = middle;
    else high = middle - 1;
  }
  return `${characters.slice(0, low).join("")}…`;
}

/** Breaks at spaces into at most `most` lines. */
export function wrap(text: string, font: Font, room: number, most: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.length - 1;
    const joins = last >= 0 && (lines.length === most || textWidth(`${lines[last]} ${word}`, font) <= room);
    if (joins) lines[last] += ` ${word}`;
    else lines.push(word);
  }
  return lines.map((line) => truncate(line, font, room));
}

/** 11689512 is "11.7M". */
export function abbreviate(count: number, units = ["", "K", "M", "B", "T"]): string {
  let [value, unit] = [count, 0];
  while (value >= 999.5 && unit < units.length - 1) [value, unit] = [value / 1000, unit + 1];
  return `${Number(value.toPrecision(3))}${units[unit]}`;
}

export function describeParameters(count: number): string {
  return `${abbreviate(count)} param${count === 1 ? "" : "s"}`;
}

export function describeFlops(count: number): string {
  return `${abbreviate(count, [" ", " k", " M", " G", " T", " P"])}FLOPs`;
}
