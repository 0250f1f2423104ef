/** The playground: each edit is compiled, and the last text that compiled stays drawn. */

import { signal } from "@preact/signals";
import { EngineError } from "../engine/types.ts";
import type { Playground } from "../panels/source.tsx";
import { BackendError, failureOf } from "../protocol/backend.ts";
import type { Failure } from "../protocol/session.ts";
import { carry } from "./carry.ts";
import type { LiveBackend } from "./live-backend.ts";
import { isCancelled, type ViewerStore } from "./store.ts";
import type { ViewState } from "./view-state.ts";

/** Long enough to span the keys of one word, and short enough to feel at once. */
const TYPING_PAUSE = 80;

export class PlaygroundSession implements Playground {
  readonly text = signal("");
  readonly failure = signal<Failure | null>(null);
  /** The expression that makes the module. Empty leaves the choice to Python. */
  build = "";
  private readonly store: ViewerStore;
  private readonly backend: LiveBackend;
  private timer: ReturnType<typeof setTimeout> | undefined;
  /** Updates run one after another, so that a graph is always drawn from the text that Python holds. */
  private queue: Promise<void> = Promise.resolve();
  private isStopped = false;

  constructor(store: ViewerStore, backend: LiveBackend, text: string) {
    this.store = store;
    this.backend = backend;
    this.text.value = text;
  }

  async start(state: ViewState): Promise<void> {
    this.store.adopt(this.backend, { name: "Playground", format: "", entry: "" }, "source");
    this.store.navigation.recall(state);
    try {
      await this.update();
    } catch (error) {
      if (error instanceof EngineError && error.kind !== "crash") throw error;
      this.failure.value = failureOf(error);
    }
  }

  readonly edit = (text: string): void => {
    this.text.value = text;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.queue = this.queue.then(() => (text === this.text.peek() ? this.follow() : undefined));
    }, TYPING_PAUSE);
  };

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private async follow(): Promise<void> {
    try {
      await this.update();
    } catch (error) {
      if (!isCancelled(error)) this.failure.value = failureOf(error);
    }
    if (!this.isStopped) this.store.isStale.value = this.failure.peek() !== null;
  }

  private async update(): Promise<void> {
    if (this.isStopped) return;
    const { store } = this;
    const { entry } = await store.track(this.backend.compile(this.text.peek(), this.build));
    if (this.isStopped) return;
    if (entry === null) throw new BackendError("There is no function here yet. Start one with def.");
    // Inferred inputs would decide a function's branches, and so hide code just typed. A module is read for its shapes.
    store.navigation.infersInputs = this.backend.builds.peek() !== null;
    const functions = await store.request("functions", {});
    const wanted = store.navigation.state.peek();
    // A function that the user picked stays. Otherwise the picture follows the text's main function.
    const isPicked = wanted.function !== store.overview.peek()?.entry;
    const kept = functions.find((each) => each.name === wanted.function);
    const name = kept && isPicked ? kept.name : entry;
    // A function that has gone is taken to be renamed, so its inputs and its place pass on.
    const isSame = !kept || kept.name === name;
    store.overview.value = { name: "Playground", format: "", entry };
    const inputs = isSame ? (wanted.inputs ?? null) : store.navigation.leaveFor(name).inputs;
    const key = { function: name, exact: wanted.exact ?? false, inputs, sizes: isSame ? wanted.sizes : undefined };
    await store.navigation.draw(key, ({ graph }) => {
      if (!isSame) return undefined;
      return store.shown.peek() ? carry(store.graph.survey(), graph) : store.navigation.renew(key, wanted.view);
    });
    const count = store.shown.peek()?.drawing.parameters.length ?? 0;
    if (inputs && inputs.length > count) await store.refresh({ inputs: inputs.slice(0, count) });
    this.failure.value = null;
  }
}
