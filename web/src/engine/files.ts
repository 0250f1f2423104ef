// Shows a local or a remote file to Python as an ordinary one, fetching only the blocks that it reads.
import type { PyodideAPI } from "pyodide";
import { type RemoteFile, rangeReader } from "./remote.ts";
import { EngineError } from "./types.ts";

export type LazyFile = File | RemoteFile;

const BLOCK = 1 << 17;
const KEPT_BLOCKS = 128;
const KEPT_READERS = 4;

/** The readers that hold blocks, the last used last. A model may have hundreds of shards. */
const activeReaders = new Set<BlockReader>();

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

function readLocal(file: File, start: number, end: number): ArrayBuffer {
  try {
    return new FileReaderSync().readAsArrayBuffer(file.slice(start, end));
  } catch {
    throw new EngineError("download", `${file.name} has changed or moved since it was chosen. Open it again.`);
  }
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
  const fetchBytes =
    file instanceof File ? (start: number, end: number) => readLocal(file, start, end) : rangeReader(file);
  const reader = new BlockReader(file.size, fetchBytes);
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
