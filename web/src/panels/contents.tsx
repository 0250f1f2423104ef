/** What a file with no graph holds: a checkpoint or safetensors, as a searchable tree. */

import { useMemo, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { ContentRow, Contents } from "../protocol/session.ts";
import { formatBytes, formatCount, formatShape, plural } from "./format.ts";
import { Icon } from "./icons.tsx";
import { Callout, Code } from "./messages.tsx";
import { Bar, Tree } from "./tree.tsx";

export function ContentsView({ store, contents }: { store: ViewerStore; contents: Contents }) {
  const [query, setQuery] = useState("");
  const filter = useMemo(() => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return undefined;
    return (row: ContentRow) => {
      const text = `${row.path} ${row.tensor?.dtype ?? row.text}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
  }, [query]);
  const selection = store.selection.value;

  const renderRow = ({ name, path, text, bytes, tensor }: ContentRow) => (
    <>
      <span class="name" title={path}>
        {name} {!tensor && <small>{text}</small>}
      </span>
      {tensor && <span class="shape">{formatShape(tensor.shape)}</span>}
      {tensor && <span class="dtype">{tensor.dtype}</span>}
      <Bar kind="parameters" share={bytes / contents.bytes} title={plural(bytes, "byte")}>
        {bytes ? formatBytes(bytes) : ""}
      </Bar>
    </>
  );
  return (
    <div class="contents">
      <div class="contents-head">
        <h2>
          {plural(contents.tensors, "tensor")}
          <small>
            {formatCount(contents.elements)} values · {formatBytes(contents.bytes)}
          </small>
        </h2>
        <p class="muted">{contents.advice.text}</p>
        <details hidden={!contents.advice.code} open={!store.isNarrow.value}>
          <summary>Python that exports a graph</summary>
          <Code text={contents.advice.code} />
        </details>
        {contents.note && <Callout tone="warning">{contents.note}</Callout>}
        <label class="field">
          <Icon name="search" />
          <input
            type="search"
            data-search
            aria-label="Search names, types and values"
            placeholder="Search names, types and values"
            value={query}
            onInput={(event) => setQuery(event.currentTarget.value)}
          />
        </label>
      </div>
      <Tree
        label="Contents"
        rows={contents.rows}
        filter={filter}
        selected={selection?.type === "item" ? contents.rows.indexOf(selection.row) : -1}
        onSelect={(row) => store.select({ type: "item", row })}
        renderRow={renderRow}
      />
    </div>
  );
}
