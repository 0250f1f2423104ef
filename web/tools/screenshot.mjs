// Takes the README's picture, docs/images/viewer.png, from a built site: node web/tools/screenshot.mjs [SITE]
import { join, resolve } from "node:path";
import { chromium } from "@playwright/test";
import { preview, runnerImport } from "vite";

const root = resolve(import.meta.dirname, "../..");
const site = resolve(process.argv[2] ?? join(root, "pycore/jitscope/_web/site"));
const { chromiumPath } = (await runnerImport(join(root, "web/tests/support/browsers.ts"))).module;

const server = await preview({ configFile: false, build: { outDir: site }, preview: { host: "127.0.0.1", port: 0 } });
const browser = await chromium.launch({ executablePath: chromiumPath });
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 820 }, deviceScaleFactor: 1.5 });
  await page.goto(`${server.resolvedUrls.local[0]}?example=cnn`);
  await page.locator("html[data-state=drawn]").waitFor({ timeout: 120_000 });
  await page.getByRole("region", { name: "How to call it" }).waitFor({ timeout: 120_000 });
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(root, "docs/images/viewer.png") });
} finally {
  await browser.close();
  await server.close();
}
