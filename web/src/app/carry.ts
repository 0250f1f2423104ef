/** Carries the user's place into another drawing of the same function. */

import type { BoxId, GraphDocument } from "../protocol/graph.ts";
import { ancestorsOf, isBorderId } from "../render/groups.ts";
import type { PictureState, Survey } from "../render/index.ts";

/** An exact picture compiles each call that opens, so of thousands of groups only those nearest the camera go along. */
const MOST_GROUPS = 300;

/** The new id of each box, or null if it has gone. Without it ids are taken to be the same. */
type Translate = (ids: BoxId[]) => Promise<(BoxId | null)[]>;

function sharedDepth(a: BoxId, b: BoxId): number {
  const others = b.split("/");
  const differing = a.split("/").findIndex((name, index) => name !== others[index]);
  return differing < 0 ? others.length : differing;
}

/** Finds the boxes of a link that an earlier release made, or that was made for an earlier state of the file. */
export async function renew(
  state: PictureState,
  resolve: (ids: BoxId[]) => Promise<{ id: BoxId; isSame: boolean }[]>,
): Promise<PictureState> {
  const ids = [...new Set([...state.open, state.focus, state.selected ?? "", state.camera?.[0]?.box ?? ""])];
  const answers = await resolve(ids);
  const found = new Map(ids.map((id, index) => [id, answers[index]]));
  const nearest = (id: BoxId) => (isBorderId(id) ? id : (found.get(id)?.id ?? id));
  const wasOpen = new Set([...state.open, ...ancestorsOf(state.focus), state.focus]);
  const open = new Set(state.open.filter((id) => found.get(id)?.isSame).map(nearest));
  // What was in sight stays so, even if it now lies in a group that the link did not know.
  for (const id of ids.filter((id) => nearest(id) !== id && ancestorsOf(id).every((group) => wasOpen.has(group)))) {
    for (const group of ancestorsOf(nearest(id))) open.add(group);
  }
  return {
    open: [...open],
    focus: nearest(state.focus),
    selected: nearest(state.selected ?? "") || null,
    camera: state.camera?.map((anchor) => ({ ...anchor, box: nearest(anchor.box) })),
  };
}

export async function carry(survey: Survey, document: GraphDocument, translate?: Translate): Promise<PictureState> {
  const centre = survey.camera[0]?.box ?? "";
  const drawn = survey.drawn.toSorted((a, b) => sharedDepth(b, centre) - sharedDepth(a, centre)).slice(0, MOST_GROUPS);
  const points = [survey.focus, survey.selected ?? "", ...survey.camera.map(({ box }) => box)];
  const ids = [...new Set([...drawn, ...points.flatMap((id) => [...ancestorsOf(id), id])])].filter(Boolean);
  const answers = (await translate?.(ids)) ?? ids;
  const renamed = new Map(ids.map((id, index) => [id, answers[index]]));
  /** A box that has gone is stood in for by the nearest group around it. */
  const nearest = (id: BoxId) => [id, ...ancestorsOf(id).reverse()].map((each) => renamed.get(each)).find(Boolean);

  // A group that the user has not seen opens as on a first screen, and one that they have seen stays as it is.
  const wasOpen = new Set(survey.open);
  const open = new Set(survey.open);
  const seen = new Set(survey.drawn.map((id) => renamed.get(id) ?? id));
  for (const id of drawn) if (!wasOpen.has(id)) open.delete(renamed.get(id) ?? id);
  for (const id of drawn) {
    const found = renamed.get(id);
    if (found) for (const group of [...ancestorsOf(found), ...(wasOpen.has(id) ? [found] : [])]) open.add(group);
  }
  const selected = (survey.selected && nearest(survey.selected)) || null;
  const camera = survey.camera.flatMap((anchor) => {
    const box = anchor.box === survey.selected ? selected : renamed.get(anchor.box);
    return box ? [{ ...anchor, box }] : [];
  });
  const wasDrawn = survey.selected !== null && survey.camera[0]?.box === survey.selected;
  const [first] = camera;
  if (first && (wasDrawn || !survey.isHome)) for (const group of ancestorsOf(first.box)) open.add(group);
  const fallback = nearest(centre);
  if (!first && fallback) camera.push({ ...survey.camera[0], box: fallback });
  return {
    open: [...open],
    offered: document.open.filter((id) => !seen.has(id) && !open.has(id)),
    focus: nearest(survey.focus) ?? "",
    selected,
    camera: survey.isHome ? undefined : camera,
  };
}
