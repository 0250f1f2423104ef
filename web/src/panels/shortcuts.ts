/** The viewer's keyboard shortcuts. One table both runs them and lists them. */

import { nextColouring } from "../app/colourings.ts";
import type { ViewerStore } from "../app/store.ts";
import type { ThemeSetting } from "../app/theme.ts";
import { stepThroughChanges } from "../comparing/stepping.ts";
import { DOCKS, type Dock } from "./docks.tsx";

export interface Shortcut {
  key: string;
  action: string;
  run(): void;
}

export function viewerShortcuts(store: ViewerStore, setting: ThemeSetting): Shortcut[] {
  const popup = (name: "functions" | "help") => () => {
    store.popup.value = name;
  };
  const whenDrawn = (run: () => void) => () => store.shown.value && run();
  return [
    { key: "/", action: "Search", run: () => document.querySelector<HTMLElement>(".jitscope [data-search]")?.focus() },
    { key: "p", action: "Pick a method or function", run: whenDrawn(popup("functions")) },
    { key: "g", action: "Go to the graph", run: () => store.graph.takeKeys() },
    ...(Object.keys(DOCKS) as Dock[]).map((id) => ({
      key: DOCKS[id].key,
      action: `Show or hide the ${DOCKS[id].title.toLowerCase()}`,
      run: () => store.isSettled.value && DOCKS[id].isOffered(store) && store.toggleDock(id),
    })),
    { key: "i", action: "Show or hide the inspector", run: () => store.showInspector(!store.hasInspector.value) },
    {
      key: "x",
      action: "Switch between simplified and exact",
      run: () => store.setExact(!store.shown.value?.key.exact),
    },
    {
      key: "c",
      action: "Take the next colouring",
      run: () => store.setColouring(nextColouring(store)),
    },
    {
      key: "l",
      action: "Lay out downwards or to the right",
      run: whenDrawn(() => store.setDirection(store.direction.value === "down" ? "right" : "down")),
    },
    { key: "n", action: "Go to the next change of a comparison", run: () => stepThroughChanges(store, 1) },
    { key: "b", action: "Go back to the change before", run: () => stepThroughChanges(store, -1) },
    { key: "]", action: "Open all groups", run: whenDrawn(() => store.attempt(store.graph.openAll())) },
    { key: "[", action: "Close all groups", run: whenDrawn(() => store.attempt(store.graph.closeAll())) },
    { key: "t", action: "Switch between light and dark", run: () => setting.toggle() },
    { key: "?", action: "List the shortcuts", run: popup("help") },
  ];
}

/** Runs the shortcut for a key, unless the key is being typed into something or was handled already. */
export function runShortcut(event: KeyboardEvent, store: ViewerStore, shortcuts: Shortcut[]): void {
  const target = event.composedPath()[0];
  const isTyping =
    target instanceof HTMLElement && (target.isContentEditable || target.matches("input, select, textarea"));
  // Some keyboards need AltGr, which reports as Ctrl and Alt, for brackets.
  const isModified = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (event.defaultPrevented || isTyping || isModified || store.popup.value === "help") return;
  if (event.key === "Escape") {
    if (store.popup.value) store.popup.value = null;
    else store.select(null);
  }
  const shortcut = shortcuts.find(({ key }) => key === event.key.toLowerCase());
  if (!shortcut) return;
  event.preventDefault();
  shortcut.run();
}
