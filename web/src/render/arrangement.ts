/** Which groups of a document are open, and the layout that follows from that. */

import type { Scene, SceneBuilder } from "../layout/scene";
import type { BoxId } from "../protocol/graph";
import { measureGroup } from "./face";
import { widestAside } from "./first-screen";
import { ancestorsOf, type Groups, parentOf } from "./groups";
import type { PictureState } from "./picture-state";
import type { Place } from "./places";

export interface Wanted {
  groups: Groups;
  builder: SceneBuilder;
  open: ReadonlySet<BoxId>;
  focus: BoxId;
}

/** What is on the screen. It is replaced whole, so that a failed or overtaken change leaves it as it was. */
export interface Shown extends Wanted {
  root: Scene;
  places: Map<BoxId, Place>;
}

export function layOut({ groups, builder, open, focus }: Wanted): Promise<Scene> {
  const root = groups.standalone(focus);
  return builder.build(root, {
    opened: (id) => (open.has(id) ? groups.get(id) : undefined),
    measure: (group) => measureGroup(group, group === root ? undefined : groups.box(group.id)),
  });
}

/** Fetches the groups that a state names, and opens those that it offers as far as there is room. */
export async function arrange(groups: Groups, builder: SceneBuilder, state: Partial<PictureState>): Promise<Wanted> {
  const { offered = state.open ? [] : groups.document.open, focus = "", selected } = state;
  const open = [...(state.open ?? []), ...offered];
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
  return wanted;
}

/** The box itself if it is drawn, or else the closed group that holds it. */
export function nearestPlace(shown: Shown | undefined, id: BoxId | null): Place | undefined {
  for (let at = id; at; at = parentOf(at)) {
    const place = shown?.places.get(at);
    if (place) return place;
  }
  return undefined;
}
