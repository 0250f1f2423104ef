/** The drawn graph: what is open and selected, and where the camera goes when that changes. */

import { contains, type Direction, type Size } from "../layout/geometry";
import { type Scene, SceneBuilder } from "../layout/scene";
import type { Box, BoxId, GraphDocument, Row } from "../protocol/graph";
import { type Anchor, anchorsOf, headOf, holdStill, keepInSight, moveToAnchor, moveToFirst } from "./anchors";
import { Camera } from "./camera";
import { type Colouring, Palette } from "./colouring";
import { type Background, exportSvg, type SvgPicture } from "./export";
import { measureGroup } from "./face";
import { sightsOf, widestAside } from "./first-screen";
import { ancestorsOf, type GroupSource, Groups, isWithin, parentOf } from "./groups";
import { listen } from "./input";
import { fillBreadcrumb, fillLegend, html } from "./overlays";
import { Painter } from "./painter";
import type { PictureState, Survey } from "./picture-state";
import { boxAt, indexPlaces, type Place, rectangleOf } from "./places";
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

/** What is on the screen. It is replaced whole, so that a failed or overtaken change leaves it as it was. */
interface Shown {
  groups: Groups;
  builder: SceneBuilder;
  open: ReadonlySet<BoxId>;
  focus: BoxId;
  root: Scene;
  places: Map<BoxId, Place>;
}

type Wanted = Omit<Shown, "root" | "places">;

const BREADCRUMB_HEIGHT = 40;
const SPARE_ANCHORS = 16;
/** The camera counts as having moved once it has rested this long, in milliseconds. */
const CAMERA_REST = 120;

export class GraphView {
  private readonly painter = new Painter();
  private readonly stage = html("div", { class: "jv-stage" }, this.painter.element);
  private readonly viewport = html(
    "div",
    { class: "jv-viewport", role: "tree", tabindex: "0", "aria-label": "Graph" },
    this.stage,
  );
  private readonly breadcrumb = html("nav", {
    class: "jv-panel jv-breadcrumb",
    "aria-label": "Enclosing groups",
    hidden: "",
  });
  private readonly legend = html("div", { class: "jv-panel jv-legend", hidden: "" });
  private readonly element = html(
    "div",
    { class: "jv-root" },
    this.viewport,
    html("div", { class: "jv-focus" }),
    this.breadcrumb,
    this.legend,
  );
  private readonly events = new EventTarget();
  private readonly camera: Camera;

  private shown?: Shown;
  private theme: Theme = "light";
  private colouring: Colouring = "kind";
  private direction: Direction = "down";
  private selected: BoxId | null = null;
  private marked: BoxId[] = [];
  /** The document last asked for. Work on any other is dropped. */
  private current?: Groups;
  private queue: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  private resting?: ReturnType<typeof setTimeout>;

