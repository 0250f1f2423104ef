// biome-ignore-all format: scripts/write_protocol.py writes this file
/** How to call a function, as the Overview shows it. */

export interface NamedSize {
  name: string;
  value: number;
}

export interface OtherForm {
  line: string;
  example: string[];
}

export interface SignatureDetails {
  /** `x: float32[N, 3, H, W] → float32[N, 1000]`, or the declared types if no inputs were found. */
  line: string;
  /** With the values that the view is drawn for. */
  sizes: NamedSize[];
  /** The requirements that those values do not meet. */
  broken: string[];
  /** The leading terms of their formula. */
  flops: string;
  because: string[];
  state: string[];
  others: OtherForm[];
  assumed: string[];
  gaveUp: string;
  python: string;
  triton?: string;
}

export interface CostPoint {
  size: number;
  flops?: number;
  /** The peak of live activations. */
  bytes?: number;
  /** Whether that peak leaves out tensors whose sizes are not known. */
  isLowerBound?: boolean;
}
