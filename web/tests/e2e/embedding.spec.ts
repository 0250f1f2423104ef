// Graphs in other people's pages: the element, exports, Sphinx, MkDocs and notebooks.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, type Page } from "@playwright/test";
import { block, folderWithModel, shell } from "../support/manual.ts";
import { fixture, root } from "../support/paths.ts";
import { expectGraph, test } from "../support/watched.ts";

const PYTHON_PARTS = /\.wasm|\.whl|\.zip|python\.worker/;

const step = (heading: string, language: string) => block("embedding.md", heading, language);
const frameOf = (page: Page, index: number) => page.locator("jitscope-graph").nth(index).frameLocator("iframe");

async function expectGraphs(page: Page, count: number): Promise<void> {
  await expect(page.locator("jitscope-graph")).toHaveCount(count);
  for (const [index, graph] of (await page.locator("jitscope-graph").all()).entries()) {
    await graph.scrollIntoViewIfNeeded();
    await expectGraph(frameOf(page, index));
    await expect(graph).toHaveAttribute("data-state", "drawn");
  }
  await expect(frameOf(page, count - 1).locator('[data-kind="aten::sigmoid"]')).toBeVisible();
}

test("the manual's elements draw, with the site on another port and no CORS", async ({ page, host }, info) => {
  const folder = folderWithModel(info.outputPath());
  shell(step("Any HTML page", "sh"), folder);
  const [viewer, docs] = [await host(folder), await host(folder)];
  const html = step("Any HTML page", "html").replace("jitscope/jitscope.js", `${viewer.url}$&`);
  writeFileSync(join(folder, "index.html"), `<!doctype html><style>svg { display: none }</style>${html}`);
  await page.goto(docs.url);
  await expectGraphs(page, 3);
  expect((await page.locator("jitscope-graph").first().boundingBox())?.height).toBe(400);
  await expect(frameOf(page, 1).locator("[data-theme=dark]").first()).toBeVisible();
  await expect(frameOf(page, 1).getByText("8×3×32×32").first()).toBeAttached();
  expect(await page.evaluate(() => document.styleSheets.length + document.adoptedStyleSheets.length)).toBe(1);
});

test("the element waits to be seen, lets the page scroll, and follows its attributes", async ({
  page,
  host,
  requests,
  baseURL,
}, info) => {
  const folder = folderWithModel(info.outputPath());
  shell("jitscope export model.pt -o model.json", folder);
  const gap = '<div style="height: 3000px"></div>';
  const script = `<script src="${baseURL}jitscope.js"></script>`;
  writeFileSync(
    join(folder, "index.html"),
    `<!doctype html>${script}${gap}<jitscope-graph src="model.json"></jitscope-graph>${gap}`,
  );
  await page.goto((await host(folder)).url, { waitUntil: "networkidle" });
  expect(requests.filter((url) => /embed\.html|model\.json/.test(url))).toEqual([]);

  const graph = page.locator("jitscope-graph");
  const set = (name: string, value: string) =>
    graph.evaluate((element, [name, value]) => element.setAttribute(name, value), [name, value]);
  await graph.scrollIntoViewIfNeeded();
  await expectGraph(frameOf(page, 0));
  await graph.hover();
  const before = await page.evaluate(() => scrollY);
  await page.mouse.wheel(0, 100);
  await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(before);

  await set("theme", "dark");
  await expect(frameOf(page, 0).locator("[data-theme=dark]").first()).toBeVisible();
  await set("module", "nowhere");
  await expect(frameOf(page, 0).getByText(/no module named nowhere/)).toBeVisible();
  await expect(graph).toHaveAttribute("data-state", "error");
  await set("src", "absent.json");
  await expect(graph.getByRole("alert")).toContainText("404");
  expect(requests.filter((url) => PYTHON_PARTS.test(url))).toEqual([]);
});

test("a Sphinx build draws two graphs with no Python, served or from disk", async ({ page, host, requests }, info) => {
  const docs = folderWithModel(info.outputPath("docs"));
  writeFileSync(join(docs, "conf.py"), step("Sphinx", "python"));
  writeFileSync(join(docs, "index.rst"), ".. toctree::\n\n   guide/page\n");
  writeFileSync(join(folderWithModel(join(docs, "guide")), "page.rst"), step("Sphinx", "rst"));
  shell("sphinx-build -W docs html", info.outputPath());
  const { url } = await host(info.outputPath("html"), { prefix: "/en/latest/" });
  for (const address of [`${url}guide/page.html`, pathToFileURL(info.outputPath("html/guide/page.html")).href]) {
    await page.goto(address);
    await expectGraphs(page, 2);
  }
  expect(requests.filter((url) => PYTHON_PARTS.test(url))).toEqual([]);
});

