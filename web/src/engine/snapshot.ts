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

const PAGE = 1 << 16;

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

/** More than half of the memory is zeros, and reading it is the slowest part of a start. So only the rest is kept. */
function usedPages(memory: Uint8Array): number[] {
  const offsets = Array.from({ length: Math.ceil(memory.length / PAGE) }, (_, page) => page * PAGE);
  const words = new Uint32Array(memory.buffer, memory.byteOffset, memory.length / 4);
  return offsets.filter((offset) => words.subarray(offset / 4, (offset + PAGE) / 4).some((word) => word !== 0));
}

// One entry holds it all, so that no visit sees half of it: pages, files, their index, and the index's length.
interface Index {
  size: number;
  pages: number[];
  files: [path: string, length: number][];
}

export async function storeSnapshot(cache: Cache, key: string, { memory, files }: Snapshot): Promise<void> {
  const pages = usedPages(memory);
  const index: Index = { size: memory.length, pages, files: files.map(([path, content]) => [path, content.length]) };
  const indexBytes = new TextEncoder().encode(JSON.stringify(index));
  const parts = [...pages.map((offset) => memory.slice(offset, offset + PAGE)), ...files.map(([, content]) => content)];
  for (const old of await cache.keys()) await cache.delete(old);
  await cache.put(key, new Response(new Blob([...parts, indexBytes, Uint32Array.of(indexBytes.length)])));
}

export async function loadSnapshot(stored: Response): Promise<Snapshot> {
  const bytes = new Uint8Array(await stored.arrayBuffer());
  const indexLength = new DataView(bytes.buffer).getUint32(bytes.length - 4, true);
  const index: Index = JSON.parse(new TextDecoder().decode(bytes.subarray(-4 - indexLength, -4)));
  let position = 0;
  const take = (length: number) => {
    position += length;
    return bytes.subarray(position - length, position);
  };
  const memory = new Uint8Array(index.size);
  for (const offset of index.pages) memory.set(take(Math.min(PAGE, index.size - offset)), offset);
  return { memory, files: index.files.map(([path, length]) => [path, take(length)]) };
}
