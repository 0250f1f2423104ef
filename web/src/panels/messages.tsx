/** Errors, notes and progress. */

import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { Failure } from "../protocol/session.ts";
import { useLasting } from "./hooks.ts";
import { Icon, IconButton } from "./icons.tsx";

/** A message's first line is a sentence. The rest may be code with a caret under it, which needs fixed widths. */
export function Message({ text }: { text: string }) {
  const [headline = "", ...rest] = text.split("\n");
  return (
    <>
      <p>{headline.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())}</p>
      {rest.length > 0 && <Code text={rest.join("\n")} />}
    </>
  );
}

export function Code({ text }: { text: string }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll long lines.
    <pre class="code" tabIndex={0}>
      {text}
    </pre>
  );
}

export function Callout({ tone, children }: { tone: "danger" | "warning"; children: ComponentChildren }) {
  return (
    <div class={`callout ${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon name="warning" />
      <div>{children}</div>
    </div>
  );
}

export function Failed({ failure, title }: { failure: Failure; title?: string }) {
  return (
    <Callout tone="danger">
      {title && <strong>{title}</strong>}
      <Message text={failure.message} />
      {failure.trace && (
        <details>
          <summary>Details for a bug report</summary>
          <Code text={failure.trace} />
        </details>
      )}
    </Callout>
  );
}

export function Waiting({ children }: { children: ComponentChildren }) {
  return <p class="muted waiting">{children}</p>;
}

/** Floats over the stage: work that takes a while, with a way out, and the outcome of an action. */
export function Status({ store }: { store: ViewerStore }) {
  const isAsking = store.pending.value > 0;
  const isSlow = useLasting(isAsking || store.isLayingOut.value, 500);
  const notice = store.notice.value;
  const dismiss = () => {
    store.notice.value = null;
  };
  useEffect(() => {
    if (!notice || notice.isError) return;
    const timer = setTimeout(dismiss, 3500);
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class="status" role="status">
      {isSlow && (
        <div class="pill">
          <span class="spinner" />
          {isAsking ? "Working…" : "Laying out…"}
          {isAsking && (
            <button type="button" class="link" onClick={() => store.backend.value?.cancel()}>
              Cancel
            </button>
          )}
        </div>
      )}
      {notice && (
        <div class={`pill ${notice.isError ? "danger" : ""}`}>
          <div>
            <Message text={notice.text} />
          </div>
          {notice.isError && <IconButton icon="close" label="Dismiss" onClick={dismiss} />}
        </div>
      )}
    </div>
  );
}
