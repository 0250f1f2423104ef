/** A comparison as an exported page holds it. */

import type { Handlers } from "../app/snapshot-backend.ts";
import { BackendError } from "../protocol/backend.ts";
import type { ComparisonSummary, StoredComparison } from "../protocol/comparison.ts";
import type { Contents } from "../protocol/session.ts";

const VERSION: StoredComparison["version"] = 1;

/** Two checkpoints take the place of one's contents, so that links and Back find their rows. */
export function contentsOf({ rows }: ComparisonSummary): Contents {
  return { rows, tensors: 0, elements: 0, bytes: 0, advice: { text: "", code: "" } };
}

export function storedAnswers(stored: StoredComparison): Handlers {
  if (stored.version !== VERSION) {
    throw new BackendError(`This comparison is stored in version ${stored.version}. Open it with a newer jitscope.`);
  }
  const [boxes, rows] = [stored.boxes, stored.rows].map((record) => new Map(Object.entries(record)));
  const tensors = new Map(Object.entries(stored.tensors));
  return {
    comparison: () => stored.summary,
    contents: () => contentsOf(stored.summary),
    boxChange: ({ id }) => boxes.get(id),
    rowChange: ({ path }) => rows.get(path),
    tensorChange: ({ path }) => tensors.get(path),
  };
}
