// biome-ignore-all format: scripts/write_protocol.py writes this file
/** Requests about one drawing of one function. */

import type { BoxId, Group } from "../graph.ts";
import type { CallStep, Costs, Details, Drawing, Language, SearchEntry, ViewKey } from "../session.ts";

declare module "../backend.ts" {
  interface Requests {
    /** With `memory`, its boxes and those of later groups have their live memory. */
    draw: { params: { view: ViewKey; memory?: boolean }; answer: Drawing };
    groups: { params: { view: ViewKey; ids: BoxId[] }; answer: Group[] };
    costs: { params: { view: ViewKey }; answer: Costs };
    /** Gets a few more boxes ready for a search or an opening. The answer is whether to ask again. */
    prepare: { params: { view: ViewKey }; answer: boolean };
    index: { params: { view: ViewKey }; answer: SearchEntry[] };
    box: { params: { view: ViewKey; id: BoxId }; answer: Details };
    module: { params: { view: ViewKey; path: string }; answer: Details };
    /** Innermost call first. The id "" gives the function itself. */
    locate: { params: { view: ViewKey; id: BoxId }; answer: CallStep[] };
    boxesAt: { params: { view: ViewKey; language: Language; source: string; line: number }; answer: BoxId[] };
  }
}
