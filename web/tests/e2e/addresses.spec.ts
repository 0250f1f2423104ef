// Files by address, from hosts that behave as the large ones document.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { gzipSync } from "node:zlib";
import { exampleModel, fixture, python, site } from "../support/paths.ts";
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
    await app.page.getByRole("textbox", { name: /address/i }).fill(`${host.url}w.safetensors`);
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

/** Answers for other sites with these files, and with 404 for any other address. */
async function withSites(app: Driver, files: Record<string, Buffer>, use: () => Promise<void>): Promise<void> {
  const context = app.page.context();
  await context.route(/^https:/, (route) => {
    const body = files[route.request().url()];
    return route.fulfill({ status: body ? 200 : 404, body, headers: { "Access-Control-Allow-Origin": "*" } });
  });
  try {
    await use();
  } finally {
    await context.unrouteAll();
  }
}

async function paste(app: Driver, address: string): Promise<void> {
  await app.button(/back to the start/).click();
  await app.page.getByRole("textbox", { name: /address/i }).fill(address);
  await app.page.keyboard.press("Enter");
  await app.expectState("drawn");
}

test("the page of a file on GitHub or Hugging Face opens the file, in Git LFS too", async ({ app }) => {
  const model = readFileSync(exampleModel);
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize ${model.length}\n`;
  const files = {
    "https://raw.githubusercontent.com/org/net/main/plain.pt": model,
    "https://raw.githubusercontent.com/org/net/main/large.pt": Buffer.from(pointer),
    "https://media.githubusercontent.com/media/org/net/main/large.pt": model,
    "https://huggingface.co/org/net/resolve/main/model.pt": model,
  };
  await withSites(app, files, async () => {
    for (const address of [
      "https://github.com/org/net/blob/main/plain.pt",
      "github.com/org/net/raw/main/large.pt",
      "huggingface.co/org/net/blob/main/model.pt",
    ]) {
      await paste(app, address);
      await expect(app.modules.getByRole("treeitem", { name: /^classifier/ }), address).toBeVisible();
    }
  });
});

test("the shards of an index are fetched from where it is, with or without a scheme", async ({ app }) => {
  const names = ["model.safetensors.index.json", ...[1, 2].map((part) => `model-0000${part}-of-00002.safetensors`)];
  const files = ["https://files.test/net/", "https://huggingface.co/org/net/resolve/main/"].flatMap((folder) =>
    names.map((name) => [folder + name, readFileSync(fixture(`weights/sharded/${name}`))]),
  );
  await withSites(app, Object.fromEntries(files), async () => {
    for (const address of [`files.test/net/${names[0]}`, "files.test/net/", "www.huggingface.co/org/net"]) {
      await paste(app, address);
      await expect(app.page.getByRole("heading", { name: /^51 tensors/ }), address).toBeVisible();
    }
  });
});
