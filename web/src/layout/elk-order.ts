/**
 * Asks ELK, in its worker, for a better order of a tangled group's rows.
 * ELK takes some milliseconds a box, so it is spared the groups that `untangle` already draws cleanly.
 */

import ELK, { type ElkExtendedEdge, type ElkNode } from "elkjs/lib/elk-api";
import type { Layers } from "./layers";

const OPTIONS = {
  "elk.algorithm": "layered",
  "elk.direction": "DOWN",
  "elk.separateConnectedComponents": "false",
  "elk.edgeRouting": "POLYLINE",
  "elk.layered.layering.strategy": "INTERACTIVE",
  "elk.layered.nodePlacement.strategy": "SIMPLE",
  "elk.layered.thoroughness": "3",
};
const PATIENCE_MS = 5000;

export class ElkOrderer {
  private elk?: InstanceType<typeof ELK>;
  private worker?: Worker;
  private failure?: Promise<undefined>;
  private hasFailed = false;

  constructor(private readonly createWorker: () => Worker) {}

  warmUp(): void {
    void this.run({ id: "", layoutOptions: OPTIONS, children: [{ id: "0", width: 1, height: 1 }] });
  }

  /** A sort key for each slot, or nothing if the worker is blocked or broken: the picture does without. */
  async order(layers: Layers): Promise<number[] | undefined> {
    const edges: ElkExtendedEdge[] = layers.slots
      .flatMap((slot) => slot.below)
      .map(({ from, to }, index) => ({ id: `e${index}`, sources: [`${from.index}`], targets: [`${to.index}`] }));
    const children = layers.slots.map((slot) => ({ id: `${slot.index}`, y: slot.row * 100, width: 1, height: 1 }));
    const result = await this.run({ id: "", layoutOptions: OPTIONS, children, edges });
    return result?.children?.map((child) => child.x ?? 0);
  }

  stop(): void {
    this.worker?.terminate();
    this.hasFailed = true;
  }

  private async run(graph: ElkNode): Promise<ElkNode | undefined> {
    if (this.hasFailed) return undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const timeOut = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), PATIENCE_MS);
    });
    try {
      this.elk ??= this.start();
      const result = await Promise.race([this.elk.layout(graph), this.failure, timeOut]);
      if (!result) this.stop();
      return result;
    } catch {
      this.stop();
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  private start(): InstanceType<typeof ELK> {
    const worker = this.createWorker();
    this.worker = worker;
    this.failure = new Promise((resolve) => worker.addEventListener("error", () => resolve(undefined)));
    return new ELK({ workerFactory: () => worker, algorithms: ["layered"] });
  }
}
