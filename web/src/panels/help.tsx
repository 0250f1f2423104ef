/** The list of shortcuts. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { SHORTCUTS } from "../render/index.ts";
import { IconButton } from "./icons.tsx";
import { Section } from "./sections.tsx";
import type { Shortcut } from "./shortcuts.ts";

const IN_SOURCE = [
  { keys: "Enter", action: "Select the boxes of this line" },
  { keys: "Ctrl+Enter", action: "The same, in the playground" },
  { keys: "Esc, Tab", action: "Leave the playground's editor" },
];

function Keys({ title, rows }: { title: string; rows: readonly { keys: string; action: string }[] }) {
  return (
    <Section title={title}>
      <dl class="keys">
        {rows.map(({ keys, action }) => (
          <div key={keys}>
            <dt>{action}</dt>
            <dd>
              <kbd>{keys}</kbd>
            </dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}

export function Help({
  shortcuts,
  close,
  children,
}: {
  shortcuts: Shortcut[];
  close(): void;
  children?: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const dismiss = () => dialog.current?.close();
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the click is on the backdrop, and a dialog closes on Escape by itself.
    <dialog
      ref={dialog}
      aria-label="Keyboard shortcuts"
      onClose={close}
      onClick={(event) => event.target === dialog.current && dismiss()}
    >
      <div class="panel-head">
        <h2>Keyboard shortcuts</h2>
        <IconButton icon="close" label="Close" onClick={dismiss} />
      </div>
      <div class="help">
        <Keys title="Anywhere" rows={shortcuts.map(({ key, action }) => ({ keys: key.toUpperCase(), action }))} />
        <div>
          <Keys title="In the graph" rows={SHORTCUTS} />
          <Keys title="In the source" rows={IN_SOURCE} />
        </div>
      </div>
      {children}
    </dialog>
  );
}
