// A page that is nothing but one viewer: the element's frame, or an exported graph.
import { isTooOld, TOO_OLD } from "../app/browser.ts";
import { mountViewer, type ViewerHandle } from "../app/embed.tsx";
import type { Backend } from "../protocol/backend.ts";
import type { GraphView } from "../render/index.ts";
import { hintAtCutoff } from "./cutoff.ts";
import "./frame.css";
import { FRAME_NAME, type FromFrame, type ShowRequest, type Theme, type ToFrame } from "./messages.ts";

export type Opener = (request: ShowRequest, say: (message: string) => void) => Promise<Backend & { module?: string }>;

const isInFrame = parent !== window;

/** Tells the element no more than a state, so any page may listen. */
function tell(jitscope: FromFrame["jitscope"]): void {
  document.documentElement.dataset.state = jitscope;
  if (isInFrame) parent.postMessage({ jitscope } satisfies FromFrame, "*");
}

/** Paper cannot be dragged. */
function printWhole(graph: GraphView): void {
  addEventListener("beforeprint", () => {
    const before = graph.state;
    graph.fit();
    addEventListener("afterprint", () => graph.restore(before), { once: true });
  });
}

export function runFrame(open: Opener): void {
  const container = document.getElementById("viewer") as HTMLElement;
  const status = document.getElementById("status") as HTMLElement;
  let viewer: ViewerHandle | undefined;
  let theme: Theme = "auto";

  function setTheme(choice: Theme = "auto"): void {
    theme = choice;
    document.documentElement.dataset.scheme = choice;
    viewer?.setTheme(choice);
  }

  async function show(request: ShowRequest): Promise<void> {
    document.documentElement.dataset.state = "busy";
    setTheme(request.theme);
    try {
      if (isTooOld()) throw new Error(TOO_OLD);
      const backend = await open(request, (message) => {
        status.textContent = message;
      });
      status.remove();
      const { method, inputs } = request;
      const module = request.module ?? (method ? undefined : backend.module);
      viewer = mountViewer(container, backend, { method, module, inputs, theme, embedded: isInFrame });
      // `jitscope export` takes its pictures through this.
      Object.assign(globalThis, { jitscopeViewer: viewer });
      await viewer.drawn;
      if (isInFrame) hintAtCutoff(viewer.graph, container);
      printWhole(viewer.graph);
      tell("drawn");
    } catch (error) {
      // Once there is a viewer, it shows its own errors.
      Object.assign(status, { role: "alert", textContent: (error as Error).message });
      tell("error");
    }
  }

  if (!isInFrame || window.name !== FRAME_NAME) {
    show({ jitscope: "show" });
    return;
  }
  addEventListener("message", ({ source, data }: MessageEvent<ToFrame | undefined>) => {
    if (source !== parent) return;
    if (data?.jitscope === "show" && document.documentElement.dataset.state === "ready") show(data);
    else if (data?.jitscope === "theme") setTheme(data.theme);
  });
  tell("ready");
}
