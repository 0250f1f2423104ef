/** How to call the function: its inferred signature, a field for each named size, and the cost against one of them. */

import "../theme/signature.css";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { ViewKey } from "../protocol/session.ts";
import type { NamedSize, SignatureDetails } from "../protocol/signature.ts";
import { CostPlot } from "./cost-plot.tsx";
import { useAnswer } from "./hooks.ts";
import { Callout, Code, Message } from "./messages.tsx";
import { Disclosure, Section } from "./sections.tsx";

interface SizeFieldProps extends NamedSize {
  isPlotted: boolean;
  onPick(): void;
  onSize(value: number): void;
}

/** It holds what is typed, which an answer that arrives meanwhile must not replace with the size on screen. */
function SizeField({ name, value, isPlotted, onPick, onSize }: SizeFieldProps) {
  const [typed, setTyped] = useState<string>();
  useLayoutEffect(() => setTyped(undefined), [value]);
  return (
    <label class={isPlotted ? "plotted" : undefined}>
      <span>{name}</span>
      <input
        type="number"
        required
        min={1}
        max={2 ** 40}
        name={`size-${name}`}
        value={typed ?? value}
        onFocus={onPick}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        onChange={({ currentTarget }) => currentTarget.reportValidity() && onSize(currentTarget.valueAsNumber)}
      />
    </label>
  );
}

function Sizes({ store, view, signature }: { store: ViewerStore; view: ViewKey; signature: SignatureDetails }) {
  const { sizes, broken } = signature;
  const [picked, pick] = useState<string>();
  // A batch only multiplies the cost, so another size makes the more telling plot.
  const plotted = sizes.find(({ name }) => name === picked) ?? sizes[1] ?? sizes[0];
  const points = useAnswer(store, "costCurve", plotted ? { view, name: plotted.name } : null).value;
  const change = (name: string, value: number) => {
    store.beginStep();
    store.attempt(store.refresh({ sizes: { ...view.sizes, [name]: value } }));
  };
  return (
    <Section title="Sizes">
      <div class="sizes">
        {sizes.map(({ name, value }) => (
          <SizeField
            key={`${view.function} ${name}`}
            name={name}
            value={value}
            isPlotted={name === plotted?.name}
            onPick={() => pick(name)}
            onSize={(given) => change(name, given)}
          />
        ))}
      </div>
      {broken.length > 0 && <Callout tone="warning">It needs {broken.join(" and ")}.</Callout>}
      {plotted && points && <CostPlot points={points} size={plotted} />}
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
