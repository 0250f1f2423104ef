/** CodeMirror, set up for the source pane and the playground. It is large, so it is only ever imported on demand. */

import { defaultKeymap, history, historyField, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  indentUnit,
  StreamLanguage,
  syntaxHighlighting,
} from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Language, Range } from "../protocol/session.ts";

export interface EditorDocument {
  text: string;
  firstLine: number;
  language: Language;
  label: string;
  /** Present if the text can be edited. */
  onEdit?(text: string): void;
}

const MOST_MARKED_LINES = 30;

const IR_TOKENS: [RegExp, string | null][] = [
  [/^#.*/, "comment"],
  [/^"(?:[^"\\]|\\.)*"/, "string"],
  [/^%[\w.]+/, null],
  [/^\w+::\w+/, "variableName.function"],
  [/^(?:graph|return|with|block\d+)\b/, "keyword"],
  [/^-?\d[\d.]*(?:e[-+]?\d+)?/, "number"],
  [/^\w+(?==)/, null],
  [/^[\w.]+/, "typeName"],
];

const irLanguage = StreamLanguage.define({
  token(stream) {
    for (const [pattern, style] of IR_TOKENS) if (stream.match(pattern)) return style;
    stream.next();
    return null;
  },
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null, tags.meta], color: "var(--code-keyword)" },
  { tag: tags.string, color: "var(--code-string)" },
  { tag: tags.number, color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--text-muted)" },
  { tag: [tags.typeName, tags.className], color: "var(--code-type)" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], color: "var(--code-name)" },
  { tag: tags.function(tags.definition(tags.variableName)), color: "var(--code-name)", fontWeight: "600" },
]);

const looks = EditorView.theme({
  "&": { height: "100%", fontSize: "12px", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  "&:has(.cm-content:focus-visible)": { boxShadow: "inset 0 2px 0 var(--accent)" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-content": { padding: "8px 0", caretColor: "var(--text)" },
  ".cm-content[aria-readonly] .cm-line:hover:not(.marked-line)": { background: "var(--surface-sunken)" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--text-muted)", border: "none" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 6px 0 12px" },
  ".marked-line": { background: "var(--mark)" },
  ".marked-text": { borderBottom: "2px solid var(--flops)" },
  // CodeMirror's own underline is a background image. This one needs no image, and follows the theme.
  ".cm-lintRange-error": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--danger)",
    textUnderlineOffset: "3px",
  },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--border-strong)", maxWidth: "520px" },
});

