/** The panels that can stand at the left of the stage. Each gets a button in the bar and a shortcut. */

import type { ComponentType } from "preact";
import type { ViewerStore } from "../app/store.ts";
import { ChangeList } from "../comparing/changes.tsx";
import { isComparison } from "../comparing/stepping.ts";
import { HazardList } from "./hazards.tsx";
import type { IconName } from "./icons.tsx";
import { Modules } from "./modules.tsx";
import { type Playground, SourcePane } from "./source.tsx";

interface DockKind {
  title: string;
  icon: IconName;
  key: string;
  isOffered(store: ViewerStore): boolean;
  Body: ComponentType<{ store: ViewerStore; playground?: Playground }>;
}

export type Dock = "changes" | "modules" | "source" | "check";

const hasGraph = (store: ViewerStore) => store.overview.value?.entry !== null;

export const DOCKS: Record<Dock, DockKind> = {
  changes: {
    title: "Changes",
    icon: "compare",
    key: "d",
    isOffered: (store) => hasGraph(store) && isComparison(store),
    Body: ChangeList,
  },
  modules: { title: "Modules", icon: "modules", key: "m", isOffered: hasGraph, Body: Modules },
  source: {
    title: "Source",
    icon: "source",
    key: "s",
    isOffered: (store) => hasGraph(store) && Boolean(store.backend.value?.hasSource),
    Body: SourcePane,
  },
  check: {
    title: "Check",
    icon: "check",
    key: "k",
    isOffered: (store) => Boolean(store.backend.value?.isLive),
    Body: HazardList,
  },
};
