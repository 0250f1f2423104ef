// Keeps the memory of a started Python in the browser's cache, so that a later visit skips its start-up.
import type { PyodideAPI } from "pyodide";

export interface SnapshotPlace {
  cache: string;
  /** Names the build. A snapshot fits no other. */
  key: string;
}

/** Files are not part of Python's memory, so those that micropip installed are kept beside it. */
export type Files = [path: string, content: Uint8Array<ArrayBuffer>][];

export interface Snapshot {
  memory: Uint8Array;
  files: Files;
}

export function readFiles(pyodide: PyodideAPI, folder: string): Files {
  const names = pyodide.FS.readdir(folder).filter((name: string) => name !== "." && name !== "..");
  return names.flatMap((name: string): Files => {
    const path = `${folder}/${name}`;
    if (pyodide.FS.isDir(pyodide.FS.stat(path).mode)) return readFiles(pyodide, path);
    return [[path, pyodide.FS.readFile(path) as Uint8Array<ArrayBuffer>]];
  });
}

export function writeFiles(pyodide: PyodideAPI, files: Files): void {
  for (const [path, content] of files) {
    pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    pyodide.FS.writeFile(path, content);
  }
}

/** The cache, unless the browser has none to give: on plain http, or with site data blocked. */
export async function openCache(name: string | undefined): Promise<Cache | undefined> {
  try {
    return name === undefined ? undefined : await caches.open(name);
  } catch {
    return undefined;
  }
}

// One entry holds it all, so that no visit sees half of it: memory, files, their index, and the index's length.

export async function storeSnapshot(cache: Cache, key: string, { memory, files }: Snapshot): Promise<void> {
  const index = new TextEncoder().encode(JSON.stringify(files.map(([path, content]) => [path, content.length])));
  const parts = [memory as Uint8Array<ArrayBuffer>, ...files.map(([, content]) => content), index];
  for (const old of await cache.keys()) await cache.delete(old);
  await cache.put(key, new Response(new Blob([...parts, Uint32Array.of(index.length)])));
}

export async function loadSnapshot(stored: Response): Promise<Snapshot> {
  const buffer = await stored.arrayBuffer();
  const bytes = new Uint8Array(buffer);
  let end = bytes.length - 4 - new DataView(buffer).getUint32(bytes.length - 4, true);
  const index: [string, number][] = JSON.parse(new TextDecoder().decode(bytes.subarray(end, -4)));
  const files: Files = [];
  for (const [path, length] of index.reverse()) {
    files.push([path, bytes.subarray(end - length, end)]);
    end -= length;
  }
  return { memory: bytes.subarray(0, end), files };
}
