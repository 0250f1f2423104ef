// An exported page, which carries its graph among its own parts.
import { parseSnapshot, SnapshotBackend } from "../app/snapshot-backend.ts";
import { runFrame } from "./frame.ts";

declare const jitscopeAssets: Record<string, string>;

runFrame(async () => new SnapshotBackend(parseSnapshot(await (await fetch(jitscopeAssets["graph.json"])).text())));
