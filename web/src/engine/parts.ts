// Fetches the files of Python. The page does so, since only its own requests find what the HTML has preloaded.
import { readBody } from "./download.ts";
import { openCache, type SnapshotPlace } from "./snapshot.ts";
import { EngineError, type Progress } from "./types.ts";

/** An address, or in the one-file page the content. */
export type Source = string | Blob;

export interface Runtime {
  files: Record<"wasm" | "stdlib" | "micropip" | "wheel" | "sample", Source>;
  /** The archives that wait until one of their modules is imported. */
  parts: Record<string, Source>;
  snapshot?: SnapshotPlace;
  /** The service worker's cache. What is put there now, it need not download again. */
  offlineCache?: string;
}

/** What any start of Python needs. */
export interface Interpreter {
  module: WebAssembly.Module;
  stdlib: Blob;
  parts: Runtime["parts"];
}

/** The size of the files that a first start needs, as the build measured it. */
declare const RUNTIME_BYTES: number;

const WASM_TYPE = "application/wasm";

export const cannotStart = (cause: string): EngineError => new EngineError("start", `Python could not start. ${cause}`);

export async function fetchPart(source: Source): Promise<Response> {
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

export async function findSnapshot({ snapshot: place }: Runtime): Promise<Blob | undefined> {
  try {
    return place && (await (await caches.match(place.key, { cacheName: place.cache }))?.blob());
  } catch {
    return undefined;
  }
}

/** The downloads of one start, which run side by side. */
export class Downloads {
  notice: string | undefined;
  private readonly arrived = new Map<string, Response>();
  private received = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly report: (progress: Progress) => void,
  ) {}

  async interpreter(): Promise<Interpreter> {
    const wasm = fetchPart(this.runtime.files.wasm);
    const copy = wasm.then((response) => response.clone());
    // The copy is for progress and offline use, so Python does not wait for it. Compiling reports any failure.
    this.read("wasm", copy).catch(() => undefined);
    const [module, stdlib] = await Promise.all([wasm.then(compileWasm), this.read("stdlib")]);
    this.notice = describeType(await wasm);
    return { module, stdlib, parts: this.runtime.parts };
  }

  async read(name: keyof Runtime["files"], response = fetchPart(this.runtime.files[name])): Promise<Blob> {
    const { headers } = await response;
    let before = 0;
    const body = await readBody(await response, (bytes) => {
      this.received += bytes - before;
      before = bytes;
      this.report({ message: "Downloading Python", fraction: 0.7 * Math.min(1, this.received / RUNTIME_BYTES) });
    });
    const kept = new Response(body, { headers: { "Content-Type": headers.get("Content-Type") ?? "" } });
    if (this.runtime.offlineCache) this.arrived.set(`${this.runtime.files[name]}`, kept);
    return body;
  }

  /** A cache that is full or unreadable only makes the service worker download more. */
  async keepForOffline(): Promise<void> {
    const cache = await openCache(this.runtime.offlineCache);
    for (const [address, response] of this.arrived) {
      if (!(await cache?.match(address))) await cache?.put(address, response).catch(() => undefined);
    }
    this.arrived.clear();
  }
}
