/** The state of one viewer, and the actions on it. Panels read its signals, and it drives the drawn graph. */

import { batch, computed, signal } from "@preact/signals";
import { EngineError } from "../engine/types.ts";
import type { Dock } from "../panels/docks.tsx";
import {
  type Answer,
  type Backend,
  BackendError,
  failureOf,
  type Operation,
  type Params,
} from "../protocol/backend.ts";
import type { BoxId } from "../protocol/graph.ts";
import type { ContentRow, Contents, Drawing, Language, Overview, ViewKey } from "../protocol/session.ts";
import { type Colouring, type Direction, GraphView } from "../render/index.ts";
import { Navigation } from "./navigation.ts";
import type { Theme } from "./theme.ts";
import type { Drafts } from "./view-state.ts";

export type { Colouring, Dock };

export type Selection =
  | { type: "box"; id: BoxId; tensor?: string }
  | { type: "module"; path: string; tensor?: string }
  | { type: "item"; row: ContentRow };

export interface SourceLine {
  language: Language;
  source: string;
  line: number;
}

export interface StoreOptions {
  /** The viewer sits in somebody's page, whose scrolling it must leave alone. */
  embedded?: boolean;
}

/** Below this width the panels are sheets under the graph, and one shows at a time. */
const NARROW = 860;
/** Below this width there is no room for panels on both sides. */
const ROOMY = 1180;

/** In milliseconds. */
const LONG_WORK = 2000;

export const isCancelled = (error: unknown): boolean => error instanceof EngineError && error.kind === "cancelled";

export class ViewerStore {
  readonly backend = signal<Backend | null>(null);
  readonly overview = signal<Overview | null>(null);
  /** What is on screen. It is set once the picture is, so that no panel's request gets ahead of the picture's. */
  readonly shown = signal<{ key: ViewKey; drawing: Drawing } | null>(null);
  /** What a file with no graph holds. */
  readonly contents = signal<Contents | null>(null);
  /** Whether the file's first picture, or its tree, is on screen. */
  readonly isSettled = computed(() => this.shown.value !== null || this.contents.value !== null);
  readonly selection = signal<Selection | null>(null);
  /** What features keep in the link, each under a key of its own. */
  readonly extras = signal<Record<string, string>>({});
  /** Text that is typed into a form but not applied yet, which must outlast the form. */
  readonly drafts = signal<Drafts>({});
  /** Counts the user's actions that the Back button should undo. */
  readonly steps = signal(0);
  /** Whether the picture is of a text that has been changed since. */
  readonly isStale = signal(false);
  /** The line that made the selection, if a line did. */
  readonly clickedLine = signal<SourceLine | null>(null);
  readonly colouring = signal<Colouring>("kind");
  readonly direction = signal<Direction>("down");
  readonly dock = signal<Dock | null>(null);
  readonly hasInspector = signal(false);
  readonly isNarrow = signal(false);
  readonly popup = signal<"functions" | "search" | "save" | "help" | null>(null);
  readonly pending = signal(0);
  readonly isLayingOut = signal(false);
  readonly notice = signal<{ text: string; isError: boolean } | null>(null);
  /** Changes whenever the same request may get another answer. */
  readonly revision = signal(0);

  readonly canvas = document.createElement("div");
  readonly graph: GraphView;
  readonly navigation: Navigation;
  readonly isEmbedded: boolean;
  /** Selections made in the graph, one after another, are a single step. */
  private isBrowsing = false;
  private onAttached: (() => void)[] = [];
  private width = 0;
  private pendingSince = 0;

  constructor(options: StoreOptions = {}) {
    this.isEmbedded = options.embedded ?? false;
    this.canvas.className = "canvas";
    this.graph = new GraphView(this.canvas, options);
    this.navigation = new Navigation(this);
    this.graph.on("select", (box) => {
      if (!this.isBrowsing) this.beginStep();
      this.isBrowsing = true;
      this.selected(box && { type: "box", id: box.id });
    });
    this.graph.on("step", () => this.beginStep());
    this.graph.on("tensor", ({ box, row }) =>
      this.selected({ type: "box", id: box.id, tensor: row.tensor || row.name }),
    );
    this.graph.on("busy", (isBusy) => {
      this.isLayingOut.value = isBusy;
    });
    this.graph.on("error", (error) => this.report(error));
  }

