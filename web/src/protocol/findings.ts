// biome-ignore-all format: scripts/write_protocol.py writes this file
/** What `jitscope check` finds, as its panel shows it. */

export interface HazardPlace {
  /** The module, the tensor or the operator. */
  label: string;
  /** `net.py:14`, or empty if the file does not record it. */
  line: string;
  text: string;
  module: string;
  tensor: string;
  /** The function whose picture has a box for it. `hazardBox` finds that box. */
  function?: string;
}

export interface Hazard {
  code: string;
  message: string;
  advice: string;
  places: HazardPlace[];
  /** How many more places there are. */
  unlisted: number;
}

export interface Hazards {
  hazards: Hazard[];
  skipped: string[];
  bytesRead: number;
  /** Of the weights that can hold NaN. */
  bytesToRead: number;
  isFinished: boolean;
}
