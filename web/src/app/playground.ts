/** The playground: each edit is compiled, and the last text that compiled stays drawn. */

import { signal } from "@preact/signals";
import { EngineError } from "../engine/types.ts";
import type { Playground } from "../panels/source.tsx";
import { BackendError, failureOf } from "../protocol/backend.ts";
import type { Failure, ViewKey } from "../protocol/session.ts";
import type { ViewState } from "../render/index.ts";
import type { LinkState } from "./links.ts";
import type { LiveBackend } from "./live-backend.ts";
import { isCancelled, type ViewerStore } from "./store.ts";

/** Long enough to span the keys of one word, and short enough to feel at once. */
const TYPING_PAUSE = 80;

export class PlaygroundSession implements Playground {
  readonly text = signal("");
  readonly failure = signal<Failure | null>(null);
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

  async start(link: LinkState): Promise<void> {
    this.store.adopt(this.backend, { name: "Playground", format: "", entry: "" }, "source");
    try {
      await this.update({ function: link.function, exact: link.exact, inputs: link.inputs }, link.view);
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
    const { camera, selected } = this.store.graph.state;
    const key = this.store.shown.peek()?.key;
    try {
      // The open groups are left to the new picture, so that a block just typed shows its body.
      await this.update(key ?? {}, key && { camera, selected });
    } catch (error) {
      if (!isCancelled(error)) this.failure.value = failureOf(error);
    }
  }

  private async update(wanted: Partial<ViewKey>, state?: Partial<ViewState>): Promise<void> {
    if (this.isStopped) return;
    const { entry } = await this.store.track(this.backend.compile(this.text.peek()));
    if (this.isStopped) return;
    if (entry === null) throw new BackendError("There is no function here yet. Start one with def.");
    const functions = await this.store.request("functions", {});
    // A function that the user picked stays. Otherwise the picture follows the text's main function.
    const isPicked = wanted.function !== this.store.overview.peek()?.entry;
    const name = functions.find((each) => isPicked && each.name === wanted.function)?.name ?? entry;
    const inputs = name === wanted.function ? (wanted.inputs ?? null) : null;
    this.store.overview.value = { name: "Playground", format: "", entry };
    await this.store.draw(
      { function: name, exact: wanted.exact ?? false, inputs },
      name === wanted.function ? state : undefined,
    );
    this.failure.value = null;
  }
}
