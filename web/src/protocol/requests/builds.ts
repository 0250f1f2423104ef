// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests that read Python source, which may define an `nn.Module` and come with its weights. */

import type { ReadSource } from "../builds.ts";

declare module "../backend.ts" {
  interface Requests {
    /** If it fails, what was open stays open. */
    readText: { params: { text: string; build: string }; answer: ReadSource };
    readFiles: { params: { source: string; weights: string | null; name: string; build: string }; answer: ReadSource };
  }
}
