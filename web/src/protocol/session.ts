/**
 * The requests that `jitscope.view.session.Session` answers.
 *
 * A request names all that it depends on but the open file, so it can be repeated after Python restarts,
 * or answered from a snapshot.
 */

export interface Failure {
  /** `input` is the file's fault, `compile` a function's, and `internal` ours. */
  kind: "input" | "compile" | "internal";
  message: string;
  /** Where in `code` a compile error lies. */
  range?: Range;
  code?: SourceText;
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
  name: string;
  firstLine: number;
  text: string;
}

export interface Requests {
  open: { params: { path: string; name: string; member?: string }; answer: Opened };
  compile: { params: { text: string }; answer: Overview };
}

export type Operation = keyof Requests;
export type Params<K extends Operation> = Requests[K]["params"];
export type Answer<K extends Operation> = Requests[K]["answer"];
