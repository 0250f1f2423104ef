// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests that find boxes again. */

import type { BoxId, Resolved } from "../graph.ts";
import type { ViewKey } from "../session.ts";

declare module "../backend.ts" {
  interface Requests {
    /** Today's id in `view` for each id of a link, or of the drawing `source` of the same function. */
    resolve: { params: { view: ViewKey; ids: BoxId[]; source?: ViewKey | null }; answer: Resolved[] };
  }
}
