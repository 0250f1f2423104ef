/** The drawn graph, as the rest of the page drives it: what is open, selected and marked. */

import type { Direction } from "../layout/geometry";
import { SceneBuilder } from "../layout/scene";
import type { Box, BoxId, GraphDocument, Row } from "../protocol/graph";
import { type Aim, Aims, SPARE_ANCHORS } from "./aims";
import { headOf, keepInSight } from "./anchors";
import { arrange, layOut, nearestPlace, type Shown, type Wanted } from "./arrangement";
import { Camera } from "./camera";
import { type Colouring, Palette } from "./colouring";
import { type Background, exportSvg, type SvgPicture } from "./export";
import { ancestorsOf, type GroupSource, Groups, isWithin } from "./groups";
import { listen } from "./input";
import { createElements, fillBreadcrumb, fillLegend } from "./overlays";
import { Painter } from "./painter";
import type { PictureState, Survey } from "./picture-state";
import { boxAt, indexPlaces, type Place, rectangleOf } from "./places";
import { ChangeQueue } from "./queue";
import { adoptStyles, FONTS, type Font, type Theme } from "./style";
import { textWidth } from "./text";

export interface ViewOptions {
  theme?: Theme;
  /** Leaves the wheel and a single finger to the page around it. */
  embedded?: boolean;
}

/** What is left out is as on the screen. */
export interface PictureOptions {
  /** How many levels of groups to open. */
  depth?: number;
  theme?: Theme;
  direction?: Direction;
  background?: Background;
}

interface Events {
  select: Box | null;
  tensor: { box: Box; row: Row };
  change: PictureState;
  /** The user has asked for a change that the Back button should undo. */
  step: null;
  busy: boolean;
  error: Error;
}

/** The camera counts as having moved once it has rested this long, in milliseconds. */
const CAMERA_REST = 120;

export class GraphView {
  private readonly painter = new Painter();
  private readonly dom = createElements(this.painter.element);
  private readonly events = new EventTarget();
  private readonly camera: Camera;
  private readonly aims: Aims;
  private readonly queue = new ChangeQueue((isBusy) => {
    this.dom.viewport.setAttribute("aria-busy", `${isBusy}`);
    this.emit("busy", isBusy);
  });

  private shown?: Shown;
  private theme: Theme = "light";
  private colouring: Colouring = "kind";
  private direction: Direction = "down";
  private selected: BoxId | null = null;
  private marked: BoxId[] = [];
  /** The document last asked for. Work on any other is dropped. */
  private current?: Groups;
  private resting?: ReturnType<typeof setTimeout>;

  constructor(container: HTMLElement, options: ViewOptions = {}) {
    this.dom.root.classList.toggle("jv-embedded", options.embedded ?? false);
    this.setTheme(options.theme ?? "light");
    container.append(this.dom.root);
    adoptStyles(this.dom.root);
    this.camera = new Camera(this.dom.viewport, this.dom.stage, options.embedded ?? false, () => {
      this.cover();
      clearTimeout(this.resting);
      this.resting = setTimeout(() => this.shown && this.emit("change", this.state), CAMERA_REST);
    });
    this.aims = new Aims(this.camera, () => this.selected);
    listen(this.dom.viewport, this, {
      placeOf: (id) => this.shown?.places.get(id),
      root: () => this.shown?.root,
      selected: () => nearestPlace(this.shown, this.selected),
      choose: (place) => this.choose(place),
      chooseRow: (box, row) => this.emit("tensor", { box, row }),
      hover: (place) => this.painter.light("hovered", place),
      camera: this.camera,
    });
  }

  on<Name extends keyof Events>(name: Name, listener: (detail: Events[Name]) => void): () => void {
    const relay = (event: Event) => listener((event as CustomEvent<{ value: Events[Name] }>).detail.value);
    this.events.addEventListener(name, relay);
    return () => this.events.removeEventListener(name, relay);
  }

  get state(): PictureState {
    const { open = [], focus = "" } = this.shown ?? {};
    const camera = this.camera.isHome ? undefined : this.aims.anchors(this.shown, 1);
    return { open: [...open], focus, selected: this.selected, camera };
  }

  survey(): Survey {
    const drawn = [...(this.shown?.places.keys() ?? [])].filter((id) => this.box(id)?.holds !== undefined);
    return { ...this.state, camera: this.aims.anchors(this.shown, SPARE_ANCHORS), drawn, isHome: this.camera.isHome };
  }

