/** The peak of live activations, where it falls, and the largest tensor. */

import type { ViewerStore } from "../app/store.ts";
import type { MemoryUse } from "../protocol/memory.ts";
import { formatBytes, formatExact } from "./format.ts";
import { Breakable, Section } from "./sections.tsx";

function InModule({ store, path, text }: { store: ViewerStore; path: string; text: string }) {
  if (!path) return <>{text}</>;
  return (
    <button type="button" class="link" onClick={() => store.select({ type: "module", path })}>
      <Breakable text={text} />
    </button>
  );
}

export function MemorySection({ store, memory }: { store: ViewerStore; memory: MemoryUse }) {
  const { peak, peakModule, largest, gaps } = memory;
  if (!largest) return null;
  return (
    <Section title="Memory">
      <dl class="facts">
        <div>
          <dt>Peak</dt>
          <dd title={`${formatExact(peak)} bytes`}>
            {gaps.length > 0 && "≥ "}
            {formatBytes(peak)} {peakModule && <InModule store={store} path={peakModule} text={`in ${peakModule}`} />}
          </dd>
        </div>
        <div>
          <dt>Largest tensor</dt>
          <dd title={`${formatExact(largest.bytes)} bytes`}>
            {formatBytes(largest.bytes)}, <Breakable text={largest.tensor} />{" "}
            <InModule store={store} path={largest.module} text={`from ${largest.maker}`} />
          </dd>
        </div>
      </dl>
      <p class="muted">
        Live activations in inference, with the inputs' {formatBytes(memory.inputBytes)}. Left out:{" "}
        {[memory.leftOut, ...gaps].join("; ")}.
      </p>
    </Section>
  );
}
