/** The groups of one document: those at hand, and the way to fetch the rest. */

import type { Box, BoxId, GraphDocument, Group } from "../protocol/graph";

/** Fetches groups that the document does not hold. It leaves out an id that names no group. */
export type GroupSource = (ids: BoxId[]) => Promise<Group[]>;

/** Small enough that Python is free again soon for a click in the inspector. */
const BATCH = 100;

export function parentOf(id: BoxId): BoxId {
  return id.slice(0, Math.max(0, id.lastIndexOf("/")));
}

/** The groups around a box from the outside in, without the outermost. */
export function ancestorsOf(id: BoxId): BoxId[] {
  const ancestors: BoxId[] = [];
  for (let around = parentOf(id); around; around = parentOf(around)) ancestors.push(around);
  return ancestors.reverse();
}

/** Whether an id names an input or output of a full-screen group, which only the page knows of. */
export function isBorderId(id: BoxId): boolean {
  return id.includes("/#");
}

export function isWithin(id: BoxId, group: BoxId): boolean {
  return group === "" || id.startsWith(`${group}/`);
}

export class Groups {
  private readonly groups = new Map<BoxId, Group>();
  private readonly boxes = new Map<BoxId, Box>();
  private readonly standing = new Map<BoxId, Group>();

  constructor(
    readonly document: GraphDocument,
    private readonly source?: GroupSource,
  ) {
    this.add(document.groups);
  }

  get(id: BoxId): Group | undefined {
    return this.groups.get(id);
  }

  box(id: BoxId): Box | undefined {
    return this.boxes.get(id);
  }

  async fetch(ids: Iterable<BoxId>): Promise<void> {
    const missing = [...new Set(ids)].filter((id) => !this.groups.has(id));
    for (let start = 0; this.source && start < missing.length; start += BATCH) {
      this.add(await this.source(missing.slice(start, start + BATCH)));
    }
  }

  /** Fetches the groups within one, so many levels down, and returns their ids. */
  async fetchWithin(id: BoxId, depth: number): Promise<BoxId[]> {
    const levels = [[id]];
    while (levels.length <= depth && levels[levels.length - 1].length) {
      const boxes = levels[levels.length - 1].flatMap((outer) => this.groups.get(outer)?.boxes ?? []);
      const level = boxes.filter((box) => box.holds !== undefined).map((box) => box.id);
      await this.fetch(level);
      levels.push(level);
    }
    return levels.slice(1).flat();
  }

  /** The groups that open with one: the branches of an `if`, the first block of a run, or what it merely wraps. */
  async openingOf(id: BoxId): Promise<BoxId[]> {
    const opening = [id];
    for (const next of opening) {
      await this.fetch([next]);
      const boxes = this.get(next)?.boxes ?? [];
      for (const [index, box] of boxes.entries()) {
        const isSample = index === 0 && this.box(next)?.role === "repeat";
        const isBulk = box.role === "call" && 2 * (box.holds ?? 0) > (this.box(next)?.holds || Infinity);
        const comesAlong = boxes.length === 1 || box.role === "branch" || isSample || isBulk;
        if (box.holds !== undefined && comesAlong) opening.push(box.id);
      }
    }
    return opening.filter((next) => this.get(next));
  }

  /** A group as it is drawn on its own: what crosses its border becomes boxes. */
  standalone(id: BoxId): Group {
    const group = this.groups.get(id) ?? { id, boxes: [], values: [], inputs: [], outputs: [] };
    const terminals = (role: "input" | "output", values: number[]) =>
      [...new Set(values)]
        .filter((value) => value >= 0)
        .map((value, index, all): Box => {
          const [inputs, outputs] = role === "input" ? [[], [value]] : [[value], []];
          // A result's name is that of whatever reads it next, such as "input", which says nothing of this group.
          const name = role === "input" ? group.values[value].name : undefined;
          const title = name ?? (all.length > 1 ? `${role} ${index + 1}` : role);
          return { id: `${id}/#${role}${value}`, role, title, inputs, outputs };
        });
    const boxes = [...terminals("input", group.inputs), ...group.boxes, ...terminals("output", group.outputs)];
    const standing = this.standing.get(id) ?? { ...group, boxes, inputs: [], outputs: [] };
    this.standing.set(id, standing);
    return standing;
  }

  private add(groups: Group[]): void {
    for (const group of groups) {
      this.groups.set(group.id, group);
      for (const box of group.boxes) this.boxes.set(box.id, box);
    }
  }
}
