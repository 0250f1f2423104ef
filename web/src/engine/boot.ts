// Starts Python with the compiler installed: from a snapshot if an earlier visit left one, or else by micropip.
import partIndex from "@runtime/parts.txt?raw";
import wheelName from "@runtime/wheel-name.txt?raw";
import { loadPyodide, type PyodideAPI } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { info } from "pyodide/pyodide-lock.json";
import type { Interpreter, Source } from "./parts.ts";
import {
  type Files,
  openCache,
  openSnapshot,
  readFiles,
  type SnapshotPlace,
  storeSnapshot,
  writeFiles,
} from "./snapshot.ts";
import { EngineError } from "./types.ts";
import warmUp from "./warm_up.py?raw";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

const INDEX = "jitscope://runtime/";

type Options = Parameters<typeof loadPyodide>[0];

/**
 * Pyodide fetches its parts by fixed names, and hangs if one fails. So it is handed parts that have already arrived,
 * through the two globals that it calls. Both belong to this worker alone.
 */
export function instantiate({ module, stdlib }: Interpreter, options?: Options): Promise<PyodideAPI> {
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

export async function restore(interpreter: Interpreter, snapshot: Blob): Promise<PyodideAPI> {
  const { memory, files } = await openSnapshot(snapshot);
  const pyodide = await instantiate(interpreter, { _loadSnapshot: memory });
  writeFiles(pyodide, files);
  return pyodide;
}

export async function writeBlob(pyodide: PyodideAPI, path: string, content: Blob): Promise<void> {
  pyodide.FS.writeFile(path, new Uint8Array(await content.arrayBuffer()));
}

export async function install(pyodide: PyodideAPI, micropip: Blob, wheel: Blob): Promise<void> {
  await writeBlob(pyodide, "/tmp/micropip.zip", micropip);
  await writeBlob(pyodide, `/tmp/${wheelName}`, wheel);
  await pyodide.runPythonAsync(`
import gc, sys
gc.disable()
sys.path.append("/tmp/micropip.zip")
import micropip
await micropip.install("emfs:/tmp/${wheelName}", deps=False)
`);
  loadCompiler(pyodide);
}

function loadCompiler(pyodide: PyodideAPI): void {
  pyodide.FS.writeFile("/tmp/parts.json", partIndex);
  pyodide.runPython(warmUp);
}

/** An import cannot wait, so neither can this. */
function readNow(source: Source): ArrayBuffer {
  if (typeof source !== "string") return new FileReaderSync().readAsArrayBuffer(source);
  const request = new XMLHttpRequest();
  request.open("GET", source, false);
  request.responseType = "arraybuffer";
  request.send();
  const isArchive = request.status === 200 && new TextDecoder().decode(request.response.slice(0, 2)) === "PK";
  if (!isArchive) throw new Error("No archive arrived.");
  return request.response;
}

/** Lets Python fetch a part when it first imports from it. */
export function offerParts(pyodide: PyodideAPI, { parts }: Interpreter, onFailure: (error: EngineError) => void): void {
  pyodide.globals.get("finder").fetch = (name: string): string => {
    try {
      pyodide.FS.writeFile("/tmp/part.zip", new Uint8Array(readNow(parts[name])));
      return "/tmp/part.zip";
    } catch (error) {
      const advice = "Check your connection and try again. If the site has been updated meanwhile, reload the page.";
      onFailure(new EngineError("download", `Could not fetch ${parts[name]}, a part of jitscope. ${advice}`));
      throw error;
    }
  };
}

export const installedFiles = (pyodide: PyodideAPI): Files =>
  readFiles(pyodide, pyodide.runPython("site.getsitepackages()[0]"));

/** micropip leaves references to JavaScript behind, which a snapshot cannot hold. So another Python takes its files. */
export async function makeSnapshot(interpreter: Interpreter, installed: Files, sample: Blob, place: SnapshotPlace) {
  const cache = await openCache(place.cache);
  if (!cache) return;
  const pyodide = await instantiate(interpreter, { _makeSnapshot: true });
  writeFiles(pyodide, installed);
  await writeBlob(pyodide, "/tmp/sample.pt", sample);
  loadCompiler(pyodide);
  pyodide.runPython("settle()");
  const imported = new Set<string>(JSON.parse(pyodide.runPython("imported_files()")));
  const files = installed.filter(([path]) => !imported.has(path));
  await storeSnapshot(cache, place.key, pyodide.makeMemorySnapshot() as Uint8Array<ArrayBuffer>, files);
}
