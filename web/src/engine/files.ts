// Shows a local or a remote file to Python as an ordinary one, fetching only the blocks that it reads.
import type { PyodideAPI } from "pyodide";
import { fileName, readFile, request } from "./download.ts";
import { EngineError, type Progress } from "./types.ts";

/** A file on a host that answers range requests. `version` tells whether it changes between two of them. */
export interface RemoteFile {
  url: string;
  name: string;
  size: number;
  version: string | null;
}

export type LazyFile = File | RemoteFile;

/** Below this, the round trips of range requests cost more than the bytes that they save. */
const SMALL_FILE = 2 << 20;
const BLOCK = 1 << 17;
const KEPT_BLOCKS = 128;
const KEPT_READERS = 4;

/** The readers that hold blocks, the last used last. A model may have hundreds of shards. */
const activeReaders = new Set<BlockReader>();

export async function openAddress(
  url: string,
  signal: AbortSignal,
  report: (progress: Progress) => void,
): Promise<LazyFile> {
  const probe = await request(url, { signal, headers: { Range: "bytes=0-0" } });
  if (probe.status === 200) return readFile(url, probe, report);
  const size = probe.status === 206 ? await findSize(url, probe, signal) : 0;
  if (size > SMALL_FILE) return { url, name: fileName(url), size, version: probe.headers.get("Last-Modified") };
  return readFile(url, await request(url, { signal }), report);
}

/** Across origins Content-Range is hidden unless the host exposes it, but Content-Length never is. */
async function findSize(url: string, probe: Response, signal: AbortSignal): Promise<number> {
  const stated = Number(probe.headers.get("Content-Range")?.split("/")[1]);
  if (stated) return stated;
  // A Range header stops the host from compressing, which would change the length.
  const head = await fetch(url, { signal, method: "HEAD", headers: { Range: "bytes=0-" } }).catch(() => undefined);
  return head?.ok ? Number(head.headers.get("Content-Length")) : 0;
}

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

function readLocal(file: File, start: number, end: number): ArrayBuffer {
  try {
    return new FileReaderSync().readAsArrayBuffer(file.slice(start, end));
  } catch {
    throw new EngineError("download", `${file.name} has changed or moved since it was chosen. Open it again.`);
  }
}

function readRemote(file: RemoteFile, start: number, end: number): ArrayBuffer {
  const exchange = new XMLHttpRequest();
  exchange.open("GET", file.url, false);
  exchange.responseType = "arraybuffer";
  exchange.timeout = 120_000;
  exchange.setRequestHeader("Range", `bytes=${start}-${end - 1}`);
  try {
    exchange.send();
  } catch {
    throw new EngineError("download", `Could not read more of ${file.url}. Check your connection and try again.`);
  }
  const isAsAsked = exchange.status === 206 && exchange.response.byteLength === end - start;
  if (isAsAsked && exchange.getResponseHeader("Last-Modified") === file.version) return exchange.response;
  throw new EngineError("download", `${file.url} has changed or gone since it was opened. Open it again.`);
}

/** Serves the many small reads of a zip reader from a few large ones. */
export class BlockReader {
  private readonly blocks = new Map<number, Uint8Array>();
  private readonly size: number;
  private readonly fetchBytes: (start: number, end: number) => ArrayBuffer;

  constructor(size: number, fetchBytes: (start: number, end: number) => ArrayBuffer) {
    this.size = size;
    this.fetchBytes = fetchBytes;
  }

  /** Fills `target` from `position`, and returns how many bytes there were. */
  read(target: Uint8Array, position: number): number {
    const end = Math.min(this.size, position + target.length);
    let offset = position;
    while (offset < end) {
      const index = Math.floor(offset / BLOCK);
      const block = this.blocks.get(index) ?? this.load(index, Math.ceil(end / BLOCK));
      const part = block.subarray(offset - index * BLOCK, end - index * BLOCK);
      target.set(part, offset - position);
      offset += part.length;
    }
    return offset - position;
  }

  private load(first: number, limit: number): Uint8Array {
    activeReaders.delete(this);
    activeReaders.add(this);
    for (const oldest of activeReaders) {
      if (activeReaders.size <= KEPT_READERS) break;
      oldest.blocks.clear();
      activeReaders.delete(oldest);
    }
    let last = first;
    while (last + 1 < Math.min(limit, first + KEPT_BLOCKS / 2) && !this.blocks.has(last + 1)) last++;
    const bytes = new Uint8Array(this.fetchBytes(first * BLOCK, Math.min(this.size, (last + 1) * BLOCK)));
    for (let index = first; index <= last; index++) {
      this.blocks.set(index, bytes.subarray((index - first) * BLOCK, (index - first + 1) * BLOCK));
    }
    for (const oldest of this.blocks.keys()) {
      if (this.blocks.size <= KEPT_BLOCKS) break;
      this.blocks.delete(oldest);
    }
    return bytes.subarray(0, BLOCK);
  }
}

/** The parts of a node of Emscripten's in-memory file system that decide its size and content. */
interface MemoryNode {
  usedBytes: number;
  stream_ops: {
    read(stream: unknown, heap: Int8Array, offset: number, length: number, position: number): number;
  };
}

const EIO = 29;

/** Python sees a failed read as an `OSError`. `onFailure` gets the real cause. */
export function attach(pyodide: PyodideAPI, file: LazyFile, path: string, onFailure: (error: unknown) => void): void {
  const reader = new BlockReader(file.size, (start, end) =>
    file instanceof File ? readLocal(file, start, end) : readRemote(file, start, end),
  );
  pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
  pyodide.FS.writeFile(path, "");
  const node = pyodide.FS.lookupPath(path, {}).node as unknown as MemoryNode;
  node.usedBytes = file.size;
  node.stream_ops = {
    ...node.stream_ops,
    read(_stream, heap, offset, length, position) {
      try {
        return reader.read(new Uint8Array(heap.buffer, heap.byteOffset + offset, length), position);
      } catch (error) {
        onFailure(error);
        throw new pyodide.FS.ErrnoError(EIO);
      }
    },
  };
}
