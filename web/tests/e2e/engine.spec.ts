// Python's worker comes back from whatever ends it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type Page, type Worker } from "@playwright/test";
import { exampleModel, site } from "../support/paths.ts";
import {
  expectGraph,
  expectSnapshot,
  expectState,
  openAndExpectGraph,
  snapshotSize,
  test,
} from "../support/watched.ts";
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

test("a later visit restores Python, installs nothing, and imports a feature when it is asked for", async ({
  page,
  requests,
}) => {
  await readyWorker(page);
  await expectSnapshot(page);
  expect(requests.join()).toContain("micropip");
  const before = requests.length;
  await readyWorker(page);
  await openAndExpectGraph(page, exampleModel);
  const app = new Driver(page);
  await app.find("block2.conv2.weight");
  await expect(app.fact("Minimum")).toBeVisible();
  expect(requests.slice(before).join()).not.toContain("micropip");
});

test("a damaged snapshot is replaced", async ({ page }) => {
  await readyWorker(page);
  await expectSnapshot(page);
  await page.evaluate(async () => {
    const cache = await caches.open((await caches.keys()).find((name) => name.startsWith("jitscope-python")) ?? "");
    await cache.put((await cache.keys())[0], new Response("damaged"));
  });
  expect(await snapshotSize(page)).toBe(7);
  await page.reload();
  await openAndExpectGraph(page, exampleModel);
  await expectSnapshot(page);
});

test("examples and their links draw while Python is still on its way, and it then takes over", async ({
  page,
  host,
}) => {
  // The picture may come before the wheel is even asked for, so a request after the release must be answered too.
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { url } = await host(site, {
    intercept({ url = "" }, response) {
      if (!url.endsWith(".whl")) return false;
      released.then(() => response.destroyed || response.end(readFileSync(join(site, url))));
      return true;
    },
  });
  for (const example of ["playground", "module", "decoder", "transformer", "cnn"]) {
    await page.goto(`${url}?example=${example}`);
    await expectGraph(page);
  }
  await expect(page).toHaveURL(/#v1\./);
  const link = page.url();
  await page.goto("about:blank");
  await page.goto(link);
  await expectGraph(page);

  release();
  const app = new Driver(page);
  await app.find("block2.conv2.weight");
  await expect(app.fact("Minimum")).toBeVisible();
});

test("a part that does not arrive is named, and is fetched on the next try", async ({ page, host }) => {
  let isMissing = true;
  const { url } = await host(site, {
    intercept: ({ url = "" }, response) =>
      isMissing && url.includes("readers.eager") && !!response.writeHead(404).end(),
  });
  await page.goto(url);
  const source = {
    name: "model.py",
    mimeType: "text/plain",
    buffer: readFileSync(join(exampleModel, "../module.txt")),
  };
  await page.locator("input[type=file]").setInputFiles(source);
  await expect(page.getByText(/readers\.eager.*a part of jitscope/)).toBeVisible({ timeout: 60_000 });
  isMissing = false;
  await page.locator("input[type=file]").setInputFiles(source);
  await expectGraph(page);
});
