// The site and the single file in Firefox, which Playwright can drive only in a build of its own.
import { pathToFileURL } from "node:url";
import { expect, test } from "@playwright/test";
import { launch } from "puppeteer-core";
import { firefoxPath } from "../support/browsers.ts";
import { folderWithModel, shell } from "../support/manual.ts";
import { exampleModel } from "../support/paths.ts";

test.skip(!firefoxPath && !process.env.CI, "Firefox is not installed");

/** Opens the example at each address in turn, and counts the boxes drawn. */
async function boxesDrawnAt(...addresses: string[]): Promise<number[]> {
  const browser = await launch({ browser: "firefox", executablePath: firefoxPath });
  try {
    const page = await browser.newPage();
    const counts: number[] = [];
    for (const address of addresses) {
      await page.goto(address);
      await (await page.$("input[type=file]"))?.uploadFile(exampleModel);
      await page.waitForSelector("html[data-state=drawn], html[data-state=error]", { timeout: 90_000 });
      counts.push((await page.$$("[data-node]")).length);
      // The next visit is to restore what this one stores. The service worker comes after that.
      if (counts.length < addresses.length) await page.evaluate("navigator.serviceWorker.ready.then(() => 0)");
    }
    return counts;
  } finally {
    await browser.close();
  }
}

test("the site opens a model in Firefox, on a first visit and on the next", async ({ baseURL }) => {
  const [first, next] = await boxesDrawnAt(`${baseURL}`, `${baseURL}index.html`);
  expect(first).toBeGreaterThan(2);
  expect(next).toBe(first);
});

test("the single file opens a model in Firefox", async () => {
  const folder = folderWithModel(test.info().outputPath());
  shell("jitscope site --single-file one.html", folder);
  const [count] = await boxesDrawnAt(pathToFileURL(`${folder}/one.html`).href);
  expect(count).toBeGreaterThan(2);
});
