/** Finds and orders what matches a search. */

import type { SearchEntry } from "../protocol/session.ts";

const TYPE_ORDER = { operator: 0, module: 1, weight: 2 };

/** What people call a thing, and what code does. */
const SYNONYMS = [
  "convolution conv",
  "attention attn mha",
  "normalization normalisation norm",
  "pooling pool",
  "embedding embed emb",
  "linear dense fc addmm",
  "feedforward mlp ffn",
  "projection proj",
  "concatenate concatenation concat cat",
  "multiply multiplication mul",
  "activation act relu gelu silu sigmoid tanh hardswish",
  "recurrent rnn lstm gru",
].map((line) => line.split(" "));
/** These stand for each of the words after them, but those not for one another. */
const FAMILIES = ["activation", "recurrent"];

interface Prepared {
  entry: SearchEntry;
  title: string;
  path: string;
  /** What names the entry itself, as against where it lies. */
  own: string;
  /** The last word of its name and of its class, which says what it is: `post_attention_layernorm` is a norm. */
  heads: string[];
  words: string[];
}

function wordsOf(name: string): string[] {
  return (name.match(/[A-Z]?[a-z]{2,}|[A-Z]+(?![a-z])/g) ?? []).map((word) => word.toLowerCase());
}

function prepare(entry: SearchEntry): Prepared {
  const name = wordsOf(entry.type === "operator" ? entry.title : (entry.title.split(".").pop() ?? ""));
  const kind = wordsOf(entry.type === "module" ? entry.detail : (entry.kind?.split("::")[1] ?? ""));
  // `ReLU` and `GELU` are one word each.
  const whole = entry.type === "module" ? [entry.detail.toLowerCase()] : [];
  return {
    entry,
    title: entry.title.toLowerCase(),
    path: entry.path.toLowerCase(),
    own: `${entry.title} ${entry.kind ?? ""} ${entry.detail}`.toLowerCase(),
    heads: [...name.slice(-1), ...kind.slice(-1), ...whole],
    words: [...name, ...kind],
  };
}

/** A long word counts from its first five letters on, so that results do not vanish while it is typed. */
function synonymsOf(word: string): string[] {
  const means = (each: string) => each === word || (word.length >= 5 && each.startsWith(word));
  return SYNONYMS.filter((line) => (FAMILIES.includes(line[0]) ? means(line[0]) : line.some(means))).flat();
}

/** Lower is better. Infinity is no match. */
function distance({ entry, title, path, own, heads, words }: Prepared, word: string, synonyms: string[]): number {
  if (title === word || (path === word && own.includes(word))) return 0;
  if (title.startsWith(word) && !synonyms.length) return 1;
  // A module of attention comes before the `scaled_dot_product_attention` inside it, but `conv2d` is all of its layer.
  const part = entry.type === "operator" && new Set(words).size > 2 ? 0.6 : 0;
  if (heads.includes(word)) return 1 + part;
  if (heads.some((head) => synonyms.includes(head))) return 1.1 + part;
  if (title.startsWith(word)) return 1.75;
  if (title.includes(word)) return 2;
  if (own.includes(word) || words.some((each) => synonyms.includes(each))) return 3;
  return path.includes(word) ? 4 : Number.POSITIVE_INFINITY;
}

/** Returns a search over the entries, in which each word must match. Equal matches stay in running order. */
export function searcher(entries: SearchEntry[]): (query: string) => SearchEntry[] {
  const prepared = entries.map(prepare);
  return (query) => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return [];
    const synonyms = words.map(synonymsOf);
    const hits: [score: number, entry: SearchEntry][] = [];
    for (const each of prepared) {
      const score = words.reduce((sum, word, index) => sum + distance(each, word, synonyms[index]), 0);
      const isUndrawn = each.entry.box === undefined;
      if (Number.isFinite(score))
        hits.push([12 * score + (isUndrawn ? 30 : 0) + TYPE_ORDER[each.entry.type], each.entry]);
    }
    return hits.sort(([a], [b]) => a - b).map(([, entry]) => entry);
  };
}
