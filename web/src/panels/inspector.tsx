/** The panel that describes the selection, or the model when nothing is selected. */

import type { ComponentChildren } from "preact";
import type { Selection, ViewerStore } from "../app/store.ts";
import type { Argument, ContentRow } from "../protocol/session.ts";
import { baseName } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { IconButton } from "./icons.tsx";
import { ItemView } from "./item.tsx";
import { Callout, Failed, Message } from "./messages.tsx";
import { OverviewPanel } from "./overview.tsx";
import { Breakable, Facts, Section } from "./sections.tsx";
import { TensorList } from "./tensor.tsx";

export function Sheet(props: { store: ViewerStore; title: string; subtitle?: string; children: ComponentChildren }) {
  const { store } = props;
  return (
    <>
      <div class="panel-head">
        {store.selection.value && (
          <IconButton icon="left" label="Back to the overview" shortcut="Esc" onClick={() => store.select(null)} />
        )}
        <h2 title={props.title}>
          {props.title} {props.subtitle && <small>{props.subtitle}</small>}
        </h2>
        <IconButton icon="close" label="Close the inspector" shortcut="I" onClick={() => store.showInspector(false)} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it. */}
      <div class="panel-body" tabIndex={0}>
        {props.children}
      </div>
    </>
  );
}

function Arguments({ title, items }: { title: string; items: Argument[] }) {
  if (items.length === 0) return null;
  return (
    <Section title={title}>
      <dl class="facts arguments">
        {items.map(({ name, type, value }, index) => (
          <div key={index}>
            <dt>
              {name} <small>{type}</small>
            </dt>
            <dd>
              <Breakable text={value} />
            </dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}

/** The line of Python that made a box: the user's own, if the chain of calls has one. */
function Origin({ store, id }: { store: ViewerStore; id: string }) {
  const view = store.shown.value?.key;
  const steps = useAnswer(store, "locate", view && store.backend.value?.hasSource ? { view, id } : null).value ?? [];
  const step = steps.find((each) => each.file && !each.isLibrary) ?? steps.find((each) => each.file);
  if (!step) return null;
  const { source, range } = step.python ?? {};
  const show = () => {
    store.clickedLine.value = source && range ? { language: "python", source: source.key, line: range.line } : null;
    store.showDock("source");
  };
  return (
    <Section title="Made by">
      <button type="button" class="origin" title={step.file} onClick={show}>
        <span>
          <Breakable text={`${baseName(step.file)}:${step.line}`} />
        </span>
        {step.code && (
          <code>
            <Breakable text={step.code} />
          </code>
        )}
      </button>
    </Section>
  );
}

function DetailsSheet({ store, selection }: { store: ViewerStore; selection: Exclude<Selection, { type: "item" }> }) {
  const view = store.shown.value?.key;
  const box = useAnswer(store, "box", view && selection.type === "box" ? { view, id: selection.id } : null);
  const module = useAnswer(
    store,
    "module",
    view && selection.type === "module" ? { view, path: selection.path } : null,
  );
  const { value: details, failure } = selection.type === "box" ? box : module;
  if (!details) {
    return (
      <Sheet store={store} title="Details">
        {failure && <Failed failure={failure} />}
      </Sheet>
    );
  }
  const facts = details.module ? [["Module", details.module] as const, ...details.facts] : details.facts;
  const opens = selection.type === "box" && store.graph.box(selection.id)?.holds !== undefined;
  return (
    <Sheet store={store} title={details.title} subtitle={details.subtitle}>
      <div class="section">
        {details.message && (
          <Callout tone="warning">
            <Message text={details.message} />
          </Callout>
        )}
        <Facts facts={facts.map(([label, text]) => [label, text])} />
        {opens && (
          <button type="button" class="button" onClick={() => store.attempt(store.graph.focus(selection.id))}>
            Show by itself
          </button>
        )}
      </div>
      {details.tensors.length > 0 && (
        <Section title="Weights">
          <TensorList
            key={details.tensors[0]?.key}
            store={store}
            tensors={details.tensors}
            wanted={selection.tensor}
            within={opens ? details.module : undefined}
          />
        </Section>
      )}
      <Arguments title="Arguments" items={details.inputs} />
      <Arguments title="Results" items={details.outputs} />
      {selection.type === "box" && <Origin store={store} id={selection.id} />}
      {details.attributes.length > 0 && (
        <Section title="Attributes">
          <Facts facts={details.attributes} />
        </Section>
      )}
      {details.schema && (
        <Section title="Schema">
          <p class="signature">
            <Breakable text={details.schema} />
          </p>
        </Section>
      )}
    </Sheet>
  );
}

function ItemSheet({ store, row }: { store: ViewerStore; row: ContentRow }) {
  return (
    <Sheet store={store} title={row.name}>
      <div class="section">
        <p class="mono">
          <Breakable text={row.path} />
        </p>
        <ItemView store={store} row={row} />
      </div>
    </Sheet>
  );
}

export function Inspector({ store }: { store: ViewerStore }) {
  const selection = store.selection.value;
  return (
    <aside class="panel inspector" aria-label="Inspector">
      {selection?.type === "item" && <ItemSheet store={store} row={selection.row} />}
      {selection && selection.type !== "item" && <DetailsSheet store={store} selection={selection} />}
      {!selection && (
        <Sheet store={store} title="Overview">
          <OverviewPanel store={store} />
        </Sheet>
      )}
    </aside>
  );
}
