/** What the full page does around the viewer: it opens files, links and the playground, and reports its state. */

import { batch, computed, effect, signal } from "@preact/signals";
import type { Engine, EngineStatus, FileSource, Progress } from "../engine/types.ts";
import { BackendError, failureOf } from "../protocol/backend.ts";
import type { Failure } from "../protocol/session.ts";
import { isTooOld, TOO_OLD } from "./browser.ts";
import { EXAMPLES, type Example, PLAYGROUND_PROGRAM } from "./examples.ts";
import { type Entry, newId, ViewHistory } from "./history.ts";
import { decodeLink, type LinkState } from "./links.ts";
import { LiveBackend } from "./live-backend.ts";
import { openSources } from "./openers.ts";
import { PlaygroundSession } from "./playground.ts";
import { nameOf } from "./sources.ts";
import { isCancelled, type ViewerStore } from "./store.ts";
import type { ViewState } from "./view-state.ts";

export type Activity =
  /** `awaited` names a file from the device that was open before a reload. */
  | { phase: "start"; awaited?: string }
  | { phase: "busy"; name: string; progress: Progress }
  | { phase: "choice"; name: string; members: string[] }
  | { phase: "drawn" }
  | { phase: "error"; name?: string; failure: Failure };

/** One time that something was opened. */
export interface Opening extends Pick<LinkState, "member" | "options"> {
  id: string;
  name: string;
  /** The query that opens it. Files from the device have none. */
  query: string | null;
  sources: FileSource[];
  example?: string;
}

/** Throws if the user has since asked for something else. */
type Checkpoint = () => void;

const MOST_NAMED = 2;

class Superseded extends Error {}

/** Resolves once the browser has painted. A hidden tab paints nothing, so a timer stands in. */
function painted(): Promise<void> {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 250);
  });
}

export class Page {
  readonly activity = signal<Activity>({ phase: "start" });
  readonly engineStatus = signal<EngineStatus>({ state: "starting", message: "Starting Python" });
  /** A fault of the site's host that the engine worked around, or the age of the browser. */
  readonly hostNotice = signal<string | null>(isTooOld() ? TOO_OLD : null);
  readonly playground = signal<PlaygroundSession | null>(null);
  /** What is open, or being opened. */
  readonly opening = signal<Opening | null>(null);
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
  readonly live: LiveBackend;
  private turn = 0;
  private readonly history = new ViewHistory();
  /** What each entry of the browser's history opened. Files from the device last only as long as the page. */
  private readonly openings = new Map<string, Opening>();
  /** The place in a file from the device that a reload took away. */
  private awaited?: Entry;
  /** While Back or Forward is being followed, the view on screen is not yet the entry's. */
  private readonly restoring = signal(0);

  constructor(engine: Engine, store: ViewerStore) {
    this.store = store;
    this.engine = engine;
    this.live = new LiveBackend(engine);
    engine.subscribe((status) => {
      this.engineStatus.value = status;
      if (status.state === "ready" && status.notice) this.hostNotice.value = status.notice;
    });
    effect(() => {
      const [opening, text] = [this.opening.value, this.playground.value?.text.value];
      if (opening && text !== undefined) this.history.keepText(opening.id, text);
    });
    effect(() => {
      const opening = this.opening.value;
      if (opening && this.activity.value.phase === "drawn") this.history.keepDrafts(opening.id, store.drafts.value);
    });
    effect(() => {
      const opening = this.opening.value;
      if (!opening || this.activity.value.phase !== "drawn" || this.restoring.value > 0) return;
      this.history.record(this.entryOf(opening, store.navigation.state.value), store.steps.value);
    });
  }

