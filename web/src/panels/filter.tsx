/** The search field above a tree of rows. */

import { Icon } from "./icons.tsx";

/** Tells whether a text holds every word of a query. An empty query has no test. */
export function matcherOf(query: string): ((text: string) => boolean) | undefined {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return undefined;
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

export function FilterField(props: { label: string; query: string; onQuery: (query: string) => void }) {
  const { label, query, onQuery } = props;
  return (
    <label class="field">
      <Icon name="search" />
      <input
        type="search"
        data-search
        aria-label={label}
        placeholder={label}
        value={query}
        onInput={(event) => onQuery(event.currentTarget.value)}
      />
    </label>
  );
}
