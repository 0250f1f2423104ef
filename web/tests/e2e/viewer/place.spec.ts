// No change loses the user's place or work.
import { readFile } from "node:fs/promises";
import { type Driver, exampleFile, expect, test, viewerFile } from "./driver.ts";

const field = (app: Driver) => app.inspector.getByRole("region", { name: "Inputs" }).locator("input").first();
const editorOf = (app: Driver) => app.page.getByRole("textbox", { name: "Playground" });
const crumbs = (app: Driver) => app.page.getByRole("navigation", { name: "Enclosing groups" });

async function apply(app: Driver, text: string): Promise<void> {
  await field(app).fill(text);
  await field(app).press("Enter");
  await app.settle();
}

test("going up crumb by crumb stays at the block that was left", async ({ app }) => {
  await app.example("Transformer");
  await app.find("layers.3.attention");
  const id = String(await app.selected.getAttribute("data-node"));
  await app.button("Show by itself").click();
  await app.page.keyboard.press("Escape");
  await app.button("Close all groups").click();
  while (await crumbs(app).isVisible()) {
    await crumbs(app).getByRole("button").last().click();
    await app.settle();
    await expect(app.box(id)).toBeInViewport();
  }
});

test("a module shown by itself calls its result an output", async ({ app }) => {
  await app.example("Residual CNN");
  await app.modules.getByRole("treeitem", { name: "block1" }).click();
  await app.button("Show by itself").click();
  await expect(app.page.locator("[data-role=output] text")).toHaveText("output");
});

test("a module shown by itself opens what it merely wraps, and calls no input a result", async ({ app }) => {
  await app.example("Playground");
  const inner = "def inner(x):\n    return x.relu().cumsum(0).flip(0)";
  const outer = "def outer(x):\n    return inner(x).sin()";
  await editorOf(app).fill(`${inner}\n\n${outer}\n\ndef f(x):\n    result = x.cos()\n    return -outer(result)`);
  await expect(app.boxes("aten::cos")).toHaveCount(1);
  await app.settle();
  await app.find("sin");
  await app.button("Close all groups").click();
  await app.box("outer").getByText("outer", { exact: true }).click();
  await app.graph.press("Shift+Enter");
  await expect(crumbs(app)).toBeVisible();
  await expect(app.boxes("aten::cumsum")).toBeVisible();
  await expect(app.page.locator("[data-role=input] text")).toHaveText("input");
});

test("Exact shows the same region, and coming back finds all as it was", async ({ app }) => {
  await app.example("Transformer");
  await app.find("layers.2.attention.key");
  await app.settle();
  const [open, place] = [await app.openGroups(), await app.selected.boundingBox()];
  await app.button("Exact").click();
  await expect(app.boxes("prim::CallMethod").first()).toBeAttached();
  await expect(app.selected).toBeInViewport();
  await expect(app.fact("Module")).toHaveText("layers.2.attention.key");
  await app.button("Simplified").click();
  await expect(app.boxes("prim::CallMethod")).toHaveCount(0);
  await app.settle();
  expect(await app.openGroups()).toEqual(open);
  expect((await app.selected.boundingBox())?.y).toBeCloseTo(place?.y ?? 0, -1);

  await app.button("Exact").click();
  await app.find("layers.1.mlp.0");
  await app.button("Simplified").click();
  await expect(app.boxes("prim::CallMethod")).toHaveCount(0);
  await expect(app.selected).toBeInViewport();
  await expect(app.fact("Module")).toHaveText("layers.1.mlp.0");
});

test("Exact keeps the reason why inputs are refused", async ({ app }) => {
  await app.open(exampleFile("cnn.pt"));
  await apply(app, "float32[1,5,8,8]");
  await app.button("Exact").click();
  await expect(app.boxes("prim::CallMethod").first()).toBeAttached();
  await app.settle();
  await expect(app.inspector.getByRole("alert")).toContainText(/stem.*3.*5/i);
});

test("applying inputs leaves the groups open", async ({ app }) => {
  await app.open(exampleFile("transformer.pt"));
  await app.settle();
  const first = await app.openGroups();
  await app.button("Open all groups").click();
  await app.settle();
  const all = await app.openGroups();
  expect(all.length).toBeGreaterThan(first.length);
  await apply(app, "int64[7,16]");
  await expect(app.graph).toContainText("7×16");
  await app.settle();
  expect(await app.openGroups()).toEqual(all);
});

test("a reload keeps inputs that are not applied yet, and each method's sizes", async ({ fresh: app }) => {
  const size = app.inspector.getByRole("spinbutton").first();
  await app.page.goto("./");
  await app.open(exampleFile("cnn.pt"));
  await size.fill("6");
  await size.press("Enter");
  await expect(app.graph).toContainText("6×3×224×224");
  await app.pick("ResidualBlock.forward");
  await expect(app.graph).toContainText("1×12×");
  await app.settle();
  // The history is written a moment after the last change.
  await app.page.waitForFunction(() => /ResidualBlock/.test(history.state.entry.link.function));
  await field(app).fill("float32[9,");
  await app.page.reload();
  await expect(app.page.getByText("Open cnn.pt again")).toBeVisible();
  await app.open(exampleFile("cnn.pt"));
  await expect(field(app)).toHaveValue("float32[9,");
  await app.pick("ConvNet.forward");
  await expect(app.graph).toContainText("6×3×224×224");

  await app.page.goto("./?example=cnn");
  await field(app).fill("float32[8,");
  await app.expectState("drawn");
  await app.page.reload();
  await expect(field(app)).toHaveValue("float32[8,");
});

