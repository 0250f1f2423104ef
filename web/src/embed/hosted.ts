// The element's frame on a site. It loads Python only for a file that is not precompiled.
import { parseSnapshot, SnapshotBackend } from "../app/snapshot-backend.ts";
import { fileName, request } from "../engine/download.ts";
import type { Backend } from "../protocol/backend.ts";
import { runFrame } from "./frame.ts";
import { isPrecompiled, type Subject } from "./messages.ts";

async function compile(subject: Subject, build: string, say: (message: string) => void): Promise<Backend> {
  const [{ startEngine }, { LiveBackend }] = await Promise.all([
    import("../engine/index.ts"),
    import("../app/live-backend.ts"),
  ]);
  const engine = startEngine();
  engine.subscribe((status) => say(status.state === "ready" ? "Compiling" : status.message));
  const backend = new LiveBackend(engine);
  if ("text" in subject) {
    await backend.compile(subject.text, build);
    return backend;
  }
  const source = "file" in subject ? subject.file : subject;
  if (build) {
    const { path, name } = await backend.mount(source, ({ message }) => say(message));
    await backend.openSource({ source: path, weights: null, name, build });
  } else await backend.open(source, ({ message }) => say(message));
  if (!backend.overview) throw new Error("This file holds several models. Pick one with `jitscope export --member`.");
  return backend;
}

runFrame(async ({ subject, build }, say) => {
  if (!subject) throw new Error("This page is the frame of a <jitscope-graph> element, and shows nothing by itself.");
  let stored: Blob | Response | undefined;
  if ("file" in subject && isPrecompiled(subject.file.name)) stored = subject.file;
  if ("url" in subject && isPrecompiled(fileName(subject.url))) stored = await request(subject.url);
  return stored ? new SnapshotBackend(parseSnapshot(await stored.text())) : compile(subject, build ?? "", say);
});
