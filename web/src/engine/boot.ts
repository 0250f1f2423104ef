// Starts Python with the compiler installed: from a snapshot if an earlier visit left one, or else by micropip.
import wheelName from "@runtime/wheel-name.txt?raw";
import { loadPyodide, type PyodideAPI } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { info } from "pyodide/pyodide-lock.json";
import { readBody } from "./download.ts";
import { loadSnapshot, openCache, readFiles, type SnapshotPlace, storeSnapshot, writeFiles } from "./snapshot.ts";
import { EngineError, type Progress } from "./types.ts";
import warmUp from "./warm_up.py?raw";

type Part = "wasm" | "stdlib" | "micropip" | "wheel";

export interface Runtime {
  files: Record<Part, string | Blob>;
  snapshot?: SnapshotPlace;
  /** The service worker's cache. What is put there now, it need not download again. */
  offlineCache?: string;
}

export interface Started {
  pyodide: PyodideAPI;
  notice?: string;
}

/** The size of the four parts together, as the build measured it. */
declare const RUNTIME_BYTES: number;

const WASM_TYPE = "application/wasm";
const INDEX = "jitscope://runtime/";

const cannotStart = (cause: string): EngineError => new EngineError("start", `Python could not start. ${cause}`);

async function fetchPart(source: string | Blob): Promise<Response> {
  if (typeof source !== "string") return new Response(source);
  const response = await fetch(source).catch(() => undefined);
  const what = source.endsWith(".wasm") ? `The WebAssembly file ${source}` : source;
  if (!response) {
    throw cannotStart(
      `${what} was blocked, or the connection failed. Check your network and content blockers, then reload.`,
    );
  }
  if (!response.ok) {
    throw cannotStart(
      `${what} is missing or blocked: the host answered ${response.status}. ` +
        "Reload the page. If the site is yours, upload all that `jitscope site` wrote, and let the host serve it.",
    );
  }
  return response;
}

async function compileWasm(response: Response): Promise<WebAssembly.Module> {
  if (typeof WebAssembly === "undefined") {
    throw cannotStart("This browser has WebAssembly turned off. Allow it for this site, or use another browser.");
  }
  try {
    // Only a streamed response lets the browser reuse the machine code of an earlier visit.
    const isTyped = response.headers.get("Content-Type") === WASM_TYPE;
    return await (isTyped ? WebAssembly.compileStreaming(response) : WebAssembly.compile(await response.arrayBuffer()));
  } catch (error) {
    throw cannotStart(
      "Its WebAssembly is blocked or damaged, or this browser is too old. The host must serve the .wasm file " +
        `unchanged, as ${WASM_TYPE}, and any Content-Security-Policy must allow 'wasm-unsafe-eval'. (${error})`,
    );
  }
}

function describeType(response: Response): string | undefined {
  const type = response.headers.get("Content-Type");
  if (type === WASM_TYPE) return undefined;
  return `This host serves WebAssembly as ${type ?? "no type"}, so Python starts slowly. It should serve .wasm files as ${WASM_TYPE}.`;
}

type Options = Parameters<typeof loadPyodide>[0];

/**
 * Pyodide fetches its parts by fixed names, and hangs if one fails. So it is handed parts that have already arrived,
 * through the two globals that it calls. Both belong to this worker alone.
 */
function instantiate(module: WebAssembly.Module, stdlib: Blob, options?: Options): Promise<PyodideAPI> {
  return new Promise((resolve, reject) => {
    const realFetch = self.fetch;
    self.fetch = async (input, init) => (`${input}`.startsWith(INDEX) ? new Response(stdlib) : realFetch(input, init));
    WebAssembly.instantiateStreaming = (_response, imports) => {
      const made = WebAssembly.instantiate(module, imports).then((instance) => ({ instance, module }));
      made.catch(reject);
      return made;
    };
    const lockFileContents = JSON.stringify({ info, packages: {} });
    loadPyodide({ indexURL: INDEX, packageBaseUrl: INDEX, lockFileContents, createPyodideModule, ...options })
      .then(resolve, reject)
      .finally(() => {
        self.fetch = realFetch;
      });
  });
}

