// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests about the decompiled code. */

import type { BoxId } from "../graph.ts";
import type { PyTorchCode } from "../pytorch.ts";
import type { Chunk, ViewKey } from "../session.ts";

declare module "../backend.ts" {
  interface Requests {
    pytorch: { params: Record<string, never>; answer: PyTorchCode };
    /** The line that stands for a box. The id "" gives the function itself. */
    pytorchLine: { params: { view: ViewKey; id: BoxId }; answer: number | null };
    pytorchBoxes: { params: { view: ViewKey; line: number }; answer: BoxId[] };
    /** A piece of a zip file of the code and the weights. */
    pytorchZip: { params: { position: number }; answer: Chunk };
  }
}
