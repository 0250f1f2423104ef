// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests about the hazards of the open model. */

import type { Hazards } from "../findings.ts";
import type { BoxId } from "../graph.ts";
import type { ViewKey } from "../session.ts";

declare module "../backend.ts" {
  interface Requests {
    /** With `reads`, a few more weights are read first. The page asks again until that is finished or cancelled. */
    hazards: { params: { reads?: boolean }; answer: Hazards };
    /** The box of one place of the hazard with this message, if the drawing has one. */
    hazardBox: { params: { view: ViewKey; message: string; place: number }; answer: BoxId | null };
  }
}
