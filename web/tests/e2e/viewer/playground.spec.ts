// Typing TorchScript, and the compiler inside Pyodide.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { python, root } from "../../support/paths.ts";
import { expect, test, viewerFile } from "./driver.ts";

test("the graph follows the text, and an error keeps the last good graph", async ({ app }) => {
  await app.example("Playground");
  await expect(app.boxes("aten::softmax")).toHaveCount(1);
  await app.settle();
  await expect(app.boxes("prim::If")).toHaveCount(1);
  const editor = app.page.getByRole("textbox", { name: "Playground" });

  await editor.fill("def f(x):\n    return x.relu()");
  await expect(app.boxes("aten::relu")).toHaveCount(1);
  await editor.press("Control+End");
  await app.page.keyboard.type(" + oops");
  await expect(app.source.locator(".cm-lintRange-error")).toHaveText("oops");
  await expect(app.source.getByRole("alert")).toContainText("oops");
  await expect(app.boxes("aten::relu")).toHaveCount(1);
  await app.expectAccessible();

  await editor.fill("def f(x):\n    y = x.tanh()\n    return y * 2");
  await expect(app.source.getByRole("alert")).toHaveCount(0);
  await expect(app.boxes("aten::relu")).toHaveCount(0);
  await app.boxes("aten::mul").click();
  await expect(app.source.locator(".marked-line")).toHaveText("    return y * 2");
  await app.source.locator(".cm-line", { hasText: "tanh" }).click();
  await expect(app.selected).toHaveAttribute("data-kind", "aten::tanh");
});

test("a link restores the text, and one of version 1 still opens", async ({ app }) => {
  await app.example("Playground");
  const editor = app.page.getByRole("textbox", { name: "Playground" });
  await editor.fill("def f(x):\n    return x.erf()  # é");
  await expect(app.boxes("aten::erf")).toHaveCount(1);
  await app.button("Copy a link to this view").click();
  await expect(app.page.getByText("The link is copied.")).toBeVisible();
  const link = await app.page.evaluate(() => navigator.clipboard.readText());

  await app.page.goto(`./${readFileSync(viewerFile("version1.link"), "utf8").trim()}`);
  await expect(app.selected).toHaveAttribute("data-kind", "aten::sigmoid");
  await expect(app.graph).toContainText("2×3");
  await app.page.goto(link.slice(0, -12));
  await expect(app.page.getByRole("alert")).toContainText("This link is damaged");
  await app.page.goto(link);
  await expect(editor).toContainText("x.erf()  # é");
  await expect(app.boxes("aten::erf")).toHaveCount(1);
  await app.button(/back to the start/).click();
  await app.page.goBack();
  await expect(editor).toContainText("x.erf()");
});

const IN_CPYTHON = `
import json, sys
from jitscope.view.session.session import Session

session, exchanges = Session(), []

def ask(**request):
    exchanges.append([json.dumps(request), session.handle(json.dumps(request))])
    return json.loads(exchanges[-1][1]).get("ok")

for text in json.load(sys.stdin):
    for function in ask(op="compile", text=text) and ask(op="functions") or []:
        ask(op="locate", id="", view={"function": function["name"], "exact": True, "inputs": None})
print(json.dumps(exchanges))
`;

test("the compiler's own cases give the same IR in Pyodide as in CPython", async ({ fresh: app }) => {
  const folder = join(root, "tests/compiler/cases");
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".py"));
  const exchanges: [request: string, answer: string][] = JSON.parse(
    execFileSync(python, ["-c", IN_CPYTHON], {
      input: JSON.stringify(names.map((name) => readFileSync(join(folder, name), "utf8"))),
      env: { ...process.env, PYTHONPATH: join(root, "pycore") },
      maxBuffer: 1 << 30,
    }).toString(),
  );
  const irOf = (answer: string): string | undefined => JSON.parse(answer).ok?.[0]?.ir?.source.text;
  expect(exchanges.filter(([, answer]) => irOf(answer)).length).toBeGreaterThan(names.length);

  // The page keeps its worker to itself, so this notes which one it sends requests to.
  await app.page.addInitScript(() => {
    const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function (this: Worker, message, options) {
      if (message?.path?.[0] === "send") Object.assign(window, { pythonWorker: this });
      post.call(this, message, options as StructuredSerializeOptions);
    };
  });
  await app.page.goto("./?example=playground");
  await app.expectState("drawn");
  // The example is drawn before Python runs. An edit has to wait for it.
  await app.page.getByRole("textbox", { name: "Playground" }).fill("def f(x):\n    return x.erf()");
  await app.boxes("aten::erf").waitFor();
  const answers = await app.page.evaluate(
    async (requests) => {
      const worker: Worker = Reflect.get(window, "pythonWorker");
      const waiting = new Map<string, (answer: string) => void>();
      worker.addEventListener("message", ({ data }) => waiting.get(data.id)?.(data.value));
      const send = (value: string, index: number) =>
        new Promise<string>((resolve) => {
          waiting.set(`test ${index}`, resolve);
          worker.postMessage({
            id: `test ${index}`,
            type: "APPLY",
            path: ["send"],
            argumentList: [{ type: "RAW", value }],
          });
        });
      return Promise.all(requests.map(send));
    },
    exchanges.map(([request]) => request),
  );
  expect(answers.map(irOf)).toEqual(exchanges.map(([, answer]) => irOf(answer)));
});
