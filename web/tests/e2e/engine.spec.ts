// Python's worker comes back from whatever ends it.
import { expect, type Page, type Worker } from "@playwright/test";
import { exampleModel } from "../support/paths.ts";
import { expectState, openAndExpectGraph, test } from "../support/watched.ts";
import { Driver } from "./viewer/driver.ts";

async function readyWorker(page: Page): Promise<Worker> {
  await page.goto("./");
  await expectState(page, "ready");
  return page.workers().find((worker) => worker.url().includes("python.worker")) as Worker;
}

test("a worker that dies is replaced", async ({ page }) => {
  const worker = await readyWorker(page);
  // An error that unwinds through WebAssembly is fatal to Pyodide, as an overflow of its stack is.
  await worker.evaluate(`TextDecoder.prototype.decode = String.fromCharCode = String.fromCodePoint = () => {
    throw new RangeError("Maximum call stack size exceeded");
  }; 0`);
  await page.locator("input[type=file]").setInputFiles(exampleModel);
  await expect(page.getByText(/Python stopped on this input/)).toBeVisible();
  await openAndExpectGraph(page, exampleModel);
  expect(page.workers()).not.toContain(worker);
});

test("work that never ends can be cancelled", async ({ page }) => {
  const worker = await readyWorker(page);
  await worker.evaluate('FileReaderSync.prototype.readAsArrayBuffer = () => { console.log("stuck"); for (;;); }; 0');
  const stuck = page.waitForEvent("console", (message) => message.text() === "stuck");
  await page.locator("input[type=file]").setInputFiles(exampleModel);
  await stuck;
  await page.getByRole("button", { name: "Cancel" }).click();
  await expectState(page, "ready");
  await openAndExpectGraph(page, exampleModel);
});

test("a later visit restores Python, and installs nothing", async ({ page }) => {
  const fetched = (worker: Worker) =>
    worker.evaluate("performance.getEntriesByType('resource').map((each) => each.name).join()");
  expect(await fetched(await readyWorker(page))).toContain("micropip");
  expect(await fetched(await readyWorker(page))).not.toContain("micropip");
  await openAndExpectGraph(page, exampleModel);
});

test("a restored Python imports a feature when it is first asked for", async ({ page }) => {
  await readyWorker(page);
  await readyWorker(page);
  await openAndExpectGraph(page, exampleModel);
  const app = new Driver(page);
  await app.find("block2.conv2.weight");
  await expect(app.fact("Minimum")).toBeVisible();
});

test("a damaged snapshot is replaced", async ({ page }) => {
  await readyWorker(page);
  const snapshotSize = (damage: boolean) =>
    page.evaluate(async (damage) => {
      const cache = await caches.open((await caches.keys()).find((name) => name.startsWith("jitscope-python")) ?? "");
      const [key] = await cache.keys();
      if (damage) await cache.put(key, new Response("damaged"));
      return (await (await cache.match(key))?.blob())?.size;
    }, damage);
  expect(await snapshotSize(true)).toBe(7);
  await page.reload();
  await openAndExpectGraph(page, exampleModel);
  expect(await snapshotSize(false)).toBeGreaterThan(1e6);
});