  async request<K extends Operation>(op: K, params: Params<K>): Promise<Answer<K>> {
    const backend = this.backend.peek();
    if (!backend) throw new BackendError("No file is open.");
    return this.track(backend.request(op, params));
  }

  /** Counts work as pending, which lets the user cancel it if it takes long. */
  async track<T>(work: Promise<T>): Promise<T> {
    if (this.pending.peek() === 0) this.pendingSince = performance.now();
    this.pending.value = this.pending.peek() + 1;
    try {
      return await work;
    } finally {
      this.pending.value = this.pending.peek() - 1;
    }
  }

  /** Puts the canvas into the page. */
  attach(parent: HTMLElement): void {
    parent.append(this.canvas);
    for (const resume of this.onAttached.splice(0)) resume();
  }

  /** Resolves once the canvas is in the page, where it has a size. */
  async attached(): Promise<void> {
    if (!this.canvas.isConnected) await new Promise<void>((resume) => this.onAttached.push(resume));
  }

  resize(width: number): void {
    this.width = width;
    this.isNarrow.value = width < NARROW;
    if (width < NARROW && this.dock.peek()) this.hasInspector.value = false;
  }

  setTheme(theme: Theme): void {
    this.graph.setTheme(theme);
  }

  close(): void {
    // Cancelling restarts Python, which pays only if the work in hand is long.
    if (this.pending.peek() > 0 && performance.now() - this.pendingSince > LONG_WORK) this.backend.peek()?.cancel();
    this.navigation.clear();
    this.graph.clear();
    batch(() => {
      this.extras.value = this.drafts.value = {};
      this.isStale.value = false;
      this.backend.value = this.overview.value = this.shown.value = this.contents.value = null;
      this.selection.value = this.clickedLine.value = null;
      this.popup.value = this.notice.value = null;
      this.revision.value++;
    });
  }

  /** Takes what a backend has open, with the panels that suit it. `draw` then shows a function. */
  adopt(backend: Backend, overview = backend.overview, dock: Dock = "modules"): void {
    const hasRoom = !this.isEmbedded && this.width >= ROOMY;
    batch(() => {
      this.backend.value = backend;
      this.overview.value = overview;
      const fitting = overview?.isComparison ? "changes" : dock;
      this.dock.value = dock === "source" || (hasRoom && overview?.entry) ? fitting : null;
      this.hasInspector.value = dock === "source" ? false : !this.isEmbedded && this.width >= NARROW;
      this.revision.value++;
    });
  }

  /** The function that a person means by a name: in full, as the picker labels it, or a method of the model. */
  async resolve(name: string | undefined): Promise<string | null> {
    const entry = this.overview.peek()?.entry ?? null;
    if (!name || name === entry) return entry;
    const functions = await this.request("functions", {});
    const found =
      functions.find((each) => each.name === name) ??
      functions.find((each) => each.section === "model" && each.name.endsWith(`.${name}`)) ??
      functions.find((each) => each.name.endsWith(`.${name}`) || each.label === name);
    if (found) return found.name;
    const known = functions.slice(0, 8).map((each) => each.label);
    throw new BackendError(`There is no function named ${name}. There are: ${known.join(", ") || "none"}.`);
  }

  /** Resolves when the picture is in the page, or a later one has taken its place. */
  draw(key: ViewKey): Promise<void> {
    return this.navigation.draw(key);
  }

  showContents(): Promise<void> {
    return this.navigation.showContents();
  }

  /** Draws the view again, as when Python has learnt more, or with a change. It is no step for Back. */
  refresh(change: Partial<ViewKey> = {}): Promise<void> {
    return this.navigation.redraw(change);
  }

