/** What the full page does around the viewer: it opens files, links and the playground, and reports its state. */

import { batch, computed, effect, signal } from "@preact/signals";
import type { Engine, EngineStatus, FileSource, Progress } from "../engine/types.ts";
import { type Backend, BackendError, failureOf } from "../protocol/backend.ts";
import type { Failure, Opened } from "../protocol/session.ts";
import { EXAMPLES, type Example, PLAYGROUND_PROGRAM } from "./examples.ts";
import { decodeLink, encodeLink, type LinkState } from "./links.ts";
import { LiveBackend } from "./live-backend.ts";
import { PlaygroundSession } from "./playground.ts";
import { parseSnapshot, SnapshotBackend } from "./snapshot-backend.ts";
import { isCancelled, type ViewerStore } from "./store.ts";

export type Activity =
  | { phase: "start" }
  | { phase: "busy"; name: string; progress: Progress }
  | { phase: "choice"; name: string; members: string[] }
  | { phase: "drawn" }
  | { phase: "error"; name?: string; failure: Failure };

/** Throws if the user has since asked for something else. */
type Checkpoint = () => void;

const ADDRESS_DELAY = 300;
const SNIFFED_BYTES = 64;

class Superseded extends Error {}

/** Resolves once the browser has painted. A hidden tab paints nothing, so a timer stands in. */
function painted(): Promise<void> {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 250);
  });
}