test("each method keeps its inputs", async ({ app }) => {
  await app.open(exampleFile("cnn.pt"));
  await apply(app, "float32[2,3,8,8]");
  await app.pick("ConvNet.forward");
  await app.settle();
  await expect(field(app)).toHaveValue("float32[2,3,8,8]");
  await app.pick("ResidualBlock.forward");
  await apply(app, "float32[7,12,4,4]");
  await app.pick("ConvNet.forward");
  await expect(field(app)).toHaveValue("float32[2,3,8,8]");
  await field(app).fill("float32[9,");
  await app.find("classifier");
  await app.button("Back to the overview").click();
  await expect(field(app)).toHaveValue("float32[9,");
  await app.pick("ResidualBlock.forward");
  await expect(field(app)).toHaveValue("float32[7,12,4,4]");
});

test("inputs that decide a branch leave open what was open in it", async ({ app }) => {
  await app.example("Playground");
  const text = `def inner(x):\n    return x.relu().cumsum(0).flip(0)\n\ndef f(x, fast: bool):\n    if fast:\n        x = inner(x)\n    else:\n        x = x.sort()[0]\n    return x`;
  await editorOf(app).fill(text);
  await expect(app.boxes("aten::sort")).toHaveCount(1);
  await app.button("Open all groups").click();
  await app.button("Inspector").click();
  await app.inspector.getByRole("region", { name: "Inputs" }).locator("input").nth(1).fill("True");
  await apply(app, "float32[4]");
  await expect(app.boxes("aten::sort")).toHaveCount(0);
  await expect(app.boxes("aten::cumsum")).toBeInViewport();
  const [stage, box] = [await app.graph.boundingBox(), await app.boxes("aten::cumsum").boundingBox()];
  if (!stage || !box) throw new Error("nothing is drawn");
  expect(Math.abs(box.x + box.width / 2 - stage.x - stage.width / 2)).toBeLessThan(stage.width / 5);
});

test("Back from a member of a zip leads to the list", async ({ app }) => {
  await app.open(viewerFile("bundle.zip"), "ready");
  await app.button("marked.pt").click();
  await app.expectState("drawn");
  await app.page.goBack();
  await expect(app.button("checkpoint.pt")).toBeVisible();
});

test("Back and Forward walk the steps, the members of a zip and the files", async ({ app }) => {
  await app.open(viewerFile("bundle.zip"), "ready");
  await app.button("marked.pt").click();
  await app.expectState("drawn");
  await app.button("Back to the list of models").click();
  await app.button("checkpoint.pt").click();
  await app.expectState("drawn");
  await app.page.goBack();
  await expect(app.button("marked.pt")).toBeVisible();
  await app.page.goBack();
  await expect(app.boxes("aten::mul")).toHaveCount(1);

  await app.open(exampleFile("transformer.pt"));
  await app.find("layers.1.norm2");
  await app.settle();
  await app.page.getByLabel("Colour by").selectOption("parameters");
  await app.find("layers.3.norm1");
  await app.settle();
  await app.page.goBack();
  await expect(app.fact("Module")).toHaveText("layers.1.norm2");
  await expect(app.selected).toBeInViewport();
  await app.page.goBack();
  await expect(app.page.getByLabel("Colour by")).toHaveValue("kind");
  await app.page.goBack();
  await expect(app.selected).toHaveCount(0);
  await app.page.goBack();
  await expect(app.boxes("aten::mul")).toHaveCount(1);
  await app.page.evaluate(() => history.go(4));
  await expect(app.fact("Module")).toHaveText("layers.3.norm1");
  await expect(app.page.getByLabel("Colour by")).toHaveValue("parameters");

  await app.page.reload();
  await expect(app.page.getByText("Open transformer.pt again")).toBeVisible();
  await app.open(exampleFile("transformer.pt"));
  await expect(app.fact("Module")).toHaveText("layers.3.norm1");
  await app.page.getByLabel("Colour by").selectOption("kind");
});