/** Typing over several lines makes Chromium write inline styles, which the site's policy forbids. */
const replaceWithoutBrowser = EditorView.domEventHandlers({
  beforeinput(event, view) {
    // In a shadow root the event has no target range, and the editor may not have seen the latest selection yet.
    const selected = (view.root as Partial<Document>).getSelection?.();
    const range = selected?.rangeCount ? selected.getRangeAt(0) : undefined;
    if (event.inputType !== "insertText" || event.isComposing || !event.data || !range) return false;
    const from = view.posAtDOM(range.startContainer, range.startOffset);
    const to = view.posAtDOM(range.endContainer, range.endOffset);
    if (to <= view.state.doc.lineAt(from).to) return false;
    const insert = view.state.toText(event.data);
    const selection = { anchor: from + insert.length };
    view.dispatch({ changes: { from, to, insert }, selection, userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

const setMarks = StateEffect.define<DecorationSet>();
const marks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (value, change) => change.effects.find((effect) => effect.is(setMarks))?.value ?? value.map(change.changes),
  provide: (field) => EditorView.decorations.from(field),
});

/** The undo history and the cursor of a text being edited, kept while no editor shows it. */
const drafts = new WeakMap<object, EditorState>();
const KEPT_FIELDS = { history: historyField };

export class Editor {
  private readonly view: EditorView;
  private readonly onLine: (line: number) => void;
  private firstLine = 1;

  /** In a shadow root, CodeMirror adopts its style sheet. Elsewhere it adds a `<style>`, which the site's policy forbids. */
  constructor(host: HTMLElement, onLine: (line: number) => void) {
    const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
    this.view = new EditorView({ root, parent: root });
    this.onLine = onLine;
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  show({ text, firstLine, language, label, onEdit }: EditorDocument): void {
    this.firstLine = firstLine;
    const selectLine = (view: EditorView) => {
      const { head, empty } = view.state.selection.main;
      if (empty) this.onLine(view.state.doc.lineAt(head).number + firstLine - 1);
      return empty;
    };
    const editing: Extension = [
      history(),
      indentOnInput(),
      indentUnit.of("    "),
      bracketMatching(),
      keymap.of([{ key: "Mod-Enter", run: selectLine }, indentWithTab, ...historyKeymap]),
      replaceWithoutBrowser,
      EditorView.updateListener.of((update) => {
        if (onEdit) drafts.set(onEdit, update.state);
        if (update.docChanged) onEdit?.(this.text);
      }),
    ];
    const reading: Extension = [EditorState.readOnly.of(true), keymap.of([{ key: "Enter", run: selectLine }])];
    const extensions = [
      onEdit ? editing : reading,
      keymap.of(defaultKeymap),
      language === "ir" ? irLanguage : pythonLanguage,
      syntaxHighlighting(colours),
      lineNumbers({ formatNumber: (line) => String(line + firstLine - 1) }),
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0", inputmode: onEdit ? "text" : "none" }),
      EditorView.domEventHandlers({ click: (_, view) => void selectLine(view) }),
      looks,
      marks,
    ];
    const draft = onEdit && drafts.get(onEdit);
    if (draft?.doc.toString() === text) {
      this.view.setState(EditorState.fromJSON(draft.toJSON(KEPT_FIELDS), { extensions }, KEPT_FIELDS));
      this.view.dispatch({ scrollIntoView: true });
    } else this.view.setState(EditorState.create({ doc: text, extensions }));
  }

  mark(range: Range | undefined, shouldScroll: boolean): void {
    if (!range) {
      this.view.dispatch({ effects: setMarks.of(Decoration.none) });
      return;
    }
    const { from, to } = this.offsets(range);
    const decorations =
      from < to && range.line === range.endLine ? [Decoration.mark({ class: "marked-text" }).range(from, to)] : [];
    for (let line = range.line; line <= Math.min(range.endLine, range.line + MOST_MARKED_LINES); line++) {
      decorations.push(Decoration.line({ class: "marked-line" }).range(this.line(line).from));
    }
    this.view.dispatch({ effects: setMarks.of(Decoration.set(decorations, true)) });
    if (shouldScroll) this.scrollTo(range);
  }

  scrollTo(range: Range): void {
    this.view.dispatch({ effects: EditorView.scrollIntoView(this.line(range.line).from, { y: "center" }) });
  }

  showError(error: { message: string; range: Range } | undefined): void {
    const diagnostics = error
      ? [{ ...this.offsets(error.range), severity: "error" as const, message: error.message }]
      : [];
    this.view.dispatch(setDiagnostics(this.view.state, diagnostics));
  }

  destroy(): void {
    this.view.destroy();
  }

  /** The text may have been edited since a range was made, so a line past its end means the last. */
  private line(number: number) {
    const { doc } = this.view.state;
    return doc.line(Math.max(1, Math.min(doc.lines, number - this.firstLine + 1)));
  }

  /** Python counts columns in characters, and JavaScript in UTF-16 units. */
  private offsets(range: Range): { from: number; to: number } {
    const at = (number: number, column: number) => {
      const line = this.line(number);
      return line.from + [...line.text].slice(0, column).join("").length;
    };
    const from = at(range.line, range.column);
    return { from, to: Math.max(from, at(range.endLine, range.endColumn)) };
  }
}
