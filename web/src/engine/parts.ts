// Fetches the parts of Python. A later visit does so from the page, while the worker's script is still loading.
import { openCache, type SnapshotPlace } from "./snapshot.ts";
import { EngineError } from "./types.ts";

export type Part = "wasm" | "stdlib" | "micropip" | "wheel" | "sample";

export interface Runtime {
  files: Record<Part, string | Blob>;
  snapshot?: SnapshotPlace;
  /** The service worker's cache. What is put there now, it need not download again. */
  offlineCache?: string;
}

/** All that a start from a snapshot needs. */
export interface Stored {
  module: WebAssembly.Module;
  stdlib: Blob;
  snapshot: Blob;
  notice?: string;
}

const WASM_TYPE = "application/wasm";

export const cannotStart = (cause: string): EngineError => new EngineError("start", `Python could not start. ${cause}`);

export async function fetchPart(source: string | Blob): Promise<Response> {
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

export async function compileWasm(response: Response): Promise<WebAssembly.Module> {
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

export function describeType(response: Response): string | undefined {
  const type = response.headers.get("Content-Type");
  if (type === WASM_TYPE) return undefined;
  return `This host serves WebAssembly as ${type ?? "no type"}, so Python starts slowly. It should serve .wasm files as ${WASM_TYPE}.`;
}

/** Chromium keeps machine code beside a file in its HTTP cache, and none beside the service worker's copy. */
async function fetchWithMachineCode(source: string | Blob): Promise<Response> {
  const options = { cache: "only-if-cached", mode: "same-origin" } as const;
  const cached = typeof source === "string" ? await fetch(source, options).catch(() => undefined) : undefined;
  return cached?.ok ? cached : fetchPart(source);
}

/** Nothing if no earlier visit left a snapshot, or if a part is missing. A fresh start then tells what is wrong. */
export async function fetchStored({ files, snapshot: place }: Runtime): Promise<Stored | undefined> {
  try {
    const stored = place && (await (await openCache(place.cache))?.match(place.key));
    if (!stored) return undefined;
    const wasm = fetchWithMachineCode(files.wasm);
    const [module, stdlib, snapshot] = await Promise.all([
      wasm.then(compileWasm),
      fetchPart(files.stdlib).then((response) => response.blob()),
      stored.blob(),
    ]);
    return { module, stdlib, snapshot, notice: describeType(await wasm) };
  } catch {
    return undefined;
  }
}
