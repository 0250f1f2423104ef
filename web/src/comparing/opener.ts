/** Opens two models as one comparison. */

import type { LiveBackend } from "../app/live-backend.ts";
import type { OpeningJob } from "../app/openers.ts";
import { nameOf } from "../app/sources.ts";
import type { FileSource, SetMember } from "../engine/types.ts";
import type { Answer, Backend, Operation, Params } from "../protocol/backend.ts";
import type { ComparisonSummary } from "../protocol/comparison.ts";
import type { Overview } from "../protocol/session.ts";
import { contentsOf } from "./stored.ts";

/** Python answers, but the picture is fixed as an exported one is: it has no exact form and takes no inputs. */
class ComparisonBackend implements Backend {
  readonly isLive = false;
  readonly hasSource = false;

  constructor(
    private readonly live: LiveBackend,
    readonly overview: Overview,
    private readonly summary: ComparisonSummary,
  ) {}

  async request<K extends Operation>(op: K, params: Params<K>): Promise<Answer<K>> {
    const known: { [Op in Operation]?: Answer<Op> } = { comparison: this.summary, contents: contentsOf(this.summary) };
    return known[op] ?? this.live.request(op, params);
  }

  cancel(): void {
    this.live.cancel();
  }
}

/** The options `oldMember` and `newMember` pick a model from a bundle. */
export async function openTwo(sources: FileSource[], job: OpeningJob): Promise<Backend | null> {
  if (sources.length !== 2) return null;
  const { live, link, onProgress, check } = job;
  const given = sources.map(nameOf);
  const names = given[0] === given[1] ? [`${given[0]} (old)`, `${given[1]} (new)`] : given;
  const files: SetMember[] = [];
  for (const [side, source] of sources.entries()) {
    const path = `${side}/${given[side].replaceAll("/", "_")}`;
    files.push({ path, source: "url" in source ? await live.whole(source, onProgress) : source });
    check();
  }
  const { paths } = await live.mount({ name: "comparison", files }, onProgress);
  check();
  onProgress({ message: "Comparing the modules" });
  const members = [link.options?.oldMember ?? "", link.options?.newMember ?? ""];
  const overview = await live.request("compare", { paths, names, members }, { remember: "open" });
  for (let fraction = 0; fraction < 1; fraction = await live.request("compareMore", {})) {
    check();
    onProgress({ message: "Comparing the weights", fraction });
  }
  onProgress({ message: "Listing the changes" });
  return new ComparisonBackend(live, overview, await live.request("comparison", {}));
}