test("a MkDocs build draws two graphs with no Python", async ({ page, host, requests }, info) => {
  writeFileSync(join(folderWithModel(info.outputPath("docs/guide")), "page.md"), step("MkDocs", "markdown"));
  // The default theme would fetch its highlighter from a CDN.
  writeFileSync(info.outputPath("mkdocs.yml"), `${step("MkDocs", "yaml")}theme: { name: mkdocs, highlightjs: false }`);
  shell("mkdocs build --strict", info.outputPath());
  await page.goto(`${(await host(info.outputPath("site"), { prefix: "/docs/" })).url}guide/page/`);
  await expectGraphs(page, 2);
  expect(requests.filter((url) => PYTHON_PARTS.test(url))).toEqual([]);
});

test("a model shows itself in a notebook's output", async ({ page }, info) => {
  const folder = folderWithModel(info.outputPath());
  writeFileSync(join(folder, "cell.py"), step("Jupyter", "python").replace(/(.+)\n$/, "print($1._repr_html_())"));
  await page.setContent(shell("python cell.py", folder));
  await expectGraph(page.frameLocator("iframe"));
});

test("an exported page keeps shapes, search and the inspector, and names stay text", async ({ page }, info) => {
  const folder = folderWithModel(info.outputPath());
  shell(
    "mv model.pt '<b>x.pt'; jitscope export '<b>x.pt' -o model.html --input 'float32[1,3,32,32]' --depth 0",
    folder,
  );
  await page.goto(pathToFileURL(join(folder, "model.html")).href);
  await expectGraph(page);
  await expect(page).toHaveTitle("<b>x.pt");
  await expect(page.getByText("1×3×32×32").first()).toBeAttached();
  await page.getByRole("combobox", { name: /search/i }).fill("conv2d");
  await page.getByRole("option").first().click();
  await expect(page.getByText("aten::conv2d").first()).toBeVisible();
});

test.describe("a graph in a page", () => {
  const graph = (src = "graph.html") => `<jitscope-graph src="${src}"></jitscope-graph>`;
  const STYLE = "<style>body { background: #fff } body[data-theme=dark] { background: oklch(20% 0 0) }</style>";
  let show: (body: string) => Promise<unknown>;

  test.use({ viewport: { width: 375, height: 1100 } });
  test.beforeEach(async ({ page, host, baseURL }, info) => {
    const folder = folderWithModel(info.outputPath());
    shell("jitscope export model.pt -o graph.html --depth all", folder);
    const { url } = await host(folder);
    show = (body) => {
      const head = `<!doctype html>${STYLE}<script src="${baseURL}jitscope.js"></script>`;
      writeFileSync(join(folder, "index.html"), head + body);
      return page.goto(url);
    };
  });

  test("follows the site's own switch of theme", async ({ page }) => {
    await page.emulateMedia({ colorScheme: "dark" });
    await show(graph());
    const viewer = frameOf(page, 0).locator(".jitscope");
    await expect(viewer).toHaveAttribute("data-theme", "light");
    await page.evaluate(() => document.body.setAttribute("data-theme", "dark"));
    await expect(viewer).toHaveAttribute("data-theme", "dark");
  });

  test("has its controls above the input on a phone", async ({ page }) => {
    await show(graph());
    const frame = frameOf(page, 0);
    await expectGraph(frame);
    const [bar, input] = await Promise.all(
      [".stage-bar", '[data-role="input"]'].map((selector) => frame.locator(selector).first().boundingBox()),
    );
    expect(input?.y).toBeGreaterThan((bar?.y ?? Number.NaN) + (bar?.height ?? 0));
  });

  test("keeps a long breadcrumb and the camera's buttons off the picture on a phone", async ({ page }, info) => {
    const model = join(root, "web/src/examples/transformer.pt");
    shell(`jitscope export '${model}' -o block.html --module layers.3.attention`, info.outputPath());
    await show(graph("block.html"));
    const frame = frameOf(page, 0);
    await expect(frame.locator(".jv-breadcrumb [aria-current]")).toBeInViewport({ ratio: 0.9 });
    const [crumbs, input, picture, buttons] = await Promise.all(
      [".jv-breadcrumb", '[data-role="input"]', ".jv-viewport", ".camera"].map((part) =>
        frame.locator(part).boundingBox(),
      ),
    );
    expect(input?.y).toBeGreaterThan((crumbs?.y ?? Number.NaN) + (crumbs?.height ?? 0));
    expect(buttons?.y).toBeGreaterThanOrEqual((picture?.y ?? Number.NaN) + (picture?.height ?? 0));
  });

  test("says that it is cut off", async ({ page }) => {
    await show(graph());
    const hint = frameOf(page, 0).getByRole("button", { name: /Show all/ });
    await hint.click();
    await expect(hint).toBeHidden();
  });

  test("is there for a printer, though it is never scrolled to", async ({ page }) => {
    await show(`<div style="height: 5000px"></div>${graph()}`);
    await expect(page.locator("jitscope-graph")).toHaveAttribute("data-state", "drawn");
  });

  test("names a file that is missing", async ({ page }) => {
    await show(graph("absent.html"));
    await expect(page.locator("jitscope-graph").getByRole("alert")).toContainText(/no graph at .*absent\.html/);
  });

  test("draws without URL.canParse, as in Safari 16", async ({ page }) => {
    await page.addInitScript(() => Reflect.deleteProperty(URL, "canParse"));
    await show(graph());
    await expectGraph(frameOf(page, 0));
  });
});

