/** How to call the function: its inferred signature, a field for each named size, and the cost against one of them. */

import "../theme/signature.css";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { ViewKey } from "../protocol/session.ts";
import type { CostPoint, NamedSize, SignatureDetails } from "../protocol/signature.ts";
import { formatBytes, formatCount, formatExact } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Callout, Code, Message } from "./messages.tsx";
import { Disclosure, Section } from "./sections.tsx";

const PLOT = { width: 280, height: 72, margin: 4 };
const SERIES = [
  { key: "flops", label: "FLOPs", format: formatCount },
  { key: "bytes", label: "memory", format: formatBytes },
] as const;

/** Each series is scaled to its own highest value, which its label gives. */
function Plot({ points, size }: { points: CostPoint[]; size: NamedSize }) {
  const last = points.at(-1);
  const series = SERIES.map((each) => ({ ...each, top: Math.max(...points.map((point) => point[each.key] ?? 0)) }));
  const shown = series.filter(({ top }) => top > 0);
  if (!last || points.length < 2 || shown.length === 0) return null;
  const { width, height, margin } = PLOT;
  const x = (value: number) => margin + (value / last.size) * (width - 2 * margin);
  const y = (share: number) => height - margin - share * (height - 2 * margin);
  const here = points.find((point) => point.size === size.value);
  return (
    <figure class="cost-plot">
      <svg viewBox={`0 0 ${width} ${height}`} role="img" aria-label={`Cost against ${size.name}`}>
        <path class="axis" d={`M${margin} 0V${y(0)}H${width}`} />
        {shown.map(({ key, top }) => (
          <g key={key} class={key}>
            <polyline points={points.map((point) => `${x(point.size)},${y((point[key] ?? 0) / top)}`).join(" ")} />
            {here && <circle cx={x(here.size)} cy={y((here[key] ?? 0) / top)} r={3} />}
          </g>
        ))}
      </svg>
      <figcaption>
        <span>
          At {size.name} = {formatExact(last.size)}:
        </span>
        {shown.map(({ key, label, format }) => (
          <span key={key} class={key}>
            {format(last[key] ?? 0)} {label}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

function Sizes({ store, view, signature }: { store: ViewerStore; view: ViewKey; signature: SignatureDetails }) {
  const { sizes, broken } = signature;
  const [picked, pick] = useState<string>();
  // A batch only multiplies the cost, so another size makes the more telling plot.
  const plotted = sizes.find(({ name }) => name === picked) ?? sizes[1] ?? sizes[0];
  const points = useAnswer(store, "costCurve", plotted ? { view, name: plotted.name } : null).value;
  const change = (name: string, field: HTMLInputElement) => {
    if (!field.reportValidity()) return;
    store.beginStep();
    store.attempt(store.refresh({ sizes: { ...view.sizes, [name]: field.valueAsNumber } }));
  };
  return (
    <Section title="Sizes">
      <div class="sizes">
        {sizes.map(({ name, value }) => (
          <label key={name} class={name === plotted?.name ? "plotted" : undefined}>
            <span>{name}</span>
            <input
              type="number"
              required
              min={1}
              max={2 ** 40}
              name={`size-${name}`}
              value={value}
              onFocus={() => pick(name)}
              onChange={({ currentTarget }) => change(name, currentTarget)}
            />
          </label>
        ))}
      </div>
      {broken.length > 0 && <Callout tone="warning">It needs {broken.join(" and ")}.</Callout>}
      {plotted && points && <Plot points={points} size={plotted} />}
      {signature.flops && <p class="muted">FLOPs ≈ {signature.flops}</p>}
    </Section>
  );
}

function More({ title, children }: { title: string; children: ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <Disclosure summary={<span>{title}</span>} isOpen={isOpen} onToggle={() => setOpen(!isOpen)}>
      {children}
    </Disclosure>
  );
}

function Lines({ title, lines }: { title: string; lines: string[] }) {
  if (lines.length === 0) return null;
  return (
    <More title={`${title} (${lines.length})`}>
      <ul class="warnings">
        {lines.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </More>
  );
}

function Snippet({ store, title, text }: { store: ViewerStore; title: string; text?: string }) {
  if (!text) return null;
  return (
    <More title={title}>
      <Code text={text} />
      <button type="button" class="button" onClick={() => store.attempt(navigator.clipboard.writeText(text))}>
        Copy
      </button>
    </More>
  );
}

export function SignatureSections(props: { store: ViewerStore; view: ViewKey; signature: SignatureDetails }) {
  const { store, view, signature } = props;
  const isLive = store.backend.value?.isLive;
  return (
    <>
      {isLive && !view.inputs && signature.sizes.length > 0 && <Sizes {...props} />}
      <Section title="How to call it">
        {signature.gaveUp && (
          <Callout tone="warning">
            <Message text={signature.gaveUp} />
          </Callout>
        )}
        {signature.others.length > 0 && <p class="muted">It also takes:</p>}
        {signature.others.map(({ line, example }) => (
          <button key={line} type="button" class="form" disabled={!isLive} onClick={() => store.setInputs(example)}>
            {line}
          </button>
        ))}
        <div>
          <Lines title="Why it needs this" lines={signature.because} />
          <Lines title="Kept between calls" lines={signature.state} />
          <Lines title="Assumed" lines={signature.assumed} />
          <Snippet store={store} title="In Python" text={signature.python} />
          <Snippet store={store} title="For Triton" text={signature.triton} />
        </div>
      </Section>
    </>
  );
}
