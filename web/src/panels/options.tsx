/** A text field that steers a list of options, as search and the function picker have. */

import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";

interface Choices<T> {
  items: T[];
  /** The first option is the active one again when this changes. */
  query: string;
  isOpen: boolean;
  choose(item: T): void;
  close(): void;
}

export function useOptions<T>({ items, query, isOpen, choose, close }: Choices<T>) {
  const id = useId();
  const [active, setActive] = useState(0);
  const isListed = isOpen && items.length > 0;
  useLayoutEffect(() => setActive(0), [query]);
  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active, query]);

  const onKeyDown = (event: KeyboardEvent) => {
    const item = items[active];
    if (event.key === "ArrowDown" && isListed) setActive((active + 1) % items.length);
    else if (event.key === "ArrowUp" && isListed) setActive((active + items.length - 1) % items.length);
    else if (event.key === "Enter" && isListed && item !== undefined) choose(item);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  };
  const field = {
    role: "combobox",
    type: "text",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    "aria-autocomplete": "list",
    "aria-expanded": isListed,
    "aria-controls": isListed ? id : undefined,
    "aria-activedescendant": isListed ? `${id}-${active}` : undefined,
    onKeyDown,
  } as const;

  const list = (label: string, renderItem: (item: T, index: number) => ComponentChildren) =>
    isListed && (
      <div class="options" id={id} role="listbox" aria-label={label} tabIndex={-1}>
        {items.map((item, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the field takes the keys.
          <div
            key={index}
            id={`${id}-${index}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === active}
            onPointerMove={() => setActive(index)}
            onClick={() => choose(item)}
          >
            {renderItem(item, index)}
          </div>
        ))}
      </div>
    );
  return { field, list };
}
