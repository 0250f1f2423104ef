/** The changes as a list beside the merged picture, and as a tree where there is no picture. */

import "./comparing.css";
import { useMemo, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import { FilterField, matcherOf } from "../panels/filter.tsx";
import { formatExact, plural } from "../panels/format.ts";
import { useAnswer } from "../panels/hooks.ts";
import { IconButton } from "../panels/icons.tsx";
import { Bar, Tree } from "../panels/tree.tsx";
import type { ChangeRow, ComparisonSummary, Status } from "../protocol/comparison.ts";
import { goTo, stepThroughChanges, stopAt } from "./stepping.ts";

const MARKS: Record<Status, string> = { added: "+", removed: "−", changed: "~", renamed: "›" };
/** The bar of a relative difference is logarithmic, and empty this many powers of ten below 100%. */
const DECADES = 5;

export function useSummary(store: ViewerStore): ComparisonSummary | undefined {
  return useAnswer(store, "comparison", {}, true).value;
}

export function Mark({ status }: { status?: Status }) {
  if (!status) return <span class="change-mark" />;
  return (
    <span class={`change-mark ${status}`} role="img" aria-label={status} title={status}>
      {MARKS[status]}
    </span>
  );
}

export function Stepper({ store }: { store: ViewerStore }) {
  const stops = useSummary(store)?.stops;
  const at = stops ? stopAt(stops, store.selection.value) : -1;
  const count = stops?.length ?? 0;
  const step = (by: 1 | -1) => () => stepThroughChanges(store, by);
  return (
    <div class="stepper">
      <IconButton icon="up" label="Previous change" shortcut="B" disabled={!count} onClick={step(-1)} />
      <IconButton icon="down" label="Next change" shortcut="N" disabled={!count} onClick={step(1)} />
      <span aria-live="polite">
        {at >= 0 ? `Change ${formatExact(at + 1)} of ${formatExact(count)}` : stops && plural(count, "change")}
      </span>
    </div>
  );
}

export function ChangeList({ store }: { store: ViewerStore }) {
  const summary = useSummary(store);
  const rows = useMemo(() => summary?.stops.map((stop) => ({ name: stop.name, depth: 0, stop })) ?? [], [summary]);
  if (!summary) return null;
  if (rows.length === 0) return <p class="muted empty">{summary.verdict}</p>;
  return (
    <Tree
      label="Changes"
      rows={rows}
      selected={stopAt(summary.stops, store.selection.value)}
      onSelect={({ stop }) => store.attempt(goTo(store, summary, stop))}
      renderRow={({ stop: { status, name, text } }) => (
        <>
          <Mark status={status} />
          <span class="name" title={`${name} ${text}`}>
            {name} <small>{text}</small>
          </span>
        </>
      )}
    />
  );
}

function percent(share: number): string {
  return `${Number((100 * share).toPrecision(2))}%`;
}

function renderRow({ status, name, path, text, counts, moved }: ChangeRow) {
  return (
    <>
      <Mark status={status} />
      <span class={`name ${status || counts ? "" : "muted"}`} title={`${path} ${text}`}>
        {name} <small>{text}</small>
      </span>
      {counts && <span class="change-counts">{counts}</span>}
      <Bar kind="flops" share={moved ? 1 + Math.log10(moved) / DECADES : 0} title="How far the changed weights moved">
        {moved ? percent(moved) : ""}
      </Bar>
    </>
  );
}

export function ChangeTree({ store }: { store: ViewerStore }) {
  const summary = useSummary(store);
  const [query, setQuery] = useState("");
  const [hidesEqual, setHidesEqual] = useState(false);
  const filter = useMemo(() => {
    const matches = matcherOf(query);
    if (!matches && !hidesEqual) return undefined;
    return ({ path, text, status }: ChangeRow) =>
      (!hidesEqual || status !== undefined) && (matches?.(`${path} ${text}`) ?? true);
  }, [query, hidesEqual]);
  if (!summary) return null;
  const selection = store.selection.value;
  return (
    <div class="contents">
      <div class="contents-head">
        <div class="change-bar">
          <Stepper store={store} />
          <label>
            <input type="checkbox" checked={hidesEqual} onChange={() => setHidesEqual(!hidesEqual)} /> Hide what is
            equal
          </label>
        </div>
        <p class="muted">{summary.verdict}</p>
        <FilterField label="Search names and types" query={query} onQuery={setQuery} />
      </div>
      <Tree
        label="Changes"
        rows={summary.rows}
        filter={filter}
        selected={selection?.type === "item" ? summary.rows.findIndex(({ path }) => path === selection.row.path) : -1}
        onSelect={(row) => store.select({ type: "item", row })}
        renderRow={renderRow}
      />
    </div>
  );
}
