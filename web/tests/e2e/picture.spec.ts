// The drawn graph, used as a person would: with the mouse, the keyboard and a finger.
import { readFile } from "node:fs/promises";
import AxeBuilder from "@axe-core/playwright";
import { expect, type Locator, type Page, test } from "@playwright/test";
import { encodeLink } from "../../src/app/links.ts";
import { fixture } from "../support/paths.ts";

const RUN = "blocks.0x8";
const FIRST = `${RUN}/blocks.0`;

// Python takes seconds to start, so the tests share one page and each opens its file afresh.
let page: Page;
test.beforeAll(async ({ browser }) => {
  page = await (await browser.newContext({ hasTouch: true })).newPage();
  await page.goto("./");
  await page.locator("html[data-state=ready]").waitFor();
});
test.afterAll(() => page.context().close());

const box = (id: string) => page.locator(`[data-node="${id}"]`);
const canvas = () => page.getByRole("tree", { name: /^Graph of/ });
const selected = () => canvas().locator("[aria-selected=true]");

async function open(name: string): Promise<void> {
  await page.locator("input[type=file]").setInputFiles(fixture(`picture/${name}.pt`));
  await expect(page.locator("html")).toHaveAttribute("data-state", "drawn");
}

async function placeOf(locator: Locator) {
  const place = await locator.boundingBox();
  if (!place) throw new Error(`${locator} is not drawn`);
  return { ...place, middle: place.x + place.width / 2 };
}

/** Text that overlaps other text or sticks out of its box, as the browser itself measures it. */
function textFaults(): Promise<string[]> {
  return canvas().evaluate((root) => {
    const texts = [...root.querySelectorAll("text")].map((text) => ({ text, at: text.getBoundingClientRect() }));
    return texts.flatMap(({ text, at }, index) => {
      const around = text.closest("[data-node]")?.querySelector(".jv-bar")?.getBoundingClientRect() ?? at;
      const hits = texts
        .slice(index + 1)
        .filter(
          ({ at: o }) => at.left < o.right && o.left < at.right && at.top + 1 < o.bottom && o.top + 1 < at.bottom,
        );
      return hits.length || at.left < around.left || at.right > around.right ? [text.textContent ?? ""] : [];
    });
  });
}

test("the first screen shows the inputs, weights, shapes and one block of a run", async () => {
  await open("tower");
  await expect(box("input-x")).toBeInViewport({ ratio: 0.99 });
  await expect(box("stem")).toHaveAttribute("data-kind", "aten::linear");
  await expect(box("stem")).toContainText("4×2");
  await expect(box(RUN)).toContainText("× 8");
  await expect(box(`${FIRST}/norm`)).toBeVisible();
  await expect(canvas().getByText("5×32", { exact: true })).toBeVisible();
  expect((await placeOf(box("stem").getByText("Linear", { exact: true }))).height).toBeGreaterThan(11);
});

test("a group opens and closes in place, and what is above it stays still", async () => {
  await open("tower");
  const [above, before] = [await placeOf(box(`${FIRST}/norm`)), await placeOf(box(`${RUN}/others`))];
  await box(`${RUN}/others`).dblclick();
  await expect(box(`${RUN}/others/blocks.7`)).toBeVisible();
  const [after, now] = [await placeOf(box(`${RUN}/others`)), await placeOf(box(`${FIRST}/norm`))];
  expect(Math.abs(after.y - before.y)).toBeLessThan(2);
  expect(Math.hypot(now.x - above.x, now.y - above.y)).toBeLessThan(12);
  await expect(canvas().getByText("mask", { exact: true })).not.toHaveCount(1);

  await box(`${RUN}/others`).locator("[data-action=close]").click();
  await expect(box(`${RUN}/others/blocks.7`)).toHaveCount(0);
  expect((await placeOf(box(`${FIRST}/norm`))).x).toBeCloseTo(above.x, -0.5);
});

test("a group fills the screen, and the breadcrumb leads back", async () => {
  await open("tower");
  await box(FIRST).locator("[data-action=focus]").click();
  const breadcrumb = page.getByRole("navigation", { name: "Enclosing groups" });
  await expect(breadcrumb.locator("[aria-current]")).toHaveText("blocks.0");
  await expect(box("stem")).toHaveCount(0);
  await expect(canvas().locator("[data-role=input]")).toHaveCount(2);
  await breadcrumb.getByRole("button").first().click();
  await expect(box("stem")).toBeVisible();
  await expect(breadcrumb).toBeHidden();
});

test("hovering lights the producers and the consumers, across the borders of groups", async () => {
  await open("tower");
  const ringed = async (side: string, ids: string[]) => {
    const rings = await page.locator(`.jv-${side} .jv-ring`).all();
    const middles = async (all: Locator[]) => (await Promise.all(all.map(placeOf))).map((at) => at.y + at.height / 2);
    expect(await middles(rings)).toEqual((await middles(ids.map(box))).map((y) => expect.closeTo(y, -0.5)));
  };
  await box("stem").hover();
  await ringed("upstream", ["input-x"]);
  await ringed("downstream", [`${FIRST}/norm`, `${FIRST}/~mul`]);
});

