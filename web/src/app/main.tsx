/** The entry point of the full page. */

import { effect } from "@preact/signals";
import { render } from "preact";
import { startEngine } from "../engine/index.ts";
import { PrecompiledEngine } from "../engine/precompiled.ts";
import { App } from "./app.tsx";
import { Page } from "./page.ts";
import { ViewerStore } from "./store.ts";
import { ThemeSetting } from "./theme.ts";

const engine = new PrecompiledEngine(startEngine(), () => {
  const opening = page.opening.peek();
  return opening?.sources.length ? undefined : opening?.example;
});
const page: Page = new Page(engine, new ViewerStore());
const setting = new ThemeSetting();
setting.recall();

render(<App page={page} setting={setting} />, document.getElementById("app") as HTMLElement);
effect(() => {
  document.documentElement.dataset.state = page.state.value;
});
effect(() => {
  const name = page.store.overview.value?.name;
  document.title = name ? `${name} · jitscope` : "jitscope";
});

effect(() => {
  if (page.engineStatus.value.state === "ready") page.store.graph.warmUp();
});

const input = document.querySelector("input[type=file]") as HTMLInputElement;
const takeFile = () => {
  page.openFiles([...(input.files ?? [])]);
  // Without this, choosing the same file again would be no change.
  input.value = "";
};
input.addEventListener("change", takeFile);
addEventListener("popstate", () => page.followAddress());
// The input is in the HTML, so a file may have been chosen before this script ran.
if (input.files?.length) takeFile();
else page.followAddress();
