/** The source pane: the original Python, PyTorch code, the saved TorchScript and the IR, marked where the selection comes from. */

import type { Signal } from "@preact/signals";
import { useLayoutEffect, useState } from "preact/hooks";
import type { SourceLine, ViewerStore } from "../app/store.ts";
import type { CallStep, Failure, Language } from "../protocol/session.ts";
import { CodeView } from "./code-view.tsx";
import { baseName } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Failed, Waiting } from "./messages.tsx";
import { DownloadPyTorch, PyTorchCode } from "./pytorch.tsx";

/** A text that the user types, in place of a file's Python. */
export interface Playground {
  text: Signal<string>;
  failure: Signal<Failure | null>;
  edit(text: string): void;
}

type Tab = Language | "pytorch";

const LANGUAGES: Record<Tab, string> = { python: "Python", pytorch: "PyTorch", saved: "TorchScript", ir: "IR" };

function passesThrough(step: CallStep, { language, source, line }: SourceLine): boolean {
  const place = step[language];
  return place?.source.key === source && !!place.range && place.range.line <= line && line <= place.range.endLine;
}

function CallChain({ steps, current, choose }: { steps: CallStep[]; current: number; choose(index: number): void }) {
  const own = steps.findIndex((step) => step.file && !step.isLibrary);
  return (
    <ol class="chain" aria-label="Call chain, innermost first">
      {steps.map((step, index) => (
        <li key={index}>
          <button type="button" aria-current={index === current} title={step.file} onClick={() => choose(index)}>
            <span class="name">{step.function}</span>
            {index === own && own > 0 && <span class="tag own">your code</span>}
            <span class="muted">{step.file && `${baseName(step.file)}:${step.line}`}</span>
          </button>
        </li>
      ))}
    </ol>
  );
}

const ABSENT: Record<Language, string> = {
  python: "The file does not record the Python behind this.",
  saved: "There is no saved code for this.",
  ir: "There is no IR for this.",
};

export function SourcePane({ store, playground }: { store: ViewerStore; playground?: Playground }) {
  const shown = store.shown.value;
  const selection = store.selection.value;
  const clicked = store.clickedLine.value;
  const id = selection?.type === "box" ? selection.id : "";
  const located = useAnswer(store, "locate", shown && { view: shown.key, id });
  const steps = located.value ?? [];
  const own = useAnswer(store, "locate", shown && { view: shown.key, id: "" }).value;
  const canDecompile =
    !playground &&
    !!store.backend.value?.isLive &&
    /^(TorchScript v|torch\.export)/.test(store.overview.value?.format ?? "");
  const [chosenLanguage, setLanguage] = useState<Tab>();
  const [chosenStep, setStep] = useState<{ steps: CallStep[]; index: number }>();
  useLayoutEffect(() => {
    if (clicked) setLanguage(clicked.language);
    setStep(undefined);
  }, [clicked]);

  const clickedStep = clicked ? steps.findIndex((each) => passesThrough(each, clicked)) : -1;
  const index = chosenStep?.steps === steps ? chosenStep.index : Math.max(0, clickedStep);
  const step = steps[index];
  const broken = playground ? undefined : shown?.drawing.failure;
  const hasSaved = !playground && (steps.some((each) => each.saved) || broken);
  const languages = (["python", "saved", "ir"] as const).filter((each) => each !== "saved" || hasSaved);
  const fallback = playground ? "python" : broken ? "saved" : (languages.find((each) => step?.[each]) ?? "python");
  // A trace or an export records stacks, but none of the Python itself.
  const leadsWithPyTorch = canDecompile && !!own && !own[0]?.python;
  const tabs: Tab[] = [...languages];
  if (canDecompile) tabs.splice(leadsWithPyTorch ? 0 : 1, 0, "pytorch");
  const tab = tabs.find((each) => each === chosenLanguage) ?? (leadsWithPyTorch && !broken ? "pytorch" : fallback);
  const language = tab === "pytorch" ? fallback : tab;
  const place = (language === "saved" && !id && broken?.place) || step?.[language];
  const isEditing = playground !== undefined && language === "python";
  const failure = playground ? playground.failure.value : broken;

  const onLine = (line: number) => place && store.selectLine({ language, source: place.source.key, line });
  const body = () => {
    if (tab === "pytorch") return <PyTorchCode store={store} id={id} />;
    if (isEditing) {
      const document = {
        text: playground.text.peek(),
        firstLine: 1,
        language,
        label: "Playground",
        onEdit: playground.edit,
      };
      const mark = id && !failure ? place?.range : undefined;
      return (
        <CodeView
          identity="playground"
          {...{ document, mark, onLine }}
          shouldScroll={!!id && !clicked}
          failure={failure ?? undefined}
        />
      );
    }
    if (located.failure) return <Failed failure={located.failure} />;
    if (!place)
      return located.value ? (
        <p class="muted empty">{`${ABSENT[language]} ${id || broken ? "" : "Select a box to see its own."}`}</p>
      ) : (
        <Waiting>Reading…</Waiting>
      );
    return (
      <CodeView
        key="reading"
        identity={`${language} ${place.source.key}`}
        document={{ ...place.source, language, label: `${LANGUAGES[language]} source` }}
        mark={place === failure?.place ? undefined : place.range}
        shouldScroll={clickedStep !== index}
        failure={failure?.place?.source.key === place.source.key ? failure : undefined}
        onLine={onLine}
      />
    );
  };
  return (
    <>
      <div class="source-head">
        <fieldset class="segments" aria-label="Language">
          {tabs.map((each) => (
            <button key={each} type="button" aria-pressed={each === tab} onClick={() => setLanguage(each)}>
              {LANGUAGES[each]}
            </button>
          ))}
        </fieldset>
        {tab === "pytorch" ? (
          <DownloadPyTorch store={store} />
        ) : (
          <span class="muted file" title={place?.source.name}>
            {isEditing ? "The graph follows as you type" : place && baseName(place.source.name)}
          </span>
        )}
      </div>
      {body()}
      {failure && (
        <div class="source-error">
          <Failed failure={failure} />
        </div>
      )}
      {!failure && tab !== "pytorch" && steps.length > 1 && (
        <CallChain steps={steps} current={index} choose={(chosen) => setStep({ steps, index: chosen })} />
      )}
    </>
  );
}
