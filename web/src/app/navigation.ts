/** Takes the viewer from one drawing to the next, with the user's place and each function's inputs. */

import { batch, computed, signal } from "@preact/signals";
import type { BoxId } from "../protocol/graph.ts";
import type { Drawing, ViewKey } from "../protocol/session.ts";
import type { PictureState } from "../render/index.ts";
import { carry, renew } from "./carry.ts";
import { offeredColourings } from "./colourings.ts";
import type { ViewerStore } from "./store.ts";
import { isSameKey, type ViewState } from "./view-state.ts";

/** Where in a new picture to start, or the way to work that out once its drawing is known. */
type Start = Partial<PictureState> | undefined;
type Aim = Start | ((drawing: Drawing) => Start | Promise<Start>);

/** How a function was left. */
interface Visit {
  inputs: string[] | null;
  sizes?: ViewKey["sizes"];
  exact?: boolean;
  picture?: PictureState;
}

/** In milliseconds. */
const PREPARING_DELAY = 200;

const isEqual = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

export class Navigation {
  /** Whether a function that lacks inputs is drawn again with inferred ones. */
  infersInputs = true;
  private readonly picture = signal<PictureState | null>(null);
  private readonly recalled = signal<ViewState>({});
  private readonly visits = new Map<string, Visit>();

  /** All that a link restores. Until a picture is drawn, it is the view that was asked for. */
  readonly state = computed((): ViewState => {
    const key = this.store.shown.value?.key;
    const selection = this.store.selection.value;
    const others = [...this.visits].flatMap(([name, { inputs, sizes }]) => {
      const isChosen = inputs || Object.keys(sizes ?? {}).length > 0;
      return isChosen && name !== key?.function ? [{ function: name, inputs: inputs ?? undefined, sizes }] : [];
    });
    return {
      ...(key
        ? { ...key, inputs: key.inputs ?? undefined, view: this.picture.value ?? undefined }
        : this.recalled.value),
      others: others.length ? others : undefined,
      module: selection?.type === "module" ? selection.path : undefined,
      item: selection?.type === "item" ? selection.row.path : undefined,
      colouring: this.store.colouring.value,
      direction: this.store.direction.value,
      extras: this.store.extras.value,
    };
  });

  private latestDraw = 0;
  /** Whether the latest drawing was asked for with each box's live memory, which takes Python longer. */
  private hasMemory = false;
  /** The drawing that is on its way. */
  private wanted: ViewKey | null = null;
  /** While the graph takes a new drawing, its state belongs to neither key. */
  private isSwapping = false;
  /** The last change of drawing, with the picture before and after it. */
  private trip?: { from: ViewKey; left: PictureState; arrived: PictureState };

  constructor(private readonly store: ViewerStore) {
    store.graph.on("change", (state) => {
      if (!this.isSwapping) this.picture.value = state;
    });
  }

  /** The drawing that is on its way, or else the one on screen. */
  get key(): ViewKey | undefined {
    return this.wanted ?? this.store.shown.peek()?.key;
  }

  clear(): void {
    this.latestDraw++;
    this.infersInputs = true;
    this.visits.clear();
    [this.wanted, this.trip, this.isSwapping] = [null, undefined, false];
    this.recalled.value = {};
    this.picture.value = null;
  }

  /** Resolves when the picture is in the page, or a later one has taken its place. */
  async draw(key: ViewKey, aim?: Aim): Promise<void> {
    const turn = ++this.latestDraw;
    this.wanted = key;
    try {
      const memory = this.store.colouring.peek() === "memory";
      this.hasMemory = memory;
      const drawing = await this.store.request("draw", { view: key, memory });
      await this.store.attached();
      if (turn !== this.latestDraw) return;
      const picture = typeof aim === "function" ? await aim(drawing) : aim;
      if (turn !== this.latestDraw) return;
      this.isSwapping = true;
      await this.store.track(
        this.store.graph.show(drawing.graph, (ids) => this.store.request("groups", { view: key, ids }), picture),
      );
      if (turn === this.latestDraw) this.arrive(key, drawing);
    } finally {
      if (turn === this.latestDraw) [this.wanted, this.isSwapping] = [null, false];
    }
    // Shapes follow the first picture, which does not wait for the search.
    if (
      turn === this.latestDraw &&
      this.store.shown.peek()?.drawing.lacksInputs &&
      this.infersInputs &&
      this.store.backend.peek()?.isLive
    ) {
      this.store.attempt(this.redraw({ sizes: {} }));
      return;
    }
    // A failure here shows when the user asks for the same boxes.
    this.prepare(key, turn).catch(() => undefined);
  }

  /** Goes to a view, as a link or the Back button gives it. `name` is its function, resolved. */
  async restore(state: ViewState, name: string | null): Promise<void> {
    this.recall(state);
    if (name === null) {
      if (!this.store.contents.peek()) await this.showContents();
      const row = this.store.contents.peek()?.rows.find(({ path }) => path === state.item);
      this.store.selection.value = row ? { type: "item", row } : null;
      return;
    }
    const key = { function: name, exact: state.exact ?? false, inputs: state.inputs ?? null, sizes: state.sizes };
    this.store.selection.value = state.module === undefined ? null : { type: "module", path: state.module };
    if (this.wanted || !isSameKey(key, this.store.shown.peek()?.key))
      return this.draw(key, () => this.renew(key, state.view));
    await this.store.graph.restore(state.view ?? {});
    this.followGraph();
    await this.fetchMemory();
  }

