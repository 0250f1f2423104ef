/** What clicks and keys do in the drawn graph. */

import type { Scene } from "../layout/scene";
import type { Box, BoxId, Row } from "../protocol/graph";
import { headOf } from "./anchors";
import type { Camera } from "./camera";
import type { GraphView } from "./graph-view";
import { parentOf } from "./groups";
import { navigate } from "./keyboard";
import { boxAt, type Place } from "./places";

/** What a view offers to its own input and to nobody else. */
interface Controls {
  camera: Camera;
  root(): Scene | undefined;
  placeOf(id: BoxId): Place | undefined;
  selected(): Place | undefined;
  choose(place: Place | undefined): void;
  chooseRow(box: Box, row: Row): void;
  hover(place: Place | undefined): void;
}

const ZOOM_STEP = 1.25;
const PAN_STEPS: Record<string, [number, number]> = {
  ArrowLeft: [80, 0],
  ArrowRight: [-80, 0],
  ArrowUp: [0, 80],
  ArrowDown: [0, -80],
};

export function listen(viewport: HTMLElement, view: GraphView, controls: Controls): void {
  let hovered: Place | undefined;
  let wasButton = false;
  const placeUnder = (event: Event) => {
    const id = (event.target as Element).closest("[data-node]")?.getAttribute("data-node");
    return id ? controls.placeOf(id) : undefined;
  };
  const hover = (place: Place | undefined) => {
    if (place !== hovered) controls.hover(place);
    hovered = place;
  };

  viewport.addEventListener("click", (event) => {
    // The first click of a double one may have moved another box under the pointer.
    if (event.detail > 1 && wasButton) return;
    const place = placeUnder(event);
    const target = event.target as Element;
    const action = target.closest("[data-action]")?.getAttribute("data-action");
    wasButton = Boolean(action);
    if (place && action === "focus") void view.focus(boxAt(place).id);
    else if (place && action) toggle(view, place);
    else controls.choose(place);
    const row =
      place && target.hasAttribute("data-row") && boxAt(place).rows?.[Number(target.getAttribute("data-row"))];
    if (place && row) controls.chooseRow(boxAt(place), row);
  });
  viewport.addEventListener("dblclick", (event) => {
    const place = placeUnder(event);
    if (place && !wasButton) toggle(view, place);
  });
  viewport.addEventListener("keydown", (event) => onKey(event, view, controls));
  viewport.addEventListener("pointerover", (event) => {
    if (event.pointerType === "mouse" && !event.buttons) hover(placeUnder(event));
  });
  viewport.addEventListener("pointerleave", () => hover(undefined));
}

function toggle(view: GraphView, place: Place): void {
  if (boxAt(place).holds !== undefined) void view.setOpen(boxAt(place).id, !place.scene.children[place.index]);
}

function onKey(event: KeyboardEvent, view: GraphView, controls: Controls): void {
  const root = controls.root();
  if (!root || event.ctrlKey || event.metaKey) return;
  const place = controls.selected();
  const focus = root.group.id;
  const next = navigate(event, root, place);
  if (event.shiftKey && event.key in PAN_STEPS) controls.camera.panBy(...PAN_STEPS[event.key]);
  else if (next) {
    controls.choose(next);
    controls.camera.bringIntoView(headOf(next), "nudge");
  } else if (place && event.key === "Enter" && event.shiftKey) void view.focus(boxAt(place).id);
  else if (place && (event.key === "Enter" || event.key === " ")) toggle(view, place);
  else if (place && event.key === "Escape") controls.choose(undefined);
  else if (focus && event.key === "Escape") void view.focus(parentOf(focus));
  else if (event.key === "+" || event.key === "=") view.zoomBy(ZOOM_STEP);
  else if (event.key === "-") view.zoomBy(1 / ZOOM_STEP);
  else if (event.key === "0") view.fit();
  else if (event.key === "1") view.home();
  else return;
  event.preventDefault();
  event.stopPropagation();
}
