/** The controls of the picture. */

import { offeredColourings } from "../app/colourings.ts";
import type { Colouring, ViewerStore } from "../app/store.ts";
import type { ThemeSetting } from "../app/theme.ts";
import { DOCKS, type Dock } from "./docks.tsx";
import { useAnswer } from "./hooks.ts";
import { Icon, IconButton } from "./icons.tsx";

const ZOOM_STEP = 1.3;

export function DrawingControls({ store }: { store: ViewerStore }) {
  const isExact = store.shown.value?.key.exact ?? false;
  const lead = store.isNarrow.value ? "By " : "Colour by ";
  return (
    <div class="drawing-controls">
      {store.backend.value?.isLive && (
        <fieldset class="segments" aria-label="Level of detail">
          <button
            type="button"
            aria-pressed={!isExact}
            title="What the model computes (X)"
            onClick={() => store.setExact(false)}
          >
            Simplified
          </button>
          <button
            type="button"
            aria-pressed={isExact}
            title="Every node of the IR (X)"
            onClick={() => store.setExact(true)}
          >
            Exact
          </button>
        </fieldset>
      )}
      <span class="select">
        <select
          class="button"
          aria-label="Colour by"
          title="Colour by (C)"
          value={store.colouring.value}
          onChange={(event) => store.setColouring(event.currentTarget.value as Colouring)}
        >
          {offeredColourings(store).map(({ id, label }) => (
            <option key={id} value={id}>
              {lead + label}
            </option>
          ))}
        </select>
        <Icon name="down" />
      </span>
    </div>
  );
}

export function CameraControls({ store }: { store: ViewerStore }) {
  const { graph } = store;
  const isDown = store.direction.value === "down";
  return (
    <div class="camera">
      <div class="cluster">
        <IconButton icon="expand" label="Open all groups" shortcut="]" onClick={() => store.attempt(graph.openAll())} />
        <IconButton
          icon="collapse"
          label="Close all groups"
          shortcut="["
          onClick={() => store.attempt(graph.closeAll())}
        />
        <IconButton
          icon={isDown ? "rightwards" : "downwards"}
          label={isDown ? "Lay out from left to right" : "Lay out from top to bottom"}
          shortcut="L"
          onClick={() => store.setDirection(isDown ? "right" : "down")}
        />
      </div>
      <div class="cluster">
        <IconButton icon="plus" label="Zoom in" class="zoom" onClick={() => graph.zoomBy(ZOOM_STEP)} />
        <IconButton icon="minus" label="Zoom out" class="zoom" onClick={() => graph.zoomBy(1 / ZOOM_STEP)} />
        <IconButton icon="fit" label="Fit the whole graph" onClick={() => graph.fit()} />
      </div>
    </div>
  );
}

export function PanelToggles({ store }: { store: ViewerStore }) {
  const dock = store.dock.value;
  const docks = (Object.keys(DOCKS) as Dock[]).filter((id) => DOCKS[id].isOffered(store));
  const isInspecting = store.hasInspector.value;
  return (
    <nav class="toggles" aria-label="Panels">
      {docks.map((id) => (
        <IconButton
          key={id}
          icon={DOCKS[id].icon}
          label={DOCKS[id].title}
          shortcut={DOCKS[id].key.toUpperCase()}
          isPressed={dock === id}
          onClick={() => store.toggleDock(id)}
        >
          {DOCKS[id].title}
        </IconButton>
      ))}
      <IconButton
        icon="inspector"
        label="Inspector"
        shortcut="I"
        isPressed={isInspecting}
        onClick={() => store.showInspector(!isInspecting)}
      >
        Inspector
      </IconButton>
    </nav>
  );
}

/** Stays in sight whatever panels are open, if the safety audit flags something. */
export function SafetyFlag({ store }: { store: ViewerStore }) {
  const findings = useAnswer(store, "audit", store.isSettled.value ? {} : null, true).value?.findings ?? [];
  const level = (["danger", "unknown"] as const).find((each) => findings.some((finding) => finding.level === each));
  const explain = () => {
    store.select(null);
    store.showInspector(true);
  };
  if (!level) return null;
  return (
    <IconButton icon="warning" class={`flag ${level}`} label="Runs code in PyTorch: see why" onClick={explain}>
      {!store.isNarrow.value && "Runs code in PyTorch"}
    </IconButton>
  );
}

export function PageControls({ store, setting }: { store: ViewerStore; setting: ThemeSetting }) {
  const other = setting.theme.value === "dark" ? "light" : "dark";
  const help = () => {
    store.popup.value = "help";
  };
  return (
    <>
      <IconButton icon={other} label={`Switch to the ${other} theme`} shortcut="T" onClick={() => setting.toggle()} />
      <IconButton icon="help" label="Keyboard shortcuts" shortcut="?" class="wide-only" onClick={help} />
    </>
  );
}
