// The site with its server gone, its upgrade, and the single file.
import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, type Page } from "@playwright/test";
import { block, folderWithModel, shell } from "../support/manual.ts";
import { exampleModel, fixture, root, site } from "../support/paths.ts";
import { expectGraph, expectSnapshot, expectState, openAndExpectGraph, test } from "../support/watched.ts";

test.use({ serviceWorkers: "allow" });

async function visitUntilStored(page: Page, url: string): Promise<void> {
  await page.goto(url);
  await page.waitForFunction(() => navigator.serviceWorker.controller?.state === "activated");
}

async function expectSourceOpens(page: Page): Promise<void> {
  const buffer = readFileSync(join(root, "web/src/examples/module.txt"));
  await page.locator("input[type=file]").setInputFiles({ name: "model.py", mimeType: "text/plain", buffer });
  await expectGraph(page);
}

/** The saved page needs a viewer, which the page that saves it must have at hand. */
async function expectComparisonSaves(page: Page): Promise<void> {
  await page.locator("input[type=file]").setInputFiles(["base.pt", "edited.pt"].map((name) => fixture(`diff/${name}`)));
  await expectGraph(page);
  const save = page.getByRole("button", { name: "Save the comparison as HTML" });
  const [download] = await Promise.all([page.waitForEvent("download", { timeout: 60_000 }), save.click()]);
  const file = test.info().outputPath("comparison.html");
  await download.saveAs(file);
  const saved = await page.context().newPage();
  await saved.goto(pathToFileURL(file).href);
  await expect(saved.locator('[data-node="blocks"]')).toContainText("+2 −1 ~2");
  await saved.close();
}

const releaseOf = (page: Page) => page.locator("meta[name=jitscope-release]").getAttribute("content");

/** Builds a copy of the checkout whose compiler differs. */
function buildNextRelease(folder: string): string {
  const filter = (path: string) => !/node_modules|_web|test-results|__pycache__/.test(path.slice(root.length));
  for (const name of ["pycore", "scripts", "pyproject.toml", "LICENSE"]) {
    cpSync(join(root, name), join(folder, name), { recursive: true, filter });
  }
  mkdirSync(join(folder, "web"));
  for (const name of readdirSync(join(root, "web")).filter((name) => filter(join(root, name)))) {
    cpSync(join(root, "web", name), join(folder, "web", name), { recursive: true, preserveTimestamps: true });
  }
  for (const name of ["web/node_modules", "build"]) symlinkSync(join(root, name), join(folder, name));
  appendFileSync(join(folder, "pycore/jitscope/__init__.py"), "\nNEXT_RELEASE = True\n");
  shell("python scripts/build_site.py --out site", folder);
  return join(folder, "site");
}

test("after one visit, all of the site works with the server gone", async ({ page, host }) => {
  const server = await host(site, { prefix: "/a/b/" });
  await visitUntilStored(page, server.url);
  expect(server.served.filter(({ path }) => path.endsWith(".wasm"))).toHaveLength(1);
  const browser = await page.context().newCDPSession(page);
  const { installabilityErrors } = await browser.send("Page.getInstallabilityErrors");
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);

  await server.stop();
  // This Python started before the service worker did, and has yet to import what reads source.
  await expectSourceOpens(page);
  await page.reload();
  await expectSourceOpens(page);
  await openAndExpectGraph(page, exampleModel);
  await expectComparisonSaves(page);
  for (const example of ["transformer", "playground"]) {
    await page.goto(`${server.url}?example=${example}`);
    await expectGraph(page);
  }
  await expect(page.locator(".cm-editor").first()).toBeVisible();
});

test("a later visit works with the browser's cache disabled", async ({ page, host }) => {
  const { url } = await host(site);
  await visitUntilStored(page, url);
  await expectSnapshot(page);
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Network.enable");
  await devTools.send("Network.setCacheDisabled", { cacheDisabled: true });
  await page.goto(url);
  await openAndExpectGraph(page, exampleModel);
});

