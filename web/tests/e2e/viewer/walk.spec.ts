// A seeded random walk over the page's controls. JITSCOPE_WALKS sets how many seeds are walked.
import { type Driver, expect, test } from "./driver.ts";

const STEPS = 45;
const WALKS = Number(process.env.JITSCOPE_WALKS ?? 1);

interface Subject {
  example: string;
  searches: string[];
  /** The label of each method, with inputs for its first field. */
  methods: Record<string, string[]>;
}

const SUBJECTS: Subject[] = [
  {
    example: "Transformer",
    searches: ["layers.3.attention.key", "layers.1.mlp", "layers.2.norm1", "embedding", "layers.0.attention"],
    methods: {
      "Transformer.forward": ["int64[3,16]", "int64[?,16]", "nonsense"],
      "Layer.forward": ["float32[5,16,24]", "float32[1,2]"],
    },
  },
  {
    example: "Playground",
    searches: ["softmax", "matmul"],
    methods: { "": ["float32[2,4,8]", "float32[?,4,8]"] },
  },
];

function randomBelow(seed: number): (limit: number) => number {
  let state = seed * 7919;
  return (limit) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
}

/** All that a link or a step of Back must bring back. */
async function viewOf(app: Driver) {
  await app.settle();
  const seen = await app.page.evaluate(() => ({
    method: document.querySelector(".picker button")?.textContent,
    detail: document.querySelector(".drawing-controls [aria-pressed=true]")?.textContent,
    colouring: document.querySelector<HTMLSelectElement>(".drawing-controls select")?.value,
    turning: document.querySelector("[aria-label^='Lay out']")?.getAttribute("aria-label"),
    focus: document.querySelector(".jv-breadcrumb")?.textContent,
    selected: document.querySelector("[data-node][aria-selected=true]")?.getAttribute("data-node"),
    labels: [...document.querySelectorAll(".jv-label")].map((label) => label.textContent).sort(),
  }));
  return { ...seen, open: await app.openGroups() };
}

async function expectSelectionOnScreen(app: Driver): Promise<void> {
  if ((await app.selected.count()) === 0) return;
  const [stage, box] = [await app.graph.boundingBox(), await app.selected.boundingBox()];
  if (!stage || !box) throw new Error("nothing is drawn");
  expect(Math.min(box.x + box.width, stage.x + stage.width)).toBeGreaterThan(Math.max(box.x, stage.x));
  expect(Math.min(box.y + box.height, stage.y + stage.height)).toBeGreaterThan(Math.max(box.y, stage.y));
}

async function walk(app: Driver, { example, searches, methods }: Subject, seed: number): Promise<void> {
  const below = randomBelow(seed);
  const any = <T>(items: T[]): T => items[below(items.length)];
  const { page } = app;
  const editor = page.getByRole("textbox", { name: "Playground" });
  const field = app.inspector.getByRole("region", { name: "Inputs" }).locator("input").first();
  const inputs = new Map<string, string>();
  let method = Object.keys(methods)[0];
  let comment = "";
  const showForm = async () => {
    if (!(await app.inspector.isVisible())) await app.button("Inspector").click();
    if (await app.button("Back to the overview").isVisible()) await app.button("Back to the overview").click();
  };
  const clickIfThere = async (selector: string) => {
    const found = page.locator(selector);
    if (await found.count()) await found.last().click();
  };
  /** A change of drawing must carry the selection along. */
  const keepingSelection = (change: () => Promise<void>) => async () => {
    const count = await app.selected.count();
    const isInner = (await page.locator("[aria-selected=true]:is([data-role=input],[data-role=output])").count()) === 0;
    await change();
    await app.settle();
    if (count && isInner && (await page.locator(".jv-breadcrumb").isHidden()) && example !== "Playground")
      await expect(app.selected).toHaveCount(1);
  };

  const actions: Record<string, () => Promise<void>> = {
    search: () => app.find(any(searches)),
    "search again": () => app.find(any(searches)),
    arrow: () => app.graph.press(any(["ArrowDown", "ArrowUp", "ArrowRight", "End"])),
    toggle: () => app.graph.press("Enter"),
    "full screen": () => app.graph.press("Shift+Enter"),
    crumb: () => clickIfThere(".jv-breadcrumb button"),
    "open all": keepingSelection(() => app.button("Open all groups").click()),
    "close all": keepingSelection(() => app.button("Close all groups").click()),
    zoom: () => app.button(any(["Zoom in", "Zoom out", "Fit the whole graph"])).click(),
    turn: keepingSelection(() => app.button(/^Lay out/).click()),
    detail: () => app.graph.press("x"),
    colour: keepingSelection(() => app.graph.press("c")),
    panel: keepingSelection(() => app.graph.press(example === "Playground" ? "i" : any(["i", "m", "s"]))),
    method: async () => {
      method = any(Object.keys(methods));
      if (method) await app.pick(method);
    },
    inputs: async () => {
      await showForm();
      if (inputs.has(method)) await expect(field).toHaveValue(String(inputs.get(method)));
      inputs.set(method, any(methods[method]));
      await field.fill(String(inputs.get(method)));
      await field.press("Enter");
    },
    type: async () => {
      if (example !== "Playground") return;
      await editor.press("Control+End");
      await page.keyboard.type(`#${below(10)}`);
      comment = String(await app.source.locator(".cm-line").last().textContent());
    },
    "a step and back": async () => {
      const before = await viewOf(app);
      await app.graph.press(any(["x", "c", "l"]));
      await app.settle();
      await page.goBack();
      expect(await viewOf(app)).toEqual(before);
    },
  };

  await app.example(example);
  const taken: string[] = [];
  for (let step = 0; step < STEPS; step++) {
    const name = any(Object.keys(actions));
    taken.push(name);
    await test.step(`seed ${seed}: ${taken.slice(-8).join(", ")}`, async () => {
      await actions[name]();
      await app.settle();
      await expectSelectionOnScreen(app);
      await expect(page.locator(".pill.danger")).toHaveCount(0);
      if (comment) await expect(editor).toContainText(comment);
    });
  }

  const last = await viewOf(app);
  await app.button("Copy a link to this view").click();
  await expect(page.getByText("The link is copied.")).toBeVisible();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  // A new document has nothing but the link to go by.
  await page.goto("about:blank");
  await page.goto(link);
  await app.expectState("drawn");
  expect(await viewOf(app)).toEqual(last);
  await expectSelectionOnScreen(app);
  if (comment) await expect(editor).toContainText(comment);
  for (const [label, text] of inputs) {
    if (label) await app.pick(label);
    await app.settle();
    await showForm();
    await expect(field).toHaveValue(text);
  }
}

for (const subject of SUBJECTS) {
  for (let seed = 1; seed <= WALKS; seed++) {
    test(`a random walk over the ${subject.example} loses nothing, seed ${seed}`, ({ app }) =>
      walk(app, subject, seed));
  }
}
