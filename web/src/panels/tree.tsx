/** A tree given as a flat list, parents first. Only the rows in sight are in the page. */

import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "./hooks.ts";
import { Icon } from "./icons.tsx";

export interface TreeRow {
  name: string;
  depth: number;
  /** A row that stands for equal ones starts closed, and so does all in it. */
  fold?: string;
}

interface TreeProps<Row> {
  label: string;
  rows: Row[];
  /** Keeps the rows that pass, and those above them. */
  filter?: (row: Row) => boolean;
  /** A position in `rows`. The way to it opens. */
  selected: number;
  onSelect(row: Row): void;
  renderRow(row: Row): ComponentChildren;
}

const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 36 : 28;
const OVERSCAN = 8;
const FIRST_SCREEN_ROWS = 32;

function findParents(rows: TreeRow[]): number[] {
  const last: number[] = [];
  return rows.map((row, index) => {
    last[row.depth] = index;
    return last[row.depth - 1] ?? -1;
  });
}

function findFolded(rows: TreeRow[], parents: number[]): boolean[] {
  const folded: boolean[] = [];
  for (const [index, row] of rows.entries()) folded.push(Boolean(row.fold || folded[parents[index] ?? -1]));
  return folded;
}

/** How many levels can be open with the tree still fitting a screen. The first always is. */
function levelsThatFit(rows: TreeRow[], folded: boolean[]): number {
  const counts: number[] = [];
  rows.forEach((row, index) => {
    counts[row.depth] = (counts[row.depth] ?? 0) + (folded[index] && !row.fold ? 0 : 1);
  });
  let levels = 0;
  let total = counts[0] ?? 0;
  for (const count of counts.slice(1)) {
    if (total > 3 && total + count > FIRST_SCREEN_ROWS) break;
    total += count;
    levels++;
  }
  return levels;
}

function matchingRows<Row>(rows: Row[], parents: number[], filter: (row: Row) => boolean): boolean[] {
  const kept = rows.map(filter);
  for (let index = rows.length - 1; index >= 0; index--) {
    const parent = parents[index] ?? -1;
    if (kept[index] && parent >= 0) kept[parent] = true;
  }
  return kept;
}

