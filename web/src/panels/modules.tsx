/** The tree of modules, with each one's share of the parameters and of the FLOPs. */

import type { ViewerStore } from "../app/store.ts";
import type { ModuleRow } from "../protocol/session.ts";
import { formatCount, plural } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Failed, Waiting } from "./messages.tsx";
import { Bar, Tree } from "./tree.tsx";

/** The path of the selected module, or of the one that the selected box runs in. */
function useSelectedModule(store: ViewerStore): string | undefined {
  const view = store.shown.value?.key;
  const selection = store.selection.value;
  const box = useAnswer(store, "box", view && selection?.type === "box" ? { view, id: selection.id } : null);
  return selection?.type === "module" ? selection.path : box.value?.module;
}

/** Siblings often differ only in the number at their end, so a long name with one is cut at its start. */
function Numbered({ name }: { name: string }) {
  if (!/\d$/.test(name)) return <>{name}</>;
  return (
    <span class="numbered">
      <bdi dir="ltr">{name}</bdi>
    </span>
  );
}

export function Modules({ store }: { store: ViewerStore }) {
  const view = store.shown.value?.key;
  const { value: costs, failure } = useAnswer(store, "costs", view ? { view } : null);
  const selected = useSelectedModule(store);
  if (failure) return <Failed failure={failure} />;
  if (!costs) return <Waiting>Counting…</Waiting>;
  if (costs.modules.length === 0) return <p class="muted empty">There are functions here, but no modules.</p>;

  const flops = costs.flops.value;
  const renderRow = (row: ModuleRow) => (
    <>
      <span class={`name ${row.isIdle ? "muted" : ""}`} title={`${row.path || row.name}: ${row.className}`}>
        <Numbered name={row.name} /> {row.name !== row.className && <small>{row.className}</small>}
      </span>
      <Bar kind="parameters" share={row.parameters / costs.parameters} title={plural(row.parameters, "parameter")}>
        {row.parameters ? formatCount(row.parameters) : ""}
      </Bar>
      {flops > 0 && (
        <Bar kind="flops" share={row.flops / flops} title={plural(row.flops, "FLOP")}>
          {row.flops ? formatCount(row.flops) : ""}
        </Bar>
      )}
    </>
  );
  return (
    <>
      <div class="columns" aria-hidden="true">
        <span class="name">Module</span>
        <span class="bar">Params</span>
        {flops > 0 && <span class="bar">FLOPs</span>}
      </div>
      <Tree
        label="Modules"
        rows={costs.modules}
        selected={costs.modules.findIndex((row) => row.path === selected)}
        onSelect={({ path }) => store.select({ type: "module", path })}
        renderRow={renderRow}
      />
      {costs.flops.isPartial && (
        <p class="muted footnote">{flops ? "Some FLOPs could not be counted." : "Give input shapes to count FLOPs."}</p>
      )}
    </>
  );
}
