// Each kind of file opens in the page, and deep nesting is refused before it can end Python's stack.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fixture, python, root } from "../support/paths.ts";
import { expect, test } from "./viewer/driver.ts";

const MAKE_DEEP_FILES = `
import base64, json, hostile
deep = {name: make for name, (make, phrase) in hostile.QUICK.items() if "nested" in phrase}
print(json.dumps({name: base64.b64encode(make()).decode() for name, make in deep.items()}))
`;

for (const name of ["net.pt2", "era_2.1.pt2", "script.ff", "package.pt"]) {
  test(`${name} is drawn`, async ({ app }) => {
    await app.open(fixture(`formats/${name}`));
    await expect(app.boxes("aten::add").first()).toBeAttached();
  });
}

test("deep nesting is refused by its limit, and the next file opens", async ({ app }) => {
  const made = execFileSync(python, ["-c", MAKE_DEEP_FILES], { cwd: join(root, "scripts/fuzz"), maxBuffer: 1 << 26 });
  const files = Object.entries(JSON.parse(made.toString()) as Record<string, string>);
  expect(files.length).toBeGreaterThan(5);
  for (const [name, content] of files) {
    const buffer = Buffer.from(content, "base64");
    await app.page.setInputFiles("input[type=file]", { name, mimeType: "application/octet-stream", buffer });
    await expect(app.page.locator("body")).toContainText(name);
    await expect(app.page.locator("html")).not.toHaveAttribute("data-state", "busy");
    await expect(app.page.locator("body"), name).toContainText(/nested (deeper than the limit|more than)/);
  }
  await app.open(fixture("formats/script.pt"));
});
