/** What `jitscope check` finds. Each place leads to its box, and the weights are read only when that is asked for. */

import "../theme/hazards.css";
import { useEffect, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import type { Hazard, HazardPlace, Hazards } from "../protocol/findings.ts";
import { baseName, formatBytes, formatExact } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Failed, Waiting } from "./messages.tsx";
import { Breakable, Section } from "./sections.tsx";

const FIRST_PLACES = 3;
const TITLES: Record<string, string> = {
  unsupported: "Not for current PyTorch",
  "always-fails": "Always fails",
  "not-finite": "NaN or infinite weights",
  "training-mode": "Training mode",
  "fixed-batch": "Fixed batch size",
  "fixed-device": "Fixed device",
  "saved-on-device": "Saved on an accelerator",
  "custom-operator": "Custom operators",
  "unused-weights": "Unused weights",
};

async function goTo(store: ViewerStore, hazard: Hazard, index: number): Promise<void> {
  const { function: name, module, tensor } = hazard.places[index];
  const rows = store.contents.peek()?.rows;
  if (rows) {
    const row = rows.find(({ path }) => path === tensor) ?? rows.find(({ path }) => path.endsWith(`.${tensor}`));
    return store.select(row ? { type: "item", row } : null);
  }
  const key = store.shown.peek()?.key;
  if (name && key && (key.function !== name || key.exact)) {
    store.beginStep();
    if (key.function !== name) await store.navigation.visit(name);
    if (store.shown.peek()?.key.exact) await store.navigation.redraw({ exact: false });
  }
  const view = store.shown.peek()?.key;
  const id = name && view ? await store.request("hazardBox", { view, message: hazard.message, place: index }) : null;
  await store.select(id ? { type: "box", id } : { type: "module", path: module, tensor: tensor || undefined });
}

function PlaceText({ place }: { place: HazardPlace }) {
  return (
    <>
      <span class="name">
        <Breakable text={place.label || (place.line ? "" : "The model")} />
      </span>
      <span class="muted" title={place.line}>
        {baseName(place.line)}
      </span>
      {place.text && <code>{place.text}</code>}
    </>
  );
}

function Entry({ store, hazard }: { store: ViewerStore; hazard: Hazard }) {
  const [isWhole, setWhole] = useState(false);
  const places = isWhole ? hazard.places : hazard.places.slice(0, FIRST_PLACES);
  const more = hazard.places.length - places.length + hazard.unlisted;
  return (
    <Section title={TITLES[hazard.code] ?? hazard.code}>
      <p>{hazard.message}</p>
      {places.map((place, index) => (
        <button
          key={index}
          type="button"
          class="hazard-place"
          disabled={!place.function && !place.label}
          onClick={() => store.attempt(goTo(store, hazard, index))}
        >
          <PlaceText place={place} />
        </button>
      ))}
      {more > 0 && isWhole && <p class="muted">And {formatExact(more)} more, which jitscope check --json lists.</p>}
      {more > 0 && !isWhole && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          And {formatExact(more)} more
        </button>
      )}
      <p class="muted">{hazard.advice}</p>
    </Section>
  );
}

function Reading(props: { found: Hazards; isReading: boolean; setReading(isReading: boolean): void }) {
  const { found, isReading, setReading } = props;
  const total = formatBytes(found.bytesToRead);
  if (found.bytesToRead === 0) return null;
  const isClean = !found.hazards.some(({ code }) => code === "not-finite");
  return (
    <Section title="Weights">
      {found.isFinished ? (
        <p class="muted" role="status">
          All {total} were read.{isClean && " No weight is NaN or infinite."}
        </p>
      ) : (
        <>
          <p class="muted">
            {isReading || found.bytesRead > 0
              ? `${formatBytes(found.bytesRead)} of ${total} read.`
              : `Finding NaN and infinities means reading all ${total}.`}
          </p>
          {isReading && <progress aria-label="Weights read" value={found.bytesRead} max={found.bytesToRead} />}
          <button type="button" class="button" onClick={() => setReading(!isReading)}>
            {isReading ? "Cancel" : found.bytesRead > 0 ? "Read the rest" : "Read the weights"}
          </button>
        </>
      )}
    </Section>
  );
}

function List({ store }: { store: ViewerStore }) {
  const first = useAnswer(store, "hazards", {}, true);
  const [latest, setLatest] = useState<Hazards>();
  const [isReading, setReading] = useState(false);
  useEffect(() => {
    let isWanted = isReading;
    const read = async () => {
      // Each request is short, so Python answers others in between, and to cancel is to stop asking.
      while (isWanted) {
        const found = await store.backend.peek()?.request("hazards", { reads: true });
        setLatest(found);
        if (!found || found.isFinished) return;
      }
    };
    store.attempt(read().finally(() => isWanted && setReading(false)));
    return () => {
      isWanted = false;
    };
  }, [isReading]);

  const found = latest ?? first.value;
  if (first.failure) return <Failed failure={first.failure} />;
  if (!found) return <Waiting>Checking…</Waiting>;
  return (
    <>
      {found.hazards.length === 0 && <p class="section">{found.isFinished ? "No findings." : "No findings so far."}</p>}
      {found.hazards.map((hazard) => (
        <Entry key={hazard.code === "not-finite" ? hazard.code : hazard.message} store={store} hazard={hazard} />
      ))}
      <Reading found={found} isReading={isReading} setReading={setReading} />
      {found.skipped.length > 0 && (
        <Section title="Not checked">
          {found.skipped.map((reason) => (
            <p key={reason} class="muted">
              {reason}
            </p>
          ))}
        </Section>
      )}
    </>
  );
}

export function HazardList({ store }: { store: ViewerStore }) {
  // Each file, and each text that is compiled, brings an overview of its own.
  return <div class="hazard-list">{store.isSettled.value && <List key={store.overview.value} store={store} />}</div>;
}
