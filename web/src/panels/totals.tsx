/** What a function costs, rounded and in full. */

import { useState } from "preact/hooks";
import type { Costs } from "../protocol/session.ts";
import { formatBytes, formatCount, formatExact } from "./format.ts";
import { Disclosure } from "./sections.tsx";

export function Totals({ costs }: { costs: Costs }) {
  const [isOpen, setOpen] = useState(false);
  const { value: flops, isPartial } = costs.flops;
  const flopsText = isPartial && flops === 0 ? "?" : `${isPartial ? "≥ " : ""}${formatCount(flops)}`;
  const totals = [
    ["Parameters", formatCount(costs.parameters), costs.parameters],
    ["Weights", formatBytes(costs.bytes), costs.bytes],
    ["FLOPs", flopsText, flops],
  ] as const;
  return (
    <>
      <dl class="totals">
        {totals.map(([label, text, exact]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{text}</dd>
            {exact >= 1000 && <dd class="exact">{formatExact(exact)}</dd>}
          </div>
        ))}
      </dl>
      {costs.flopsGaps.length > 0 && (
        <Disclosure
          summary={<span class="muted">What the FLOPs lack</span>}
          isOpen={isOpen}
          onToggle={() => setOpen(!isOpen)}
        >
          {costs.flopsGaps.map((gap) => (
            <p key={gap}>{gap}</p>
          ))}
        </Disclosure>
      )}
    </>
  );
}
