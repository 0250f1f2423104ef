/** The full page: the start screen or the viewer, with progress and the drop target over them. */

import "../theme/page.css";
import { useLayoutEffect, useState } from "preact/hooks";
import { BuildBar } from "../building/bar.tsx";
import { CompareControls } from "../comparing/controls.tsx";
import { useLasting } from "../panels/hooks.ts";
import { IconButton, Logo } from "../panels/icons.tsx";
import { PageControls } from "../panels/toolbar.tsx";
import { Frame, Workspace } from "../panels/workspace.tsx";
import type { Activity, Page } from "./page.ts";
import { droppedFiles } from "./sources.ts";
import { About, Choice, StartScreen } from "./start.tsx";
import type { ThemeSetting } from "./theme.ts";

const chooseFile = () => document.querySelector<HTMLInputElement>("input[type=file]")?.click();

/** Takes the files that are dropped anywhere on the page. Returns whether any are being dragged over it. */
function useDrop(onFiles: (files: Promise<File[]>) => void): boolean {
  const [depth, setDepth] = useState(0);
  useLayoutEffect(() => {
    const listeners = new AbortController();
    const on = (type: "dragenter" | "dragleave" | "dragover" | "drop", react?: (event: DragEvent) => void) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        event.stopPropagation();
        react?.(event);
      };
      addEventListener(type, listener, { capture: true, signal: listeners.signal });
    };
    on("dragenter", () => setDepth((before) => before + 1));
    on("dragleave", () => setDepth((before) => Math.max(0, before - 1)));
    on("dragover");
    on("drop", (event) => {
      setDepth(0);
      if (event.dataTransfer) onFiles(droppedFiles(event.dataTransfer));
    });
    return () => listeners.abort();
  }, []);
  return depth > 0;
}

function Opening({ page, activity }: { page: Page; activity: Extract<Activity, { phase: "busy" }> }) {
  const status = page.engineStatus.value;
  const isOwnProgress = status.state !== "starting" || activity.progress.fraction !== undefined;
  const { message, fraction } = isOwnProgress ? activity.progress : status;
  if (!useLasting(true, 200) || page.store.isSettled.value) return null;
  return (
    <div class="veil">
      <div class="card opening" role="status">
        <strong>Opening {activity.name}</strong>
        {fraction !== undefined && <progress aria-label={message} value={fraction} />}
        <div class="actions">
          <span class="muted">
            <span class="spinner" /> {message}…
          </span>
          <button type="button" class="button" onClick={() => page.home()}>
            Cancel
          </button>
        </div>
      </div>
    </div>
  );
}

export function App({ page, setting }: { page: Page; setting: ThemeSetting }) {
  const { store } = page;
  const activity = page.activity.value;
  const isDragging = useDrop((files) => store.attempt(files.then((all) => page.openFiles(all))));
  const dismiss = () => {
    page.hostNotice.value = null;
  };
  const home = (
    <button type="button" class="brand" aria-label="jitscope: back to the start" onClick={() => page.home()}>
      <Logo />
      <span>jitscope</span>
    </button>
  );
  const leading = (
    <>
      {home}
      <IconButton icon="open" label="Open a file" shortcut="O" onClick={chooseFile} />
      <CompareControls page={page} />
      {page.opening.value?.member !== undefined && (
        <IconButton icon="left" label="Back to the list of models" onClick={() => page.chooseMember(undefined)} />
      )}
    </>
  );
  const share = page.opening.value?.query != null && (
    <IconButton icon="link" label="Copy a link to this view" onClick={() => store.attempt(page.copyLink())} />
  );
  return (
    <Frame
      store={store}
      setting={setting}
      shortcuts={[{ key: "o", action: "Open a file", run: chooseFile }]}
      about={<About />}
    >
      {page.hostNotice.value && (
        <aside class="banner" aria-label="Notice">
          <p>{page.hostNotice.value}</p>
          <IconButton icon="close" label="Dismiss" onClick={dismiss} />
        </aside>
      )}
      {activity.phase === "start" && activity.awaited && (
        <aside class="banner" aria-label="Notice">
          <p>A browser does not keep files from your device. Open {activity.awaited} again to return to your place.</p>
        </aside>
      )}
      {store.overview.value ? (
        <Workspace
          key={page.opened.value}
          store={store}
          setting={setting}
          playground={page.playground.value ?? undefined}
          leading={leading}
          trailing={share}
          below={<BuildBar page={page} />}
        />
      ) : (
        <>
          <header class="top-bar plain">
            {home}
            <div class="tools">
              <PageControls store={store} setting={setting} />
            </div>
          </header>
          <BuildBar page={page} />
          {activity.phase === "choice" ? (
            <Choice page={page} {...activity} />
          ) : (
            <StartScreen page={page} chooseFile={chooseFile} />
          )}
        </>
      )}
      {activity.phase === "busy" && <Opening page={page} activity={activity} />}
      {isDragging && (
        <div class="veil dropping">
          <strong>Drop a file to open it, or two to compare them</strong>
        </div>
      )}
    </Frame>
  );
}
