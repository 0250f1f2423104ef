// biome-ignore-all format: scripts/write_protocol.py writes this file
/** A model's answers, worked out ahead of time by `jitscope.view.session.snapshot`. Version 1 must open for ever. */

import type { StoredComparison } from "./comparison.ts";
import type { BoxId } from "./graph.ts";
import type { Audit, CallSite, Contents, Costs, Details, Drawing, FileDetails, FunctionEntry, Overview, Range, SearchEntry, SourceText, TensorDetails } from "./session.ts";
import type { SignatureDetails } from "./signature.ts";

export interface StoredPlace {
  /** A key of `Snapshot.sources`. */
  source: string;
  range?: Range;
}

/** A `CallStep` whose texts are stored apart, each once. */
export interface StoredStep extends CallSite {
  python?: StoredPlace;
  saved?: StoredPlace;
  ir?: StoredPlace;
}

export interface StoredView {
  entry: FunctionEntry;
  drawing: Drawing;
  costs: Costs;
  index: SearchEntry[];
  boxes: Record<BoxId, Details>;
  modules: Record<string, Details>;
  signature?: SignatureDetails;
  /** Present only with `sources`. */
  places?: Record<BoxId, StoredStep[]>;
}

export interface Snapshot {
  format: "jitscope-graph";
  version: 1;
  overview: Overview;
  file: FileDetails;
  audit: Audit;
  views: StoredView[];
  tensors: Record<string, TensorDetails>;
  /** The dotted path of a module that the first view opens on. */
  module?: string;
  contents?: Contents;
  comparison?: StoredComparison;
  sources?: Record<string, SourceText>;
}
