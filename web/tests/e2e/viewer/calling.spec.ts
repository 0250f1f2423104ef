// What the page says of a model for which nobody gave inputs.
import { fixture } from "../../support/paths.ts";
import { expect, test } from "./driver.ts";

test("a named size can be changed, and shapes, cost and the link follow", async ({ app }) => {
  await app.open(fixture("calling/unet.pt"));
  await expect(app.inspector).toContainText("x: float32[N, 3, H, W]");
  await expect(app.graph).toContainText("1×3×224×224");
  await expect(app.inspector.getByRole("img", { name: "Cost against H" })).toBeVisible();
  const [flops, memory] = await Promise.all(
    ["flops", "bytes"].map((series) => app.inspector.locator(`.cost-plot .${series} polyline`).boundingBox()),
  );
  expect(memory?.x).toBeGreaterThan((flops?.x ?? Number.NaN) + (flops?.width ?? 0));
  await app.expectAccessible();

  const height = app.inspector.getByRole("spinbutton", { name: "H" });
  const before = await app.inspector.locator("figcaption").textContent();
  await height.fill("64");
  await height.press("Enter");
  await expect(app.inspector.locator("figcaption")).toContainText("At H = 128");
  await expect(app.graph).toContainText("1×2×16×56");
  expect(await app.inspector.locator("figcaption").textContent()).not.toBe(before);
  await app.button("In Python").click();
  await expect(app.inspector).toContainText(/\(1, 3, 64, 224\)/);

  await height.fill("30");
  await height.press("Enter");
  await expect(app.inspector).toContainText("It needs H % 4 == 0.");
  await app.page.goBack();
  await expect(height).toHaveValue("64");
});
