// The promises of docs/formats.md hold in the page, and deep nesting is refused before it can end Python's stack.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fixture, python, root } from "../support/paths.ts";
import { expect, test } from "./viewer/driver.ts";

const MAKE_DEEP_FILES = `
import base64, json, hostile
deep = {name: make for name, (make, phrase) in hostile.QUICK.items() if "nested" in phrase}
print(json.dumps({name: base64.b64encode(make()).decode() for name, make in deep.items()}))
`;

/** What `documented.py` records of the command. `weights` names the file that it saved. */
interface Answer {
  refusal?: string;
  member?: string;
  format?: string;
  parameters?: number;
  warnings?: string[];
  weights?: string;
}

const OPERATORS = {
  "net.pt2": ["aten::add", "aten::mean"],
  "era_2.1.pt2": ["aten::add", "prim::If"],
  "control.pt2": ["prim::If", "prim::Loop", "higher_order::map_impl"],
  "counter.pt2": ["prim::SetAttr"],
  "script.ff": ["aten::add", "aten::mean"],
  "package.pt": ["aten::add", "aten::mean"],
};

for (const [name, kinds] of Object.entries(OPERATORS)) {
  test(`${name} is drawn`, async ({ app }) => {
    await app.open(fixture(`formats/${name}`));
    for (const kind of kinds) await expect(app.boxes(kind).first(), kind).toBeAttached();
  });
}

test("each kind of file gives the command's answer, and the same weights byte for byte", async ({ app }) => {
  test.slow();
  const folder = test.info().outputPath("files");
  mkdirSync(folder, { recursive: true });
  const made = execFileSync(python, [join(root, "tests/formats/documented.py"), folder], { encoding: "utf-8" });
  const answers = Object.entries(JSON.parse(made) as Record<string, Answer>);
  expect(answers.filter(([, answer]) => answer.refusal).length).toBeGreaterThan(40);
  expect(answers.filter(([, answer]) => answer.weights).length).toBeGreaterThan(35);
  for (const [name, { refusal, member, format, parameters, warnings, weights }] of answers) {
    await test.step(name, async () => {
      await app.button(/back to the start/).click();
      await app.page.setInputFiles("input[type=file]", join(folder, name));
      if (member) await app.button(member).click();
      if (refusal) return expect(app.page.getByRole("alert")).toContainText(refusal, { ignoreCase: true });
      await app.expectState("drawn");
      await expect(app.fact("Format")).toHaveText(format ?? "");
      if (parameters !== undefined) await expect(app.fact("Parameters")).toHaveText(`${parameters}`);
      for (const warning of warnings ?? []) await expect(app.inspector).toContainText(warning, { ignoreCase: true });
      if (!weights) return;
      const save = app.button("Save weights as safetensors");
      if (parameters !== undefined) await app.button("Save the picture").click();
      const { bytes } = await app.downloaded(() => save.click());
      expect(bytes.equals(readFileSync(join(folder, weights)))).toBe(true);
    });
  }
});

test("the values of each plain dtype are those that PyTorch saved", async ({ app }) => {
  const saved: Record<string, [string, number[], string]> = JSON.parse(
    readFileSync(fixture("formats/tensors.json"), "utf8"),
  );
  const plain = Object.entries(saved).filter(([name, [dtype]]) => name === dtype && /^(b?float|u?int)/.test(name));
  expect(plain.length).toBeGreaterThan(10);
  await app.open(fixture("formats/tensors.pt"));
  for (const [name, [dtype, , text]] of plain) {
    const values = text.replace(/[[\]]/g, "").split(",").map(Number).filter(Number.isFinite);
    await app.page.getByRole("treeitem", { name: new RegExp(`^${name}\\b`) }).click();
    await expect(app.fact("Type")).toHaveText(dtype);
    for (const [label, value] of Object.entries({ Minimum: Math.min(...values), Maximum: Math.max(...values) })) {
      const shown = async () => Number((await app.fact(label).innerText()).replaceAll(",", "")).toPrecision(4);
      await expect.poll(shown, { message: `${label} of ${name}` }).toBe(value.toPrecision(4));
    }
  }
});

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
