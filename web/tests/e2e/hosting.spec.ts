// The site on hosts good and bad.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { block, folderWithModel, shell } from "../support/manual.ts";
import { exampleModel, python, site } from "../support/paths.ts";
import type { HostOptions } from "../support/server.ts";
import {
  expectGraph,
  expectSnapshot,
  expectState,
  openAndExpectGraph,
  snapshotSize,
  test,
} from "../support/watched.ts";

const CORS = { "Access-Control-Allow-Origin": "*" };

async function withPython(words: string[], cwd: string, use: (firstLine: string) => Promise<void>): Promise<void> {
  const server = spawn(python, ["-u", "-m", ...words], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  try {
    await use(`${(await once(server.stdout, "data"))[0]}`.trim());
  } finally {
    server.kill();
  }
}

test("the manual's site works under http.server, with no cookie and within its policy", async ({ page }, info) => {
  const folder = folderWithModel(info.outputPath("public"));
  shell(block("hosting.md", "Write the site", "sh"), info.outputPath());
  await withPython(["http.server", "0", "--bind", "127.0.0.1"], folder, async (line) => {
    const address = `http://127.0.0.1:${/port (\d+)/.exec(line)?.[1]}/jitscope/`;
    await page.goto(`${address}?url=../model.pt`);
    await expectGraph(page);
    await page.goto(`${address}?example=playground`);
    await expectGraph(page);
    // CodeMirror makes its styles at run time, which a strict policy could stop.
    await expect(page.locator(".cm-editor").first()).toHaveCSS("display", "flex");
    expect(await page.context().cookies()).toEqual([]);
  });
});

test("jitscope view draws the file that it is given", async ({ page }, info) => {
  const folder = folderWithModel(info.outputPath());
  shell("mv model.pt 'modèle 100% #1.pt'", folder);
  await withPython(
    ["jitscope", "view", "modèle 100% #1.pt", "--no-browser", "--port", "0"],
    folder,
    async (address) => {
      await page.goto(address);
      await expectGraph(page);
      await expect(page).toHaveTitle(/modèle 100% #1/);
    },
  );
});

test("a first visit downloads at most 7 MB gzipped for its picture, and the next one installs nothing", async ({
  page,
  host,
}) => {
  // The parts that wait for their first use are refused, so the picture must do without them.
  let isFirst = true;
  const { url, served } = await host(site, {
    intercept: ({ url = "" }, response) =>
      isFirst && /\/(jitscope|library)[.-].*\.zip/.test(url) && !!response.writeHead(404).end(),
  });
  await page.goto(url);
  await openAndExpectGraph(page, exampleModel);
  expect(await snapshotSize(page)).toBe(0);
  const files = served.map(({ path }) => readFileSync(join(site, path === "/" ? "index.html" : path)));
  expect(files.reduce((sum, file) => sum + gzipSync(file).length, 0)).toBeLessThan(7e6);
  expect(served.some(({ path }) => path.includes("micropip"))).toBe(true);

  isFirst = false;
  await page.goto(url);
  await expectSnapshot(page);
  served.length = 0;
  await page.goto(url);
  await openAndExpectGraph(page, exampleModel);
  expect(served.filter(({ path }) => /micropip|\.whl/.test(path))).toEqual([]);
});

const onWasm = (answer: (response: ServerResponse) => void): HostOptions => ({
  intercept(request, response) {
    if (!request.url?.endsWith(".wasm")) return false;
    answer(response);
    return true;
  },
});

const BAD_HOSTS: Record<string, [HostOptions, RegExp]> = {
  "refuses the WebAssembly": [onWasm((response) => response.writeHead(403).end()), /WebAssembly file .* answered 403/],
  "drops the WebAssembly": [onWasm((response) => response.destroy()), /WebAssembly file .* was blocked/],
  "sends a page for the WebAssembly": [
    onWasm((response) => response.end("<html>")),
    /WebAssembly is blocked or damaged/,
  ],
  "lacks the worker": [
    { intercept: (request, response) => /python\.worker/.test(`${request.url}`) && !!response.writeHead(404).end() },
    /worker script did not load/,
  ],
};

for (const [fault, [options, message]] of Object.entries(BAD_HOSTS)) {
  test(`the page explains a host that ${fault}`, async ({ page, host }) => {
    await page.goto((await host(site, options)).url);
    await expectState(page, "error");
    await expect(page.getByText(message)).toBeVisible();
  });
}

test("a download that stalls times out", async ({ page, host }) => {
  await page.clock.install();
  await page.goto(
    (
      await host(
        site,
        onWasm(() => {}),
      )
    ).url,
  );
  await expect(async () => {
    await page.clock.fastForward(60_000);
    await expect(page.getByText(/WebAssembly stopped arriving/)).toBeVisible({ timeout: 500 });
  }).toPass();
});

test("mistyped WebAssembly is reported, and still runs", async ({ page, host }) => {
  const intercept: HostOptions["intercept"] = ({ url = "" }, response) =>
    url.endsWith(".wasm") &&
    !!response.writeHead(200, { "Content-Type": "text/plain" }).end(readFileSync(join(site, url)));
  await page.goto((await host(site, { intercept })).url);
  await expect(page.getByText(/serves WebAssembly as text\/plain.*application\/wasm/)).toBeVisible({ timeout: 60_000 });
  await openAndExpectGraph(page, exampleModel);
});

test("an address that fails is explained, and the next file opens", async ({ page, host }, info) => {
  const closed = await host(folderWithModel(info.outputPath()));
  await page.goto("./?url=absent.pt");
  await expect(page.getByText(/absent\.pt: the host answered 404/)).toBeVisible();
  await page.goto(`./?url=${closed.url}model.pt`);
  await expect(page.getByText(/CORS/)).toBeVisible();
  await expectState(page, "error");
  await openAndExpectGraph(page, exampleModel);
});

test("another origin's model is read by ranges, without its weights", async ({ page, host }, info) => {
  const folder = folderWithModel(info.outputPath());
  const pad = `import zipfile
with zipfile.ZipFile("model.pt") as small, zipfile.ZipFile("large.pt", "w") as large:
    for name in small.namelist():
        large.writestr(name, small.read(name) + bytes(500_000 if "/data/" in name else 0))`;
  shell(`python -c '${pad}' && jitscope export model.pt -o model.json`, folder);
  const models = await host(folder, { ranges: true, headers: CORS });
  await page.goto(`./?url=${models.url}large.pt`);
  await expectGraph(page);
  expect(statSync(join(folder, "large.pt")).size).toBeGreaterThan(15e6);
  expect(models.served.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(1e6);

  await page.goto(`./?url=${models.url}model.json`);
  await expectGraph(page);
});
