// Files by address, from hosts that behave as the large ones document.
import { execFileSync } from "node:child_process";
import type { IncomingMessage, ServerResponse } from "node:http";
import { gzipSync } from "node:zlib";
import { python, site } from "../support/paths.ts";
import { serve } from "../support/server.ts";
import { type Driver, expect, test } from "./viewer/driver.ts";

const MAKE_WEIGHTS = `
import json, random, struct, sys
count, value = 400_000, float(sys.argv[1])
names = ["first", "middle", "last"]
header = {n: {"dtype": "F32", "shape": [count], "data_offsets": [at * count * 4, (at + 1) * count * 4]} for at, n in enumerate(names)}
text = json.dumps(header).encode()
noise = random.Random(0)
numbers = [value + noise.random() * (at > 0) for at in range(count)]
sys.stdout.buffer.write(struct.pack("<Q", len(text)) + text + struct.pack(f"<{count}f", *numbers) * 3)
`;
const weights = (minimum: number) => execFileSync(python, ["-c", MAKE_WEIGHTS, `${minimum}`], { maxBuffer: 1 << 24 });

interface Habits {
  body: Buffer;
  headers?: Record<string, string>;
  ignoresRanges?: boolean;
  /** The statuses of its next answers. */
  refusals?: number[];
}

function answer(habits: Habits, request: IncomingMessage, response: ServerResponse): boolean {
  const headers = { "Access-Control-Allow-Origin": "*", "Cache-Control": "no-store", ...habits.headers };
  const status = habits.refusals?.shift();
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
  const isPart = first !== undefined && !habits.ignoresRanges;
  const body = isPart ? habits.body.subarray(Number(first), last ? Number(last) + 1 : undefined) : habits.body;
  if (status) response.writeHead(status, { ...headers, "Retry-After": "0" }).end();
  else {
    if (isPart) {
      response.setHeader("Content-Range", `bytes ${first}-${Number(first) + body.length - 1}/${habits.body.length}`);
    }
    response.writeHead(isPart ? 206 : 200, { ...headers, "Content-Length": body.length }).end(body);
  }
  return true;
}

async function withFile(app: Driver, habits: Habits, use: () => Promise<void>): Promise<void> {
  const host = await serve(site, { intercept: (request, response) => answer(habits, request, response) });
  try {
    await app.button(/back to the start/).click();
    await app.page.getByRole("textbox", { name: /address/i }).fill(`${host.url.slice("http://".length)}w.safetensors`);
    await app.page.keyboard.press("Enter");
    await app.expectState("drawn");
    await use();
  } finally {
    await host.stop();
  }
}

async function expectMinimum(app: Driver, name: string, minimum: number): Promise<void> {
  await app.page.getByRole("treeitem", { name }).click();
  await expect(app.inspector.getByRole("heading", { name })).toBeVisible();
  await expect(app.fact("Minimum")).toHaveText(`${minimum}`);
}

const tagged = (tag: string) => ({ ETag: `"${tag}"`, "Access-Control-Expose-Headers": "*" });

for (const [what, headers] of [
  ["only an ETag", tagged],
  ["no version at all", () => ({})],
] as const) {
  test(`a file that is replaced on a host with ${what} is not mixed with the old one`, async ({ app }) => {
    const habits = { body: weights(3), headers: headers("old") };
    await withFile(app, habits, async () => {
      await expectMinimum(app, "first", 3);
      Object.assign(habits, { body: weights(7), headers: headers("new") });
      await app.page.getByRole("treeitem", { name: "middle" }).click();
      await expect(app.page.getByText(/has changed since it was opened/).first()).toBeVisible();
    });
  });
}

test("a busy host is asked again, and one that stops answering by ranges gives the whole file", async ({ app }) => {
  const habits: Habits = { body: weights(3), headers: tagged("same"), refusals: [429] };
  await withFile(app, habits, async () => {
    habits.refusals = [503, 429];
    await expectMinimum(app, "first", 3);
    expect(habits.refusals).toEqual([]);
    habits.ignoresRanges = true;
    await expectMinimum(app, "last", 3);
  });
});

test("an object that is stored compressed opens", async ({ app }) => {
  const body = gzipSync(weights(3));
  expect(body.length).toBeGreaterThan(2 << 20);
  await withFile(app, { body, headers: { "Content-Encoding": "gzip" } }, () => expectMinimum(app, "middle", 3));
});
