/** The start screen, and the choice among the models of a bundle. */

import { Icon } from "../panels/icons.tsx";
import { Failed } from "../panels/messages.tsx";
import { EXAMPLES } from "./examples.ts";
import type { Page } from "./page.ts";
import { chooseFolder } from "./sources.ts";

/** A sketch of each example's graph: its edges as a path, and its boxes as [x, y, width, colour]. */
const SKETCHES: Record<string, { edges: string; boxes: [number, number, number, string][] }> = {
  cnn: {
    edges: "M60 0v84M60 6h24q6 0 6 6v48q0 6-6 6H70",
    boxes: [
      [38, 14, 44, "a"],
      [38, 30, 44, "b"],
      [38, 46, 44, "a"],
      [50, 61, 20, "c"],
    ],
  },
  transformer: {
    edges: "M60 0v84M60 10H30q-6 0-6 6v16q0 6 6 6h60q6 0 6-6V16q0-6-6-6Z",
    boxes: [
      [10, 19, 28, "a"],
      [46, 19, 28, "a"],
      [82, 19, 28, "a"],
      [34, 45, 52, "d"],
      [42, 63, 36, "b"],
    ],
  },
  decoder: {
    edges: "M60 0v84M60 72h26q6 0 6-6V16q0-6-6-6H60",
    boxes: [
      [38, 18, 44, "b"],
      [38, 36, 44, "a"],
      [44, 54, 32, "c"],
    ],
  },
  module: {
    edges: "M94 4v76M94 10h14q6 0 6 6v42q0 6-6 6h-8",
    boxes: [
      [4, 10, 52, "text"],
      [12, 23, 40, "text"],
      [20, 36, 38, "text"],
      [12, 53, 44, "text"],
      [20, 66, 30, "text"],
      [80, 18, 28, "a"],
      [80, 38, 28, "b"],
      [86, 59, 16, "c"],
    ],
  },
  playground: {
    edges: "M94 4v76",
    boxes: [
      [4, 14, 48, "text"],
      [14, 29, 44, "text"],
      [24, 44, 30, "text"],
      [14, 59, 36, "text"],
      [76, 16, 36, "a"],
      [76, 37, 36, "d"],
      [76, 58, 36, "c"],
    ],
  },
};

function Sketch({ id }: { id: string }) {
  return (
    <svg class="sketch" viewBox="0 0 120 84" aria-hidden="true">
      <path d={SKETCHES[id]?.edges} />
      {SKETCHES[id]?.boxes.map(([x, y, width, colour]) => (
        <rect key={`${x} ${y}`} class={colour} x={x} y={y} width={width} height={colour === "text" ? 6 : 10} rx="3" />
      ))}
    </svg>
  );
}

export function About() {
  return (
    <p class="about muted">
      jitscope is free software under the MIT licence.{" "}
      {location.protocol !== "file:" && (
        <a href="licenses.txt" target="_blank" rel="noopener">
          Licences of what it bundles
        </a>
      )}
    </p>
  );
}

export function StartScreen({ page, chooseFile }: { page: Page; chooseFile(): void }) {
  const activity = page.activity.value;
  const status = page.engineStatus.value;
  const openAddress = (event: SubmitEvent) => {
    event.preventDefault();
    page.openUrl(String(new FormData(event.currentTarget as HTMLFormElement).get("url")).trim());
  };
  return (
    <main class="start">
      <div>
        <h1>See what a PyTorch model computes</h1>
        <p class="lede muted">
          Its graph, the shape on every edge, the cost of every layer, and the line of Python behind each node.
        </p>
        {activity.phase === "error" && <Failed failure={activity.failure} title={`Could not open ${activity.name}`} />}
        {activity.phase !== "error" && status.state === "failed" && (
          <Failed failure={{ kind: "input", message: status.message }} title="Python could not start" />
        )}
        <div class="drop-zone">
          <button type="button" class="button primary large" onClick={chooseFile}>
            <Icon name="open" />
            Open a model
          </button>
          <p>
            or drop it anywhere on this page, or{" "}
            <button type="button" class="link" onClick={() => chooseFolder((folder) => page.openFiles([folder]))}>
              choose a folder
            </button>
          </p>
          <p class="muted">
            TorchScript, torch.export (.pt2), checkpoints, safetensors, or a model.py with its weights
          </p>
          <form class="address" onSubmit={openAddress}>
            <input
              type="text"
              inputMode="url"
              name="url"
              required
              aria-label="Address of a model"
              placeholder="Or paste a model's address"
            />
            <button type="submit" class="button">
              Fetch
            </button>
          </form>
        </div>
        <p class="privacy muted">
          <Icon name="lock" />
          Your file stays on this device, and nothing in it is ever run.
        </p>
        <h2>Or try an example</h2>
        <ul class="examples">
          {EXAMPLES.map((example) => (
            <li key={example.id}>
              <button type="button" class="card" onClick={() => page.openExample(example)}>
                <Sketch id={example.id} />
                <strong>{example.title}</strong>
                <span class="muted">{example.description}</span>
              </button>
            </li>
          ))}
        </ul>
        <p class="engine muted" role="status">
          {status.state === "starting" && activity.phase !== "busy" && (
            <>
              <span class="spinner" />
              {status.message}… You can choose a file already.
            </>
          )}
        </p>
      </div>
    </main>
  );
}

export function Choice({ page, name, members }: { page: Page; name: string; members: string[] }) {
  return (
    <main class="start">
      <div class="choice">
        <h1>Choose a model</h1>
        <p class="lede muted">
          {name} holds {members.length} of them.
        </p>
        <ul>
          {members.map((member) => (
            <li key={member}>
              <button type="button" class="card" onClick={() => page.chooseMember(member)}>
                <span>{member}</span>
                <Icon name="right" />
              </button>
            </li>
          ))}
        </ul>
      </div>
    </main>
  );
}
