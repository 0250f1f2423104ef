// The worker that Python lives in. It knows how to reach a session, and nothing of what is asked of it.
import { expose } from "comlink";
import type { PyodideAPI } from "pyodide";
import { install, installedFiles, instantiate, makeSnapshot, offerParts, restore, writeBlob } from "./boot.ts";
import { readFile, request } from "./download.ts";
import "./errors.ts";
import { attach, type LazyFile } from "./files.ts";
import { cannotStart, type Interpreter } from "./parts.ts";
import { openAddress } from "./remote.ts";
import type { Progress } from "./types.ts";

type Report = (progress: Progress) => void;

let pyodide: PyodideAPI;
let handle: (request: string) => string;
let attachedPaths = new Set<string>();
let readFailure: unknown;
let downloads = new AbortController();

/** A download reports on every chunk, which is far more often than a page can show. */
function throttle(report: Report): Report {
  let last = { time: 0, stage: "" };
  return (progress) => {
    const stage = progress.message.split(" ", 1)[0];
    if (stage === last.stage && performance.now() - last.time < 100) return;
    last = { time: performance.now(), stage };
    report(progress);
  };
}

/** Explains a failure of a start. */
async function starting<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const detail = `${(error as Error).message ?? error}`.trim().split("\n").pop();
    throw cannotStart(`A file of this site may be damaged, or memory may be short. Reload the page. (${detail})`);
  }
}

function connect(interpreter: Interpreter): void {
  offerParts(pyodide, interpreter, (error) => {
    readFailure = error;
  });
  handle = pyodide.globals.get("handle");
  // For the benchmark, which has no other way to Python's memory.
  const { _module: wasm } = pyodide as unknown as { _module: { HEAPU8: Uint8Array } };
  Object.assign(self, { pythonHeapBytes: () => wasm.HEAPU8.length });
}

const python = {
  async restore(interpreter: Interpreter, snapshot: Blob): Promise<void> {
    pyodide = await restore(interpreter, snapshot);
    connect(interpreter);
  },

  start: (interpreter: Interpreter) =>
    starting(async () => {
      pyodide = await instantiate(interpreter);
    }),

  install: (interpreter: Interpreter, micropip: Blob, wheel: Blob) =>
    starting(async () => {
      await install(pyodide, micropip, wheel);
      connect(interpreter);
    }),

  installedFiles: () => installedFiles(pyodide),

  /** For a worker of its own, which ends afterwards. */
  makeSnapshot,

  takeSample: (sample: Blob) => writeBlob(pyodide, "/tmp/sample.pt", sample),

  /** Does one short step of practice. False once there is none left. */
  rehearse: (): boolean => pyodide.globals.get("rehearse")(),

  openAddress: (url: string, report: Report) => openAddress(url, downloads.signal, throttle(report)),

  download: async (url: string, report: Report) =>
    readFile(url, await request(url, { signal: downloads.signal }, report), throttle(report)),

  stopDownloads(): void {
    downloads.abort();
    downloads = new AbortController();
  },

  attach(files: { file: LazyFile; path: string }[]): void {
    for (const path of attachedPaths) pyodide.FS.unlink(path);
    attachedPaths = new Set();
    for (const { file, path } of files) {
      attach(pyodide, file, path, (error) => {
        readFailure = error;
      });
      attachedPaths.add(path);
    }
  },

  send(message: string): string {
    readFailure = undefined;
    const answer = handle(message);
    if (readFailure) throw readFailure;
    return answer;
  },
};

export type PythonWorker = typeof python;

expose(python);
