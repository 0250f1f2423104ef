/** A model's answers, worked out ahead of time by `jitscope.view.session.snapshot`. Version 1 must open for ever. */

import type { BoxId } from "./graph.ts";
import type {
  Audit,
  CallStep,
  Contents,
  Costs,
  Details,
  Drawing,
  FileDetails,
  FunctionEntry,
  Language,
  Overview,
  Range,
  SearchEntry,
  SourceText,
  TensorDetails,
} from "./session.ts";

export const SNAPSHOT_FORMAT = "jitscope-graph";
export const SNAPSHOT_VERSION = 1;

/** A call step whose places give a key of `Snapshot.sources`. */
export type StoredStep = Omit<CallStep, Language> & Partial<Record<Language, { source: string; range?: Range }>>;

export interface StoredView {
  entry: FunctionEntry;
  drawing: Drawing;
  costs: Costs;
  index: SearchEntry[];
  boxes: Record<BoxId, Details>;
  modules: Record<string, Details>;
  /** Present only with `sources`. */
  places?: Record<BoxId, StoredStep[]>;
}

export interface Snapshot {
  format: typeof SNAPSHOT_FORMAT;
  version: typeof SNAPSHOT_VERSION;
  overview: Overview;
  file: FileDetails;
  audit: Audit;
  views: StoredView[];
  tensors: Record<string, TensorDetails>;
  contents?: Contents;
  sources?: Record<string, SourceText>;
}
