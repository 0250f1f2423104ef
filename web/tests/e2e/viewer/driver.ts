// Drives the page as a user would. Python takes seconds to start, so most tests share one page.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { fixture, root } from "../../support/paths.ts";

/** Python's first start, on a machine that is busy with other work. */
const START_TIME = 90_000;

export const MARKUP = "<img src=x onerror=alert(1)>";
export const viewerFile = (name: string): string => fixture(`viewer/${name}`);
export const exampleFile = (name: string): string => join(root, "web/src/examples", name);

export class Driver {
  readonly page: Page;
  readonly inspector: Locator;
  readonly modules: Locator;
  readonly source: Locator;
  /** Uncaught errors, breaches of the content policy, and dialogs that a script opened. */
  readonly faults: string[] = [];

  constructor(page: Page) {
    this.page = page;
    this.inspector = page.getByRole("complementary", { name: "Inspector" });
    this.modules = page.getByRole("tree", { name: "Modules" });
    this.source = page.getByRole("complementary", { name: /Source|Playground/ });
    page.on("pageerror", (error) => this.faults.push(String(error)));
    page.on("console", (message) => /Content Security/.test(message.text()) && this.faults.push(message.text()));
    page.on("dialog", (dialog) => {
      this.faults.push(`dialog: ${dialog.message()}`);
      dialog.dismiss();
    });
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  boxes(kind: string): Locator {
    return this.page.locator(`[data-node][data-kind="${kind}"]`);
  }

  box(id: string): Locator {
    return this.page.locator(`[data-node="${id}"]`);
  }

  get graph(): Locator {
    return this.page.getByRole("tree", { name: "Graph" });
  }

  get selected(): Locator {
    return this.page.locator('[data-node][aria-selected="true"]');
  }

  /** The value beside a label in the inspector. */
  fact(label: string): Locator {
    return this.inspector.locator(`dt:text-is("${label}") + dd`).first();
  }

  async expectState(state: string): Promise<void> {
    await expect(this.page.locator("html")).toHaveAttribute("data-state", state, { timeout: START_TIME });
  }

  async open(file: Parameters<Page["setInputFiles"]>[1], state = "drawn"): Promise<void> {
    await this.page.setInputFiles("input[type=file]", file);
    await this.expectState(state);
  }

  async example(title: string): Promise<void> {
    await this.button(/back to the start/).click();
    await this.button(new RegExp(`^${title}`)).click();
    await this.expectState("drawn");
  }

  /** Searches, and takes the first hit. */
  async find(query: string): Promise<void> {
    await this.page.getByRole("combobox", { name: /^Search/ }).fill(query);
    await this.page.getByRole("listbox").getByRole("option").first().click();
  }

  async pick(label: string): Promise<void> {
    await this.button(/^Method or function/).click();
    await this.page.getByRole("option", { name: label }).first().click();
    await expect(this.button(/^Method or function/)).toHaveText(label);
  }

  /** Waits until neither Python nor the layout has been at work for a few frames. */
  async settle(): Promise<void> {
    await this.page.evaluate(async () => {
      for (let quiet = 0; quiet < 10; quiet++) {
        await new Promise(requestAnimationFrame);
        if (document.querySelector(".jitscope [aria-busy=true]")) quiet = 0;
      }
    });
  }

  async openGroups(): Promise<(string | null)[]> {
    const groups = this.page.locator("[data-node][aria-expanded=true]");
    return (await groups.evaluateAll((all) => all.map((group) => group.getAttribute("data-node")))).sort();
  }

  async downloaded(action: () => Promise<void>): Promise<{ name: string; bytes: Buffer }> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), action()]);
    return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
  }

  async expectAccessible(): Promise<void> {
    const { violations } = await new AxeBuilder({ page: this.page }).analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(
      serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    ).toEqual([]);
  }
}

export const test = base.extend<{ app: Driver; fresh: Driver }, { shared: Driver }>({
  shared: [
    async ({ browser }, use) => {
      const context = await browser.newContext({
        baseURL: process.env.PLAYWRIGHT_TEST_BASE_URL,
        viewport: { width: 1400, height: 900 },
        serviceWorkers: "block",
        permissions: ["clipboard-read", "clipboard-write"],
      });
      const driver = new Driver(await context.newPage());
      await driver.page.goto("./");
      await driver.expectState("ready");
      await use(driver);
      await context.close();
    },
    { scope: "worker", timeout: START_TIME },
  ],
  app: async ({ shared }, use) => {
    await use(shared);
    expect(shared.faults.splice(0)).toEqual([]);
  },
  /** A page of the test's own, which has not gone anywhere yet. */
  fresh: async ({ page }, use) => {
    const driver = new Driver(page);
    await use(driver);
    expect(driver.faults).toEqual([]);
  },
});

export { expect };
