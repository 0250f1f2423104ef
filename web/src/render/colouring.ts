/** The classes that colour a box: by what it is, or by its share of the parameters or of the work. */

import type { Scene } from "../layout/scene";
import type { Box, Role } from "../protocol/graph";
import { isTerminal } from "./face";
import { allScenes } from "./places";
import { HEAT_STEPS } from "./style";

export type Colouring = "kind" | "parameters" | "flops";

const FAMILIES: Partial<Record<Role, string>> = {
  if: "flow",
  branch: "flow",
  loop: "flow",
  fork: "aside",
  hook: "aside",
  piece: "plain",
  call: "plain",
};

export function familyClass(box: Box): string {
  return `jv-of-${FAMILIES[box.role] ?? "module"}`;
}

export class Palette {
  /** The greatest amount in any box that is not open. */
  readonly most: number = 0;

  constructor(
    readonly colouring: Colouring,
    root: Scene,
  ) {
    if (colouring === "kind") return;
    for (const { group, children } of allScenes(root)) {
      this.most = group.boxes.reduce(
        (most, box, i) => Math.max(most, children[i] ? 0 : (box[colouring] ?? 0)),
        this.most,
      );
    }
  }

  classOf(box: Box, isOpen: boolean): string {
    if (isTerminal(box)) return "jv-terminal";
    const family = box.holds === undefined && box.role !== "branch" ? "" : familyClass(box);
    if (this.colouring === "kind" || isOpen || box.role === "error") {
      return family || `jv-solid jv-is-${box.category ?? "data"}`;
    }
    const amount = box[this.colouring] ?? 0;
    // The square root keeps small layers apart from empty ones when one layer dwarfs the rest.
    return `${family} jv-heat-${amount > 0 ? Math.ceil(Math.sqrt(amount / this.most) * (HEAT_STEPS - 1)) : 0}`;
  }
}
