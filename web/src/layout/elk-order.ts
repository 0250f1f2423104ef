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

export class ElkOrderer {
  private elk?: InstanceType<typeof ELK>;
  private worker?: Worker;
  private isStopped = false;

  constructor(private readonly createWorker: () => Worker) {}

  warmUp(): void {
    void this.run({ id: "", layoutOptions: OPTIONS, children: [{ id: "0", width: 1, height: 1 }] }, 0);
  }

  /** A sort key for each slot, or nothing if the worker is slow, blocked or broken: the picture does without. */
  async order(layers: Layers, patienceMs: number): Promise<number[] | undefined> {
    const edges: ElkExtendedEdge[] = layers.slots
      .flatMap((slot) => slot.below)
      .map(({ from, to }, index) => ({ id: `e${index}`, sources: [`${from.index}`], targets: [`${to.index}`] }));
    const children = layers.slots.map((slot) => ({ id: `${slot.index}`, y: slot.row * 100, width: 1, height: 1 }));
    const result = await this.run({ id: "", layoutOptions: OPTIONS, children, edges }, patienceMs);
    return result?.children?.map((child) => child.x ?? 0);
  }

  stop(): void {
    this.worker?.terminate();
    this.isStopped = true;
  }

  private async run(graph: ElkNode, patienceMs: number): Promise<ElkNode | undefined> {
    if (this.isStopped) return undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const timeOut = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), patienceMs);
    });
    try {
      this.elk ??= this.start();
      return await Promise.race([this.elk.layout(graph), timeOut]);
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
    worker.addEventListener("error", () => this.stop());
    return new ELK({ workerFactory: () => worker, algorithms: ["layered"] });
  }
}