  box(id: BoxId): Box | undefined {
    return this.shown?.groups.box(id);
  }

  /** Loads the fonts, so that the first picture need not wait for them. */
  warmUp(): void {
    for (const font of Object.keys(FONTS) as Font[]) textWidth("Aa×…·", font);
  }

  /** Resolves once the picture is in the page. Ids in `state` that the document lacks are ignored. */
  async show(document: GraphDocument, source?: GroupSource, state: Partial<PictureState> = {}): Promise<void> {
    this.current = new Groups(document, source);
    adoptStyles(this.dom.root);
    const showing = this.enter(this.current, new SceneBuilder(this.direction), state);
    this.queue.restartWith(showing);
    await showing;
  }

  /** Resolves once the changes asked for so far are on the screen. */
  idle(): Promise<void> {
    return this.queue.idle();
  }

  async restore(state: Partial<PictureState>): Promise<void> {
    await this.change(({ groups, builder }) => this.enter(groups, builder, state));
  }

  clear(): void {
    this.current = this.shown = this.camera.subject = undefined;
    this.selected = null;
    this.marked = [];
    this.painter.clear();
    this.dom.viewport.removeAttribute("aria-activedescendant");
    this.dom.breadcrumb.hidden = this.dom.legend.hidden = true;
  }

  destroy(): void {
    this.clear();
    this.camera.destroy();
    this.dom.root.remove();
  }

  select(id: BoxId | null): void {
    this.selected = id;
    this.lightSelection();
    this.emit("change", this.state);
  }

  /** Opens the way to a box, selects it and brings it into view. False if there is no such box. */
  async reveal(id: BoxId): Promise<boolean> {
    const found = await this.change(async (shown) => {
      const around = ancestorsOf(id);
      await shown.groups.fetch(around);
      if (!shown.groups.box(id)) return false;
      const focus = isWithin(id, shown.focus) ? shown.focus : "";
      if (!shown.places.has(id)) await this.draw({ ...shown, focus, open: new Set([...shown.open, ...around]) });
      const place = this.shown?.places.get(id);
      if (!place) return false;
      this.camera.bringIntoView(rectangleOf(place), "centre");
      keepInSight(this.camera, place);
      this.select(id);
      return true;
    });
    return found ?? false;
  }

  /** Highlights boxes, or the closed groups that hold them. */
  mark(ids: Iterable<BoxId>): void {
    this.marked = [...ids];
    this.painter.mark([...new Set(this.marked.flatMap((id) => nearestPlace(this.shown, id) ?? []))]);
  }

  async setOpen(id: BoxId, isOpen: boolean): Promise<void> {
    await this.step(async (shown) => {
      const open = new Set(shown.open);
      if (isOpen) for (const next of await shown.groups.openingOf(id)) open.add(next);
      else open.delete(id);
      await this.draw({ ...shown, open }, this.aims.toggling(shown, id));
    });
  }

  async openAll(): Promise<void> {
    await this.step(async (shown) => {
      const open = new Set([...shown.open, ...(await shown.groups.fetchWithin(shown.focus, Infinity))]);
      await this.draw({ ...shown, open }, this.aims.rearranging(shown));
    });
  }

  async closeAll(): Promise<void> {
    await this.step((shown) => {
      const open = new Set([...shown.open].filter((id) => !isWithin(id, shown.focus)));
      return this.draw({ ...shown, open }, this.aims.rearranging(shown));
    });
  }

  /** Fills the screen with one group; "" is the whole graph. Going outwards leaves open the way back in. */
  async focus(id: BoxId): Promise<void> {
    await this.step(async (shown) => {
      await shown.groups.fetch([...ancestorsOf(id), id]);
      if (!shown.groups.get(id)) return;
      const left = isWithin(shown.focus, id) && shown.focus ? shown.focus : null;
      const opening = left ? [...ancestorsOf(left), left] : (await shown.groups.openingOf(id)).slice(1);
      const open = new Set([...shown.open, ...opening]);
      const { selected } = this;
      if (selected !== null && selected !== id && !(isWithin(selected, id) && this.box(selected)))
        this.choose(undefined);
      await this.draw({ ...shown, open, focus: id }, this.aims.focusing(shown, left));
    });
  }

  /** Gives the keyboard to the graph. */
  takeKeys(): void {
    this.dom.viewport.focus({ preventScroll: true });
  }

  fit(): void {
    this.camera.fit();
  }

  zoomBy(factor: number): void {
    this.camera.zoomBy(factor);
  }

