// Getting a file into the page, and what happens when that goes wrong.
import { readFile } from "node:fs/promises";
import { fixture } from "../../support/paths.ts";
import { serve } from "../../support/server.ts";
import { exampleFile, expect, MARKUP, test, viewerFile } from "./driver.ts";

test("a file is taken while Python starts, and can be cancelled", async ({ fresh: app, context }) => {
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  await context.route(/\.wasm/, async (route) => {
    await held;
    await route.continue();
  });
  await app.page.goto("./");
  await app.expectState("loading");
  await expect(app.page.locator("input[type=file]")).toHaveCount(1);
  await expect(app.page.getByText("stays on this device")).toBeVisible();
  await app.expectAccessible();

  await app.open(exampleFile("decoder.pt"), "busy");
  await expect(app.page.getByText("Opening decoder.pt")).toBeVisible();
  await app.button("Cancel").click();
  await app.expectState("loading");

  await app.open(exampleFile("cnn.pt"), "busy");
  release();
  await app.expectState("drawn");
  expect(await app.boxes("aten::conv2d").count()).toBeGreaterThan(0);
  await app.button(/back to the start/).click();
  await app.expectState("ready");
});

test("a dropped file opens", async ({ app }) => {
  const bytes = [...(await readFile(viewerFile("marked.pt")))];
  const dataTransfer = await app.page.evaluateHandle((content) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(content)], "dropped.pt"));
    return transfer;
  }, bytes);
  await app.page.dispatchEvent("body", "dragenter", { dataTransfer });
  await expect(app.page.getByText("Drop a file to open it, or two to compare them")).toBeVisible();
  await app.page.dispatchEvent("body", "drop", { dataTransfer });
  await app.expectState("drawn");
  await expect(app.page.getByRole("heading", { level: 1 })).toContainText("dropped.pt");
});

test("a bad file gets a plain message, and the next one opens", async ({ app }) => {
  const buffer = (await readFile(exampleFile("cnn.pt"))).subarray(0, 5000);
  await app.open({ name: "cut.pt", mimeType: "application/octet-stream", buffer }, "error");
  await expect(app.page.getByRole("alert")).toContainText(/Could not open cut\.pt.*(truncated|cut short|incomplete)/i);
  await app.expectAccessible();
  await app.open(exampleFile("cnn.pt"));
  await expect(app.page.getByRole("alert")).toHaveCount(0);
});

test("a bundle offers a choice", async ({ app }) => {
  await app.open(viewerFile("bundle.zip"), "ready");
  await expect(app.button("checkpoint.pt")).toBeVisible();
  await app.button("marked.pt").click();
  await app.expectState("drawn");
  await expect(app.boxes("aten::mul")).toHaveCount(1);
});

test("a function that does not compile shows its saved code, and the others still draw", async ({ app }) => {
  await app.open(viewerFile("broken.pt"));
  await expect(app.source.getByRole("alert")).toContainText("missing");
  await expect(app.source.locator(".cm-lintRange-error")).toHaveText("missing");
  await app.pick("Decoder.step");
  await expect(app.boxes("aten::argmax")).toHaveCount(1);
});

test("a checkpoint is a searchable tree", async ({ app }) => {
  await app.open(viewerFile("checkpoint.pt"));
  const tree = app.page.getByRole("tree", { name: "Contents" });
  await expect(app.page.getByText("holds no graph")).toBeVisible();
  await expect(app.page.getByText("torch.export.save")).toBeVisible();
  await expect(tree.getByRole("treeitem", { name: "epoch 7" })).toBeVisible();
  await expect(tree).toContainText(MARKUP);

  await app.page.getByRole("searchbox").fill("layers.0 weight");
  await expect(tree.getByRole("treeitem")).toHaveText([/model/, /encoder/, /layers/, /^0/, /weight\s*2×3float32/]);
  await tree.getByRole("treeitem").last().click();
  await expect(app.fact("Maximum")).toHaveText("3");
  await expect(app.fact("Mean")).toHaveText("1.2");
  await expect(app.fact("NaN")).toHaveText("1");
  await expect(app.fact("Zeros")).toHaveText("33.3%");
  await app.expectAccessible();

  await app.page.getByRole("searchbox").fill("head");
  await tree.getByRole("treeitem").last().click();
  await app.button("Later columns").click();
  await expect(app.inspector.getByRole("cell")).toHaveText(["32", "34", "36", "38", "33", "35", "37", "39"]);

  await app.open(viewerFile("weights.safetensors"));
  await tree.getByRole("treeitem", { name: "scale" }).click();
  await expect(app.fact("Mean")).toHaveText("3");
});

