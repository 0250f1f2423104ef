/** What the viewer asks its questions of: Python in a worker, or a precompiled snapshot. */

import type { Failure, Overview } from "./session.ts";

// biome-ignore lint/suspicious/noEmptyInterface: each file of `requests/` merges its own requests into this
export interface Requests {}

export type Operation = keyof Requests;
export type Params<K extends Operation> = Requests[K]["params"];
export type Answer<K extends Operation> = Requests[K]["answer"];
export type Reply<T> = { ok: T } | { error: Failure };

export interface Backend {
  /** Whether Python answers. A snapshot cannot take new inputs, and holds no tensor data. */
  readonly isLive: boolean;
  readonly hasSource: boolean;
  /** What is open. */
  readonly overview: Overview | null;
  /** Rejects with a `BackendError`, or with the engine's own error. */
  request<K extends Operation>(op: K, params: Params<K>): Promise<Answer<K>>;
  /** Gives up all pending requests. */
  cancel(): void;
}

export class BackendError extends Error {
  readonly failure: Failure;

  constructor(failure: Failure | string) {
    super(typeof failure === "string" ? failure : failure.message);
    this.failure = typeof failure === "string" ? { kind: "input", message: failure } : failure;
  }
}

export function failureOf(error: unknown): Failure {
  if (error instanceof BackendError) return error.failure;
  return { kind: "input", message: error instanceof Error ? error.message : String(error) };
}