test("the keyboard walks the graph, opens groups and zooms", async () => {
  await open("tower");
  await canvas().focus();
  for (const [key, id] of [
    ["Home", "input-x"],
    ["ArrowRight", "input-mask"],
    ["ArrowDown", "stem"],
    ["Alt+ArrowDown", `${FIRST}/norm`],
    ["ArrowUp", FIRST],
    ["End", "output"],
    ["ArrowUp", "head"],
    ["ArrowUp", "blocks.8"],
  ]) {
    await page.keyboard.press(key);
    await expect(selected()).toHaveAttribute("data-node", id);
    await expect(selected()).toBeInViewport();
  }
  await expect(canvas()).toHaveAttribute("aria-activedescendant", (await selected().getAttribute("id")) ?? "");
  await page.keyboard.press("Enter");
  await expect(selected()).toHaveAttribute("aria-expanded", "true");
  const { width } = await placeOf(box("stem"));
  await page.keyboard.press("+");
  expect((await placeOf(box("stem"))).width).toBeGreaterThan(width * 1.2);
  await page.keyboard.press("Shift+Enter");
  await expect(box("stem")).toHaveCount(0);
  await page.keyboard.press("Escape");
  await expect(box("stem")).toBeVisible();
});

test("dragging and the wheel pan, and Ctrl with the wheel zooms", async () => {
  await open("tower");
  const start = await placeOf(box("stem"));
  await page.mouse.move(start.x - 150, start.y);
  await page.mouse.down();
  await page.mouse.move(start.x - 110, start.y + 30, { steps: 3 });
  await page.mouse.up();
  await page.mouse.wheel(0, 50);
  await expect
    .poll(() => placeOf(box("stem")))
    .toMatchObject({ x: expect.closeTo(start.x + 40, -0.5), y: expect.closeTo(start.y - 20, -0.5) });
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await expect.poll(async () => (await placeOf(box("stem"))).width).toBeGreaterThan(start.width * 1.2);
});

test("a finger selects and opens, and two fingers zoom", async () => {
  await open("tower");
  await box("stem").tap();
  await expect(selected()).toHaveAttribute("data-node", "stem");
  await box(FIRST).locator("[data-action=close]").tap();
  await expect(box(FIRST)).toHaveAttribute("aria-expanded", "false");

  const { middle, y, width } = await placeOf(box("stem"));
  const screen = await page.context().newCDPSession(page);
  const fingers = (spread: number) => [-spread, spread].map((dx, id) => ({ x: middle + dx, y, id }));
  await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(40) });
  await screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(80) });
  await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await expect.poll(async () => (await placeOf(box("stem"))).width / width).toBeCloseTo(2, 1);
});

test("boxes are coloured by their parameters, with a legend", async () => {
  await open("tower");
  const fill = (id: string) =>
    box(id)
      .locator(".jv-bar")
      .evaluate((bar) => getComputedStyle(bar).fill);
  expect(await fill("stem")).toBe(await fill("head"));
  await page.getByLabel("Colour by").selectOption("parameters");
  await expect(page.locator(".jv-legend")).toContainText("196 params");
  expect(await fill("stem")).not.toBe(await fill("head"));
  await page.getByLabel("Colour by").selectOption("kind");
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`control flow is drawn cleanly and accessibly in the ${colorScheme} theme`, async () => {
    await page.emulateMedia({ colorScheme });
    await open("flow");
    await expect(page.locator(`.jv-${colorScheme}`)).toBeVisible();
    await page.getByRole("button", { name: "Open all groups" }).click();
    await expect(box("if")).toContainText("if steps > 2");
    await expect(box("if/then/mul")).toContainText("gate");
    await expect(box("loop/append")).toBeVisible();
    await expect(canvas().locator("[data-role=fork], [data-role=hook], [data-kind='prim::SetAttr']")).toHaveCount(3);
    expect(await textFaults()).toEqual([]);
    await box("if").click();
    expect((await new AxeBuilder({ page }).include(".jv-root").analyze()).violations).toEqual([]);
  });
}

test("markup in a name stays text, on the page and in a saved picture", async () => {
  const name = "<img src=x onerror=alert(1)>";
  await open("names");
  await expect(canvas().getByText(name, { exact: true })).toBeVisible();
  await page.getByRole("button", { name: "Save the picture" }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save as SVG").click()]);
  const saved = await page.evaluate(
    (text) => {
      const picture = new DOMParser().parseFromString(text, "image/svg+xml");
      const texts = [...picture.querySelectorAll("text")].map((element) => element.textContent);
      return { texts, strays: picture.querySelectorAll("img, parsererror").length };
    },
    await readFile(await download.path(), "utf8"),
  );
  expect(saved).toEqual({ texts: expect.arrayContaining([name]), strays: 0 });
});

test("of a very long graph, only what is near the screen is in the page", async () => {
  await page.goto("about:blank");
  await page.goto(`./${await encodeLink({ code: `def f(x):\n${"    x = x.relu()\n".repeat(2000)}    return x` })}`);
  await expect(box("input-x")).toBeVisible();
  await page.getByRole("button", { name: "Open all groups" }).click();
  await expect(box("output")).toHaveCount(0);
  expect(await page.locator("[data-node]").count()).toBeLessThan(200);
  await canvas().press("End");
  await expect(box("output")).toBeInViewport();
  await expect(box("input-x")).toHaveCount(0);
});
