// The PyTorch tab of the source pane.
import { fixture } from "../support/paths.ts";
import { expect, test } from "./viewer/driver.ts";

test("a trace opens on PyTorch code, which is linked with the boxes and downloads", async ({ app }) => {
  await app.open(fixture("analysis/net_traced.pt"));
  await app.button("Source").click();
  const tabs = app.source.getByRole("group", { name: "Language" }).getByRole("button");
  await expect(tabs).toHaveText(["PyTorch", "Python", "TorchScript", "IR"]);
  await expect(tabs.first()).toHaveAttribute("aria-pressed", "true");

  const marked = app.source.locator(".marked-line").first();
  await app.find("head");
  await expect(marked).toContainText("self.head(");
  await app.source.locator(".cm-line", { hasText: "self.stem = nn.Conv2d(" }).click();
  await expect(app.selected).toContainText("Conv2d");
  await app.expectAccessible();

  const { name, bytes } = await app.downloaded(() => app.button("Download code and weights").click());
  expect(name).toBe("net_traced-pytorch.zip");
  expect(bytes.includes("weights.safetensors")).toBe(true);
  expect(bytes.includes("def load(")).toBe(true);

  await app.example("Residual CNN");
  await app.button("Source").click();
  await expect(app.source.getByRole("group", { name: "Language" }).getByRole("button").first()).toHaveText("Python");
});