test("the element builds a module from its source", async ({ page, host, baseURL }, info) => {
  const folder = folderWithModel(info.outputPath());
  const lines = [
    "from torch import nn",
    "class Net(nn.Module):",
    "  def __init__(self, classes):",
    "    super().__init__()",
    "    self.head = nn.Linear(3, classes)",
    "  def forward(self, x):",
    "    return self.head(x)",
  ];
  writeFileSync(join(folder, "net.py"), lines.join("\n"));
  const html = `<script src="${baseURL}jitscope.js"></script><jitscope-graph src="net.py" build="Net(7)"></jitscope-graph>`;
  writeFileSync(join(folder, "index.html"), html);
  await page.goto((await host(folder)).url);
  await expectGraph(frameOf(page, 0));
  await expect(frameOf(page, 0).getByText("7×3", { exact: true })).toBeVisible();

  const graph = page.locator("jitscope-graph");
  await graph.evaluate((element) => element.setAttribute("build", "Net(classes=9)"));
  await expect(frameOf(page, 0).getByText("9×3", { exact: true })).toBeVisible();
  await graph.evaluate((element) => element.setAttribute("build", "Net()"));
  await expect(frameOf(page, 0).getByText(/needs a value for classes/)).toBeVisible();
  await expect(graph).toHaveAttribute("data-state", "error");

  await page.evaluate((text) => {
    const inline = document.createElement("jitscope-graph");
    inline.setAttribute("build", "Net(5)");
    inline.textContent = text;
    document.body.replaceChildren(inline);
  }, lines.join("\n"));
  await expect(frameOf(page, 0).getByText("5×3", { exact: true })).toBeVisible();
});

test("the element says so in a browser that is too old", async ({ page, host, baseURL }, info) => {
  const folder = folderWithModel(info.outputPath());
  const html = `<script src="${baseURL}jitscope.js"></script><jitscope-graph src="model.pt"></jitscope-graph>`;
  writeFileSync(join(folder, "index.html"), html);
  await page.addInitScript(() => Reflect.deleteProperty(globalThis, "CompressionStream"));
  await page.goto((await host(folder)).url);
  await expect(page.getByText(/too old.*Safari 16\.4/)).toBeVisible();
});

test("an export opens on its module, whose folds open, and saves for a paper", async ({ page }, info) => {
  const folder = folderWithModel(info.outputPath());
  shell(`jitscope export '${fixture("picture/transformer_traced.pt")}' -o net.html --module first.attn`, folder);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(pathToFileURL(join(folder, "net.html")).href);
  await expect(page.getByText("query: 2×2×5×4")).toBeVisible();
  await expect(page.locator('[data-kind="aten::dropout"]')).toHaveCount(0);
  await page.locator('[data-node="first/attn/~drop"] [data-action]').click();
  await expect(page.locator('[data-kind="aten::dropout"]')).toBeVisible();

  await page.getByRole("button", { name: "Save the picture" }).click();
  for (const name of ["White", "Left to right"]) await page.locator(".saving").getByRole("button", { name }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save as SVG").click()]);
  const svg = readFileSync(await download.path(), "utf8");
  const [width, height] = ["width", "height"].map((side) => Number(new RegExp(` ${side}="([\\d.]+)"`).exec(svg)?.[1]));
  expect(width).toBeGreaterThan(2 * height);
  expect(svg).toMatch(/class="jv-light".*<rect [^>]*fill="#ffffff"/s);
  expect(svg).toContain(">attention</text>");
  expect(svg).not.toContain("data-action");
});

test("a notebook's graph follows JupyterLab's switch", async ({ page }, info) => {
  const folder = folderWithModel(info.outputPath());
  const output = shell(`python -c 'import jitscope; print(jitscope.load("model.pt")._repr_html_())'`, folder);
  await page.emulateMedia({ colorScheme: null });
  await page.setContent(`<body data-jp-theme-light="false">${output}</body>`);
  await expect(page.frameLocator("iframe").locator(".jitscope")).toHaveAttribute("data-theme", "dark");
  await expect(page.getByText("Trust this notebook")).toBeHidden();
  await page.evaluate(() => document.body.setAttribute("data-jp-theme-light", "true"));
  await expect(page.frameLocator("iframe").locator(".jitscope")).toHaveAttribute("data-theme", "light");
});

test("a page exported in version 1 still opens in the element", async ({ page, host, baseURL }, info) => {
  const folder = folderWithModel(info.outputPath());
  shell(`cp '${fixture("exports/version-1.html")}' graph.html`, folder);
  const html = `<script src="${baseURL}jitscope.js"></script><jitscope-graph src="graph.html" theme="dark"></jitscope-graph>`;
  writeFileSync(join(folder, "index.html"), html);
  await page.goto((await host(folder)).url);
  await expectGraphs(page, 1);
});
