/** Opens Python source, with the files that it imports and the checkpoint that goes with it. */

import type { Opener } from "../app/openers.ts";
import { nameOf } from "../app/sources.ts";
import type { FileSet, FileSource } from "../engine/types.ts";
import { BackendError } from "../protocol/backend.ts";

const SCANNED_BYTES = 1 << 16;

/** By the list of sources, so that another build mounts and fetches nothing. */
const sets = new WeakMap<FileSource[], FileSet>();

export function isPython(source: FileSource): boolean {
  return /\.py$/i.test(nameOf(source));
}

/** The files that no other one imports. */
async function outermost(sources: FileSource[]): Promise<FileSource[]> {
  const texts = await Promise.all(
    sources.map((each) => (each instanceof File ? each.slice(0, SCANNED_BYTES).text() : "")),
  );
  const imported = texts.map(
    (text) =>
      new Set(
        text
          .match(/^[ \t]*(from|import) .*/gm)
          ?.join(" ")
          .split(/\W+/),
      ),
  );
  const stem = (source: FileSource) => nameOf(source).replace(/\.py$/i, "");
  return sources.filter((source, own) => !imported.some((names, other) => other !== own && names.has(stem(source))));
}

export const openPython: Opener = async (sources, job) => {
  const [code, others] = [sources.filter(isPython), sources.filter((each) => !isPython(each))];
  if (code.length === 0) return null;
  const roots = await outermost(code);
  // Two sources that have nothing to do with each other are two models to compare.
  if (roots.length === 2 && sources.length === 2) return null;
  if (roots.length > 1) {
    throw new BackendError(
      `None of ${roots.map(nameOf).join(", ")} imports the others. Open the model's file and what it imports.`,
    );
  }
  const files = [
    ...code.map((source) => ({ path: nameOf(source), source })),
    ...others.map((source) => ({ path: `weights/${nameOf(source)}`, source })),
  ];
  const set = sets.get(sources) ?? { name: "source", files };
  sets.set(sources, set);
  const { path, paths } = await job.live.mount(set, job.onProgress);
  job.check();
  const main = Math.max(0, code.indexOf(roots[0]));
  // Several files of weights are the shards of one checkpoint.
  const weights = others.length > 1 ? `${path}/weights` : (paths[code.length] ?? null);
  const name = [code[main], ...others.slice(0, 1)].map(nameOf).join(" + ");
  await job.live.openSource({ source: paths[main], weights, name, build: job.link.options?.build ?? "" });
  return job.live;
};
