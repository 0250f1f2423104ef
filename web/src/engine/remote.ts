// Reads a file on another machine by ranges, and notices when it is replaced between two of them.
import { largeFileAddress } from "./addresses.ts";
import { fileName, readFile, refusal, request, retryDelay } from "./download.ts";
import { EngineError, type Progress } from "./types.ts";

/** A file on a host that answers range requests. */
export interface RemoteFile {
  url: string;
  name: string;
  size: number;
  version: Version;
  /** Its last bytes, if the host shows no version. A zip's checksums are there, and so are the last weights. */
  tail?: Uint8Array;
}

type Version = { tag: string | undefined; modified: string | undefined };
type Header = (name: string) => string | null;

/** Below this, the round trips of range requests cost more than the bytes that they save. */
const SMALL_FILE = 2 << 20;
const TAIL_BYTES = 4096;
const LFS_POINTER = "version https://git-lfs";

const range = (start: number, end: number) => `bytes=${start}-${end - 1}`;
const statedSize = (header: Header) => Number(header("Content-Range")?.split("/")[1]);

/** A host makes its tag weak when it compresses the same file. */
function versionOf(header: Header): Version {
  return { tag: header("ETag")?.replace(/^W\//, ""), modified: header("Last-Modified") ?? undefined };
}

/** The mirrors of one file may differ in its date, so the tag decides where there is one. */
function isSame(old: Version, now: Version): boolean {
  return old.tag && now.tag ? old.tag === now.tag : old.modified === now.modified;
}

/** Across origins Content-Range is hidden unless the host exposes it, but Content-Length never is. */
async function findSize(url: string, probe: Response, signal: AbortSignal): Promise<number> {
  // Of an object that is stored compressed, a range is a part of the compressed bytes, which cannot be read.
  const body = await probe.arrayBuffer().catch(() => undefined);
  if (body?.byteLength !== 1) return 0;
  const stated = statedSize((name) => probe.headers.get(name));
  if (stated) return stated;
  // A Range header stops the host from compressing, which would change the length.
  const head = await fetch(url, { signal, method: "HEAD", headers: { Range: "bytes=0-" } }).catch(() => undefined);
  return head?.ok ? Number(head.headers.get("Content-Length")) : 0;
}

export async function openAddress(
  url: string,
  signal: AbortSignal,
  report: (progress: Progress) => void,
): Promise<File | RemoteFile> {
  const get = (headers?: HeadersInit) => request(url, { signal, headers }, report);
  const probe = await get({ Range: range(0, 1) }).catch((error) => {
    if (error.status) throw error;
    return get();
  });
  const size = probe.status === 206 ? await findSize(url, probe, signal) : 0;
  if (size <= SMALL_FILE) {
    const file = await readFile(url, probe.status === 200 ? probe : await get(), report);
    const content = largeFileAddress(url);
    const isPointer = content && (await file.slice(0, LFS_POINTER.length).text()) === LFS_POINTER;
    return isPointer ? openAddress(content, signal, report) : file;
  }
  const file = { url, name: fileName(url), size, version: versionOf((name) => probe.headers.get(name)) };
  if (file.version.tag || file.version.modified) return file;
  const end = await get({ Range: range(size - TAIL_BYTES, size) });
  return end.status === 206 ? { ...file, tail: new Uint8Array(await end.arrayBuffer()) } : readFile(url, end, report);
}

/** Python is waiting in a read, so nothing here may return to the event loop. A cancel ends the worker. */
function getNow(url: string, start: number, end: number): XMLHttpRequest {
  for (let attempt = 0; ; attempt++) {
    const exchange = new XMLHttpRequest();
    exchange.open("GET", url, false);
    exchange.responseType = "arraybuffer";
    exchange.timeout = 120_000;
    exchange.setRequestHeader("Range", range(start, end));
    try {
      exchange.send();
    } catch {
      // A host's "too many requests" often lacks the CORS header, and then looks like a lost connection.
      if (attempt > 1) {
        throw new EngineError("download", `Could not read more of ${url}. Check your connection and try again.`);
      }
    }
    const { status } = exchange;
    if (status === 200 || status === 206 || status === 416) return exchange;
    const after = exchange.getResponseHeader("Retry-After");
    const delay = retryDelay(status || 503, after, attempt);
    if (delay === undefined) throw refusal(url, status, after);
    for (const until = performance.now() + delay; performance.now() < until; );
  }
}

export function rangeReader(file: RemoteFile): (start: number, end: number) => ArrayBuffer {
  const { url, size, tail } = file;
  /** What a host sent that stopped answering by ranges. */
  let whole: ArrayBuffer | undefined;
  const changed = () => new EngineError("download", `${url} has changed since it was opened. Open it again.`);

  function read(start: number, end: number): ArrayBuffer {
    if (whole) return whole.slice(start, end);
    const exchange = getNow(url, start, end);
    const header = (name: string) => exchange.getResponseHeader(name);
    const body: ArrayBuffer = exchange.response;
    const isWhole = exchange.status === 200;
    const isAsAsked = body.byteLength === (isWhole ? size : end - start) && (statedSize(header) || size) === size;
    if (exchange.status === 416 || !isAsAsked || !isSame(file.version, versionOf(header))) throw changed();
    if (!isWhole) return body;
    whole = body;
    return whole.slice(start, end);
  }

  return (start, end) => {
    const bytes = read(start, end);
    if (tail && new Uint8Array(read(size - tail.length, size)).some((byte, at) => byte !== tail[at])) throw changed();
    return bytes;
  };
}
