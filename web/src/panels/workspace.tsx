/** The arrangement of the viewer: a bar, the stage, and a panel on each side of it. */

import "../theme/theme.css";
import "../theme/controls.css";
import "../theme/layout.css";
import "../theme/panels.css";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Dock, ViewerStore } from "../app/store.ts";
import type { ThemeSetting } from "../app/theme.ts";
import { ChangeTree, Stepper } from "../comparing/changes.tsx";
import { ComparisonInspector } from "../comparing/inspector.tsx";
import { ContentsView } from "./contents.tsx";
import { DOCKS } from "./docks.tsx";
import { Help } from "./help.tsx";
import { useSize } from "./hooks.ts";
import { IconButton } from "./icons.tsx";
import { Inspector } from "./inspector.tsx";
import { Status } from "./messages.tsx";
import { Picker } from "./picker.tsx";
import { SaveMenu } from "./save.tsx";
import { Search } from "./search.tsx";
import { runShortcut, type Shortcut, viewerShortcuts } from "./shortcuts.ts";
import type { Playground } from "./source.tsx";
import { CameraControls, DrawingControls, PageControls, PanelToggles, SafetyFlag } from "./toolbar.tsx";

const NARROWEST_DOCK = 220;
const DOCK_STEP = 24;

interface FrameProps {
  store: ViewerStore;
  setting: ThemeSetting;
  isCompact?: boolean;
  shortcuts?: Shortcut[];
  /** Goes under the list of shortcuts. */
  about?: ComponentChildren;
  children: ComponentChildren;
}

/** The root of every viewer. It holds the theme, measures the room, and listens for shortcuts. */
export function Frame({ store, setting, isCompact, shortcuts = [], about, children }: FrameProps) {
  const root = useRef<HTMLDivElement>(null);
  const theme = setting.theme.value;
  const all = [...shortcuts, ...viewerShortcuts(store, setting)];
  useSize(root, (width) => store.resize(width));
  useLayoutEffect(() => store.setTheme(theme), [theme]);
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => runShortcut(event, store, all);
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, []);
  const closeHelp = () => {
    store.popup.value = null;
  };
  return (
    <div
      class={`jitscope ${store.isNarrow.value ? "narrow" : ""} ${isCompact ? "compact" : ""}`}
      data-theme={theme}
      ref={root}
    >
      {children}
      {store.popup.value === "help" && (
        <Help shortcuts={all} close={closeHelp}>
          {about}
        </Help>
      )}
    </div>
  );
}

function DockPanel({ store, dock, playground }: { store: ViewerStore; dock: Dock; playground?: Playground }) {
  const root = useRef<HTMLElement>(null);
  const [widths, setWidths] = useState<Partial<Record<Dock, number>>>({});
  const [measured, setMeasured] = useState(0);
  useSize(root, setMeasured);
  const resize = (width: number) => setWidths({ ...widths, [dock]: Math.max(NARROWEST_DOCK, width) });
  const title = dock === "source" && playground ? "Playground" : DOCKS[dock].title;
  const { Body } = DOCKS[dock];
  const width = widths[dock] && !store.isNarrow.value ? `${widths[dock]}px` : undefined;
  return (
    <aside class={`panel dock ${dock}`} aria-label={title} ref={root} style={{ width }}>
      <div class="panel-head">
        <h2>{title}</h2>
        <IconButton icon="close" label={`Close the ${title.toLowerCase()}`} onClick={() => store.showDock(null)} />
      </div>
      <Body store={store} playground={playground} />
      <hr
        class="resizer"
        tabIndex={0}
        aria-label="Width of the panel"
        aria-orientation="vertical"
        aria-valuenow={measured}
        aria-valuemax={innerWidth}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={(event) => {
          if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
          resize(event.clientX - (root.current?.getBoundingClientRect().left ?? 0));
        }}
        onKeyDown={({ key }) => {
          if (key === "ArrowLeft" || key === "ArrowRight")
            resize(measured + (key === "ArrowLeft" ? -DOCK_STEP : DOCK_STEP));
        }}
      />
    </aside>
  );
}

function Stage({ store }: { store: ViewerStore }) {
  const isStale = store.isStale.value && store.shown.value !== null;
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (holder.current) store.attach(holder.current);
  }, []);
  return (
    <>
      <div class="stage-bar">
        {store.overview.value?.isComparison ? <Stepper store={store} /> : <Picker store={store} />}
        <DrawingControls store={store} />
      </div>
      <div class={`holder ${isStale ? "stale" : ""}`} aria-busy={store.pending.value > 0} ref={holder} />
      {isStale && <p class="pill stale-note">Out of date: this is the last text that compiled.</p>}
      {store.shown.value && <CameraControls store={store} />}
    </>
  );
}

interface WorkspaceProps {
  store: ViewerStore;
  setting: ThemeSetting;
  playground?: Playground;
  /** The page's own controls, at the start and near the end of the bar. */
  leading?: ComponentChildren;
  trailing?: ComponentChildren;
  /** A row under the top bar. */
  below?: ComponentChildren;
}

export function Workspace({ store, setting, playground, leading, trailing, below }: WorkspaceProps) {
  const overview = store.overview.value;
  const contents = store.contents.value;
  const hasGraph = overview?.entry !== null;
  const dock = store.dock.value;
  const [Listing, Details] = overview?.isComparison ? [ChangeTree, ComparisonInspector] : [ContentsView, Inspector];
  // In somebody's page, the camera's buttons take that row.
  const hasTabBar = store.isNarrow.value && !store.isEmbedded;
  const toggles = <PanelToggles store={store} />;
  return (
    <>
      <header class="top-bar">
        {leading}
        <h1 title={overview?.name}>
          {overview?.name} <small>{overview?.format}</small>
        </h1>
        <SafetyFlag store={store} />
        {hasGraph && <Search store={store} />}
        {!hasTabBar && toggles}
        <div class="tools">
          {trailing}
          {store.shown.value && <SaveMenu store={store} />}
          <PageControls store={store} setting={setting} />
        </div>
      </header>
      {below}
      <div class="workspace">
        {dock && DOCKS[dock].isOffered(store) && <DockPanel store={store} dock={dock} playground={playground} />}
        <main class="stage">
          {hasGraph ? <Stage store={store} /> : contents && <Listing store={store} contents={contents} />}
          <Status store={store} />
        </main>
        {store.hasInspector.value && <Details store={store} />}
      </div>
      {hasTabBar && toggles}
    </>
  );
}
