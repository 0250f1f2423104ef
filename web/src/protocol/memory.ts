// biome-ignore-all format: scripts/write_protocol.py writes this file
/** The live activations of a drawing. */

export interface LargestTensor {
  bytes: number;
  tensor: string;
  /** `conv2d in layer1.0`, or `the caller`. */
  maker: string;
  module: string;
}

export interface MemoryUse {
  peak: number;
  peakModule: string;
  inputBytes: number;
  largest?: LargestTensor;
  /** What the peak lacks, beside `leftOut`. */
  gaps: string[];
  leftOut: string;
}
