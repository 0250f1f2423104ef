/** The picker of methods and functions. It asks for nothing until it opens, and then only for the signatures it lists. */

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { FunctionEntry } from "../protocol/session.ts";
import { plural } from "./format.ts";
import { useAnswer, useDismiss } from "./hooks.ts";
import { Icon } from "./icons.tsx";
import { Failed } from "./messages.tsx";
import { useOptions } from "./options.tsx";

const MOST_LISTED = 50;
const SECTIONS = { model: "model", module: "submodule", function: "function" };

function FunctionList({ store, close }: { store: ViewerStore; close(): void }) {
  const input = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState("");
  const { value: functions, failure } = useAnswer(store, "functions", {});
  const matches = useMemo(() => {
    const words = query.toLowerCase().split(/\s+/);
    return (functions ?? []).filter((entry) => {
      const text = `${entry.label} ${entry.module ?? ""} ${entry.name}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }, [functions, query]);
  const items = matches.slice(0, MOST_LISTED);
  const signatures = useAnswer(store, "signatures", items.length ? { names: items.map((item) => item.name) } : null);
  const choose = (entry: FunctionEntry) => {
    close();
    store.showFunction(entry.name);
  };
  const { field, list } = useOptions({ items, query, isOpen: true, choose, close });
  useLayoutEffect(() => input.current?.focus(), []);

  const more = matches.length > MOST_LISTED ? `. Type to find one beyond the first ${MOST_LISTED}.` : "";
  return (
    <div class="popover functions">
      <label class="field">
        <Icon name="search" />
        <input
          {...field}
          ref={input}
          aria-label="Filter methods and functions"
          placeholder="Filter methods and functions"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </label>
      {list("Methods and functions", (entry, index) => (
        <>
          <span class="line">
            <strong class={entry.name === store.shown.value?.key.function ? "current" : undefined}>
              {entry.label}
            </strong>
            <span class="muted">{entry.module}</span>
            <span class="tag">{SECTIONS[entry.section]}</span>
          </span>
          <span class="detail">{(!signatures.isLoading && signatures.value?.[index]) || "…"}</span>
        </>
      ))}
      {failure ? (
        <Failed failure={failure} />
      ) : (
        <p class="muted footnote" role="status">
          {functions ? plural(matches.length, "function") + more : "Listing…"}
        </p>
      )}
    </div>
  );
}

export function Picker({ store }: { store: ViewerStore }) {
  const root = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const isOpen = store.popup.value === "functions";
  const drawing = store.shown.value?.drawing;
  const setOpen = (open: boolean) => {
    if (open || store.popup.peek() === "functions") store.popup.value = open ? "functions" : null;
  };
  useDismiss(root, isOpen, () => setOpen(false));
  const close = () => {
    setOpen(false);
    button.current?.focus();
  };
  return (
    <div class="picker" ref={root}>
      <button
        type="button"
        class="button"
        ref={button}
        aria-label={`Method or function: ${drawing?.graph.title ?? "none"}`}
        aria-expanded={isOpen}
        title={drawing?.signature}
        disabled={!drawing}
        onClick={() => setOpen(!isOpen)}
      >
        <span>{drawing?.graph.title ?? "…"}</span>
        <Icon name="down" />
      </button>
      {isOpen && <FunctionList store={store} close={close} />}
    </div>
  );
}
