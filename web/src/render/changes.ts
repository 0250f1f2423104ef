/** The colours of the merged picture of two models. Each box also carries a mark, so colour is never the only sign. */

type Pair = [light: string, dark: string];

/** The bar of an operator, under white text. */
export const CHANGED_OPERATORS: Record<string, Pair> = {
  added: ["#1a7f37", "#1f7a3a"],
  removed: ["#c01d2e", "#b12a38"],
  changed: ["#9a6200", "#8f5d0b"],
};

/** The bar, outline and inside of a group. */
export const CHANGED_GROUPS: Record<string, [bar: Pair, line: Pair, inside: Pair]> = {
  added: [
    ["#c4efcf", "#17402a"],
    ["#1a7f37", "#46b568"],
    ["#1a7f37", "#46b568"],
  ],
  removed: [
    ["#ffd7d9", "#4d1f26"],
    ["#c01d2e", "#ef6b76"],
    ["#c01d2e", "#ef6b76"],
  ],
  changed: [
    ["#fde7b0", "#473714"],
    ["#b97a06", "#d9a23a"],
    ["#d99a12", "#e2b04a"],
  ],
};
