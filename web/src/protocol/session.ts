// biome-ignore-all format: scripts/write_protocol.py writes this file
/** The answers about a file, its drawings and its tensors. */

import type { BoxId, GraphDocument } from "./graph.ts";
import type { MemoryUse } from "./memory.ts";

/** Lines count as in the original file, and columns from 0. */
export interface Range {
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

export interface SourceText {
  /** Equal texts have equal keys. */
  key: string;
  name: string;
  firstLine: number;
  text: string;
}

export interface Place {
  source: SourceText;
  /** Absent where the whole text is meant. */
  range?: Range;
}

export interface Failure {
  /** `input` is the file's fault, `compile` a function's, and `internal` ours. */
  kind: "input" | "compile" | "internal";
  message: string;
  /** The code that does not compile, and where. */
  place?: Place;
  /** The traceback of an internal error. */
  trace?: string;
}

export interface Overview {
  name: string;
  format: string;
  /** The function to draw first. A checkpoint has none. */
  entry: string | null;
  isComparison?: boolean;
}

export interface OneModel {
  overview: Overview;
}

export interface SeveralModels {
  members: string[];
}

export type Opened = OneModel | SeveralModels;

/** One way of drawing one function. An empty input is one that is not known. */
export interface ViewKey {
  function: string;
  exact: boolean;
  /** Null takes the inputs that the file recorded. */
  inputs: string[] | null;
  /** With null inputs, takes the inferred example instead, with these values for its named sizes. */
  sizes?: Record<string, number>;
}

export type Language = "python" | "saved" | "ir";

export interface CallSite {
  function: string;
  file: string;
  line: number;
  /** The text of that line, or nothing if the file lacks it. */
  code: string;
  /** Whether it lies inside PyTorch itself. */
  isLibrary: boolean;
}

/** One link of the chain of calls that leads to a box. The Python of a trace is its recorded stack. */
export interface CallStep extends CallSite {
  python?: Place;
  saved?: Place;
  ir?: Place;
}

export interface FunctionEntry {
  name: string;
  /** Such as "ResNet.forward". */
  label: string;
  section: "model" | "module" | "function";
  /** The path of the first module that has this method. */
  module?: string;
}

export interface Parameter {
  name: string;
  type: string;
  default?: string;
  /** An input of the right kind. */
  example: string;
  /** The input that the drawing was made with. */
  text: string;
}

export interface Rejection {
  message: string;
  parameter?: number;
}

export interface Drawing {
  graph: GraphDocument;
  signature: string;
  parameters: Parameter[];
  /** What the function returns for these inputs. */
  result?: string;
  rejection?: Rejection;
  /** Set if neither the user nor the file gave sizes, so that inferring them would add shapes. */
  lacksInputs?: boolean;
  /** Why the function, or one that it calls, does not compile. */
  failure?: Failure;
}

/** A count, and whether something that belongs in it could not be counted. */
export interface Count {
  value: number;
  isPartial: boolean;
}

export interface ModuleRow {
  path: string;
  name: string;
  depth: number;
  className: string;
  parameters: number;
  flops: number;
  /** The function does not run it. */
  isIdle: boolean;
}

export interface Costs {
  /** Parents come first. */
  modules: ModuleRow[];
  parameters: number;
  bytes: number;
  flops: Count;
  /** What the FLOPs lack, a sentence each. */
  flopsGaps: string[];
  memory?: MemoryUse;
  warnings: string[];
}

export interface TensorRow {
  /** Names the tensor in a request. */
  key: string;
  name: string;
  dtype: string;
  shape: number[];
}

export interface SearchEntry {
  type: "operator" | "module" | "weight";
  title: string;
  detail: string;
  /** The module that it is, or lies in. */
  path: string;
  kind?: string;
  box?: BoxId;
}

export interface Argument {
  name: string;
  type: string;
  value: string;
}

/** A label and its text. */
export type Fact = [string, string];

export interface ModuleBox {
  id: BoxId;
  isOwn: boolean;
}

/** What the inspector shows of a box or a module. */
export interface Details {
  title: string;
  subtitle: string;
  module?: string;
  /** For a module: its box, or else the first box inside it. */
  box?: ModuleBox;
  schema?: string;
  message?: string;
  facts: Fact[];
  inputs: Argument[];
  outputs: Argument[];
  tensors: TensorRow[];
  attributes: Fact[];
}

export interface Histogram {
  low: number;
  high: number;
  counts: number[];
}

export interface TensorDetails {
  facts: Fact[];
  histogram?: Histogram;
  isSampled?: boolean;
  /** Says so if the statistics come from a sample, or why there are none. */
  note?: string;
}

export interface ValueRow {
  index: string;
  values: string[];
}

/** A window on a tensor, seen as rows as long as its last dimension. */
export interface TensorValues {
  rows: ValueRow[];
  rowCount: number;
  columnCount: number;
}

/** A piece of a download, in base64. `next` is the position to ask for next. */
export interface Chunk {
  data: string;
  next: number | null;
}

export interface FileDetails {
  facts: Fact[];
  extraFiles: string[];
  warnings: string[];
}

export interface Finding {
  name: string;
  level: "danger" | "unknown" | "expected";
  reason: string;
}

export interface Audit {
  summary: string;
  findings: Finding[];
}

export interface ContentRow {
  path: string;
  name: string;
  depth: number;
  /** A plain value, or what kind of container this is. */
  text: string;
  /** Of all the tensors in it. */
  bytes: number;
  elements?: number;
  tensor?: TensorRow;
  /** Set if the rows directly below are equal blocks. It follows the name, with their numbers and count. */
  fold?: string;
}

export interface Advice {
  text: string;
  code: string;
}

/** What a file with no graph holds. */
export interface Contents {
  rows: ContentRow[];
  tensors: number;
  elements: number;
  bytes: number;
  /** How to get a file that has a graph. */
  advice: Advice;
  /** Totals by role and by dtype, and what a `config.json` says. */
  facts?: Fact[];
  note?: string;
}
