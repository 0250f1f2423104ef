// Two models in one page: as a merged picture, as a tree, and saved as HTML.
import { readFile, writeFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { fixture } from "../support/paths.ts";
import { Driver, expect, test } from "./viewer/driver.ts";

const file = (name: string) => fixture(`diff/${name}`);

test("two dropped graphs are one picture, whose changes the keys step through", async ({ app, context }, info) => {
  const { page } = app;
  const files = await Promise.all(
    ["base.pt", "edited.pt"].map(async (name) => ({ name, bytes: [...(await readFile(file(name)))] })),
  );
  const dataTransfer = await page.evaluateHandle((given) => {
    const transfer = new DataTransfer();
    for (const { name, bytes } of given) transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
  }, files);
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await app.expectState("drawn");
  await expect(app.box("blocks")).toContainText("+2 −1 ~2");
  await expect(app.box("blocks/2")).toContainText("+ added");
  await expect(app.box("blocks/2")).toHaveClass(/jv-of-added/);
  await expect(app.fact("Parameters")).toHaveText("267 → 327 (+60)");

  await page.keyboard.press("n");
  await expect(app.selected).toContainText("− removed");
  await page.keyboard.press("n");
  await expect(app.selected).toContainText("GELU");
  await page.keyboard.press("n");
  await expect(page.getByText("Change 3 of 5")).toBeVisible();
  await expect(app.inspector).toContainText("eps 1e-05 → 0.001");
  await page.keyboard.press("b");
  await expect(app.selected).toContainText("GELU");
  await app.expectAccessible();

  await app.button("Swap old and new").click();
  await expect(app.box("blocks")).toContainText("+1 −2 ~2");

  const { bytes } = await app.downloaded(() => app.button("Save the comparison as HTML").click());
  await writeFile(info.outputPath("comparison.html"), bytes);
  const saved = new Driver(await context.newPage());
  await saved.page.goto(pathToFileURL(info.outputPath("comparison.html")).href);
  await expect(saved.box("blocks")).toContainText("+1 −2 ~2");
  await saved.page.getByRole("tree", { name: "Changes" }).getByText("blocks.2").first().click();
  await saved.inspector.getByRole("button", { name: /conv\.\s*weight/ }).click();
  await expect(saved.inspector.getByRole("img", { name: /^Histograms/ })).toBeVisible();
  expect(saved.faults).toEqual([]);
});

test("Compare takes a second file, and boxes show how far their weights moved", async ({ app }) => {
  const { page } = app;
  await app.open(file("base_traced.pt"));
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    app.button("Compare with a newer file").click(),
  ]);
  await chooser.setFiles(file("tuned.pt"));
  await page.getByRole("tree", { name: "Changes" }).getByText("blocks.3.conv").click();
  await expect(app.fact("Relative difference")).toHaveText("25%");
  await expect(app.inspector.getByRole("img", { name: /^Histograms/ }).locator("path")).toHaveCount(2);
  await page.getByRole("combobox", { name: "Colour by" }).selectOption("moved");
  await expect(app.box("blocks/3/conv")).toHaveClass(/jv-heat-5/);
  await expect(app.box("blocks/3/norm")).toHaveClass(/jv-heat-0/);
});

test("two checkpoints at two addresses are one tree", async ({ fresh: app, context }) => {
  const { page } = app;
  for (const name of ["base.pth", "tuned.pth"])
    await context.route(`**/models/${name}`, (route) => route.fulfill({ path: file(name) }));
  await page.goto("./?url=models/base.pth&url=models/tuned.pth");
  await app.expectState("drawn");
  const tree = page.getByRole("tree", { name: "Changes" });
  await expect(tree.getByRole("treeitem", { name: /^model/ })).toContainText("~4");
  await page.getByLabel("Hide what is equal").check();
  await expect(tree.getByRole("treeitem", { name: /stem/ })).toHaveCount(0);
  await app.button("Next change").click();
  await expect(tree.getByRole("treeitem", { selected: true })).toContainText("running_var");
  await expect(app.fact("Largest difference")).toHaveText("0.5");
  await app.expectAccessible();
});
