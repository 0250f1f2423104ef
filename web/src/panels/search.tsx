/** Search over operators, modules and weights. Closed groups and branches count, and a hit opens the way to it. */

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { BoxId } from "../protocol/graph.ts";
import type { SearchEntry } from "../protocol/session.ts";
import { ancestorsOf } from "../render/groups.ts";
import { plural } from "./format.ts";
import { useAnswer, useDismiss } from "./hooks.ts";
import { Icon } from "./icons.tsx";
import { Failed } from "./messages.tsx";
import { useOptions } from "./options.tsx";
import { searcher } from "./ranking.ts";

const MOST_LISTED = 60;

/** All that is in a module matches its path, and marking it all would hide the module. */
function outermost(ids: BoxId[]): BoxId[] {
  const all = new Set(ids);
  return ids.filter((id) => !ancestorsOf(id).some((group) => all.has(group)));
}

export function Search({ store }: { store: ViewerStore }) {
  const root = useRef<HTMLDivElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState("");
  const view = store.shown.value?.key;
  const isOpen = store.popup.value === "search";
  const index = useAnswer(store, "index", view && (isOpen || query) ? { view } : null);
  const search = useMemo(() => searcher(index.value ?? []), [index.value]);
  const hits = useMemo(() => (index.isLoading ? [] : search(query)), [search, query, index.isLoading]);

  const open = () => {
    store.popup.value = "search";
  };
  const close = () => {
    if (store.popup.peek() === "search") store.popup.value = null;
  };
  const choose = (hit: SearchEntry) => {
    const tensor = hit.type === "weight" ? hit.title : undefined;
    close();
    store.graph.takeKeys();
    store.select(hit.box ? { type: "box", id: hit.box, tensor } : { type: "module", path: hit.path, tensor });
  };
  const clear = () => {
    setQuery("");
    close();
    store.graph.takeKeys();
  };
  const { field, list } = useOptions({ items: hits.slice(0, MOST_LISTED), query, isOpen, choose, close: clear });
  useDismiss(root, isOpen, close);
  useLayoutEffect(() => {
    if (isOpen) input.current?.focus();
  }, [isOpen]);
  useEffect(() => store.graph.mark(outermost(hits.flatMap((hit) => hit.box ?? []))), [hits.length > 0 && hits]);

  const summary = () => {
    if (index.isLoading) return "Searching…";
    if (hits.length === 0) return "No operator, module or weight matches.";
    return plural(hits.length, "result") + (hits.length > MOST_LISTED ? `. These are the first ${MOST_LISTED}.` : "");
  };
  return (
    <div class={`search ${isOpen ? "is-open" : ""}`} ref={root}>
      <label class="field">
        <Icon name="search" />
        <input
          {...field}
          ref={input}
          data-search
          aria-label="Search operators, modules and weights"
          placeholder="Search"
          value={query}
          onFocus={(event) => {
            event.currentTarget.select();
            open();
          }}
          onInput={(event) => {
            setQuery(event.currentTarget.value);
            open();
          }}
        />
        {query ? (
          <button type="button" class="clear" aria-label="Clear the search" onClick={clear}>
            <Icon name="close" />
          </button>
        ) : (
          <kbd>/</kbd>
        )}
      </label>
      {isOpen && query.trim() && (
        <div class="popover results">
          {list("Search results", (hit) => (
            <>
              <span class="line">
                <strong>{hit.title}</strong>
                <span class="muted">{hit.type === "operator" ? hit.path : ""}</span>
                <span class="tag">{hit.box === undefined ? `${hit.type}, not drawn` : hit.type}</span>
              </span>
              {hit.detail && <span class="detail">{hit.detail}</span>}
            </>
          ))}
          {index.failure ? (
            <Failed failure={index.failure} />
          ) : (
            <p class="muted footnote" role="status">
              {summary()}
            </p>
          )}
        </div>
      )}
    </div>
  );
}
