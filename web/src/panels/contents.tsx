/** What a file with no graph holds: a checkpoint or safetensors, as a searchable tree. */

import "../theme/contents.css";
import { useMemo, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { ContentRow, Contents, TensorRow } from "../protocol/session.ts";
import { FilterField, matcherOf } from "./filter.tsx";
import { formatBytes, formatCount, formatShape, plural } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Callout, Code } from "./messages.tsx";
import { SaveWeights } from "./save-weights.tsx";
import { Bar, Tree } from "./tree.tsx";

/** Read only once its row is in sight: each value of a file on another host costs a request. */
function Scalar({ store, tensor }: { store: ViewerStore; tensor: TensorRow }) {
  const { value, isLoading } = useAnswer(store, "tensor", { key: tensor.key, whole: false }, true);
  return <small>{!isLoading && value?.facts.find(([label]) => label === "Value")?.[1]}</small>;
}

export function ContentsView({ store, contents }: { store: ViewerStore; contents: Contents }) {
  const [query, setQuery] = useState("");
  const filter = useMemo(() => {
    const matches = matcherOf(query);
    return matches && ((row: ContentRow) => matches(`${row.path} ${row.tensor?.dtype ?? row.text}`));
  }, [query]);
  const selection = store.selection.value;

  const renderRow = ({ name, path, text, bytes, elements, tensor, fold }: ContentRow) => (
    <>
      <span class="name" title={path}>
        {name}
        {fold} {!tensor && <small>{text}</small>}
        {tensor?.shape.length === 0 && <Scalar store={store} tensor={tensor} />}
      </span>
      {elements && (
        <span class="count" title={plural(elements, "value")}>
          {formatCount(elements)}
        </span>
      )}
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
        <div class="contents-title">
          <h2>
            {plural(contents.tensors, "tensor")}
            <small>
              {formatCount(contents.elements)} values · {formatBytes(contents.bytes)}
            </small>
          </h2>
          {contents.tensors > 0 && <SaveWeights store={store} />}
        </div>
        <dl class="contents-facts">
          {contents.facts?.map(([label, text]) => (
            <div key={label}>
              <dt>{label}</dt> <dd>{text}</dd>
            </div>
          ))}
        </dl>
        <p class="muted">{contents.advice.text}</p>
        <details hidden={!contents.advice.code} open={!store.isNarrow.value}>
          <summary>Python that exports a graph</summary>
          <Code text={contents.advice.code} />
        </details>
        {contents.note && <Callout tone="warning">{contents.note}</Callout>}
        <FilterField label="Search names, types and values" query={query} onQuery={setQuery} />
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
