// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests that open a file, or ask about the whole of it. */

import type { Audit, Chunk, Contents, FileDetails, FunctionEntry, Opened, Overview } from "../session.ts";

declare module "../backend.ts" {
  interface Requests {
    open: { params: { path: string; name: string; member?: string | null }; answer: Opened };
    /** Compiles every function of a text. If one fails, what was open stays open. */
    compile: { params: { text: string }; answer: Overview };
    file: { params: Record<string, never>; answer: FileDetails };
    audit: { params: Record<string, never>; answer: Audit };
    extraFile: { params: { name: string; position: number }; answer: Chunk };
    contents: { params: Record<string, never>; answer: Contents };
    functions: { params: Record<string, never>; answer: FunctionEntry[] };
    signatures: { params: { names: string[] }; answer: string[] };
  }
}
