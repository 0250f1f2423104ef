// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests about how to call a function. */

import type { ViewKey } from "../session.ts";
import type { CostPoint, SignatureDetails } from "../signature.ts";

declare module "../backend.ts" {
  interface Requests {
    signature: { params: { view: ViewKey }; answer: SignatureDetails };
    /** The cost at several values of one named size, with the others as they are. */
    costCurve: { params: { view: ViewKey; name: string }; answer: CostPoint[] };
  }
}
