/** The inspector of a comparison: both sides of the selection, or of the whole when nothing is selected. */

import { useState } from "preact/hooks";
import type { Selection, ViewerStore } from "../app/store.ts";
import { formatReal } from "../panels/format.ts";
import { useAnswer } from "../panels/hooks.ts";
import { Sheet } from "../panels/inspector.tsx";
import { Callout, Failed, Waiting } from "../panels/messages.tsx";
import { Breakable, Disclosure, Facts, Section } from "../panels/sections.tsx";
import type { ChangeDetails, Histograms, Sides } from "../protocol/comparison.ts";
import { Mark, useSummary } from "./changes.tsx";

const HEIGHT = 64;

function SideBySide({ sides }: { sides: Sides[] }) {
  if (sides.length === 0) return null;
  return (
    <table class="sides">
      <thead>
        <tr>
          <td />
          <th class="old">Old</th>
          <th class="new">New</th>
        </tr>
      </thead>
      <tbody>
        {sides.map(([label, ...texts]) => (
          <tr key={label} class={texts[0] === texts[1] ? "" : "differs"}>
            <th>{label}</th>
            {texts.map((text, side) => (
              <td key={side}>{text ? <Breakable text={text} /> : "–"}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Each side is drawn as shares of its own values, as the two may have different numbers of them. */
function Overlay({ low, high, old, new: fresh }: Histograms) {
  const shares = [old, fresh].map((counts) => {
    const total = counts.reduce((sum, count) => sum + count, 0);
    return counts.map((count) => count / total);
  });
  const most = Math.max(...shares.flat());
  const outline = (side: number[]) =>
    `M0 ${HEIGHT}${side.map((share) => `V${(HEIGHT - 1) * (1 - share / most) + 1}h1`).join("")}V${HEIGHT}`;
  return (
    <figure class="histogram overlay">
      <svg
        role="img"
        aria-label={`Histograms of the old and the new values, from ${formatReal(low)} to ${formatReal(high)}`}
        viewBox={`0 0 ${Math.max(old.length, fresh.length)} ${HEIGHT}`}
        preserveAspectRatio="none"
      >
        {shares.map(
          (side, index) => side.length > 0 && <path key={index} class={index ? "new" : "old"} d={outline(side)} />,
        )}
      </svg>
      <figcaption>
        <span>{formatReal(low)}</span>
        <span>{formatReal(high)}</span>
      </figcaption>
    </figure>
  );
}

function TensorSides({ store, path }: { store: ViewerStore; path: string }) {
  const { value, failure } = useAnswer(store, "tensorChange", { path }, true);
  if (failure) return <Failed failure={failure} />;
  if (!value) return <Waiting>Reading…</Waiting>;
  return (
    <>
      {value.facts.length > 0 && <Facts facts={value.facts} />}
      {value.histograms && <Overlay {...value.histograms} />}
      <SideBySide sides={value.sides} />
      {value.note && <p class="muted">{value.note}</p>}
    </>
  );
}

function Tensors({ store, tensors, wanted }: { store: ViewerStore; wanted?: string } & Pick<ChangeDetails, "tensors">) {
  const [open, setOpen] = useState<string | null>((tensors.find(({ path }) => path === wanted) ?? tensors[0]).path);
  return (
    <Section title="Weights">
      {tensors.map(({ path, name, status, text }) => (
        <Disclosure
          key={path}
          summary={
            <>
              <Mark status={status} />
              <span class="tensor-change">
                <Breakable text={name} /> <small>{text}</small>
              </span>
            </>
          }
          isOpen={open === path}
          onToggle={() => setOpen(open === path ? null : path)}
        >
          <TensorSides store={store} path={path} />
        </Disclosure>
      ))}
    </Section>
  );
}

function Selected({ store, selection }: { store: ViewerStore; selection: Selection }) {
  const path = selection.type === "item" ? selection.row.path : selection.type === "module" ? selection.path : "";
  const box = useAnswer(store, "boxChange", selection.type === "box" ? { id: selection.id } : null, true);
  const row = useAnswer(store, "rowChange", selection.type === "box" ? null : { path }, true);
  const { value: details, failure } = selection.type === "box" ? box : row;
  const wanted = selection.type === "item" ? undefined : selection.tensor;
  if (failure || !details) {
    return (
      <Sheet store={store} title="Details">
        {failure && <Failed failure={failure} />}
      </Sheet>
    );
  }
  const { title, status, edits, sides, tensors, note } = details;
  return (
    <Sheet store={store} title={title} subtitle={status}>
      {edits.length + sides.length > 0 && (
        <div class="section">
          {edits.map((edit, index) => (
            <p key={index} class="edit">
              <Mark status={edit.status} />
              <span>{edit.text}</span>
            </p>
          ))}
          <SideBySide sides={sides} />
        </div>
      )}
      {tensors.length > 0 && (
        <Tensors key={`${tensors[0].path} ${wanted}`} store={store} tensors={tensors} wanted={wanted} />
      )}
      {note && <p class="muted footnote">{note}</p>}
    </Sheet>
  );
}

function Whole({ store }: { store: ViewerStore }) {
  const summary = useSummary(store);
  return (
    <Sheet store={store} title="Comparison">
      {summary && (
        <div class="section">
          <Facts facts={[["Old", summary.names[0]], ["New", summary.names[1]], ...summary.facts]} />
          <p>{summary.verdict}</p>
          {summary.warnings.map((warning) => (
            <Callout key={warning} tone="warning">
              {warning}
            </Callout>
          ))}
        </div>
      )}
      {summary && summary.renamings.length > 0 && (
        <Section title="Renamed">
          {summary.renamings.map((text) => (
            <p key={text} class="edit">
              <Mark status="renamed" />
              <span>{text}</span>
            </p>
          ))}
        </Section>
      )}
    </Sheet>
  );
}

export function ComparisonInspector({ store }: { store: ViewerStore }) {
  const selection = store.selection.value;
  return (
    <aside class="panel inspector" aria-label="Inspector">
      {selection ? <Selected store={store} selection={selection} /> : <Whole store={store} />}
    </aside>
  );
}
