// biome-ignore-all format: scripts/write_protocol.py writes this file
/** What the page knows of a source file that defines an `nn.Module`. */

import type { Failure, Overview } from "./session.ts";

export interface BuildCandidate {
  signature: string;
  /** It has `...` for each argument that must be filled in. */
  build: string;
}

export interface Builds {
  /** The expression that was built. Empty if none was, as for a pickled module. */
  build: string;
  candidates: BuildCandidate[];
  /** What joining a checkpoint found: first the count, then each kind of fault. */
  weights: string[];
}

/** Either `overview` or `failure`. The candidates come with both, as choosing one may be the cure. */
export interface ReadSource {
  overview?: Overview;
  failure?: Failure;
  /** Absent for TorchScript. */
  builds?: Builds;
}
