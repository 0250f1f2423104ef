/** The building blocks of the inspector. */

import type { ComponentChildren } from "preact";
import type { Fact } from "../protocol/session.ts";

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="section" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** A long name that wraps between its parts, and not inside a word. */
export function Breakable({ text }: { text: string }) {
  const parts = text.match(/.+?(?:[_/(×]+|::|\.(?=\D)|,(?!\d{3}\b)|(?=\[)|$)/gs) ?? [];
  return <>{parts.flatMap((part, index) => (index ? [<wbr key={index} />, part] : [part]))}</>;
}

export function Facts({ facts }: { facts: Fact[] }) {
  return (
    <dl class="facts">
      {facts.map(([label, text], index) => (
        <div key={index}>
          <dt>{label}</dt>
          <dd>
            <Breakable text={text} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A row that opens. What is inside is made, and so fetched, only while it is open. */
export function Disclosure(props: {
  summary: ComponentChildren;
  isOpen: boolean;
  onToggle(): void;
  children: ComponentChildren;
}) {
  return (
    <div class="disclosure">
      <button type="button" aria-expanded={props.isOpen} onClick={props.onToggle}>
        {props.summary}
      </button>
      {props.isOpen && <div class="disclosed">{props.children}</div>}
    </div>
  );
}
