/** The backend that answers from a precompiled graph, with no Python. */

import { storedAnswers } from "../comparing/stored.ts";
import { type Answer, type Backend, BackendError, type Operation, type Params } from "../protocol/backend.ts";
import type { BoxId, GraphDocument, Resolved } from "../protocol/graph.ts";
import type { CallStep, Overview, ViewKey } from "../protocol/session.ts";
import type { Snapshot, StoredStep, StoredView } from "../protocol/snapshot.ts";

export type Handlers = { [K in Operation]?: (params: Params<K>) => Answer<K> | undefined };

export const SNAPSHOT_FORMAT: Snapshot["format"] = "jitscope-graph";
const SNAPSHOT_VERSION: Snapshot["version"] = 1;
const GRAPH_VERSION: GraphDocument["version"] = 1;

const DAMAGED = "This precompiled graph is damaged. Make it again with `jitscope export`.";

export function parseSnapshot(text: string): Snapshot {
  let data: Partial<Snapshot> | null;
  try {
    data = JSON.parse(text);
  } catch {
    throw new BackendError(
      text.includes(`"${SNAPSHOT_FORMAT}"`) ? DAMAGED : "This is not JSON, so it is not a precompiled graph.",
    );
  }
  if (data?.format !== SNAPSHOT_FORMAT) {
    throw new BackendError("This JSON file is not a precompiled graph. Make one with `jitscope export -o model.json`.");
  }
  if (data.version !== SNAPSHOT_VERSION) {
    throw new BackendError(
      `This graph is stored in version ${data.version}, and this jitscope reads version ${SNAPSHOT_VERSION}. Open it with a newer jitscope.`,
    );
  }
  const isWhole = (view: StoredView | null) =>
    view?.entry && view.costs && view.boxes && view.drawing?.graph?.version === GRAPH_VERSION;
  if (!data.overview || !data.file || !data.tensors || !Array.isArray(data.views) || !data.views.every(isWhole)) {
    throw new BackendError(DAMAGED);
  }
  return data as Snapshot;
}

/** Names come from a model file, so one may be "constructor". */
function own<T>(record: Record<string, T> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export class SnapshotBackend implements Backend {
  readonly isLive = false;
  readonly hasSource: boolean;
  readonly overview: Overview;
  /** The module that the first view was exported to open on. */
  readonly module?: string;
  private readonly snapshot: Snapshot;

  private readonly handlers: Handlers = {
    file: () => this.snapshot.file,
    audit: () => this.snapshot.audit,
    contents: () => this.snapshot.contents,
    functions: () => this.snapshot.views.map((view) => view.entry),
    signatures: ({ names }) => names.map((name) => this.view({ function: name }).drawing.signature),
    draw: ({ view }) => this.view(view).drawing,
    groups: ({ view, ids }) => this.view(view).drawing.graph.groups.filter((group) => ids.includes(group.id)),
    signature: ({ view }) => this.view(view).signature,
    costs: ({ view }) => this.view(view).costs,
    index: ({ view }) => this.view(view).index,
    box: ({ view, id }) => own(this.view(view).boxes, id),
    module: ({ view, path }) => own(this.view(view).modules, path),
    locate: ({ view, id }) => (own(this.view(view).places, id) ?? []).map((step) => this.withTexts(step)),
    boxesAt: (params) => this.boxesAt(params),
    resolve: ({ view, ids }) => ids.map((id) => this.resolve(this.view(view), id)),
    tensor: ({ key }) => own(this.snapshot.tensors, key),
  };

  constructor(snapshot: Snapshot) {
    this.snapshot = snapshot;
    if (snapshot.comparison) Object.assign(this.handlers, storedAnswers(snapshot.comparison));
    this.overview = snapshot.overview;
    this.module = snapshot.module;
    this.hasSource = snapshot.sources !== undefined;
  }

  async request<K extends Operation>(op: K, params: Params<K>): Promise<Answer<K>> {
    const answer = this.handlers[op]?.(params);
    if (answer === undefined)
      throw new BackendError("This is not part of the precompiled graph. Open the model itself.");
    return answer;
  }

  /** Every answer is at hand, so none is ever pending. */
  cancel(): void {}

  private view(key: Pick<ViewKey, "function">): StoredView {
    const found = this.snapshot.views.find((view) => view.entry.name === key.function);
    if (!found) throw new BackendError(`This precompiled graph does not hold ${key.function}.`);
    return found;
  }

  /** A stored graph keeps the ids that it was made with. */
  private resolve({ boxes }: StoredView, id: BoxId): Resolved {
    let nearest = id;
    while (nearest && !own(boxes, nearest)) nearest = nearest.slice(0, Math.max(0, nearest.lastIndexOf("/")));
    return { id: nearest, isSame: nearest === id };
  }

  private withTexts({ python, saved, ir, ...step }: StoredStep): CallStep {
    const resolve = (place: StoredStep["python"]) => {
      const source = place && own(this.snapshot.sources, place.source);
      return source && { source, range: place.range };
    };
    return { ...step, python: resolve(python), saved: resolve(saved), ir: resolve(ir) };
  }

  /** The outermost boxes whose chain of calls passes through a line. */
  private boxesAt({ view, language, source, line }: Params<"boxesAt">): BoxId[] {
    const isHere = ({ [language]: place }: StoredStep) =>
      place?.source === source && place.range !== undefined && place.range.line <= line && line <= place.range.endLine;
    const found: BoxId[] = [];
    for (const [id, steps] of Object.entries(this.view(view).places ?? {})) {
      if (id && steps.some(isHere)) found.push(id);
    }
    return found.filter((id) => !found.some((outer) => id.startsWith(`${outer}/`)));
  }
}
