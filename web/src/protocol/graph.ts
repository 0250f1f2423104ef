// biome-ignore-all format: scripts/write_protocol.py writes this file
/**
 * The graph that the page draws, and that exports store.
 *
 * A graph is a tree of groups. Each group is complete in itself: its boxes refer to its own list of
 * values by position, so it can be fetched, laid out and cached without its neighbours.
 */

/**
 * A path of names joined by "/", such as "layer1/0/conv1". The outermost group is "".
 *
 * A box that opens has the same id as the group inside it, and each prefix of an id is a group around it.
 */
export type BoxId = string;

/**
 * What a box stands for.
 *
 * - input: an argument of the function, or a value that a loop hands to its body
 * - call: a call of a function or of a method
 * - branch: "then", "else" or one "elif"
 * - repeat: a run of equal blocks
 * - piece: a slice of a group that is too long to draw at once
 * - fold: a chain of views, a formula, bookkeeping, or dropout that does nothing; its name begins with "~"
 * - error: code that does not compile
 */
export type Role = "input" | "output" | "operator" | "module" | "call" | "if" | "branch" | "loop" | "fork" | "hook" | "repeat" | "piece" | "fold" | "error";

/** What decides an operator's colour. */
export type Category = "layer" | "attention" | "activation" | "normalization" | "pooling" | "arithmetic" | "shape" | "data" | "state" | "control" | "unknown";

/** A weight or a constant argument, written on the box that uses it. */
export interface Row {
  name: string;
  text: string;
  /** For a weight, its full dotted name. Constant tensors have an empty one. */
  tensor?: string;
}

export interface Value {
  name?: string;
  /** What is written on its edge: a shape or a type. */
  label?: string;
  /** Its name belongs on its edge too: "query", or a variable of a formula. */
  isNamed?: boolean;
}

export interface Box {
  id: BoxId;
  role: Role;
  title: string;
  subtitle?: string;
  /** The IR's name for it: "aten::conv2d", "prim::If". */
  kind?: string;
  category?: Category;
  /** A short mark, such as a count of repeats or "in place". */
  badge?: string;
  /** It computes no tensor, and should not draw the eye. */
  isQuiet?: boolean;
  /** While closed, it is only a dot on its edge. */
  isOnEdge?: boolean;
  rows?: Row[];
  /** Positions in the group's `values`. If the box opens, they match its group's `inputs` one for one. */
  inputs: number[];
  /** Likewise its group's `outputs`. The branches of an `if` all give the same values. */
  outputs: number[];
  /** Earlier boxes of the group that must run first though no value says so, as when they write the same state. */
  after?: number[];
  /** Present if the box opens: the number of operators inside, or 0 if they are not counted yet. */
  holds?: number;
  parameters?: number;
  flops?: number;
  /** The most bytes of activations that are live while it runs. */
  memory?: number;
  /** Present in the merged picture of two models. */
  change?: "none" | "added" | "removed" | "changed" | "inside";
  /** There, the relative difference of its weights that changed. */
  moved?: number;
}

export interface Group {
  id: BoxId;
  /** Every box comes after those that feed it. */
  boxes: Box[];
  values: Value[];
  /** The values that come in from outside. */
  inputs: number[];
  /** The values that go out. -1 stands for one that this group does not give, as when a branch raises. */
  outputs: number[];
}

export interface Resolved {
  id: BoxId;
  /** False if the box is gone, and this is the nearest one. */
  isSame: boolean;
}

export interface GraphDocument {
  version: 1;
  /** What the outermost group is called: "ResNet.forward". */
  title: string;
  /** At least the outermost group and those in `open`. A stored document holds them all. */
  groups: Group[];
  /** The groups that are open on the first screen. */
  open: BoxId[];
}
