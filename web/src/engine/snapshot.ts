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

type Range = [start: number, end: number];

/** Far longer than any stretch that a Python which has not started has written to, and a started one has wiped. */
const SHORTEST_GAP = 1 << 20;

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

/** More than half of the memory is the unused stack and heap. A browser is slow to touch fresh memory, so those stay out. */
function usedRanges(memory: Uint8Array): Range[] {
  const words = new Uint32Array(memory.buffer, memory.byteOffset, memory.length / 4);
  const ranges: Range[] = [[0, 0]];
  for (let at = 0; at < words.length; at++) {
    if (!words[at]) continue;
    const last = ranges[ranges.length - 1];
    if (4 * at - last[1] < SHORTEST_GAP) last[1] = 4 * at + 4;
    else ranges.push([4 * at, 4 * at + 4]);
  }
  return ranges;
}

// One entry holds it all, so that no visit sees half of it: the length of the index, the index, the header, memory, files.
interface Index {
  header: number;
  size: number;
  ranges: Range[];
  files: [path: string, length: number][];
}

/** `snapshot` is what Pyodide makes: a header, whose second word is its length, and then the memory. */
export async function storeSnapshot(cache: Cache, key: string, snapshot: Bytes, files: Files): Promise<void> {
  const header = new DataView(snapshot.buffer, snapshot.byteOffset).getUint32(4, true);
  const memory = snapshot.subarray(header);
  const ranges = usedRanges(memory);
  const lengths = files.map(([path, content]): [string, number] => [path, content.length]);
  const index = new TextEncoder().encode(JSON.stringify({ header, size: memory.length, ranges, files: lengths }));
  const parts = [
    snapshot.subarray(0, header),
    ...ranges.map((range) => memory.subarray(...range)),
    ...files.map(([, content]) => content),
  ];
  for (const old of await cache.keys()) await cache.delete(old);
  await cache.put(key, new Response(new Blob([Uint32Array.of(index.length), index, ...parts])));
}

export interface Snapshot {
  header: Uint8Array;
  memorySize: number;
  /** Reads the rest straight into the memory of a Python that has not started, and gives the files. */
  pour(memory: Uint8Array): Promise<Files>;
}

export async function openSnapshot(stored: Blob): Promise<Snapshot> {
  const reader = stored.stream().getReader();
  let chunk: Uint8Array = new Uint8Array();
  async function fill<Target extends Uint8Array>(target: Target): Promise<Target> {
    for (let filled = 0; filled < target.length; ) {
      const next = chunk.length ? chunk : (await reader.read()).value;
      if (!next) throw new Error("The snapshot ends early.");
      const part = next.subarray(0, target.length - filled);
      target.set(part, filled);
      filled += part.length;
      chunk = next.subarray(part.length);
    }
    return target;
  }
  const take = (length: number) => fill(new Uint8Array(length));
  const [indexLength] = new Uint32Array((await take(4)).buffer);
  const index: Index = JSON.parse(new TextDecoder().decode(await take(Math.min(indexLength, stored.size))));
  return {
    header: await take(index.header),
    memorySize: index.size,
    async pour(memory) {
      for (const range of index.ranges) await fill(memory.subarray(...range));
      const files: Files = [];
      for (const [path, length] of index.files) files.push([path, await take(length)]);
      return files;
    },
  };
}
