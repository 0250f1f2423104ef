// Browser tests of the built site, in the machine's own Chromium.
import { defineConfig } from "@playwright/test";
import { chromiumPath } from "./tests/support/browsers.ts";

export default defineConfig({
  testDir: "tests",
  testMatch: "**/*.spec.ts",
  globalSetup: "./tests/support/setup.ts",
  timeout: 300_000,
  expect: { timeout: 30_000 },
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  outputDir: process.env.JITSCOPE_SITE ? `${process.env.JITSCOPE_SITE}-results` : "test-results",
  use: {
    viewport: { width: 1400, height: 900 },
    actionTimeout: 90_000,
    // Only the tests of offline use want the whole site cached in the background.
    serviceWorkers: "block",
    launchOptions: {
      executablePath: chromiumPath,
      // Tests that play a real host answer for it themselves, and one that fails to must not reach it.
      args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
    },
  },
});
