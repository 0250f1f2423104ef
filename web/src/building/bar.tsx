/** The row that says what to build from source, and that brings a source and its checkpoint together. */

import "./bar.css";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Page } from "../app/page.ts";
import type { Builds } from "../protocol/builds.ts";
import { isPython } from "./opener.ts";

function addFiles(page: Page, accept: string): void {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, accept });
  input.addEventListener("change", () => {
    const opening = page.opening.peek();
    const kept = opening?.sources.filter((source) => isPython(source) !== (accept === ".py")) ?? [];
    page.openFiles([...kept, ...(input.files ?? [])], opening?.options);
  });
  input.click();
}

function BuildField({ page, builds }: { page: Page; builds: Builds }) {
  const field = useRef<HTMLInputElement>(null);
  const [draft, setDraft] = useState<string | null>(null);
  const asked = page.opening.value?.options?.build;
  const text = draft ?? (asked || builds.build);
  const apply = (build: string) => {
    setDraft(null);
    page.setBuild(build.trim());
  };
  const pick = (build: string) => (build.includes("=...") ? setDraft(build) : apply(build));
  const gap = draft?.indexOf("=...") ?? -1;
  const [picks, setPicks] = useState(0);
  useEffect(() => {
    if (gap < 0) return;
    field.current?.focus();
    field.current?.setSelectionRange(gap + 1, gap + 4);
  }, [picks]);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (gap < 0) apply(text);
        else setPicks(picks + 1);
      }}
    >
      <label for="build-field">Build</label>
      <input
        id="build-field"
        ref={field}
        type="text"
        value={text}
        placeholder={builds.candidates[0]?.signature}
        spellcheck={false}
        autocapitalize="off"
        autocomplete="off"
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
      <button type="submit" class="button">
        Apply
      </button>
      <select
        aria-label="Models in the source"
        onChange={({ currentTarget }) => {
          pick(currentTarget.value);
          setPicks(picks + 1);
          currentTarget.value = "";
        }}
      >
        <option value="" hidden>
          Choose…
        </option>
        {builds.candidates.map(({ signature, build }) => (
          <option key={signature} value={build}>
            {signature}
          </option>
        ))}
      </select>
    </form>
  );
}

export function BuildBar({ page }: { page: Page }) {
  const builds = page.live.builds.value;
  const sources = page.opening.value?.sources ?? [];
  const overview = page.store.overview.value;
  const isCheckpoint = overview?.entry === null && !overview.isComparison && page.store.backend.value === page.live;
  if (!builds && !(isCheckpoint && sources.length > 0)) return null;
  const [joined, ...faults] = builds?.weights ?? [];
  return (
    <section class="build-bar" aria-label="Source and weights">
      {builds ? (
        <BuildField page={page} builds={builds} />
      ) : (
        <p class="muted">To see its graph, add the model's Python.</p>
      )}
      {sources.length > 0 && (
        <button type="button" class="button" onClick={() => addFiles(page, builds ? "" : ".py")}>
          {!builds ? "Add source…" : sources.every(isPython) ? "Add weights…" : "Other weights…"}
        </button>
      )}
      {joined && <p class="muted">{joined}</p>}
      {faults.map((fault) => (
        <p key={fault} class="fault">
          {fault}
        </p>
      ))}
    </section>
  );
}
