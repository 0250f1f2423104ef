// One life of the Python worker, from its start to its death.
import { proxy, type Remote, wrap } from "comlink";
import "./errors.ts";
import { fetchStored } from "./parts.ts";
import type { PythonWorker } from "./python.worker.ts";
import { createWorker, describeRuntime } from "./runtime.ts";
import { EngineError, type EngineStatus } from "./types.ts";

/** How long a start may show no sign of life. A stalled download reports nothing by itself. */
const PATIENCE_MS = 45_000;

const REHEARSAL_PAUSE_MS = 20;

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
    return this.reach(work);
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

  /** A browser compiles WebAssembly as it is first used, and well only once it is hot. So Python practises while it waits. */
  private async rehearse(): Promise<void> {
    do await new Promise((resolve) => setTimeout(resolve, REHEARSAL_PAUSE_MS));
    while (!this.isNeeded && (await this.reach((python) => python.rehearse())));
  }

  private async start(report: (status: EngineStatus) => void): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isStarting = true;
    const progress = (message: string, fraction?: number) => {
      // Progress travels on a channel of its own, so it can arrive after the result.
      if (!isStarting) return;
      clearTimeout(timer);
      timer = setTimeout(() => this.death.fire(new EngineError("start", STALLED)), PATIENCE_MS);
      report({ state: "starting", message, fraction });
    };
    try {
      progress("Starting Python");
      (await this.worker).addEventListener("error", () => {
        if (isStarting) this.death.fire(new EngineError("start", NO_WORKER));
      });
      const runtime = await describeRuntime();
      const stored = await this.death.guard(fetchStored(runtime));
      const notice = await this.reach((python) =>
        python.start(
          runtime,
          stored,
          proxy(({ message, fraction }) => progress(message, fraction)),
        ),
      );
      report({ state: "ready", notice });
      this.rehearse().catch(() => undefined);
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
