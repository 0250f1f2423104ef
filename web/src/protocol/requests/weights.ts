// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests about all the weights of a file, its folder, and its plain values. */

import type { Chunk } from "../session.ts";
import type { Companions, WeightsFile, WholeValue } from "../weights.ts";

declare module "../backend.ts" {
  interface Requests {
    companions: { params: { path: string }; answer: Companions };
    /** `row` is a position in the rows of `contents`. */
    wholeValue: { params: { row: number; position: number }; answer: WholeValue };
    /** What `weights` will give. */
    weightsFile: { params: Record<string, never>; answer: WeightsFile };
    /** All the weights as safetensors. */
    weights: { params: { position: number }; answer: Chunk };
  }
}
