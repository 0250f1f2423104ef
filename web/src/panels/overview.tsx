/** The inspector with nothing selected: what the function takes, returns and costs, and what the file is. */

import { useState } from "preact/hooks";
import { collect, download, fromBase64 } from "../app/bytes.ts";
import type { ViewerStore } from "../app/store.ts";
import type { Audit, Finding } from "../protocol/session.ts";
import { baseName, formatExact, plural } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Icon } from "./icons.tsx";
import { InputsForm } from "./inputs.tsx";
import { MemorySection } from "./memory.tsx";
import { Callout, Code, Failed, Message, Waiting } from "./messages.tsx";
import { Breakable, Disclosure, Facts, Section } from "./sections.tsx";
import { SignatureSections } from "./signature.tsx";
import { Totals } from "./totals.tsx";

const PREVIEW_BYTES = 20_000;
const MOST_LISTED = 200;

/** The start of a file as text, or null if it is not UTF-8. */
function preview(base64: string): string | null {
  const bytes = fromBase64(base64);
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes.subarray(0, PREVIEW_BYTES), { stream: true });
    return text.includes("\0") ? null : text + (bytes.length > PREVIEW_BYTES ? "…" : "");
  } catch {
    return null;
  }
}

function ExtraFile({ store, name }: { store: ViewerStore; name: string }) {
  const { value, failure } = useAnswer(store, "extraFile", { name, position: 0 }, true);
  const save = async () => {
    download(await collect((position) => store.request("extraFile", { name, position })), baseName(name));
  };
  if (failure) return <Failed failure={failure} />;
  if (!value) return <Waiting>Reading…</Waiting>;
  const text = preview(value.data);
  return (
    <>
      {text ? <Code text={text} /> : <p class="muted">{text === null ? "This is not text." : "This file is empty."}</p>}
      <button type="button" class="button" onClick={() => store.attempt(save())}>
        <Icon name="save" />
        Download
      </button>
    </>
  );
}

function ExtraFiles({ store, names }: { store: ViewerStore; names: string[] }) {
  const [open, setOpen] = useState<string | null>(null);
  if (!store.backend.value?.isLive) return <Code text={names.join("\n")} />;
  return (
    <>
      {names.map((name) => (
        <Disclosure
          key={name}
          summary={<span class="name">{name}</span>}
          isOpen={open === name}
          onToggle={() => setOpen(open === name ? null : name)}
        >
          <ExtraFile store={store} name={name} />
        </Disclosure>
      ))}
    </>
  );
}

function Findings({ findings }: { findings: Finding[] }) {
  return (
    <ul class="findings">
      {findings.map(({ name, reason }, index) => (
        <li key={index}>
          <code>{name}</code> {reason && <span>{reason}</span>}
        </li>
      ))}
    </ul>
  );
}

function Safety({ audit }: { audit: Audit }) {
  const [isOpen, setOpen] = useState(false);
  const of = (level: Finding["level"]) => audit.findings.filter((finding) => finding.level === level);
  const [dangers, unknowns, expected] = [of("danger"), of("unknown"), of("expected")];
  return (
    <>
      <p class="muted">{audit.summary}</p>
      {dangers.length > 0 && (
        <Callout tone="danger">
          <Findings findings={dangers} />
        </Callout>
      )}
      {unknowns.length > 0 && (
        <Callout tone="warning">
          <Findings findings={unknowns} />
        </Callout>
      )}
      {expected.length > 0 && (
        <Disclosure
          summary={<span>{plural(expected.length, "ordinary name")}</span>}
          isOpen={isOpen}
          onToggle={() => setOpen(!isOpen)}
        >
          <Findings findings={expected} />
        </Disclosure>
      )}
    </>
  );
}

export function OverviewPanel({ store }: { store: ViewerStore }) {
  const shown = store.shown.value;
  const isSettled = store.isSettled.value;
  const costs = useAnswer(store, "costs", shown && { view: shown.key }).value;
  const file = useAnswer(store, "file", isSettled ? {} : null);
  const audit = useAnswer(store, "audit", isSettled ? {} : null, true);
  const drawing = shown?.drawing;
  const signature = useAnswer(store, "signature", shown && !drawing?.failure ? { view: shown.key } : null).value;
  const warnings = [...new Set([...(costs?.warnings ?? []), ...(file.value?.warnings ?? [])])];
  const isFlagged = audit.value?.findings.some((finding) => finding.level !== "expected");

  const safety = (audit.value?.summary || audit.failure) && (
    <Section title="Safety">
      {audit.failure && <Failed failure={audit.failure} />}
      {audit.value && <Safety audit={audit.value} />}
    </Section>
  );
  return (
    <>
      {isFlagged && safety}
      {drawing && (
        <div class="section">
          <div>
            {(signature?.line ?? drawing.signature).split(/ (?=→ |where )/).map((part) => (
              <p key={part} class="signature">
                <Breakable text={part} />
              </p>
            ))}
          </div>
          {drawing.failure && <Failed failure={drawing.failure} title="This does not compile" />}
          {costs && <Totals costs={costs} />}
        </div>
      )}
      {shown && signature && <SignatureSections store={store} view={shown.key} signature={signature} />}
      {drawing && drawing.parameters.length > 0 && (
        <Section title="Inputs">
          {signature && (
            <p class="signature muted">
              <Breakable text={drawing.signature} />
            </p>
          )}
          <InputsForm store={store} drawing={drawing} />
        </Section>
      )}
      {drawing?.rejection && drawing.parameters.length === 0 && (
        <Callout tone="danger">
          <Message text={drawing.rejection.message} />
        </Callout>
      )}
      {drawing?.result && (
        <Section title="Returns">
          <p class="mono">{drawing.result}</p>
        </Section>
      )}
      {costs?.memory && <MemorySection store={store} memory={costs.memory} />}
      {warnings.length > 0 && (
        <Section title="Warnings">
          <ul class="warnings">
            {warnings.slice(0, MOST_LISTED).map((warning) => (
              <li key={warning}>
                <Message text={warning} />
              </li>
            ))}
            {warnings.length > MOST_LISTED && <li>And {formatExact(warnings.length - MOST_LISTED)} more.</li>}
          </ul>
        </Section>
      )}
      {(file.value || file.failure) && (
        <Section title="File">
          {file.failure && <Failed failure={file.failure} />}
          {file.value && <Facts facts={file.value.facts} />}
        </Section>
      )}
      {file.value && file.value.extraFiles.length > 0 && (
        <Section title="Extra files">
          <ExtraFiles store={store} names={file.value.extraFiles} />
        </Section>
      )}
      {!isFlagged && safety}
    </>
  );
}