async function restore({ files }: Runtime, stored: Response): Promise<Started> {
  const wasm = fetchPart(files.wasm);
  const [module, stdlib, snapshot] = await Promise.all([
    wasm.then(compileWasm),
    fetchPart(files.stdlib).then((response) => response.blob()),
    loadSnapshot(stored),
  ]);
  const pyodide = await instantiate(module, stdlib, { _loadSnapshot: snapshot.memory });
  writeFiles(pyodide, snapshot.files);
  return { pyodide, notice: describeType(await wasm) };
}

async function install(pyodide: PyodideAPI, micropip: Blob, wheel: Blob): Promise<void> {
  pyodide.FS.writeFile("/tmp/micropip.zip", new Uint8Array(await micropip.arrayBuffer()));
  pyodide.FS.writeFile(`/tmp/${wheelName}`, new Uint8Array(await wheel.arrayBuffer()));
  await pyodide.runPythonAsync(`
import sys
sys.path.append("/tmp/micropip.zip")
import micropip
await micropip.install("emfs:/tmp/${wheelName}", deps=False)
`);
}

async function startAfresh(runtime: Runtime, cache: Cache | undefined, report: (progress: Progress) => void) {
  const received: Partial<Record<Part, number>> = {};
  const arrived: [address: string | Blob, response: Response][] = [];
  async function download(part: Part, response: Response | Promise<Response> = fetchPart(runtime.files[part])) {
    const { headers } = await response;
    const body = await readBody(await response, (bytes) => {
      received[part] = bytes;
      const total = Object.values(received).reduce((sum, each) => sum + each);
      report({ message: "Downloading Python", fraction: 0.7 * Math.min(1, total / RUNTIME_BYTES) });
    });
    arrived.push([
      runtime.files[part],
      new Response(body, { headers: { "Content-Type": headers.get("Content-Type") ?? "" } }),
    ]);
    return body;
  }

  const wasm = fetchPart(runtime.files.wasm);
  const copy = wasm.then((response) => response.clone());
  const [module, stdlib, micropip, wheel] = await Promise.all([
    wasm.then(compileWasm),
    download("stdlib"),
    download("micropip"),
    download("wheel"),
    download("wasm", copy),
  ]);

  report({ message: "Starting Python", fraction: 0.7 });
  let pyodide = await instantiate(module, stdlib);
  report({ message: "Installing the compiler", fraction: 0.8 });
  await install(pyodide, micropip, wheel);
  report({ message: "Loading the compiler", fraction: 0.9 });

  if (cache && runtime.snapshot) {
    // micropip leaves references to JavaScript behind, which a snapshot cannot hold. So a second Python takes over.
    const files = readFiles(pyodide, pyodide.runPython("import site; site.getsitepackages()[0]"));
    pyodide = await instantiate(module, stdlib, { _makeSnapshot: true });
    writeFiles(pyodide, files);
    pyodide.runPython(warmUp);
    await storeSnapshot(cache, runtime.snapshot.key, { memory: pyodide.makeMemorySnapshot(), files }).catch(ignore);
  } else {
    pyodide.runPython(warmUp);
  }

  const offline = await openCache(runtime.offlineCache);
  await Promise.all(arrived.map(([address, response]) => offline?.put(`${address}`, response).catch(ignore)));
  return { pyodide, notice: describeType(await wasm) };
}

/** A cache that is full or unreadable only makes a start slower. */
const ignore = (): undefined => undefined;

export async function boot(runtime: Runtime, report: (progress: Progress) => void): Promise<Started> {
  const cache = await openCache(runtime.snapshot?.cache);
  const stored = runtime.snapshot && (await cache?.match(runtime.snapshot.key).catch(ignore));
  try {
    const restored = stored && (await restore(runtime, stored).catch(ignore));
    return restored ?? (await startAfresh(runtime, cache, report));
  } catch (error) {
    if (error instanceof EngineError) throw error;
    const detail = `${(error as Error).message ?? error}`.trim().split("\n").pop();
    throw cannotStart(`A file of this site may be damaged, or memory may be short. Reload the page. (${detail})`);
  }
}