  constructor(container: HTMLElement, options: ViewOptions = {}) {
    this.element.classList.toggle("jv-embedded", options.embedded ?? false);
    this.setTheme(options.theme ?? "light");
    container.append(this.element);
    adoptStyles(this.element);
    this.camera = new Camera(this.viewport, this.stage, options.embedded ?? false, () => {
      this.cover();
      clearTimeout(this.resting);
      this.resting = setTimeout(() => this.shown && this.emit("change", this.state), CAMERA_REST);
    });
    listen(this.viewport, this, {
      placeOf: (id) => this.shown?.places.get(id),
      root: () => this.shown?.root,
      selected: () => this.nearestPlace(this.selected),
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
    const camera = this.camera.isHome ? undefined : this.anchors(1);
    return { open: [...open], focus, selected: this.selected, camera };
  }

  survey(): Survey {
    const drawn = [...(this.shown?.places.keys() ?? [])].filter((id) => this.box(id)?.holds !== undefined);
    return { ...this.state, camera: this.anchors(SPARE_ANCHORS), drawn, isHome: this.camera.isHome };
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
    adoptStyles(this.element);
    const showing = this.enter(this.current, new SceneBuilder(this.direction), state);
    this.queue = showing.catch(() => undefined);
    await showing;
  }

  /** Resolves once the changes asked for so far are on the screen. */
  async idle(): Promise<void> {
    await this.queue;
  }

  async restore(state: Partial<PictureState>): Promise<void> {
    await this.change(({ groups, builder }) => this.enter(groups, builder, state));
  }

  clear(): void {
    this.current = this.shown = this.camera.subject = undefined;
    this.selected = null;
    this.marked = [];
    this.painter.clear();
    this.viewport.removeAttribute("aria-activedescendant");
    this.breadcrumb.hidden = this.legend.hidden = true;
  }

  destroy(): void {
    this.clear();
    this.camera.destroy();
    this.element.remove();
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
    this.painter.mark([...new Set(this.marked.flatMap((id) => this.nearestPlace(id) ?? []))]);
  }

  async setOpen(id: BoxId, isOpen: boolean): Promise<void> {
    await this.step(async (shown) => {
      const open = new Set(shown.open);
      if (isOpen) for (const next of await shown.groups.openingOf(id)) open.add(next);
      else open.delete(id);
      await this.draw({ ...shown, open }, () =>
        holdStill(this.camera, shown.places.get(id), this.shown?.places.get(id)),
      );
    });
  }

  async openAll(): Promise<void> {
    await this.step(async (shown) => {
      const open = new Set([...shown.open, ...(await shown.groups.fetchWithin(shown.focus, Infinity))]);
      await this.rearrange({ ...shown, open });
    });
  }

  async closeAll(): Promise<void> {
    await this.step((shown) => {
      const open = new Set([...shown.open].filter((id) => !isWithin(id, shown.focus)));
      return this.rearrange({ ...shown, open });
    });
  }

  /** Fills the screen with one group; "" is the whole graph. Going outwards leaves open the way back in. */
  async focus(id: BoxId): Promise<void> {
    await this.step(async (shown) => {
      await shown.groups.fetch([...ancestorsOf(id), id]);
      if (!shown.groups.get(id)) return;
      const left = isWithin(shown.focus, id) && shown.focus ? shown.focus : null;
      const open = new Set([...shown.open, ...(left ? [...ancestorsOf(left), left] : [])]);
      const { selected } = this;
      if (selected !== null && selected !== id && !(isWithin(selected, id) && this.box(selected)))
        this.choose(undefined);
      const anchors = left ? this.anchors(SPARE_ANCHORS) : [];
      await this.draw({ ...shown, open, focus: id }, () => {
        if (this.camera.hasRoom() || !moveToFirst(this.camera, this.shown?.places, anchors)) this.home();
        const place = this.nearestPlace(left);
        if (place && this.camera.hasRoom(rectangleOf(place), this.camera.viewpoint.k)) {
          if (!contains(this.camera.view, rectangleOf(place))) this.camera.bringIntoView(rectangleOf(place), "nudge");
        }
        keepInSight(this.camera, this.nearestPlace(this.selected));
      });
    });
  }

  /** Gives the keyboard to the graph. */
  takeKeys(): void {
    this.viewport.focus({ preventScroll: true });
  }

  fit(): void {
    this.camera.fit();
  }

  zoomBy(factor: number): void {
    this.camera.zoomBy(factor);
  }

  /** Goes to the top of the graph, at a size that can be read. */
  home(): void {
    if (!this.shown) return;
    const { root, focus } = this.shown;
    this.camera.home(sightsOf(root), root.geometry.direction, focus ? BREADCRUMB_HEIGHT : 0);
  }

  async setDirection(direction: Direction): Promise<void> {
    if (direction === this.direction) return;
    this.direction = direction;
    await this.change((shown) => {
      const [anchor] = this.camera.isHome ? [] : this.anchors(1);
      return this.draw({ ...shown, builder: new SceneBuilder(direction) }, () => {
        this.home();
        keepInSight(this.camera, this.nearestPlace(anchor?.box ?? this.selected));
      });
    });
  }

  setColouring(colouring: Colouring): void {
    if (colouring === this.colouring) return;
    this.colouring = colouring;
    this.paint();
  }

  setTheme(theme: Theme): void {
    this.element.classList.remove(`jv-${this.theme}`);
    this.element.classList.add(`jv-${theme}`);
    this.theme = theme;
  }

  async toSvg(options: PictureOptions = {}): Promise<SvgPicture> {
    const { depth, theme = this.theme, direction = this.direction, background } = options;
    await this.queue;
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
    this.countWaiting(1);
    const done = this.queue
      .then(() => (isCurrent() && this.shown ? work(this.shown) : undefined))
      .catch((error: unknown) => {
        if (isCurrent()) this.emit("error", error instanceof Error ? error : new Error(String(error)));
        return undefined;
      })
      .finally(() => this.countWaiting(-1));
    this.queue = done;
    return done;
  }

  private step(work: (shown: Shown) => Promise<void>): Promise<void> {
    this.emit("step", null);
    return this.change(work);
  }

  private countWaiting(step: number): void {
    this.waiting += step;
    this.viewport.setAttribute("aria-busy", `${this.waiting > 0}`);
    if (this.waiting === (step > 0 ? 1 : 0)) this.emit("busy", step > 0);
  }

  private async enter(groups: Groups, builder: SceneBuilder, state: Partial<PictureState>): Promise<void> {
    const { offered = state.open ? [] : groups.document.open, focus = "", selected = null, camera = [] } = state;
    const wasSelected = this.selected;
    const open = [...(state.open ?? []), ...offered];
    const before = this.shown?.groups === groups ? undefined : this.shown?.root.geometry;
    await groups.fetch([...open, focus, ...ancestorsOf(focus), ...ancestorsOf(selected ?? "")]);
    const wanted = {
      groups,
      builder,
      open: new Set(open.filter((id) => groups.get(id))),
      focus: groups.get(focus) ? focus : "",
    };
    while (offered.length > 0) {
      const aside = widestAside(await layOut(wanted), new Set(offered));
      if (aside === undefined) break;
      wanted.open.delete(aside);
    }
    await this.draw(wanted, () => {
      // A box that was clicked while the groups were fetched wins.
      const id = this.selected === wasSelected ? selected : this.selected;
      this.selected = id !== null && (groups.box(id) || this.shown?.places.has(id)) ? id : null;
      const isReshaped = before && this.shown && differsMuch(before, this.shown.root.geometry);
      const isHeld = !(isReshaped && this.camera.hasRoom()) && moveToFirst(this.camera, this.shown?.places, camera);
      if (!isHeld) this.home();
      if (!isHeld || camera[0].box === selected) keepInSight(this.camera, this.nearestPlace(this.selected));
    });
  }

  private anchors(most: number): Anchor[] {
    return anchorsOf(this.camera, this.shown?.places.values() ?? [], this.nearestPlace(this.selected), most);
  }

  /** Lays out anew, with the selection or else the boxes in the middle of the screen held still. */
  private rearrange(wanted: Wanted): Promise<void> {
    const anchors = this.camera.isHome && this.selected === null ? [] : this.anchors(1);
    return this.draw(wanted, () => {
      const place = this.nearestPlace(anchors[0]?.box ?? null);
      if (place && !this.camera.hasRoom()) moveToAnchor(this.camera, place, anchors[0]);
      else this.home();
      keepInSight(this.camera, this.nearestPlace(this.selected));
    });
  }

  /** `aim` points the camera at the new layout before anything is drawn. */
  private async draw(wanted: Wanted, aim?: () => void): Promise<void> {
    const root = await layOut(wanted);
    if (wanted.groups !== this.current) return;
    this.painter.clear();
    this.shown = { ...wanted, root, places: indexPlaces(root) };
    this.camera.setContent(root.geometry);
    aim?.();
    this.paint();

    const { groups, focus } = wanted;
    const path = (focus ? [...ancestorsOf(focus), focus] : []).map((id) => ({
      id,
      title: groups.box(id)?.title ?? id,
    }));
    fillBreadcrumb(this.breadcrumb, [{ id: "", title: groups.document.title }, ...path], (id) => {
      this.takeKeys();
      void this.focus(id);
    });
    this.viewport.setAttribute("aria-label", `Graph of ${groups.document.title}`);
    this.emit("change", this.state);
  }

  private paint(): void {
    if (!this.shown) return;
    const palette = new Palette(this.colouring, this.shown.root);
    this.painter.show(this.shown.root, palette, this.shown.places.size);
    this.cover();
    this.lightSelection();
    this.mark(this.marked);
    fillLegend(this.legend, palette);
  }

  private lightSelection(): void {
    const place = this.nearestPlace(this.selected);
    this.painter.light("selected", place);
    this.camera.subject = place && headOf(place);
  }

  private cover(): void {
    this.painter.cover(this.camera.view, this.camera.viewpoint.k);
  }

  /** The box itself if it is drawn, or else the closed group that holds it. */
  private nearestPlace(id: BoxId | null): Place | undefined {
    for (let at = id; at; at = parentOf(at)) {
      const place = this.shown?.places.get(at);
      if (place) return place;
    }
    return undefined;
  }

  private choose(place: Place | undefined): void {
    const id = place ? boxAt(place).id : null;
    // The terminals of a full-screen group exist only in the picture, so there is nothing to tell of them.
    this.emit("select", (id && this.box(id)) || null);
    this.select(id);
  }
}

function differsMuch(a: Size, b: Size): boolean {
  return Math.abs(Math.log(a.width / b.width)) + Math.abs(Math.log(a.height / b.height)) > Math.log(1.5);
}

function layOut({ groups, builder, open, focus }: Wanted): Promise<Scene> {
  const root = groups.standalone(focus);
  return builder.build(root, {
    opened: (id) => (open.has(id) ? groups.get(id) : undefined),
    measure: (group) => measureGroup(group, group === root ? undefined : groups.box(group.id)),
  });
}
