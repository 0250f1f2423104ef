/** Finds and orders what matches a search. */

import type { SearchEntry } from "../protocol/session.ts";

const TYPE_ORDER = { operator: 0, module: 1, weight: 2 };

interface Prepared {
  entry: SearchEntry;
  title: string;
  path: string;
  /** What names the entry itself, as against where it lies. */
  own: string;
}

/** Lower is better. Infinity is no match. */
function distance({ title, path, own }: Prepared, word: string): number {
  if (title === word || (path === word && own.includes(word))) return 0;
  if (title.startsWith(word)) return 1;
  if (title.includes(word)) return 2;
  if (own.includes(word)) return 3;
  return path.includes(word) ? 4 : Number.POSITIVE_INFINITY;
}

/** Returns a search over the entries, in which each word must match. Equal matches stay in running order. */
export function searcher(entries: SearchEntry[]): (query: string) => SearchEntry[] {
  const prepared = entries.map((entry) => ({
    entry,
    title: entry.title.toLowerCase(),
    path: entry.path.toLowerCase(),
    own: `${entry.title} ${entry.kind ?? ""} ${entry.detail}`.toLowerCase(),
  }));
  return (query) => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return [];
    const hits: [score: number, entry: SearchEntry][] = [];
    for (const each of prepared) {
      const score = words.reduce((sum, word) => sum + distance(each, word), 0);
      const isUndrawn = each.entry.box === undefined;
      if (Number.isFinite(score))
        hits.push([6 * score + (isUndrawn ? 15 : 0) + TYPE_ORDER[each.entry.type], each.entry]);
    }
    return hits.sort(([a], [b]) => a - b).map(([, entry]) => entry);
  };
}
