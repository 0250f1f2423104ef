// The panels around a drawn model.
import { inflateSync } from "node:zlib";
import { exampleFile, expect, test, viewerFile } from "./driver.ts";

test("the picker lists methods with their signatures", async ({ app }) => {
  await app.example("Decoder");
  await expect(app.boxes("prim::Loop")).toHaveCount(1);
  await expect(app.boxes("aten::append")).toHaveCount(1);
  await app.button(/^Method or function/).click();
  await expect(app.page.getByRole("option", { name: "Decoder.step" })).toContainText(
    "step(self, token: Tensor, state: Tensor) -> Tuple[Tensor, Tensor]",
  );
  await app.expectAccessible();
  await app.page.keyboard.type("decoder.step");
  await app.page.keyboard.press("Enter");
  await expect(app.boxes("prim::Loop")).toHaveCount(0);
  await expect(app.boxes("aten::argmax")).toHaveCount(1);
});

test("inputs give shapes and FLOPs, and bad ones give the reason", async ({ app }) => {
  await app.open(exampleFile("cnn.pt"));
  const field = app.inspector.getByRole("combobox", { name: "image" });
  await expect(field).toHaveValue("float32[1,3,224,224]");
  const apply = async (text: string) => {
    await field.fill(text);
    await field.press("Enter");
  };

  await apply("float32[2,3,8,8]");
  await expect(app.graph).toContainText("2×12×8×8");
  await expect(app.inspector.getByRole("region", { name: "Returns" })).toContainText("float32[2,10]");
  // The stem has 12×3×3×3 weights and 12 biases, and makes 2×12×8×8 values from 27 products each.
  await expect(app.modules.getByRole("treeitem", { name: "stem" })).toHaveText(/336\s*82.9 K/);

  await apply("flaot32[2]");
  await expect(field).toHaveAttribute("aria-invalid", "true");
  await expect(app.inspector.getByRole("alert")).toContainText("float32");
  await apply("float32[1,5,8,8]");
  await expect(app.inspector.getByRole("alert")).toContainText(/stem.*3.*5/i);
  await app.button("Reset").click();
  await expect(field).toHaveValue("float32[1,3,224,224]");
});

test("the exact IR and the colouring can be switched", async ({ app }) => {
  await app.example("Residual CNN");
  await expect(app.boxes("prim::CallMethod")).toHaveCount(0);
  await app.button("Exact").click();
  await expect(app.boxes("prim::CallMethod").first()).toBeVisible();
  await app.find("batch_norm block2.norm1");
  await expect(app.fact("Module")).toHaveText("block2.norm1");
  await app.button("Simplified").click();
  await expect(app.boxes("prim::CallMethod")).toHaveCount(0);

  const looks = () => app.box("stem").getAttribute("class");
  const byKind = await looks();
  await app.page.getByLabel("Colour by").selectOption("flops");
  await expect.poll(looks).not.toBe(byKind);
  await app.page.getByLabel("Colour by").selectOption("kind");
});

test("the module tree and the graph select each other", async ({ app }) => {
  await app.example("Residual CNN");
  await app.modules.getByRole("treeitem", { name: "classifier" }).click();
  await expect(app.selected).toHaveAttribute("data-kind", "aten::linear");
  await app.modules.getByRole("treeitem", { name: "block1" }).click();
  await expect(app.fact("Class")).toHaveText("models.ResidualBlock");
  await expect(app.fact("Parameters")).toHaveText("2,640");
  await app.box("block1/conv1").click();
  await expect(app.modules.getByRole("treeitem", { selected: true })).toContainText("conv1");

  await app.modules.focus();
  await app.page.keyboard.press("ArrowDown");
  await app.page.keyboard.press("Enter");
  await expect(app.selected).toHaveAttribute("data-node", "block1/norm1");
});

test("the inspector shows an operator and its weight", async ({ app }) => {
  await app.example("Residual CNN");
  await app.box("stem").getByText("Conv2d", { exact: true }).click();
  await expect(app.inspector.getByRole("region", { name: "Schema" })).toContainText("aten::conv2d(Tensor input");
  await expect(app.inspector.getByRole("region", { name: "Arguments" })).toContainText(/padding int\[\]\[1, 1\]/);
  await expect(app.inspector.getByRole("region", { name: "Results" })).toContainText("float32[1,12,32,32]");

  await app.inspector.getByRole("button", { name: "stem.weight" }).click();
  await expect(app.fact("Shape")).toHaveText("12×3×3×3");
  const first = Number(await app.inspector.getByRole("cell").first().textContent());
  const { name, bytes } = await app.downloaded(() => app.button("Download .npy").click());
  expect(name).toBe("stem.weight.npy");
  expect(bytes.toString("latin1")).toContain("'shape': (12, 3, 3, 3)");
  expect(bytes.readFloatLE(bytes.length - 4 * 324)).toBeCloseTo(first, 5);

  await app.expectAccessible();
  await app.button("Switch to the dark theme").click();
  await app.expectAccessible();
  await app.button("Switch to the light theme").click();
});

test("an extra file can be read and saved", async ({ app }) => {
  await app.open(viewerFile("marked.pt"));
  await app.button("labels.txt").click();
  const { bytes } = await app.downloaded(() => app.button("Download").click());
  expect(bytes.toString()).toMatch(/^cat\ndog\n/);
});

