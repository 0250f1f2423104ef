// Keeps the memory of a started Python in the browser's cache, so that a later visit skips its start-up.
import type { PyodideAPI } from "pyodide";

export interface SnapshotPlace {
  cache: string;
  /** Names the build. A snapshot fits no other. */
  key: string;
}

type Bytes = Uint8Array<ArrayBuffer>;

/** Files are not part of Python's memory, so those that micropip installed are kept beside it. */
export type Files = [path: string, content: Bytes][];

export function readFiles(pyodide: PyodideAPI, folder: string): Files {
  const names = pyodide.FS.readdir(folder).filter((name: string) => name !== "." && name !== "..");
  return names.flatMap((name: string): Files => {
    const path = `${folder}/${name}`;
    if (pyodide.FS.isDir(pyodide.FS.stat(path).mode)) return readFiles(pyodide, path);
    return [[path, pyodide.FS.readFile(path) as Bytes]];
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

// One entry holds it all, so that no visit sees half of it: the length of the index, the index, the files, the memory.
type Index = [path: string, length: number][];

export async function storeSnapshot(cache: Cache, key: string, memory: Bytes, files: Files): Promise<void> {
  const lengths: Index = files.map(([path, content]) => [path, content.length]);
  const index = new TextEncoder().encode(JSON.stringify(lengths));
  const parts = [Uint32Array.of(index.length), index, ...files.map(([, content]) => content), memory];
  for (const old of await cache.keys()) await cache.delete(old);
  await cache.put(key, new Response(new Blob(parts)));
}

export async function openSnapshot(stored: Blob): Promise<{ memory: Bytes; files: Files }> {
  let at = 0;
  const take = async (length: number) => {
    at += length;
    return new Uint8Array(await stored.slice(at - length, at).arrayBuffer());
  };
  const [indexLength] = new Uint32Array((await take(4)).buffer);
  const index: Index = JSON.parse(new TextDecoder().decode(await take(indexLength)));
  const contents = await take(index.reduce((sum, [, length]) => sum + length, 0));
  let end = 0;
  const files = index.map(([path, length]): Files[number] => {
    end += length;
    return [path, contents.subarray(end - length, end)];
  });
  return { files, memory: await take(stored.size - at) };
}
