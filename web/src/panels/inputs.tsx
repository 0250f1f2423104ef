/** The form that takes a function's inputs, made from its signature. */

import { useId } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { Drawing } from "../protocol/session.ts";
import { Callout, Message } from "./messages.tsx";
import { Facts } from "./sections.tsx";

export function InputsForm({ store, drawing }: { store: ViewerStore; drawing: Drawing }) {
  const id = useId();
  const { parameters, rejection } = drawing;
  const applied = parameters.map((parameter) => parameter.text);
  const draft = `inputs of ${store.shown.value?.key.function}`;
  const texts = store.drafts.value[draft] ?? applied;
  const setTexts = (typed: string[]) => {
    store.drafts.value = { ...store.drafts.peek(), [draft]: typed };
  };
  const apply = (inputs: string[] | null) => {
    const { [draft]: _, ...others } = store.drafts.peek();
    store.drafts.value = others;
    store.setInputs(inputs);
  };

  if (!store.backend.value?.isLive) {
    return <Facts facts={parameters.map(({ name, type, text }) => [name, text || type])} />;
  }
  const submit = (event: Event) => {
    event.preventDefault();
    // A field left as its placeholder shows it means the default, where there is one.
    apply(parameters.map((parameter, index) => texts[index]?.trim() || parameter.default || ""));
  };
  return (
    <form class="inputs" onSubmit={submit}>
      {parameters.map((parameter, index) => (
        <label key={parameter.name}>
          <span>
            {parameter.name} <small>{parameter.type}</small>
          </span>
          <input
            type="text"
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
            name={parameter.name}
            value={texts[index] ?? ""}
            list={`${id}-${index}`}
            placeholder={parameter.default ? `default: ${parameter.default}` : `such as ${parameter.example}`}
            aria-invalid={rejection?.parameter === index}
            aria-describedby={`${id}-hint`}
            onInput={({ currentTarget }) =>
              setTexts(parameters.map((_, at) => (at === index ? currentTarget.value : (texts[at] ?? ""))))
            }
          />
          <datalist id={`${id}-${index}`}>
            <option value={parameter.default ?? parameter.example} />
          </datalist>
        </label>
      ))}
      <div class="actions">
        <p class="muted" id={`${id}-hint`}>
          Write a name, such as <code>N</code>, for a size that varies.
        </p>
        {store.shown.value?.key.inputs && (
          <button type="button" class="button" onClick={() => apply(null)}>
            Reset
          </button>
        )}
        <button type="submit" class="button primary">
          Apply
        </button>
      </div>
      {rejection && (
        <Callout tone="danger">
          <Message text={rejection.message} />
        </Callout>
      )}
    </form>
  );
}
