// biome-ignore-all format: scripts/write_protocol.py writes this file
/** The answers about two models that are being compared. */

import type { BoxId } from "./graph.ts";
import type { ContentRow, Fact } from "./session.ts";

export type Status = "added" | "removed" | "changed" | "renamed";

/** A label, then the text of the old and of the new. A side that has none is empty. */
export type Sides = [string, string, string];

/** A module, a tensor or a value of either model. Its `path` is its name, after "-" if only the old has it. */
export interface ChangeRow extends ContentRow {
  status?: Status;
  /** Of the changes inside: "+1 ~3". */
  counts?: string;
  /** The relative difference of the weights that changed in it. */
  moved?: number;
}

/** One change that the keys step to. */
export interface Stop {
  status: Status;
  name: string;
  text: string;
  /** That of its `ChangeRow`. */
  path: string;
  box?: BoxId;
}

export interface ComparisonSummary {
  names: [string, string];
  facts: Fact[];
  verdict: string;
  renamings: string[];
  warnings: string[];
  rows: ChangeRow[];
  stops: Stop[];
}

export interface EditLine {
  status: Status;
  text: string;
}

export interface TensorChange {
  path: string;
  name: string;
  status?: Status;
  text: string;
}

/** Both sides of a box or of a row. */
export interface ChangeDetails {
  title: string;
  status?: Status;
  edits: EditLine[];
  sides: Sides[];
  tensors: TensorChange[];
  note?: string;
}

/** Over the same bins. A side that lacks the tensor has no counts. */
export interface Histograms {
  low: number;
  high: number;
  old: number[];
  new: number[];
}

export interface TensorSides {
  facts: Fact[];
  sides: Sides[];
  histograms?: Histograms;
  note?: string;
}

/** What an exported page holds of a comparison, beside its merged picture. */
export interface StoredComparison {
  version: 1;
  summary: ComparisonSummary;
  boxes: Record<BoxId, ChangeDetails>;
  rows: Record<string, ChangeDetails>;
  tensors: Record<string, TensorSides>;
}
