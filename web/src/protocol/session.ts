/**
 * The requests that `jitscope.view.session.session.Session` answers.
 *
 * A request names all that it depends on but the open file, so it can be repeated after Python restarts,
 * or answered from a snapshot.
 */

import type { BoxId, GraphDocument, Group } from "./graph.ts";

export interface Failure {
  /** `input` is the file's fault, `compile` a function's, and `internal` ours. */
  kind: "input" | "compile" | "internal";
  message: string;
  /** The code that does not compile, and where. */
  place?: Place;
  /** The traceback of an internal error. */
  trace?: string;
}

export type Reply<T> = { ok: T } | { error: Failure };

export interface Overview {
  name: string;
  format: string;
  /** The function to draw first. A checkpoint has none. */
  entry: string | null;
}

export type Opened = { overview: Overview } | { members: string[] };

/** One way of drawing one function. An empty input is one that is not known. */
export interface ViewKey {
  function: string;
  exact: boolean;
  /** Null takes the inputs that the file recorded. */
  inputs: string[] | null;
}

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

export type Language = "python" | "saved" | "ir";

/** One link of the chain of calls that leads to a box. The Python of a trace is its recorded stack. */
export interface CallStep extends Partial<Record<Language, Place>> {
  function: string;
  file: string;
  line: number;
  /** The text of that line, or nothing if the file lacks it. */
  code: string;
  /** Whether it lies inside PyTorch itself. */
  isLibrary: boolean;
}

export interface FunctionEntry {
  name: string;
  /** "ResNet.forward". */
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

export interface Drawing {
  graph: GraphDocument;
  signature: string;
  parameters: Parameter[];
  /** What the function returns for these inputs. */
  result?: string;
  /** Why the inputs were not understood, or why the model would reject them. */
  rejection?: { message: string; parameter?: number };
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

export type Fact = [label: string, text: string];

/** What the inspector shows of a box or a module. */
export interface Details {
  title: string;
  subtitle: string;
  module?: string;
  /** For a module: its box, or else the first box inside it. */
  box?: { id: BoxId; isOwn: boolean };
  schema?: string;
  message?: string;
  facts: Fact[];
  inputs: Argument[];
  outputs: Argument[];
  tensors: TensorRow[];
  attributes: Fact[];
}

export interface TensorDetails {
  facts: Fact[];
  histogram?: { low: number; high: number; counts: number[] };
  isSampled?: boolean;
  /** Says so if the statistics come from a sample, or why there are none. */
  note?: string;
}

/** A window on a tensor, seen as rows as long as its last dimension. */
export interface TensorValues {
  rows: { index: string; values: string[] }[];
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
  tensor?: TensorRow;
}

/** What a file with no graph holds. */
export interface Contents {
  rows: ContentRow[];
  tensors: number;
  elements: number;
  bytes: number;
  /** How to get a file that has a graph. */
  advice: { text: string; code: string };
  note?: string;
}

type Nothing = Record<string, never>;

export interface Requests {
  open: { params: { path: string; name: string; member?: string }; answer: Opened };
  /** Compiles every function of a text. If one fails, what was open stays open. */
  compile: { params: { text: string }; answer: Overview };
  file: { params: Nothing; answer: FileDetails };
  audit: { params: Nothing; answer: Audit };
  extraFile: { params: { name: string; position: number }; answer: Chunk };
  contents: { params: Nothing; answer: Contents };
  functions: { params: Nothing; answer: FunctionEntry[] };
  signatures: { params: { names: string[] }; answer: string[] };
  draw: { params: { view: ViewKey }; answer: Drawing };
  groups: { params: { view: ViewKey; ids: BoxId[] }; answer: Group[] };
  costs: { params: { view: ViewKey }; answer: Costs };
  /** Gets a few more boxes ready for a search or an opening. The answer is whether to ask again. */
  prepare: { params: { view: ViewKey }; answer: boolean };
  index: { params: { view: ViewKey }; answer: SearchEntry[] };
  box: { params: { view: ViewKey; id: BoxId }; answer: Details };
  module: { params: { view: ViewKey; path: string }; answer: Details };
  /** Innermost call first. The id "" gives the function itself. */
  locate: { params: { view: ViewKey; id: BoxId }; answer: CallStep[] };
  boxesAt: { params: { view: ViewKey; language: Language; source: string; line: number }; answer: BoxId[] };
  /** A large tensor is sampled, unless `whole` is set. */
  tensor: { params: { key: string; whole?: boolean }; answer: TensorDetails };
  values: { params: { key: string; row: number; column: number; rows: number; columns: number }; answer: TensorValues };
  npy: { params: { key: string; position: number }; answer: Chunk };
}

export type Operation = keyof Requests;
export type Params<K extends Operation> = Requests[K]["params"];
export type Answer<K extends Operation> = Requests[K]["answer"];