  /** Shows what the current entry of the browser's history holds, or else what the page's address names. */
  async followAddress(): Promise<void> {
    const entry = this.history.arrive();
    const known = entry && this.openings.get(entry.opening);
    if (known && known === this.opening.peek() && this.activity.peek().phase === "drawn")
      return this.revisit(entry.link);
    if (known) return this.start(known, () => this.history.linkOf(entry));
    if (entry?.query === null) {
      this.awaited = entry;
      return this.showStart(entry.name);
    }
    const parameters = new URLSearchParams(location.search);
    const [urls, id] = [parameters.getAll("url").filter(Boolean), parameters.get("example")];
    const fragment = location.hash;
    if (!entry && !urls.length && !id && !/^#v\d/.test(fragment)) return this.showStart();
    const sources = urls.map((url) => ({ url }));
    const name = sources.map(nameOf).join(", ") || id || "the link";
    const opening = { id: entry?.opening ?? newId(), name, query: location.search, sources, example: id ?? undefined };
    await this.start(opening, () => (entry ? this.history.linkOf(entry) : decodeLink(fragment)));
  }

  /** Opens files, or addresses, that belong together. `openers.ts` decides what they are. */
  async openFiles(sources: FileSource[], options?: Record<string, string>): Promise<void> {
    if (sources.length === 0) return;
    const name = sources.length > MOST_NAMED ? `${sources.length} files` : sources.map(nameOf).join(", ");
    const urls = sources.flatMap((source) => (source instanceof File ? [] : [["url", source.url]]));
    const query = urls.length === sources.length ? `?${new URLSearchParams(urls)}` : null;
    const awaited = this.awaited?.name === name && !options ? this.awaited : undefined;
    await this.go({ name, query, sources }, awaited?.link ?? { options }, awaited?.opening);
  }

  openUrl(url: string): Promise<void> {
    return this.openFiles([{ url }]);
  }

  openExample(example: Example): Promise<void> {
    return this.go({ name: example.title, query: `?example=${example.id}`, sources: [], example: example.id }, {});
  }

  /** Opens the same files again in another way. */
  async reopen(options: Record<string, string>): Promise<void> {
    const opening = this.opening.peek();
    if (opening) await this.go(opening, { member: opening.member, options: { ...opening.options, ...options } });
  }

  setBuild(build: string): void {
    const [opening, playground] = [this.opening.peek(), this.playground.peek()];
    if (!opening || !playground) return void this.reopen({ build });
    this.opening.value = { ...opening, options: { ...opening.options, build } };
    this.openings.set(opening.id, this.opening.value);
    playground.build = build;
    playground.edit(playground.text.peek());
  }

  /** With no member, it goes back to the list of them. */
  async chooseMember(member: string | undefined): Promise<void> {
    const opening = this.opening.peek();
    if (opening) await this.go(opening, { member, options: opening.options });
  }

  /** Goes back to the start screen, giving up any work. */
  home(): void {
    if (this.opening.peek()) this.history.push(null);
    this.showStart();
  }

  async copyLink(): Promise<void> {
    const link = await this.history.flush();
    const text = await navigator.clipboard?.writeText(link).then(
      () => "The link is copied.",
      () => undefined,
    );
    this.store.notice.value = { text: text ?? "The link is in the address bar.", isError: false };
  }

  private showStart(awaited?: string): void {
    this.reset();
    this.activity.value = { phase: "start", awaited };
  }

  private reset(): void {
    this.turn++;
    if (this.activity.peek().phase === "busy") this.live.cancel();
    this.playground.peek()?.stop();
    batch(() => {
      this.playground.value = this.opening.value = this.live.builds.value = null;
      this.store.close();
      this.opened.value++;
    });
  }

  /** Opens something in a new entry of the browser's history. It takes over the drafts of an `earlier` opening. */
  private go(what: Omit<Opening, "id">, link: LinkState, earlier?: string): Promise<void> {
    const opening = { ...what, id: newId() };
    if (earlier) this.history.keepDrafts(opening.id, this.history.draftsOf(earlier));
    this.awaited = undefined;
    this.history.push({ opening: opening.id, name: opening.name, query: opening.query, link });
    return this.start(opening, () => link);
  }

  /** Goes to another view of what is open. */
  private async revisit(link: LinkState): Promise<void> {
    this.restoring.value++;
    try {
      await this.store.navigation.restore(link, await this.functionOf(link));
    } catch (error) {
      this.store.report(error);
    }
    this.restoring.value--;
  }

  private async start(given: Opening, readLink: () => LinkState | Promise<LinkState>): Promise<void> {
    this.reset();
    const turn = this.turn;
    const check = () => {
      if (turn !== this.turn) throw new Superseded();
    };
    const { name } = given;
    batch(() => {
      this.opening.value = given;
      this.store.drafts.value = this.history.draftsOf(given.id);
      this.activity.value = { phase: "busy", name, progress: { message: "Reading the file" } };
    });
    try {
      const link = await readLink();
      check();
      const opening = { ...given, member: link.member, options: link.options };
      this.opening.value = opening;
      this.openings.set(opening.id, opening);
      const members = await this.open(opening, link, check);
      if (!members) await painted();
      check();
      this.activity.value = members ? { phase: "choice", name, members } : { phase: "drawn" };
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

  /** Draws what is to be opened, or returns the models to choose from. */
  private async open(opening: Opening, link: LinkState, check: Checkpoint): Promise<string[] | undefined> {
    const { store, engine, live, turn } = this;
    const example = EXAMPLES.find((each) => each.id === opening.example);
    if (link.code !== undefined || (example && !example.url))
      return void (await this.startPlayground({ ...link, code: link.code ?? example?.program }));
    const sources = opening.sources.length ? opening.sources : [await fetchExample(example, opening.example)];
    check();
    const onProgress = (progress: Progress) => turn === this.turn && this.report(progress);
    const opened = await openSources(sources, { engine, live, link, onProgress, check });
    check();
    if ("members" in opened) return opened.members;
    this.report({ message: opened.overview?.entry ? "Compiling and drawing" : "Listing the contents" });
    store.adopt(opened);
    const state = link.function || !example?.inputs ? link : { ...link, inputs: example.inputs };
    const name = await this.functionOf(state);
    check();
    await store.navigation.restore(state, name);
  }

  private functionOf(link: LinkState): Promise<string | null> {
    return this.store.resolve(link.function).catch((error) => {
      // The file at an address may have changed since the link was made, and the playground's text since a step.
      if (!this.playground.peek()) this.store.report(error);
      return this.store.resolve(undefined);
    });
  }

  private startPlayground(link: LinkState): Promise<void> {
    const playground = new PlaygroundSession(this.store, this.live, link.code ?? PLAYGROUND_PROGRAM);
    playground.build = link.options?.build ?? "";
    this.playground.value = playground;
    return playground.start(link);
  }

  private entryOf({ id, name, query, member, options }: Opening, state: ViewState): Entry {
    const code = this.playground.value?.text.value;
    return { opening: id, name, query: code === undefined ? query : "", link: { ...state, code, member, options } };
  }
}

async function fetchExample(example: Example | undefined, id: string | undefined): Promise<File> {
  if (!id) throw new BackendError("This link names no model. Its ?url= part is missing.");
  if (!example?.url) {
    throw new BackendError(`There is no such example. There are: ${EXAMPLES.map((each) => each.id).join(", ")}.`);
  }
  const response = await fetch(example.url).catch(() => null);
  if (!response?.ok) throw new BackendError("The example could not be downloaded. Check the connection and try again.");
  return new File([await response.blob()], `${example.id}.pt`);
}
