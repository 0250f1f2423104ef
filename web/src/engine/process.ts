// One life of the Python worker, from its start to its death.
import { type Remote, wrap } from "comlink";
import { registerOffline } from "../offline/register.ts";
import "./errors.ts";
import { Downloads, fetchPart, findSnapshot, type Interpreter, type Runtime } from "./parts.ts";
import type { PythonWorker } from "./python.worker.ts";
import { createWorker, describeRuntime } from "./runtime.ts";
import { EngineError, type EngineStatus, type Progress } from "./types.ts";

/** How long a start may show no sign of life. A stalled download reports nothing by itself. */
const PATIENCE_MS = 45_000;

/** How long Python must rest before work for later visits begins: after a request, and while a file may be about to come. */
const REST_MS = { used: 2000, unused: 5000 };

const ignore = (): undefined => undefined;

const STALLED =
  "Python could not start: its WebAssembly stopped arriving or running. " +
  "Check your connection and any proxy or content blocker, then reload.";
const NO_WORKER =
  "Python could not start: its worker script did not load. Reload the page. " +
  "If the site is yours, check that the host serves the assets folder, with .js files as text/javascript.";

/** A promise that can be broken from outside, for racing against work that may never answer. */
export class Interruption {
  private readonly waiting = new Set<(error: EngineError) => void>();
  private error: EngineError | undefined;

  guard<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.error) reject(this.error);
      this.waiting.add(reject);
      work.then(resolve, reject).finally(() => this.waiting.delete(reject));
    });
  }

  fire(error: EngineError): void {
    this.error ??= error;
    for (const reject of this.waiting) reject(this.error);
  }
}

export class PythonProcess {
  readonly ready: Promise<void>;
  isDead = false;
  private isNeeded = false;
  private pending = 0;
  private restTimer: ReturnType<typeof setTimeout> | undefined;
  private onRest: (() => void) | undefined;
  private onNeed: (() => void) | undefined;
  private readonly worker = createWorker();
  // A remote object looks like a promise, so it travels in a box.
  private readonly connection = this.worker.then((worker) => ({ python: wrap<PythonWorker>(worker) }));
  private readonly death = new Interruption();

  constructor(report: (status: EngineStatus) => void) {
    this.ready = this.start((status) => this.isDead || report(status));
    this.ready.catch(() => undefined);
  }

  call<T>(work: (python: Remote<PythonWorker>) => Promise<T>): Promise<T> {
    this.isNeeded = true;
    this.onNeed?.();
    this.pending++;
    return this.reach(work).finally(() => {
      this.pending--;
      this.watchRest();
    });
  }

  end(reason: EngineError): void {
    this.isDead = true;
    this.death.fire(reason);
    this.worker.then(
      (worker) => worker.terminate(),
      () => undefined,
    );
  }

  private reach<T>(work: (python: Remote<PythonWorker>) => Promise<T>): Promise<T> {
    return this.death.guard(this.connection.then(({ python }) => work(python)));
  }

  private watchRest(): void {
    clearTimeout(this.restTimer);
    this.restTimer = setTimeout(() => this.pending || this.onRest?.(), REST_MS[this.isNeeded ? "used" : "unused"]);
  }

  /** A browser compiles WebAssembly as it is first used, and Python imports likewise. So it practises while it waits. */
  private async rehearse(sample: () => Promise<Blob>): Promise<void> {
    // Requests that have waited for the start are sent first.
    await new Promise((resolve) => setTimeout(resolve));
    if (this.isNeeded) return;
    const content = await sample();
    await this.reach((python) => python.takeSample(content));
    while (!this.isNeeded && (await this.reach((python) => python.rehearse())));
  }

  private async storeSnapshot({ snapshot }: Runtime, interpreter: Interpreter, sample: Blob): Promise<void> {
    if (!snapshot) return;
    const files = await this.reach((python) => python.installedFiles());
    const worker = await createWorker();
    try {
      await wrap<PythonWorker>(worker).makeSnapshot(interpreter, files, sample, snapshot);
    } finally {
      worker.terminate();
    }
  }

  private async boot(runtime: Runtime, downloads: Downloads, progress: (progress: Progress) => void) {
    const [interpreter, snapshot] = await Promise.all([downloads.interpreter(), findSnapshot(runtime)]);
    progress({ message: "Starting Python", fraction: 0.7 });
    const restoring = snapshot && this.reach((python) => python.restore(interpreter, snapshot));
    if (await restoring?.then(() => true, ignore)) return { interpreter, isRestored: true };
    // The compiler arrives while Python starts. Asked for sooner, it would take the line from the interpreter.
    const starting = this.reach((python) => python.start(interpreter));
    const [micropip, wheel] = await Promise.all([downloads.read("micropip"), downloads.read("wheel"), starting]);
    progress({ message: "Installing the compiler", fraction: 0.85 });
    await this.reach((python) => python.install(interpreter, micropip, wheel));
    return { interpreter, isRestored: false };
  }

  private async start(report: (status: EngineStatus) => void): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isStarting = true;
    let shown = { message: "", fraction: 0 };
    const progress = ({ message, fraction = 0 }: Progress) => {
      if (!isStarting) return;
      clearTimeout(timer);
      timer = setTimeout(() => this.death.fire(new EngineError("start", STALLED)), PATIENCE_MS);
      // A download reports on every chunk, and may go on while Python starts.
      if (shown.message && fraction < shown.fraction + (message === shown.message ? 0.02 : 0)) return;
      shown = { message, fraction };
      report({ state: "starting", message, fraction: fraction || undefined });
    };
    try {
      progress({ message: "Starting Python" });
      (await this.worker).addEventListener("error", () => {
        if (isStarting) this.death.fire(new EngineError("start", NO_WORKER));
      });
      const runtime = await describeRuntime();
      const downloads = new Downloads(runtime, progress);
      const { interpreter, isRestored } = await this.death.guard(this.boot(runtime, downloads, progress));

      let fetched: Promise<Blob> | undefined;
      const sample = () => (fetched ??= fetchPart(runtime.files.sample).then((response) => response.blob()));
      const rehearsed = this.rehearse(sample).catch(ignore);
      const announce = () => {
        if (this.onNeed) report({ state: "ready", notice: downloads.notice });
        this.onNeed = undefined;
      };
      this.onNeed = announce;
      // A new Python has the compiler still to import, which the rehearsal or the first request does.
      if (isRestored || this.isNeeded) announce();
      else rehearsed.then(announce);

      this.onRest = async () => {
        this.onRest = undefined;
        const snapshot = async () => isRestored || this.storeSnapshot(runtime, interpreter, await sample());
        // Either only makes a later visit faster, so a failure is no news.
        await Promise.all([snapshot().catch(ignore), downloads.keepForOffline().catch(ignore)]);
        registerOffline();
      };
      rehearsed.then(() => this.watchRest());
    } catch (cause) {
      const error = new EngineError("start", cause instanceof EngineError ? cause.message : NO_WORKER);
      report({ state: "failed", message: error.message });
      this.end(error);
      throw error;
    } finally {
      isStarting = false;
      clearTimeout(timer);
    }
  }
}
