// Weights as people keep them: folders however they arrive, whole values, and saving.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fixture, python } from "../support/paths.ts";
import { serve } from "../support/server.ts";
import { type Driver, expect, test } from "./viewer/driver.ts";

const SHARDED = fixture("weights/sharded");
const INDEX = "model.safetensors.index.json";
const contents = (app: Driver) => app.page.getByRole("tree", { name: "Contents" });
const rows = (app: Driver, name: string | RegExp) => contents(app).getByRole("treeitem", { name });
const home = (app: Driver) => app.button(/back to the start/).click();

/** A real drop, which alone gives the page a folder's entries. */
async function drop(app: Driver, files: string[], state = "drawn"): Promise<void> {
  await home(app);
  const session = await app.page.context().newCDPSession(app.page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  }
  await session.detach();
  await app.expectState(state);
}

async function fetchAddress(app: Driver, address: string, state = "drawn"): Promise<void> {
  await home(app);
  await app.page.getByLabel("Address of a model").fill(address);
  await app.button("Fetch").click();
  await app.expectState(state);
}

async function expectLlama(app: Driver): Promise<void> {
  await expect(app.page.getByRole("heading", { name: /^51 tensors/ })).toBeVisible();
  await expect(app.page.getByText("LlamaForCausalLM, layers 12")).toBeVisible();
  await expect(rows(app, /^layers/)).toHaveText([/layers\.0 … 11 × 12\s*624/]);
}

test("a sharded folder opens as one model, however it arrives, and its weights are saved", async ({ app }) => {
  await drop(app, [SHARDED]);
  await expectLlama(app);
  await expect(app.page.getByText("38 tensors, 656 values")).toBeVisible();
  await app.page.getByRole("searchbox").fill("layers.11.mlp");
  await rows(app, /^weight/).click();
  await expect(app.fact("Minimum")).toHaveText("11");
  await app.expectAccessible();

  const saved = await app.downloaded(() => app.button("Save weights as safetensors").click());
  const output = test.info().outputPath("command.safetensors");
  execFileSync(python, ["-m", "jitscope", "export", SHARDED, "-o", output]);
  expect([saved.name, saved.bytes.equals(readFileSync(output))]).toEqual(["sharded.safetensors", true]);

  const loose = readdirSync(SHARDED).map((name) => join(SHARDED, name));
  await drop(app, loose);
  await expectLlama(app);

  await home(app);
  const [chooser] = await Promise.all([app.page.waitForEvent("filechooser"), app.button("choose a folder").click()]);
  await chooser.setFiles(SHARDED);
  await expectLlama(app);

  await drop(app, [join(SHARDED, "model-00002-of-00002.safetensors")]);
  await expect(app.page.getByText("This file is only a part: shard 2 of 2", { exact: false }).first()).toBeVisible();
  await drop(app, [join(SHARDED, INDEX), join(SHARDED, "model-00001-of-00002.safetensors")], "error");
  await expect(app.page.getByRole("alert")).toContainText("lacks model-00002-of-00002.safetensors");

  await drop(app, [fixture("weights/distributed")]);
  await expect(app.page.getByRole("heading", { name: /^6 tensors/ })).toBeVisible();
  await expect(rows(app, /^count/)).toContainText("7");
});

test("a sharded folder opens by address, and from jitscope view", async ({ app }) => {
  const headers = { "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "Range" };
  const host = await serve(fixture("weights"), { prefix: "/org/name/resolve/main/", ranges: true, headers });
  try {
    const page = host.url.replace("resolve", "tree");
    for (const address of [`${host.url}sharded/${INDEX}`, `${host.url}sharded/`, `${page}sharded`]) {
      await fetchAddress(app, address);
      await expectLlama(app);
    }
    await fetchAddress(app, `${host.url}distributed/`);
    await expect(app.page.getByRole("heading", { name: /^6 tensors/ })).toBeVisible();
    await fetchAddress(app, `${page}absent`, "error");
    await expect(app.page.getByRole("alert")).toContainText("no weights under a usual name");
  } finally {
    await host.stop();
  }

  const server = spawn(python, ["-m", "jitscope", "view", SHARDED, "--no-browser", "--port", "0"]);
  const tab = await app.page.context().newPage();
  try {
    await tab.goto(String((await once(server.stdout, "data"))[0]).trim());
    await expect(tab.getByRole("heading", { name: /^51 tensors/ })).toBeVisible({ timeout: 90_000 });
  } finally {
    await tab.close();
    server.kill();
  }
});

test("every value of a checkpoint can be read whole, and a graph's weights are saved too", async ({ app }) => {
  await app.open(fixture("weights/training.pt"));
  await expect(rows(app, /^best/)).toContainText("0.1");
  await expect(rows(app, /^saved/)).toContainText("2024-05-06 07:08:09+00:00");
  await rows(app, /^notes/).click();
  await expect(app.inspector.locator("pre")).toHaveText(`${"word ".repeat(200)}end`);
  await rows(app, /^losses/).click();
  await expect(app.inspector.getByRole("img", { name: /^Plot of 1,500 numbers/ })).toBeVisible();
  const { bytes } = await app.downloaded(() => app.button("Download .txt").click());
  expect(String(bytes).split("\n").at(-1)).toMatch(/^1499: 0\.14507/);
  await app.expectAccessible();

  await app.open(fixture("weights/mobile.pt"));
  await expect(app.fact("Parameters")).toHaveText("135");
  await app.button("Save the picture").click();
  const saved = await app.downloaded(() => app.button("Save weights as safetensors").click());
  expect(saved.name).toBe("mobile.safetensors");
  await expect(app.page.getByText("written as float32 real values")).toBeVisible();
});