test("a pickle that would run code is flagged first", async ({ app }) => {
  await app.open(viewerFile("runs_code.pkl"));
  await expect(app.inspector.getByRole("heading", { level: 3 }).first()).toHaveText("Safety");
  await expect(app.inspector.getByRole("alert")).toContainText("builtins.eval");
  await app.button("Close the inspector").click();
  await app.button(/^Runs code in PyTorch/).click();
  await expect(app.inspector).toContainText("jitscope ran none of it");
});

test("names from a file stay text", async ({ app }) => {
  const buffer = await readFile(viewerFile("marked.pt"));
  await app.open({ name: `${MARKUP}.pt`, mimeType: "application/octet-stream", buffer });
  await expect(app.page.getByRole("heading", { level: 1 })).toContainText(MARKUP);
  await expect(app.modules).toContainText("<b>x</b>");
  await expect(app.graph).toContainText("<b>x</b>");
  await app.button("labels.txt").click();
  await expect(app.inspector.getByText(`dog ${MARKUP}`)).toBeVisible();
  await app.find("onerror tanh");
  await expect(app.fact("Module")).toHaveText(`parts.${MARKUP}.1`);
  await app.button("Source").click();
  await app.button("TorchScript").click();
  await expect(app.source).toContainText("def forward");
  await app.button(/^Method or function/).click();
  await expect(app.page.getByRole("listbox")).toContainText(MARKUP);
  await expect(app.page.locator("img, b")).toHaveCount(0);
  await app.page.keyboard.press("Escape");

  await app.button("Save the picture").click();
  const svg = (await app.downloaded(() => app.button("Save as SVG").click())).bytes.toString();
  expect(svg).toContain("&lt;b&gt;x&lt;/b&gt;");
  expect(svg).not.toMatch(/<img|<b>/);
});

test("an address opens a model, and its link restores the view", async ({ app, fresh: other }) => {
  const host = await serve(exampleFile(""), { headers: { "Access-Control-Allow-Origin": "*" } });
  try {
    await app.button(/back to the start/).click();
    await app.page.getByLabel("Address of a model").fill(`${host.url}nothing.pt`);
    await app.button("Fetch").click();
    await expect(app.page.getByRole("alert")).toContainText("404");
    await app.page.getByLabel("Address of a model").fill(`${host.url}transformer.pt`);
    await app.button("Fetch").click();
    await app.expectState("drawn");
    await app.pick("Layer.forward");
    await app.inspector.getByRole("combobox").fill("float32[5,16,24]");
    await app.button("Apply").click();
    await expect(app.graph).toContainText("5×16×24");
    await app.button("Close all groups").click();
    await app.find("gelu");
    await expect(app.selected).toHaveAttribute("data-kind", "aten::gelu");
    await app.button("Copy a link to this view").click();
    await expect(app.page.getByText("The link is copied.")).toBeVisible();

    await other.page.goto(await app.page.evaluate(() => navigator.clipboard.readText()));
    await other.expectState("drawn");
    await expect(other.button("Method or function: Layer.forward")).toBeVisible();
    await expect(other.selected).toHaveAttribute("data-kind", "aten::gelu");
    await expect(other.box("attention")).toHaveAttribute("aria-expanded", "false");
    await expect(other.graph).toContainText("5×16×24");
  } finally {
    await host.stop();
  }
});

test("a graph stored in version 1 opens without Python", async ({ fresh: app, context }) => {
  await context.route(/\.wasm/, (route) => route.abort());
  await app.page.goto("./");
  await app.open(fixture("viewer/version1.json"));
  await expect(app.inspector.getByRole("region", { name: "Returns" })).toContainText("int64[1]");
  await app.find("head.weight");
  await expect(app.selected).toHaveAttribute("data-kind", "aten::linear");
  await expect(app.inspector.getByRole("img", { name: /Histogram/ })).toBeVisible();
  await app.button("Source").click();
  await app.source.getByRole("button", { name: /your code/ }).click();
  await app.source.getByText("self.cell(self.embedding(token), state)").click();
  await expect(app.fact("Module")).toHaveText("embedding");

  const buffer = Buffer.from('{"format": "jitscope-graph", "version": 2}');
  await app.open({ name: "later.json", mimeType: "application/json", buffer }, "error");
  await expect(app.page.getByRole("alert")).toContainText("newer jitscope");
});
