/** A text in the editor, which is downloaded when it is first shown. */

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Failure, Range } from "../protocol/session.ts";
import type { Editor, EditorDocument } from "./editor.ts";

interface CodeViewProps {
  /** A new document is shown only when this changes, so that typing is not undone. */
  identity: string;
  document: EditorDocument;
  mark?: Range;
  shouldScroll: boolean;
  failure?: Failure;
  onLine(line: number): void;
}

export function CodeView(props: CodeViewProps) {
  const { identity, mark, failure } = props;
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const [editor, setEditor] = useState<Editor>();
  const [isMissing, setMissing] = useState(false);

  useEffect(() => {
    let made: Editor | undefined;
    import("./editor.ts").then(
      ({ Editor }) => {
        made = host.current ? new Editor(host.current, (line) => latest.current.onLine(line)) : undefined;
        setEditor(made);
      },
      () => setMissing(true),
    );
    return () => made?.destroy();
  }, []);
  useLayoutEffect(() => editor?.show(props.document), [editor, identity]);
  useLayoutEffect(() => editor?.mark(mark, props.shouldScroll), [editor, identity, JSON.stringify(mark)]);
  useLayoutEffect(() => {
    const range = failure?.place?.range;
    editor?.showError(range && { message: failure.message, range });
    if (range && !props.document.onEdit) editor?.scrollTo(range);
  }, [editor, identity, failure]);

  if (isMissing) return <p class="muted empty">The editor could not be downloaded. Check the connection and reload.</p>;
  return <div class="editor" ref={host} />;
}
