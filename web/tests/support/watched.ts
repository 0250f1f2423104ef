// A `test` that fails if the page asks anything of an outside host, breaks its policy, or throws.
import { test as base, expect, type FrameLocator, type Page } from "@playwright/test";
import { type Host, type HostOptions, serve } from "./server.ts";

interface Fixtures {
  /** Every address that was asked for, by pages and by their workers. */
  requests: string[];
  /** Starts a host that stops with the test. */
  host: (folder: string, options?: HostOptions) => Promise<Host>;
}

export const test = base.extend<Fixtures>({
  requests: [
    async ({ context }, use) => {
      const requests: string[] = [];
      const faults: string[] = [];
      context.on("request", (request) => requests.push(request.url()));
      context.on("weberror", (error) => faults.push(`${error.error()}`));
      context.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
      await use(requests);
      expect(requests.filter((url) => !/^(http:\/\/127\.0\.0\.1:|file:|blob:|data:)/.test(url))).toEqual([]);
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  host: async ({}, use) => {
    const hosts: Host[] = [];
    await use(async (folder, options) => {
      const host = await serve(folder, options);
      hosts.push(host);
      return host;
    });
    await Promise.all(hosts.map((host) => host.stop()));
  },
});

export const expectState = (page: Page | FrameLocator, state: string): Promise<void> =>
  expect(page.locator("html")).toHaveAttribute("data-state", state, { timeout: 60_000 });

export async function expectGraph(page: Page | FrameLocator): Promise<void> {
  await expectState(page, "drawn");
  await expect(page.locator("[data-node]").nth(2)).toBeAttached();
}

export async function openAndExpectGraph(page: Page, file: string): Promise<void> {
  await page.locator("input[type=file]").setInputFiles(file);
  await expectGraph(page);
}

/** The size of the stored snapshot of Python, which a visit writes once it has come to rest. */
export const snapshotSize = (page: Page): Promise<number> =>
  page.evaluate(async () => {
    const name = (await caches.keys()).find((each) => each.startsWith("jitscope-python"));
    const [stored] = name ? await (await caches.open(name)).matchAll() : [];
    return (await stored?.blob())?.size ?? 0;
  });

export const expectSnapshot = (page: Page): Promise<void> =>
  expect.poll(() => snapshotSize(page), { timeout: 90_000 }).toBeGreaterThan(1e6);