  /** Makes the next change of the view a step that the Back button undoes. */
  beginStep(): void {
    this.steps.value = this.steps.peek() + 1;
    this.isBrowsing = false;
  }

  /** Keeps a feature's own text in the view state, and so in the link. Null takes it out. */
  setExtra(key: string, value: string | null): void {
    const { [key]: _, ...others } = this.extras.peek();
    this.extras.value = value === null ? others : { ...others, [key]: value };
  }

  showFunction(name: string): void {
    if (name === this.navigation.key?.function) return;
    this.beginStep();
    this.attempt(this.navigation.visit(name));
  }

  setExact(exact: boolean): void {
    if (!this.backend.peek()?.isLive || exact === this.navigation.key?.exact) return;
    this.beginStep();
    this.attempt(this.navigation.redraw({ exact }));
  }

  setInputs(inputs: string[] | null): void {
    this.beginStep();
    this.attempt(this.navigation.redraw({ inputs }));
  }

  setColouring(colouring: Colouring): void {
    this.beginStep();
    this.colouring.value = colouring;
    this.graph.setColouring(colouring);
    this.attempt(this.navigation.fetchMemory());
  }

  setDirection(direction: Direction): void {
    this.beginStep();
    this.direction.value = direction;
    void this.graph.setDirection(direction);
  }

  showDock(dock: Dock | null): void {
    this.dock.value = dock;
    if (dock && this.width < ROOMY) this.hasInspector.value = false;
  }

  toggleDock(dock: Dock): void {
    this.showDock(this.dock.peek() === dock ? null : dock);
  }

  showInspector(isShown: boolean): void {
    this.hasInspector.value = isShown;
    if (isShown && this.isNarrow.peek()) this.dock.value = null;
  }

  /** Selects from a panel: the graph opens the way to a box. */
  async select(selection: Selection | null, line: SourceLine | null = null): Promise<void> {
    this.beginStep();
    this.selected(selection, line);
    if (selection?.type === "item") return;
    try {
      if (selection?.type === "box") await this.graph.reveal(selection.id);
      else if (selection) await this.revealModule(selection);
      else this.graph.select(null);
    } catch (error) {
      this.report(error);
    }
  }

  /** Marks the boxes that a line made and selects one: the first, or the next if the line is clicked again. */
  async selectLine(line: SourceLine): Promise<void> {
    const view = this.shown.peek()?.key;
    if (!view) return;
    try {
      const ids = await this.request("boxesAt", { view, ...line });
      const current = this.selection.peek();
      const id = ids[(ids.indexOf(current?.type === "box" ? current.id : "") + 1) % ids.length];
      if (id !== undefined) await this.select({ type: "box", id }, line);
      this.graph.mark(ids);
    } catch (error) {
      this.report(error);
    }
  }

  /** Runs an action whose failure costs nothing but itself. */
  attempt(action: Promise<unknown>): void {
    action.catch((error) => this.report(error));
  }

  report(error: unknown): void {
    if (!isCancelled(error)) this.notice.value = { text: failureOf(error).message, isError: true };
  }

  private async revealModule(selection: Extract<Selection, { type: "module" }>): Promise<void> {
    const view = this.shown.peek()?.key;
    const box = view && (await this.request("module", { view, path: selection.path })).box;
    if (this.selection.peek() !== selection) return;
    if (box?.isOwn && !selection.tensor) this.selection.value = { type: "box", id: box.id };
    if (box) await this.graph.reveal(box.id);
    else this.graph.select(null);
  }

  private selected(selection: Selection | null, line: SourceLine | null = null): void {
    if (this.clickedLine.peek() && !line) this.graph.mark([]);
    batch(() => {
      this.selection.value = selection;
      this.clickedLine.value = line;
      if (selection && (this.width >= ROOMY || !this.dock.peek())) this.showInspector(true);
    });
  }
}
