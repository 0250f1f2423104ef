/** Decides what a set of files is, and opens it. */

import type { Engine, FileSource, Progress } from "../engine/types.ts";
import { type Backend, BackendError } from "../protocol/backend.ts";
import type { SeveralModels } from "../protocol/session.ts";
import type { LinkState } from "./links.ts";
import type { LiveBackend } from "./live-backend.ts";
import { parseSnapshot, SnapshotBackend } from "./snapshot-backend.ts";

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
  // A model by itself, or its precompiled graph.
  openOne,
];

export async function openSources(sources: FileSource[], job: OpeningJob): Promise<Backend | SeveralModels> {
  for (const opener of OPENERS) {
    const opened = await opener(sources, job);
    if (opened) return opened;
    job.check();
  }
  throw new BackendError(`These ${sources.length} files do not make up one model. Open them one at a time.`);
}

/** It must be called during the drop, after which the browser empties the transfer. */
export async function droppedFiles(transfer: DataTransfer): Promise<File[]> {
  return [...transfer.files];
}

export function nameOf(source: FileSource): string {
  if (source instanceof File) return source.name;
  const name = source.url.split(/[?#]/)[0]?.split("/").at(-1) || source.url;
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Of the files that jitscope opens, only a precompiled graph starts as a JSON object does. */
async function isJson(file: File): Promise<boolean> {
  return /^\s*\{\s*"/.test(await file.slice(0, SNIFFED_BYTES).text());
}

async function openOne([given, ...rest]: FileSource[], job: OpeningJob): Promise<Backend | SeveralModels | null> {
  if (rest.length > 0) return null;
  const mayBeJson = "url" in given && /\.json$/i.test(nameOf(given));
  const source = mayBeJson ? await job.engine.download(given.url, job.onProgress) : given;
  const stored = source instanceof File && (await isJson(source)) ? await source.text() : null;
  job.check();
  if (stored !== null) return new SnapshotBackend(parseSnapshot(stored));
  const opened = await job.live.open(source, job.onProgress, job.link.member);
  return "members" in opened ? opened : job.live;
}