function nameOf(source: FileSource): string {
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

export class Page {
  readonly activity = signal<Activity>({ phase: "start" });
  readonly engineStatus = signal<EngineStatus>({ state: "starting", message: "Starting Python" });
  /** A fault of the site's host that the engine worked around. */
  readonly hostNotice = signal<string | null>(null);
  readonly playground = signal<PlaygroundSession | null>(null);
  /** The query that opens what is on screen. A file from the device has none. */
  readonly query = signal<string | null>(null);
  /** Counts what has been opened, so that panels start afresh for each. */
  readonly opened = signal(0);

  readonly state = computed(() => {
    const { phase } = this.activity.value;
    if (phase === "choice") return "ready";
    if (phase === "drawn" && this.playground.value?.failure.value && !this.store.shown.value) return "error";
    if (phase !== "start") return phase;
    return ({ starting: "loading", ready: "ready", failed: "error" } as const)[this.engineStatus.value.state];
  });

  readonly store: ViewerStore;
  private readonly engine: Engine;
  private readonly live: LiveBackend;
  private turn = 0;
  private member: string | undefined;

  constructor(engine: Engine, store: ViewerStore) {
    this.store = store;
    this.engine = engine;
    this.live = new LiveBackend(engine);
    engine.subscribe((status) => {
      this.engineStatus.value = status;
      if (status.state === "ready" && status.notice) this.hostNotice.value = status.notice;
    });
    effect(() => {
      if (this.activity.value.phase !== "drawn" || this.query.value === null) return;
      const state = this.linkState();
      const turn = this.turn;
      const timer = setTimeout(async () => {
        const link = await this.linkTo(state);
        if (turn === this.turn) setAddress(link);
      }, ADDRESS_DELAY);
      return () => clearTimeout(timer);
    });
  }

  /** Opens what the page's address names. */
  async followAddress(): Promise<void> {
    const parameters = new URLSearchParams(location.search);
    const url = parameters.get("url");
    const id = parameters.get("example");
    const fragment = location.hash;
    if (!url && !id && !/^#v\d/.test(fragment)) return this.showStart();
    await this.run(url ? nameOf({ url }) : (id ?? "the link"), location.search, async (check) => {
      const link = await decodeLink(fragment);
      check();
      if (link.code !== undefined) return this.startPlayground(link, check);
      if (url) return this.open({ url }, link, check);
      const example = EXAMPLES.find((each) => each.id === id);
      if (example) return this.startExample(example, link, check);
      if (!id) throw new BackendError("This link names no model. Its ?url= part is missing.");
      throw new BackendError(`There is no such example. There are: ${EXAMPLES.map((each) => each.id).join(", ")}.`);
    });
  }

  openFile(file: File): Promise<void> {
    leaveAddress();
    return this.run(file.name, null, (check) => this.open(file, {}, check));
  }

  openUrl(url: string): Promise<void> {
    leaveAddress();
    return this.run(nameOf({ url }), `?${new URLSearchParams({ url })}`, (check) => this.open({ url }, {}, check));
  }

  openExample(example: Example): Promise<void> {
    leaveAddress();
    return this.run(example.title, `?example=${example.id}`, (check) => this.startExample(example, {}, check));
  }

  chooseMember(member: string): Promise<void> {
    return this.run(member, this.query.peek(), async (check) => {
      this.member = member;
      await this.present(await this.live.openMember(member), member, {}, check);
    });
  }

  /** Goes back to the start screen, giving up any work. */
  home(): void {
    leaveAddress();
    this.showStart();
  }

  async copyLink(): Promise<void> {
    const link = await this.linkTo(this.linkState());
    setAddress(link);
    const text = await navigator.clipboard?.writeText(link).then(
      () => "The link is copied.",
      () => undefined,
    );
    this.store.notice.value = { text: text ?? "The link is in the address bar.", isError: false };
  }

  private showStart(): void {
    this.reset();
    this.activity.value = { phase: "start" };
  }

  private reset(): void {
    this.turn++;
    if (this.activity.peek().phase === "busy") this.live.cancel();
    this.playground.peek()?.stop();
    this.member = undefined;
    batch(() => {
      this.store.close();
      this.playground.value = this.query.value = null;
      this.opened.value++;
    });
  }

  private async run(name: string, query: string | null, work: (check: Checkpoint) => Promise<void>): Promise<void> {
    this.reset();
    const turn = this.turn;
    const check = () => {
      if (turn !== this.turn) throw new Superseded();
    };
    this.query.value = query;
    this.activity.value = { phase: "busy", name, progress: { message: "Reading the file" } };
    try {
      await work(check);
    } catch (error) {
      if (turn !== this.turn) return;
      this.store.close();
      this.playground.value = null;
      this.activity.value = isCancelled(error)
        ? { phase: "start" }
        : { phase: "error", name, failure: failureOf(error) };
    }
  }

  private report(progress: Progress): void {
    const activity = this.activity.peek();
    if (activity.phase === "busy") this.activity.value = { ...activity, progress };
  }

  private async open(given: FileSource, link: LinkState, check: Checkpoint): Promise<void> {
    const turn = this.turn;
    const onProgress = (progress: Progress) => turn === this.turn && this.report(progress);
    const mayBeJson = "url" in given && /\.json$/i.test(nameOf(given));
    const source = mayBeJson ? await this.engine.download(given.url, onProgress) : given;
    const stored = source instanceof File && (await isJson(source)) ? await source.text() : null;
    check();
    if (stored !== null) return this.show(new SnapshotBackend(parseSnapshot(stored)), link, check);
    this.member = link.member;
    const opened = await this.live.open(source, onProgress, link.member);
    await this.present(opened, nameOf(source), link, check);
  }

  private async present(opened: Opened, name: string, link: LinkState, check: Checkpoint): Promise<void> {
    check();
    if ("members" in opened) this.activity.value = { phase: "choice", name, members: opened.members };
    else await this.show(this.live, link, check);
  }

  private async show(backend: Backend, link: LinkState, check: Checkpoint): Promise<void> {
    const { store } = this;
    this.report({ message: backend.overview?.entry ? "Compiling and drawing" : "Listing the contents" });
    store.adopt(backend);
    const name = await store.resolve(link.function).catch((error) => {
      // The file at an address may have changed since the link was made, and is still worth showing.
      store.report(error);
      return store.resolve(undefined);
    });
    check();
    if (name === null) await store.showContents();
    else await store.draw({ function: name, exact: link.exact ?? false, inputs: link.inputs ?? null }, link.view);
    await this.finish(check);
  }

  private async finish(check: Checkpoint): Promise<void> {
    check();
    await painted();
    check();
    this.activity.value = { phase: "drawn" };
  }

  private async startExample(example: Example, link: LinkState, check: Checkpoint): Promise<void> {
    if (!example.url) return this.startPlayground(link, check);
    const response = await fetch(example.url).catch(() => null);
    if (!response?.ok)
      throw new BackendError("The example could not be downloaded. Check the connection and try again.");
    const file = new File([await response.blob()], `${example.id}.pt`);
    check();
    await this.open(file, link.function ? link : { inputs: example.inputs ?? undefined }, check);
  }

  private async startPlayground(link: LinkState, check: Checkpoint): Promise<void> {
    const playground = new PlaygroundSession(this.store, this.live, link.code ?? PLAYGROUND_PROGRAM);
    this.query.value = "";
    this.playground.value = playground;
    await playground.start(link);
    await this.finish(check);
  }

  private linkState(): LinkState {
    const key = this.store.shown.value?.key;
    const view = this.store.viewState.value;
    return {
      code: this.playground.value?.text.value,
      member: this.member,
      function: key?.function,
      exact: key?.exact,
      inputs: key?.inputs ?? undefined,
      view: view ? { open: view.open, focus: view.focus, selected: view.selected } : undefined,
    };
  }

  private async linkTo(state: LinkState): Promise<string> {
    return location.href.replace(/[?#].*/, "") + this.query.peek() + (await encodeLink(state));
  }
}

function setAddress(address: string, how: "replaceState" | "pushState" = "replaceState"): void {
  try {
    history[how](null, "", address);
  } catch {
    // A sandboxed frame may not change its address, and the page works as well without.
  }
}

/** Keeps what an address opened, such as the playground's text, within reach of the Back button. */
function leaveAddress(): void {
  if (location.search || location.hash) setAddress(location.pathname, "pushState");
}
