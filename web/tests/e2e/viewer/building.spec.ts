// An ordinary nn.Module: pasted, chosen among several, and joined to its weights.
import { readFileSync } from "node:fs";
import { fixture } from "../../support/paths.ts";
import { expect, test } from "./driver.ts";

const text = (name: string) => readFileSync(fixture(`eager/${name}.txt`), "utf8");
const file = (name: string, buffer: Buffer) => ({ name, mimeType: "application/octet-stream", buffer });
const saved = (name: string) => file(name, readFileSync(fixture(`eager/${name}`)));

test("a pasted module is drawn with shapes, and the build field chooses what is built", async ({ app }) => {
  await app.example("Your own nn.Module");
  const editor = app.page.getByRole("textbox", { name: "Playground" });
  const build = app.page.getByRole("textbox", { name: "Build" });
  await expect(build).toHaveValue("UNet()");

  await editor.fill(text("fashion_cnn"));
  await expect(build).toHaveValue("Net()");
  await expect(app.graph).toContainText("1×8×28×28");
  await app.boxes("aten::log_softmax").click();
  await expect(app.source.locator(".marked-line")).toContainText("F.log_softmax");
  await build.fill("Net(num_classes=77)");
  await build.press("Enter");
  await expect(app.graph).toContainText("1×77");
  await app.expectAccessible();
  await app.page.reload();
  await expect(app.graph).toContainText("1×77");

  await build.fill("");
  await build.press("Enter");
  await editor.fill(text("rnn_tagger"));
  await expect(app.source.getByRole("alert")).toContainText("Tagger needs arguments");
  await app.page.getByRole("combobox", { name: "Models in the source" }).selectOption({ index: 1 });
  await expect(build).toHaveValue("Tagger(n_words=..., n_chars=..., n_tags=...)");
  for (const size of ["50", "20", "9"]) {
    await expect
      .poll(() => build.evaluate((field: HTMLInputElement) => field.value[field.selectionStart ?? 0]))
      .toBe(".");
    await app.page.keyboard.type(size);
    await app.page.keyboard.press("Enter");
  }
  await expect(app.graph).toContainText("char_rnn");
});

test("source and weights are opened together, and a pickled module asks for its classes", async ({ app }) => {
  const source = file("small.py", Buffer.from(text("small")));
  const bar = app.page.getByRole("region", { name: "Source and weights" });
  await app.open(source);
  const weights = app.page.waitForEvent("filechooser");
  await app.button("Add weights…").click();
  await (await weights).setFiles(saved("mismatched.pt"));
  await expect(bar).toContainText("7 of 9 tensors joined");
  await expect(bar).toContainText("Missing in the weights (1): norm.bias");
  await expect(app.boxes("aten::conv2d")).toHaveCount(1);

  await app.open(saved("own_classes.pt"));
  await expect(app.page.getByText(/holds no graph.*small\.Net, small\.Gate/)).toBeVisible();
  const chooser = app.page.waitForEvent("filechooser");
  await app.button("Add source…").click();
  await (await chooser).setFiles(source);
  await expect(app.boxes("aten::conv2d")).toHaveCount(1);
});
