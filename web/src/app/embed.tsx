/** The viewer by itself, for exported pages and the `<jitscope-graph>` element. It needs no Python. */

import { signal } from "@preact/signals";
import { render } from "preact";
import { Failed } from "../panels/messages.tsx";
import { Frame, Workspace } from "../panels/workspace.tsx";
import { type Backend, BackendError, failureOf } from "../protocol/backend.ts";
import type { Failure } from "../protocol/session.ts";
import type { PictureOptions as GraphPictureOptions, GraphView } from "../render/graph-view.ts";
import { toPng } from "./png.ts";
import { type Colouring, ViewerStore } from "./store.ts";
import { type ThemeChoice, ThemeSetting } from "./theme.ts";

export interface ViewerOptions {
  method?: string;
  /** The dotted path of a module to show by itself. */
  module?: string;
  inputs?: string[];
  theme?: ThemeChoice;
  /** Starts with no panels, and lets the wheel scroll the page around it. */
  embedded?: boolean;
}

export interface PictureOptions extends GraphPictureOptions {
  colouring?: Colouring;
}

export interface ViewerHandle {
  /** Rejects with the error that the viewer shows. */
  drawn: Promise<void>;
  graph: GraphView;
  setTheme(theme: ThemeChoice): void;
  svg(options?: PictureOptions): Promise<string>;
  png(options?: PictureOptions): Promise<Blob>;
  destroy(): void;
}

async function show(store: ViewerStore, backend: Backend, options: ViewerOptions): Promise<void> {
  store.adopt(backend);
  const name = await store.resolve(options.method);
  if (name === null) return store.showContents();
  const view = { function: name, exact: false, inputs: options.inputs?.length ? options.inputs : null };
  await store.draw(view);
  const rejection = store.shown.value?.drawing.rejection;
  if (rejection && view.inputs) throw new BackendError(rejection.message);
  if (!options.module) return;
  const { modules } = await store.request("costs", { view });
  if (!modules.some((row) => row.path === options.module)) {
    throw new BackendError(`This model has no module named ${options.module}.`);
  }
  const { box } = await store.request("module", { view, path: options.module });
  if (!box) throw new BackendError(`This method does not run the module ${options.module}.`);
  await store.graph.reveal(box.id);
  if (box.isOwn && store.graph.box(box.id)?.holds !== undefined) {
    store.graph.select(null);
    await store.graph.focus(box.id);
  }
}

/** Shows what the backend has open. The container needs a height. */
export function mountViewer(container: HTMLElement, backend: Backend, options: ViewerOptions = {}): ViewerHandle {
  const store = new ViewerStore({ embedded: options.embedded });
  const setting = new ThemeSetting();
  const failure = signal<Failure | null>(null);
  setting.choice.value = options.theme ?? "auto";

  const Viewer = () => (
    <Frame store={store} setting={setting} isCompact={options.embedded}>
      {failure.value ? <Failed failure={failure.value} /> : <Workspace store={store} setting={setting} />}
    </Frame>
  );
  render(<Viewer />, container);

  const drawn = show(store, backend, options);
  drawn.catch((error) => {
    failure.value = failureOf(error);
  });
  const toSvg = ({ colouring, ...picture }: PictureOptions = {}) => {
    if (colouring) store.setColouring(colouring);
    return store.graph.toSvg(picture);
  };
  return {
    drawn,
    graph: store.graph,
    setTheme(theme) {
      setting.choice.value = theme;
    },
    svg: async (picture) => (await toSvg(picture)).text,
    png: async (picture) => toPng(await toSvg(picture)),
    destroy() {
      store.graph.destroy();
      render(null, container);
    },
  };
}