export function Tree<Row extends TreeRow>({ label, rows, filter, selected, onSelect, renderRow }: TreeProps<Row>) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [toggled, setToggled] = useState(new Map<number, boolean>());
  const [cursor, setCursor] = useState(0);
  const [top, setTop] = useState(0);
  const [height, setHeight] = useState(800);
  useSize(scroller, (_, measured) => setHeight(measured));

  const parents = useMemo(() => findParents(rows), [rows]);
  const folded = useMemo(() => findFolded(rows, parents), [rows]);
  const levels = useMemo(() => levelsThatFit(rows, folded), [rows]);
  const kept = useMemo(() => filter && matchingRows(rows, parents, filter), [rows, filter]);
  const depthOf = (index: number) => rows[index]?.depth ?? -1;
  const hasChildren = (index: number) => depthOf(index + 1) > depthOf(index);
  const isOpen = (index: number) =>
    toggled.get(index) ?? (kept !== undefined || (depthOf(index) < levels && !folded[index]));
  const setOpen = (index: number, open: boolean) => setToggled(new Map(toggled).set(index, open));

  const visible = useMemo(() => {
    const found: number[] = [];
    let closedAt = Number.POSITIVE_INFINITY;
    rows.forEach((row, index) => {
      if (row.depth > closedAt || kept?.[index] === false) return;
      closedAt = isOpen(index) ? Number.POSITIVE_INFINITY : row.depth;
      found.push(index);
    });
    return found;
  }, [rows, toggled, kept]);
  const place = Math.max(0, visible.indexOf(cursor));
  const current = visible[place] ?? -1;

  useLayoutEffect(() => setToggled(new Map()), [filter]);
  useLayoutEffect(() => {
    if (selected < 0) return;
    setToggled((before) => {
      const after = new Map(before);
      for (let index = parents[selected] ?? -1; index >= 0; index = parents[index] ?? -1) after.set(index, true);
      return after;
    });
    setCursor(selected);
  }, [selected]);
  useLayoutEffect(() => {
    const element = scroller.current;
    const y = place * ROW_HEIGHT;
    element?.scrollTo({ top: Math.min(y, Math.max(element.scrollTop, y + ROW_HEIGHT - element.clientHeight)) });
  }, [current, filter]);

  const choose = (index: number) => {
    setCursor(index);
    const row = rows[index];
    if (row) onSelect(row);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const move = (to: number) => setCursor(visible[Math.max(0, Math.min(visible.length - 1, to))] ?? 0);
    const isExpanded = hasChildren(current) && isOpen(current);
    const actions: Record<string, () => void> = {
      ArrowDown: () => move(place + 1),
      ArrowUp: () => move(place - 1),
      PageDown: () => move(place + Math.floor(height / ROW_HEIGHT)),
      PageUp: () => move(place - Math.floor(height / ROW_HEIGHT)),
      Home: () => move(0),
      End: () => move(visible.length),
      ArrowRight: () => (isExpanded ? move(place + 1) : setOpen(current, true)),
      ArrowLeft: () => (isExpanded ? setOpen(current, false) : setCursor(Math.max(0, parents[current] ?? 0))),
      Enter: () => choose(current),
      " ": () => choose(current),
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]?.();
  };
  const onClick = (event: MouseEvent) => {
    const target = event.target as Element;
    const index = Number(target.closest<HTMLElement>("[data-row]")?.dataset.row ?? Number.NaN);
    if (Number.isNaN(index)) return;
    if (hasChildren(index) && target.closest(".twisty")) setOpen(index, !isOpen(index));
    else {
      if (hasChildren(index)) setOpen(index, true);
      choose(index);
    }
  };

  const first = Math.max(0, Math.min(visible.length - 1, Math.floor(top / ROW_HEIGHT)) - OVERSCAN);
  const inSight = visible.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 2 * OVERSCAN);
  return (
    <div
      class="tree"
      ref={scroller}
      role="tree"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={inSight.includes(current) ? `${id}-${current}` : undefined}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      onKeyDown={onKeyDown}
      onClick={onClick}
    >
      <div style={{ height: `${visible.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}>
        {inSight.map((index) => (
          // biome-ignore lint/a11y/useFocusableInteractive: the tree keeps the focus and points at a row.
          <div
            key={index}
            id={`${id}-${index}`}
            data-row={index}
            role="treeitem"
            class={index === current ? "cursor" : undefined}
            aria-level={depthOf(index) + 1}
            aria-selected={index === selected}
            aria-expanded={hasChildren(index) ? isOpen(index) : undefined}
            style={{ height: `${ROW_HEIGHT}px`, paddingLeft: `${4 + 12 * Math.min(depthOf(index), 12)}px` }}
          >
            <span class="twisty">{hasChildren(index) && <Icon name={isOpen(index) ? "down" : "right"} />}</span>
            {renderRow(rows[index] as Row)}
          </div>
        ))}
      </div>
      {visible.length === 0 && (
        // biome-ignore lint/a11y/useFocusableInteractive: it stands in for the rows, and does nothing.
        <div class="muted empty" role="treeitem" aria-disabled="true" aria-selected="false">
          Nothing matches.
        </div>
      )}
    </div>
  );
}

/** A number over a bar that shows its share of the whole. */
export function Bar({
  kind,
  share,
  title,
  children,
}: {
  kind: string;
  share: number;
  title: string;
  children: string;
}) {
  return (
    <span class={`bar ${kind}`} title={title}>
      {children}
      {share > 0 && <i style={{ width: `${Math.min(1, share) * 100}%` }} />}
    </span>
  );
}