  /** Goes to the top of the graph, at a size that can be read. */
  home(): void {
    if (this.shown) this.aims.home(this.shown);
  }

  async setDirection(direction: Direction): Promise<void> {
    if (direction === this.direction) return;
    this.direction = direction;
    await this.change((shown) =>
      this.draw({ ...shown, builder: new SceneBuilder(direction) }, this.aims.turning(shown)),
    );
  }

  setColouring(colouring: Colouring): void {
    if (colouring === this.colouring) return;
    this.colouring = colouring;
    this.paint();
  }

  setTheme(theme: Theme): void {
    this.dom.root.classList.remove(`jv-${this.theme}`);
    this.dom.root.classList.add(`jv-${theme}`);
    this.theme = theme;
  }

  async toSvg(options: PictureOptions = {}): Promise<SvgPicture> {
    const { depth, theme = this.theme, direction = this.direction, background } = options;
    await this.idle();
    const shown = this.shown;
    if (!shown) throw new Error("There is no graph to save.");
    const open = depth === undefined ? shown.open : new Set(await shown.groups.fetchWithin(shown.focus, depth));
    const builder = direction === shown.builder.direction ? shown.builder : new SceneBuilder(direction);
    const root = await layOut({ ...shown, open, builder });
    return exportSvg(root, shown.groups.document.title, new Palette(this.colouring, root), theme, background);
  }

  private emit<Name extends keyof Events>(name: Name, value: Events[Name]): void {
    this.events.dispatchEvent(new CustomEvent(name, { detail: { value } }));
  }

  /** Runs changes one after another, each on what the last one left. */
  private change<Result>(work: (shown: Shown) => Promise<Result>): Promise<Result | undefined> {
    const asked = this.current;
    const isCurrent = () => asked === this.current;
    return this.queue.add(
      () => (isCurrent() && this.shown ? work(this.shown) : undefined),
      (error) => isCurrent() && this.emit("error", error),
    );
  }

  private step(work: (shown: Shown) => Promise<void>): Promise<void> {
    this.emit("step", null);
    return this.change(work);
  }

  private async enter(groups: Groups, builder: SceneBuilder, state: Partial<PictureState>): Promise<void> {
    const { selected = null, camera = [] } = state;
    const wasSelected = this.selected;
    const aim = this.aims.entering(this.shown, camera, selected);
    await this.draw(await arrange(groups, builder, state), (now) => {
      // A box that was clicked while the groups were fetched wins.
      const id = this.selected === wasSelected ? selected : this.selected;
      this.selected = id !== null && (groups.box(id) || now.places.has(id)) ? id : null;
      aim(now);
    });
  }

  /** `aim` points the camera at the new layout before anything is drawn. */
  private async draw(wanted: Wanted, aim?: Aim): Promise<void> {
    const root = await layOut(wanted);
    if (wanted.groups !== this.current) return;
    this.painter.clear();
    this.shown = { ...wanted, root, places: indexPlaces(root) };
    this.camera.setContent(root.geometry);
    aim?.(this.shown);
    this.paint();

    const { groups, focus } = wanted;
    const path = (focus ? [...ancestorsOf(focus), focus] : []).map((id) => ({
      id,
      title: groups.box(id)?.title ?? id,
    }));
    fillBreadcrumb(this.dom.breadcrumb, [{ id: "", title: groups.document.title }, ...path], (id) => {
      this.takeKeys();
      void this.focus(id);
    });
    this.dom.viewport.setAttribute("aria-label", `Graph of ${groups.document.title}`);
    this.emit("change", this.state);
  }

  private paint(): void {
    if (!this.shown) return;
    const palette = new Palette(this.colouring, this.shown.root);
    this.painter.show(this.shown.root, palette, this.shown.places.size);
    this.cover();
    this.lightSelection();
    this.mark(this.marked);
    fillLegend(this.dom.legend, palette);
  }

  private lightSelection(): void {
    const place = nearestPlace(this.shown, this.selected);
    this.painter.light("selected", place);
    this.camera.subject = place && headOf(place);
  }

  private cover(): void {
    this.painter.cover(this.camera.view, this.camera.viewpoint.k);
  }

  private choose(place: Place | undefined): void {
    const id = place ? boxAt(place).id : null;
    // The terminals of a full-screen group exist only in the picture, so there is nothing to tell of them.
    this.emit("select", (id && this.box(id)) || null);
    this.select(id);
  }
}