  /** Draws again if the colouring needs what the boxes lack. */
  async fetchMemory(): Promise<void> {
    const isLacking = this.store.colouring.peek() === "memory" && !this.hasMemory;
    if (isLacking && this.store.backend.peek()?.isLive) await this.redraw({});
  }

  /** A linked picture, with the ids that its boxes have today. */
  async renew(view: ViewKey, picture: PictureState | undefined): Promise<PictureState | undefined> {
    return picture && renew(picture, (ids) => this.store.request("resolve", { view, ids }));
  }

  /** Takes on a view without drawing it, so that it is kept even if it cannot be drawn. */
  recall(state: ViewState): void {
    batch(() => {
      this.recalled.value = state;
      this.store.extras.value = state.extras ?? {};
      this.store.colouring.value = offeredColourings(this.store).find(({ id }) => id === state.colouring)?.id ?? "kind";
      this.store.direction.value = state.direction ?? "down";
    });
    void this.store.graph.setDirection(this.store.direction.peek());
    this.store.graph.setColouring(this.store.colouring.peek());
    for (const { function: name, inputs = null, sizes } of state.others ?? [])
      this.visits.set(name, { ...this.visits.get(name), inputs, sizes });
  }

  /** Draws the function another way, at the same place. Coming straight back finds all as it was left. */
  async redraw(change: Partial<ViewKey>): Promise<void> {
    const before = this.store.shown.peek()?.key;
    const base = this.key;
    if (!before || !base) return;
    const key = { ...base, ...change };
    if (key.function !== before.function) return this.draw(key);
    let left: PictureState | undefined;
    const { graph } = this.store;
    const translate = async (ids: BoxId[]) => {
      const found = await this.store.request("resolve", { view: key, ids, source: before });
      return found.map(({ id, isSame }) => (isSame ? id : null));
    };
    await this.draw(key, async (drawing) => {
      // The user may go on exploring while Python answers.
      for (;;) {
        await graph.idle();
        left = graph.state;
        const { trip } = this;
        if (trip && isSameKey(trip.from, key) && isEqual(trip.arrived, left)) return trip.left;
        const carried = await carry(graph.survey(), drawing.graph, translate);
        await graph.idle();
        if (this.wanted !== key || isEqual({ ...left, camera: null }, { ...graph.state, camera: null })) return carried;
      }
    });
    const isThere = this.store.shown.peek()?.key === key;
    this.trip = left && isThere ? { from: before, left, arrived: this.store.graph.state } : undefined;
  }

  private arrive(key: ViewKey, drawing: Drawing): void {
    batch(() => {
      this.store.shown.value = { key, drawing };
      this.followGraph();
      this.store.revision.value++;
      if (drawing.failure && this.store.backend.peek()?.hasSource) this.store.showDock("source");
    });
  }

  /** Takes the picture's selection. That of a module stays, as it may have no box of its own. */
  private followGraph(): void {
    const picture = this.store.graph.state;
    const id = picture.selected !== null && this.store.graph.box(picture.selected) ? picture.selected : null;
    const before = this.store.selection.peek();
    batch(() => {
      this.picture.value = picture;
      if (before?.type === "module" || (before?.type === "box" && before.id === id)) return;
      this.store.selection.value = id === null ? null : { type: "box", id };
    });
  }

  /** Uses Python's idle time, one short step after another. The exact picture is left out: it would compile every call. */
  private async prepare(view: ViewKey, turn: number): Promise<void> {
    const backend = this.store.backend.peek();
    if (!backend?.isLive || view.exact) return;
    await new Promise((resolve) => setTimeout(resolve, PREPARING_DELAY));
    while (turn === this.latestDraw && (await backend.request("prepare", { view })));
  }

  async showContents(): Promise<void> {
    const turn = ++this.latestDraw;
    const contents = await this.store.request("contents", {});
    if (turn === this.latestDraw) this.store.contents.value = contents;
  }

  /** Each function keeps its inputs and its place while another is shown. */
  async visit(name: string): Promise<void> {
    const { key } = this;
    if (!key) return;
    const visit = this.leaveFor(name);
    const aim = () => {
      this.store.selection.value = null;
      return visit.picture;
    };
    const exact = visit.exact ?? key.exact;
    await this.draw({ function: name, exact, inputs: visit.inputs, sizes: visit.sizes }, aim);
  }

  /** Notes how the function on screen stands, and tells how another was left. */
  leaveFor(name: string): Visit {
    const key = this.store.shown.peek()?.key;
    if (key) this.visits.set(key.function, { ...key, picture: this.store.graph.state });
    return this.visits.get(name) ?? { inputs: null };
  }
}
