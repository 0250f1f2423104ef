// biome-ignore-all format: scripts/write_protocol.py writes this file
/** The model as PyTorch code. */

export interface PyTorchCode {
  text: string;
  /** All in which the code differs from the file. */
  warnings: string[];
}