test.describe("the playground", () => {
  async function start(app: Driver): Promise<void> {
    await app.example("Playground");
    await editorOf(app).fill("def f(x):\n    return x.erf()");
    await expect(app.boxes("aten::erf")).toHaveCount(1);
    await app.button("Inspector").click();
    await apply(app, "float32[6,7]");
    await expect(app.graph).toContainText("6×7");
  }

  async function type(app: Driver, text: string): Promise<void> {
    await editorOf(app).press("Control+End");
    await app.page.keyboard.type(text);
  }

  test("keeps the inputs of a function that is renamed", async ({ app }) => {
    await start(app);
    await editorOf(app).fill("def renamed(x):\n    return x.relu()");
    await expect(app.boxes("aten::relu")).toHaveCount(1);
    await expect(app.graph).toContainText("6×7");
  });

  test("marks a graph that is out of date", async ({ app }) => {
    await start(app);
    await type(app, " + oops");
    await expect(app.page.getByText("Out of date")).toBeVisible();
    await editorOf(app).fill("def f(x):\n    return x.sin()");
    await expect(app.page.getByText("Out of date")).toHaveCount(0);
  });

  test("keeps its undo history behind the IR tab", async ({ app }) => {
    await start(app);
    // One insertion is one step of undo, however long the keys would take.
    await editorOf(app).press("Control+End");
    await app.page.keyboard.insertText(" + oops");
    await app.button("IR").click();
    await app.button("Python").click();
    await editorOf(app).press("Control+z");
    await expect(editorOf(app)).not.toContainText("oops");
  });

  test("keeps what was typed just before a reload", async ({ app }) => {
    await start(app);
    await type(app, " + 1");
    await app.page.reload();
    await expect(editorOf(app)).toContainText("x.erf() + 1");
    await app.expectState("drawn");
  });

  test("keeps the inputs over a reload with an error in the text", async ({ app }) => {
    await start(app);
    const address = app.page.url();
    await type(app, " + oops");
    await expect(app.source.getByRole("alert")).toContainText("oops");
    await expect(app.page).not.toHaveURL(address);
    await app.page.reload();
    await app.expectState("error");
    await expect(editorOf(app)).toContainText("x.erf() + oops");
    await editorOf(app).fill("def f(x):\n    return x.sin()");
    await expect(app.boxes("aten::sin")).toHaveCount(1);
    await expect(app.graph).toContainText("6×7");
  });

  test("keeps what was typed just before Back", async ({ app }) => {
    await app.example("Playground");
    await type(app, "# last words");
    await app.page.goBack();
    await expect(editorOf(app)).toHaveCount(0);
    await app.page.goForward();
    await expect(editorOf(app)).toContainText("# last words");
  });
});

test("the arrow keys work after a search", async ({ app }) => {
  await app.example("Residual CNN");
  await app.find("block1.conv1");
  await expect(app.graph).toBeFocused();
  await expect(app.selected).toHaveAttribute("data-node", "block1/conv1");
  await app.page.keyboard.press("ArrowDown");
  await expect(app.selected).toHaveAttribute("data-node", "block1/norm1");
});

test("a highlighted row of the module tree can be selected", async ({ app }) => {
  await app.example("Residual CNN");
  await app.find("block1.conv1");
  await app.box("block1/add").click();
  await app.modules.getByRole("treeitem", { name: "block1", selected: true }).click();
  await expect(app.selected).toHaveAttribute("data-node", "block1");
});

test("a layout to the right is walked with the right arrow", async ({ app }) => {
  await app.example("Residual CNN");
  await app.find("block1.conv1");
  await app.button("Lay out from left to right").click();
  await app.settle();
  const before = await app.selected.boundingBox();
  const next = await app.box("block1/norm1").boundingBox();
  expect(next?.x).toBeGreaterThan((before?.x ?? 0) + (before?.width ?? 0));
  await app.graph.press("ArrowRight");
  await expect(app.selected).toHaveAttribute("data-node", "block1/norm1");
  await expect(app.selected).toBeInViewport();
  await app.button("Lay out from top to bottom").click();
});

test("exact counts need no mouse", async ({ app }) => {
  await app.open(exampleFile("cnn.pt"));
  await expect(app.inspector.locator(".totals div").first()).toContainText(/16,306$/);
});

test("search knows the usual words for layers", async ({ app }) => {
  await app.example("Residual CNN");
  await app.page.getByRole("combobox", { name: /^Search/ }).fill("convolution");
  await expect(app.page.getByRole("listbox").getByRole("option").first()).toContainText(/conv2d/i);
});

test("long names wrap between their parts", async ({ app }) => {
  const name = "a_model_whose_descriptive_filename_overflows_narrow_inspectors_everywhere.pt";
  await app.open({ name, mimeType: "application/octet-stream", buffer: await readFile(exampleFile("cnn.pt")) });
  await expect(app.fact("Name")).toHaveText(name);
  const lines = await app.fact("Name").evaluate((element) => {
    const byTop = new Map<number, string>();
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      for (const [index, character] of [...String(node.textContent)].entries()) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + 1);
        const { top } = range.getBoundingClientRect();
        byTop.set(top, (byTop.get(top) ?? "") + character);
      }
    }
    return [...byTop.values()];
  });
  expect(lines.length).toBeGreaterThan(1);
  for (const line of lines.slice(0, -1)) expect(line).toMatch(/[_.]$/);
});

test("a browser that is too old is told so", async ({ fresh: app, context }) => {
  await context.route(/\.wasm/, (route) => route.abort());
  await app.page.addInitScript(() => {
    Reflect.deleteProperty(Document.prototype, "adoptedStyleSheets");
    Reflect.deleteProperty(window, "CompressionStream");
  });
  await app.page.goto("./");
  await expect(app.page.getByText(/too old.*Safari 16\.4/)).toBeVisible();
});
