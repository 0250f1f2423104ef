// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests about two models. While they are open, the requests about a drawing get their merged picture. */

import type { ChangeDetails, ComparisonSummary, TensorSides } from "../comparison.ts";
import type { BoxId } from "../graph.ts";
import type { Overview } from "../session.ts";

declare module "../backend.ts" {
  interface Requests {
    /** Each list has the old model, then the new. An empty member is none. */
    compare: { params: { paths: string[]; names: string[]; members: string[] }; answer: Overview };
    /** Compares values for a moment. The answer is the share that is done, and 1 only at the end. */
    compareMore: { params: Record<string, never>; answer: number };
    comparison: { params: Record<string, never>; answer: ComparisonSummary };
    boxChange: { params: { id: BoxId }; answer: ChangeDetails };
    rowChange: { params: { path: string }; answer: ChangeDetails };
    tensorChange: { params: { path: string }; answer: TensorSides };
    /** As JSON, which the page only packs. */
    storedComparison: { params: Record<string, never>; answer: string };
  }
}