test("search opens the way into closed groups", async ({ app }) => {
  await app.example("Transformer");
  await app.button("Close all groups").click();
  await expect(app.boxes("aten::linear")).toHaveCount(1);
  await app.page.keyboard.press("/");
  await app.page.keyboard.type("layers.3.attention.key.weight");
  await expect(app.page.getByRole("listbox").getByRole("option")).toHaveText([/key\.weight.*24×24/]);
  await app.expectAccessible();
  await app.page.keyboard.press("Enter");
  await expect(app.selected).toBeInViewport();
  await expect(app.fact("Module")).toHaveText("layers.3.attention.key");
  await expect(app.fact("Values")).toHaveText("576");

  await app.page.getByRole("combobox", { name: /^Search/ }).fill("no such thing");
  await expect(app.page.getByText("No operator, module or weight matches.")).toBeVisible();

  await app.open(viewerFile("marked.pt"));
  await app.find("spare.bias");
  await expect(app.fact("In the picture")).toHaveText("no");
  await expect(app.fact("Values")).toHaveText("2");
});

test("the source pane marks a node's lines, and a line selects its nodes", async ({ app }) => {
  await app.example("Residual CNN");
  await app.button("Source").click();
  await app.box("stem").getByText("Conv2d", { exact: true }).click();
  const marked = app.source.locator(".marked-line").first();
  await expect(marked).toContainText("F.conv2d(");
  await app.button("TorchScript").click();
  await expect(marked).toContainText("torch.conv2d(");
  await app.button("IR").click();
  await expect(marked).toContainText("aten::conv2d(");
  await app.button("Python").click();
  await app.source.getByRole("button", { name: /your code/ }).click();
  await expect(marked).toContainText("self.block1(self.stem(image))");
  await app.expectAccessible();

  await app.source.getByText("torch.flatten").click();
  await expect(app.selected).toHaveAttribute("data-node", "pool");
  await app.source.getByText("torch.flatten").click();
  await expect(app.selected).toHaveAttribute("data-kind", "aten::flatten");
  await app.button("IR").click();
  await app.source.locator(".cm-line", { hasText: "prim::CallMethod" }).last().click();
  await expect(app.selected).toHaveAttribute("data-node", "classifier");
});

test("the keyboard reaches everything, with visible focus", async ({ app }) => {
  await app.example("Residual CNN");
  const { keyboard } = app.page;
  await keyboard.press("?");
  await expect(app.page.getByRole("dialog")).toContainText("Switch between simplified and exact");
  await app.expectAccessible();
  await keyboard.press("Escape");
  await expect(app.page.getByRole("dialog")).toHaveCount(0);

  await keyboard.press("m");
  await expect(app.modules).toHaveCount(0);
  await keyboard.press("g");
  await keyboard.press("Home");
  await keyboard.press("ArrowDown");
  await expect(app.fact("Module")).toHaveText("stem");
  await keyboard.press("Shift+Tab");
  await expect(app.page.locator(":focus")).toHaveCSS("outline-style", "solid");
  await keyboard.press("Tab");
  await keyboard.press("x");
  await expect(app.button("Exact")).toHaveAttribute("aria-pressed", "true");
  await keyboard.press("t");
  await expect(app.page.locator(".jitscope")).toHaveAttribute("data-theme", "dark");
  await keyboard.press("t");
});

test("a picture taller than any canvas is saved uncut", async ({ app }) => {
  await app.open(viewerFile("deep.pt"));
  await app.button("Open all groups").click();
  await expect(app.page.locator('[data-node][aria-expanded="false"]')).toHaveCount(0);
  await app.button("Save the picture").click();
  const svg = (await app.downloaded(() => app.button("Save as SVG").click())).bytes.toString();
  expect(svg.match(/aten::cos/g)).toHaveLength(700);

  await app.button("Save the picture").click();
  const { name, bytes } = await app.downloaded(() => app.button("Save as PNG").click());
  const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  expect(name).toBe("deep.png");
  expect(height).toBeGreaterThan(65_535);
  const data: Buffer[] = [];
  for (let at = 8; at < bytes.length; at += bytes.readUInt32BE(at) + 12) {
    if (bytes.toString("latin1", at + 4, at + 8) === "IDAT")
      data.push(bytes.subarray(at + 8, at + 8 + bytes.readUInt32BE(at)));
  }
  const rows = inflateSync(Buffer.concat(data));
  expect(rows.length).toBe(height * (1 + 4 * width));
  // A blank end would hold the few bytes of the background alone.
  expect(new Set(rows.subarray(-200 * (1 + 4 * width))).size).toBeGreaterThan(50);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 375, height: 720 }, hasTouch: true, isMobile: true, colorScheme: "dark" });

  test("panels are sheets under the graph, and touch works", async ({ fresh: app }) => {
    await app.page.goto("./?example=cnn");
    await app.expectState("drawn");
    await expect(app.page.locator(".jitscope")).toHaveAttribute("data-theme", "dark");
    await expect(app.inspector).toHaveCount(0);
    await app.box("stem").getByText("Conv2d", { exact: true }).tap();
    await expect(app.fact("Module")).toHaveText("stem");
    await app.button("Modules").tap();
    await expect(app.inspector).toHaveCount(0);
    await app.modules.getByRole("treeitem", { name: "block1" }).tap();
    await expect(app.selected).toHaveAttribute("data-node", "block1");
    for (const control of await app.page.locator("header button:visible, .stage-bar :is(button, select)").all()) {
      await expect(control).toBeInViewport({ ratio: 1 });
    }
    await app.expectAccessible();
  });
});
