/** The classes that colour a box: by what it is or what became of it, or by an amount such as its FLOPs. */

import type { Scene } from "../layout/scene";
import type { Box, Role } from "../protocol/graph";
import { isTerminal } from "./face";
import { allScenes } from "./places";
import { HEAT_STEPS } from "./style";

export type Colouring = "kind" | "parameters" | "flops" | "memory" | "moved";

/** Where each step of the colouring by movement ends. A fine-tune moves weights by 0.1%, and statistics by 50%. */
const MOVEMENTS = [1e-4, 1e-3, 1e-2, 1e-1];
export const MOVEMENT_LEGEND = ["Weights: equal", "moved 10% or more"];

const FAMILIES: Partial<Record<Role, string>> = {
  if: "flow",
  branch: "flow",
  loop: "flow",
  fork: "aside",
  hook: "aside",
  piece: "plain",
  call: "plain",
  fold: "plain",
};

export function familyClass(box: Box): string {
  if (box.change) return `jv-of-${box.change === "none" ? "plain" : box.change === "inside" ? "changed" : box.change}`;
  return `jv-of-${FAMILIES[box.role] ?? "module"}`;
}

function operatorClass({ change, category, role }: Box): string {
  if (!change || role === "error") return `jv-solid jv-is-${category ?? "data"}`;
  return change === "none" ? "jv-heat-0" : `jv-solid jv-is-${change}`;
}

function movementStep({ moved }: Box): number {
  return moved ? 1 + MOVEMENTS.filter((end) => moved >= end).length : 0;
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
    if (isTerminal(box) && (box.change ?? "none") === "none") return "jv-terminal";
    const family = box.holds === undefined && box.role !== "branch" ? "" : familyClass(box);
    // What came, went or was reshaped has no distance, and must not pass for equal.
    const isUnmeasured = this.colouring === "moved" && !box.moved && box.change !== "none";
    if (this.colouring === "kind" || isOpen || box.role === "error" || isUnmeasured)
      return family || operatorClass(box);
    if (this.colouring === "moved") return `${family} jv-heat-${movementStep(box)}`;
    const amount = box[this.colouring] ?? 0;
    // The square root keeps small layers apart from empty ones when one layer dwarfs the rest.
    return `${family} jv-heat-${amount > 0 ? Math.ceil(Math.sqrt(amount / this.most) * (HEAT_STEPS - 1)) : 0}`;
  }
}
