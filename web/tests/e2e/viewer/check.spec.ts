import { fixture } from "../../support/paths.ts";
import { expect, test } from "./driver.ts";

/** A safetensors file of zeros that ends in one NaN. */
function weights(count: number): Buffer {
  const header = Buffer.from(JSON.stringify({ w: { dtype: "F32", shape: [count], data_offsets: [0, 4 * count] } }));
  const file = Buffer.alloc(8 + header.length + 4 * count);
  file.writeBigUInt64LE(BigInt(header.length));
  header.copy(file, 8);
  file.writeFloatLE(Number.NaN, file.length - 4);
  return file;
}

test("a finding leads to its box, and weights are read only when asked", async ({ app }) => {
  const panel = app.page.getByRole("complementary", { name: "Check" });
  for (const [name, title, kind] of [
    ["fixed-batch.view.traced.pt", "Fixed batch size", "aten::view"],
    ["training-mode.dropout.exported.pt2", "Training mode", "aten::dropout"],
  ]) {
    await app.open(fixture(`hazards/${name}`));
    await app.button("Check").click();
    await panel.getByRole("region", { name: title }).getByRole("button").click();
    await expect(app.selected).toHaveAttribute("data-kind", kind);
  }

  await app.open({ name: "big.safetensors", mimeType: "application/octet-stream", buffer: weights(12e6) });
  await app.button("Check").click();
  await expect(panel).toContainText("No findings so far.");
  // Both clicks fall within the first request, however fast the machine reads.
  await app.button("Read the weights").evaluate(async (button: HTMLElement) => {
    button.click();
    while (button.textContent !== "Cancel") await Promise.resolve();
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    button.click();
  });
  await app.button(/^Read the (rest|weights)$/).click();
  await expect(panel.getByRole("region", { name: "NaN or infinite weights" })).toContainText("1 NaN");
  await panel.getByRole("button", { name: "w", exact: true }).click();
  await expect(app.fact("Values")).toHaveText("12,000,000");
  await app.expectAccessible();
});

test("the Overview gives the peak of memory, and boxes are coloured by it", async ({ app }) => {
  await app.open(fixture("hazards/sound.tied.traced.pt"));
  await expect(app.fact("Peak")).toHaveText("56 B in head");
  await expect(app.inspector.locator(".cost-plot figcaption")).toContainText("memory");
  await app.page.getByLabel("Colour by").selectOption("memory");
  await expect(app.page.getByText("56 B live")).toBeVisible();
  await app.page.getByLabel("Colour by").selectOption("kind");
});
