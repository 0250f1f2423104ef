/** Decides what a set of files is, and opens it. */

import { openPython } from "../building/opener.ts";
import { openTwo } from "../comparing/opener.ts";
import type { Engine, FileSource, Progress } from "../engine/types.ts";
import { type Backend, BackendError } from "../protocol/backend.ts";
import type { SeveralModels } from "../protocol/session.ts";
import type { LinkState } from "./links.ts";
import type { LiveBackend } from "./live-backend.ts";
import { parseSnapshot, SNAPSHOT_FORMAT, SnapshotBackend } from "./snapshot-backend.ts";
import { gathered, nameOf } from "./sources.ts";

export interface OpeningJob {
  engine: Engine;
  live: LiveBackend;
  /** Its `member` and `options` say how to open the files. */
  link: LinkState;
  onProgress(progress: Progress): void;
  /** Throws if the user has since asked for something else. */
  check(): void;
}

/** Gives the backend that has the files open, or the models to choose from, or null if the files are not its kind. */
export type Opener = (sources: FileSource[], job: OpeningJob) => Promise<Backend | SeveralModels | null>;

const SNIFFED_BYTES = 64;

/** The first that takes the files opens them. */
const OPENERS: Opener[] = [
  openPython,
  openTwo,
  // A model by itself, or its precompiled graph.
  openOne,
];

export async function openSources(sources: FileSource[], job: OpeningJob): Promise<Backend | SeveralModels> {
  const models = gathered(sources);
  for (const opener of OPENERS) {
    const opened = await opener(models, job);
    if (opened) return opened;
    job.check();
  }
  throw new BackendError(`These ${sources.length} files do not make up one model. Open them one at a time.`);
}

/** The text of a precompiled graph. Any other JSON is Python's to read, or to name. */
async function storedGraph(file: File): Promise<string | null> {
  const text = /^\s*\{\s*"/.test(await file.slice(0, SNIFFED_BYTES).text()) ? await file.text() : "";
  return text.includes(`"${SNAPSHOT_FORMAT}"`) ? text : null;
}

async function openOne([given, ...rest]: FileSource[], job: OpeningJob): Promise<Backend | SeveralModels | null> {
  if (rest.length > 0) return null;
  const mayBeJson = "url" in given && /\.json$/i.test(nameOf(given));
  const source = mayBeJson ? await job.engine.download(given.url, job.onProgress) : given;
  const stored = source instanceof File ? await storedGraph(source) : null;
  job.check();
  if (stored !== null) return new SnapshotBackend(parseSnapshot(stored));
  const opened = await job.live.open(given, job.onProgress, job.link.member);
  return "members" in opened ? opened : job.live;
}
