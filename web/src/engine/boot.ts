// Starts Python with the compiler installed: from a snapshot if an earlier visit left one, or else by micropip.
import wheelName from "@runtime/wheel-name.txt?raw";
import { loadPyodide, type PyodideAPI } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { info } from "pyodide/pyodide-lock.json";
import { readBody } from "./download.ts";
import { cannotStart, compileWasm, describeType, fetchPart, type Part, type Runtime, type Stored } from "./parts.ts";
import { type Files, openCache, openSnapshot, readFiles, storeSnapshot, writeFiles } from "./snapshot.ts";
import { EngineError, type Progress } from "./types.ts";
import warmUp from "./warm_up.py?raw";

export interface Started {
  pyodide: PyodideAPI;
  notice?: string;
}

/** The size of the parts together, as the build measured it. */
declare const RUNTIME_BYTES: number;

const INDEX = "jitscope://runtime/";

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

/** Pyodide would copy a snapshot into its memory. It is given only the header, and finds the memory already there. */
async function restore({ module, stdlib, snapshot, notice }: Stored): Promise<Started> {
  const { header, memorySize, pour } = await openSnapshot(snapshot);
  let files: Files = [];
  const pyodide = await instantiate(module, stdlib, {
    _loadSnapshot: header,
    async createPyodideModule(settings) {
      const made = await createPyodideModule(Object.assign(settings, { INITIAL_MEMORY: memorySize }));
      files = await pour(made.HEAPU8);
      return made;
    },
  });
  writeFiles(pyodide, files);
  return { pyodide, notice };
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

async function startAfresh(runtime: Runtime, report: (progress: Progress) => void) {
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
  const [module, stdlib, micropip, wheel, model] = await Promise.all([
    wasm.then(compileWasm),
    download("stdlib"),
    download("micropip"),
    download("wheel"),
    download("sample"),
    download("wasm", copy),
  ]);

  report({ message: "Starting Python", fraction: 0.7 });
  let pyodide = await instantiate(module, stdlib);
  report({ message: "Installing the compiler", fraction: 0.8 });
  await install(pyodide, micropip, wheel);
  report({ message: "Loading the compiler", fraction: 0.9 });

  const sample: Files = [["/tmp/sample.pt", new Uint8Array(await model.arrayBuffer())]];
  const cache = await openCache(runtime.snapshot?.cache);
  if (cache && runtime.snapshot) {
    // micropip leaves references to JavaScript behind, which a snapshot cannot hold. So a second Python takes over.
    const installed = [...readFiles(pyodide, pyodide.runPython("import site; site.getsitepackages()[0]")), ...sample];
    pyodide = await instantiate(module, stdlib, { _makeSnapshot: true });
    writeFiles(pyodide, installed);
    pyodide.runPython(warmUp);
    pyodide.runPython("settle()");
    const imported = new Set<string>(JSON.parse(pyodide.runPython("imported_files()")));
    const files = installed.filter(([path]) => !imported.has(path));
    const memory = pyodide.makeMemorySnapshot() as Uint8Array<ArrayBuffer>;
    await storeSnapshot(cache, runtime.snapshot.key, memory, files).catch(ignore);
  } else {
    writeFiles(pyodide, sample);
    pyodide.runPython(warmUp);
  }

  const offline = await openCache(runtime.offlineCache);
  await Promise.all(arrived.map(([address, response]) => offline?.put(`${address}`, response).catch(ignore)));
  return { pyodide, notice: describeType(await wasm) };
}

/** A cache that is full or unreadable only makes a start slower. */
const ignore = (): undefined => undefined;

export async function boot(
  runtime: Runtime,
  stored: Stored | undefined,
  report: (progress: Progress) => void,
): Promise<Started> {
  try {
    const restored = stored && (await restore(stored).catch(ignore));
    return restored ?? (await startAfresh(runtime, report));
  } catch (error) {
    if (error instanceof EngineError) throw error;
    const detail = `${(error as Error).message ?? error}`.trim().split("\n").pop();
    throw cannotStart(`A file of this site may be damaged, or memory may be short. Reload the page. (${detail})`);
  }
}