test("a new release replaces the old one whole, and only once all of it has arrived", async ({ page, host }, info) => {
  const next = buildNextRelease(info.outputPath());
  let isIncomplete = false;
  const server = await host(site, {
    intercept: ({ url = "" }, response) => isIncomplete && url.endsWith(".whl") && !!response.end("not yet"),
  });
  await visitUntilStored(page, server.url);
  await page.evaluate(async () => (await caches.open("another-app")).put("/theirs", new Response("kept")));
  const first = await releaseOf(page);
  const update = () =>
    page.evaluate(async () => {
      const registration = await navigator.serviceWorker.ready;
      await registration.update();
      const worker = registration.installing ?? registration.waiting;
      while (worker?.state === "installing") await new Promise((resolve) => (worker.onstatechange = resolve));
      return worker?.state;
    });

  [server.folder, isIncomplete] = [next, true];
  expect(await update()).toBe("redundant");
  await page.reload();
  await openAndExpectGraph(page, exampleModel);
  expect(await releaseOf(page)).toBe(first);

  isIncomplete = false;
  await expect.poll(update).toBe("installed");
  await server.stop();
  const secondTab = await page.context().newPage();
  await secondTab.goto(`${server.url}?example=decoder`);
  await expectGraph(secondTab);
  expect(await releaseOf(secondTab)).toBe(first);
  await secondTab.close();

  await page.reload();
  await openAndExpectGraph(page, exampleModel);
  expect(await releaseOf(page)).not.toBe(first);
  const snapshots = () =>
    page.evaluate(async () =>
      (await (await caches.open(`jitscope-python-${location.origin}/`)).keys()).map(({ url }) => url),
    );
  const wheel = readdirSync(join(next, "assets")).find((name) => name.endsWith(".whl")) ?? "";
  await expect.poll(snapshots, { timeout: 90_000 }).toEqual([expect.stringContaining(wheel)]);
  const stored = await page.evaluate(async () => {
    const keys = await Promise.all((await caches.keys()).map(async (name) => (await caches.open(name)).keys()));
    return keys.flat().map(({ url }) => new URL(url).pathname);
  });
  const assets = stored.filter((path) => path.startsWith("/assets/")).map((path) => path.slice("/assets/".length));
  expect(assets.sort()).toEqual(readdirSync(join(next, "assets")).sort());
  expect(stored).toContain("/theirs");
});

test("the single file works from disk with no network", async ({ page, context, requests }, info) => {
  shell(block("offline.md", "One file", "sh"), folderWithModel(info.outputPath()));
  const file = info.outputPath("jitscope.html");
  expect(statSync(file).size).toBeLessThan(15e6);
  await context.setOffline(true);
  await page.goto(pathToFileURL(file).href);
  await expectState(page, "ready");
  await openAndExpectGraph(page, exampleModel);
  await expectSourceOpens(page);
  await expectComparisonSaves(page);
  for (const example of ["decoder", "playground"]) {
    await page.goto(`${pathToFileURL(file).href}?example=${example}`);
    await expectGraph(page);
  }
  await expect(page.locator(".cm-editor").first()).toHaveCSS("display", "flex");
  expect(requests.filter((url) => !/^(blob:|data:)|(jitscope|comparison)\.html/.test(url))).toEqual([]);
});

test("the single file says that it fetches from no other site, and does not blame the host", async ({
  page,
  host,
}, info) => {
  const folder = folderWithModel(info.outputPath());
  shell(block("offline.md", "One file", "sh"), folder);
  const models = await host(folder, { headers: { "Access-Control-Allow-Origin": "*" } });
  await page.goto(pathToFileURL(join(folder, "jitscope.html")).href);
  await expectState(page, "ready");
  for (const name of ["model.pt", "folder/"]) {
    await page.getByRole("textbox", { name: /address/i }).fill(models.url + name);
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toContainText(
      `connects to no other site, so it cannot fetch ${models.url}${name}`,
    );
    await expect(page.getByRole("alert")).not.toContainText("CORS");
  }
  expect(models.served).toEqual([]);
});
