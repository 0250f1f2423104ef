/** What the viewer asks its questions of: Python in a worker, or a precompiled snapshot. */

import type { Answer, Failure, Operation, Params } from "./session";

export interface Backend {
  /** Whether Python answers. A snapshot cannot take new inputs, and holds no tensor data. */
  readonly isLive: boolean;
  /** Rejects with a `BackendError`. */
  request<K extends Operation>(op: K, params: Params<K>): Promise<Answer<K>>;
}

export class BackendError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}
