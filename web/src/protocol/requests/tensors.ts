// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests about the data of one tensor. Each `key` comes from a `TensorRow`. */

import type { Chunk, TensorDetails, TensorValues } from "../session.ts";

declare module "../backend.ts" {
  interface Requests {
    /** A large tensor is sampled, unless `whole` is set. */
    tensor: { params: { key: string; whole?: boolean }; answer: TensorDetails };
    values: { params: { key: string; row: number; column: number; rows: number; columns: number }; answer: TensorValues };
    npy: { params: { key: string; position: number }; answer: Chunk };
  }
}
