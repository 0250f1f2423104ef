/** The backend that asks Python. */

import { signal } from "@preact/signals";
import type { Engine, FileSet, FileSource, MountedFile, Progress, SendOptions } from "../engine/types.ts";
import {
  type Answer,
  type Backend,
  BackendError,
  type Operation,
  type Params,
  type Reply,
} from "../protocol/backend.ts";
import type { Builds, ReadSource } from "../protocol/builds.ts";
import type { Opened, Overview } from "../protocol/session.ts";
import { wholeModel } from "./sources.ts";

const AFTER_RESTART: SendOptions = { remember: "open" };

export class LiveBackend implements Backend {
  readonly isLive = true;
  readonly hasSource = true;
  overview: Overview | null = null;
  /** What the open source offers to build, if it defines a module. */
  readonly builds = signal<Builds | null>(null);
  private readonly engine: Engine;
  private source?: FileSource | FileSet;
  private file: MountedFile | null = null;

  constructor(engine: Engine) {
    this.engine = engine;
  }

  async request<K extends Operation>(op: K, params: Params<K>, options?: SendOptions): Promise<Answer<K>> {
    const reply = await this.engine.send<Reply<Answer<K>>>({ op, ...params }, options);
    if ("error" in reply) throw new BackendError(reply.error);
    return reply.ok;
  }

  cancel(): void {
    this.engine.cancel();
  }

  /** The address of a folder or of a shard index, as the files that it stands for. */
  whole(source: FileSource, onProgress?: (progress: Progress) => void): Promise<FileSource | FileSet> {
    return wholeModel(this.engine, source, (path) => this.request("companions", { path }), onProgress);
  }

  /** Makes a file readable by Python. Asking for the same one again, as for another of its models, fetches nothing. */
  async mount(source: FileSource | FileSet, onProgress?: (progress: Progress) => void): Promise<MountedFile> {
    if (this.file && source === this.source) return this.file;
    [this.file, this.source] = [null, source];
    const whole = "url" in source ? await this.whole(source, onProgress) : source;
    const file = await this.engine.mount(whole, onProgress);
    if (source === this.source) this.file = file;
    return file;
  }

  /** Opens a file. If it holds several models, the answer names them and `openMember` takes the choice. */
  async open(source: FileSource, onProgress?: (progress: Progress) => void, member?: string): Promise<Opened> {
    await this.mount(source, onProgress);
    onProgress?.({ message: "Reading the file" });
    return this.openMember(member);
  }

  async openMember(member?: string): Promise<Opened> {
    if (!this.file) throw new BackendError("No file is open.");
    const opened = await this.request("open", { path: this.file.path, name: this.file.name, member }, AFTER_RESTART);
    this.overview = "overview" in opened ? opened.overview : null;
    return opened;
  }

  async compile(text: string, build = ""): Promise<Overview> {
    this.accept(await this.request("readText", { text, build }));
    // Only a text that compiled may be replayed after a restart. Python does not compile it twice.
    return this.accept(await this.request("readText", { text, build }, AFTER_RESTART));
  }

  /** Opens mounted Python source, with the checkpoint that goes with it. */
  async openSource(params: Params<"readFiles">): Promise<Overview> {
    return this.accept(await this.request("readFiles", params, AFTER_RESTART));
  }

  private accept({ overview, failure, builds }: ReadSource): Overview {
    // While a text is half typed, its candidates stay as they were.
    if (builds || overview) this.builds.value = builds ?? null;
    if (!overview) throw new BackendError(failure ?? "The source could not be read.");
    this.overview = overview;
    return overview;
  }
}
