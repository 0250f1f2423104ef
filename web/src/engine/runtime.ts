// Where this build keeps the files that Python needs. The build gives each a hashed name.
import wheel from "@runtime/jitscope.whl?url";
import micropip from "@runtime/micropip.zip?url";
import stdlib from "@runtime/stdlib.zip?url";
import wasm from "pyodide/pyodide.asm.wasm?url";
import sample from "../examples/transformer.pt?url";
import { offlineCacheName } from "../offline/names.ts";
import { isOfflineEnabled } from "../offline/register.ts";
import type { Runtime } from "./parts.ts";
import workerAddress from "./python.worker.ts?worker&url";

const PARTS = import.meta.glob<string>("@runtime/parts/*.zip", { query: "?url", import: "default", eager: true });

/** In the one-file builds every asset is a `blob:` address, which a worker on `file://` may not fetch. */
export const isOneFile = workerAddress.startsWith("blob:");

const fetchBlob = async (address: string): Promise<Blob> => (await fetch(address)).blob();

export async function describeRuntime(): Promise<Runtime> {
  const locate = (address: string) => (isOneFile ? fetchBlob(address) : new URL(address, document.baseURI).href);
  const files = {
    wasm: await locate(wasm),
    stdlib: await locate(stdlib),
    micropip: await locate(micropip),
    wheel: await locate(wheel),
    sample: await locate(sample),
  };
  const parts: Runtime["parts"] = {};
  for (const [path, address] of Object.entries(PARTS)) parts[path.replace(/^.*\/|\.zip$/g, "")] = await locate(address);
  if (isOneFile) return { files, parts };
  const scope = new URL(".", document.baseURI).href;
  const build = [workerAddress, wasm, stdlib, wheel, ...Object.values(PARTS)]
    .map((address) => address.split("/").pop())
    .join();
  return {
    files,
    parts,
    snapshot: { cache: `jitscope-python-${scope}`, key: `${scope}?${build}` },
    offlineCache: isOfflineEnabled() ? offlineCacheName(scope) : undefined,
  };
}

export async function createWorker(): Promise<Worker> {
  if (!isOneFile) return new Worker(workerAddress, { type: "module" });
  // Pyodide needs a module worker, and on file:// only a data: address starts one.
  const reader = new FileReader();
  reader.readAsDataURL(await fetchBlob(workerAddress));
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return new Worker(reader.result as string, { type: "module" });
}
