// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Answers about folders of weights, and about the plain values of a checkpoint. */

/** The other files of a model, by their names from its folder. */
export interface Companions {
  needed: string[];
  optional: string[];
}

/** Numbers in their order. A long list is drawn by the lowest and highest number of each stretch. */
export interface Plot {
  count: number;
  /** A position and its number. */
  points: [number, number][];
  /** How many are NaN or infinite. */
  skipped: number;
}

export interface WholeValue {
  /** From the position that was asked for. */
  text: string;
  length: number;
  next: number | null;
  plot?: Plot;
}

export interface WeightsFile {
  tensors: number;
  bytes: number;
  /** How tensors that safetensors cannot hold are written. */
  notes: string[];
}
