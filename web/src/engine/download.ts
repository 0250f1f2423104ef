// Fetches files, and explains in plain words why one did not arrive.
import { unescapePath } from "./addresses.ts";
import { EngineError, type Progress } from "./types.ts";

const UNREACHABLE =
  "Check the address and your connection. If the file is on another site, that site must allow this one to read it " +
  "(CORS, the Access-Control-Allow-Origin header). Otherwise download the file and drop it here.";

const STATUS_ADVICE: Record<number, string> = {
  401: "It needs a login. Download the file and drop it here.",
  403: "The host refuses access. Download the file and drop it here.",
  404: "There is no such file. Check the address.",
};

const PASSING_STATUSES = [429, 500, 502, 503, 504];
const MOST_RETRIES = 4;
const LONGEST_WAIT = 30_000;

export function fileName(url: string): string {
  const { protocol, pathname } = new URL(url);
  const last = protocol.startsWith("http") ? pathname.split("/").findLast(Boolean) : undefined;
  return unescapePath(last ?? "model");
}

/** In milliseconds, or nothing if it is no use to ask again. */
export function retryDelay(status: number, retryAfter: string | null, attempt: number): number | undefined {
  if (!PASSING_STATUSES.includes(status) || attempt >= MOST_RETRIES) return undefined;
  const asked = /^\d+$/.test(retryAfter ?? "") ? Number(retryAfter) * 1000 : Date.parse(retryAfter ?? "") - Date.now();
  if (asked > LONGEST_WAIT) return undefined;
  return asked >= 0 ? asked : 500 * 2 ** attempt;
}

export function refusal(url: string, status: number, retryAfter: string | null): EngineError {
  const when = retryAfter ? (/^\d+$/.test(retryAfter) ? `in ${retryAfter} seconds` : `after ${retryAfter}`) : "later";
  const advice = STATUS_ADVICE[status] ?? `Try again ${when}, or download the file and drop it here.`;
  const error = new EngineError("download", `Could not fetch ${url}: the host answered ${status}. ${advice}`);
  return Object.assign(error, { status });
}

export async function request(
  url: string,
  init?: RequestInit,
  report?: (progress: Progress) => void,
): Promise<Response> {
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(url, init).catch(() => {
      const isMixed = url.startsWith("http:") && self.origin.startsWith("https:");
      const advice = isMixed ? "A page served by https may not read an http address. Use https." : UNREACHABLE;
      throw new EngineError("download", `Could not fetch ${url}. ${advice}`);
    });
    // 416 answers a range request for an empty file, which the caller then fetches whole.
    if (response.ok || response.status === 416) return response;
    const after = response.headers.get("Retry-After");
    const delay = retryDelay(response.status, after, attempt);
    if (delay === undefined) throw refusal(url, response.status, after);
    report?.({ message: `Waiting ${Math.ceil(delay / 1000)} s, as the host answered ${response.status}` });
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

/** Reads a body to its end. It goes straight to a `Blob`, which the browser may keep on disk. */
export async function readBody(response: Response, onBytes: (received: number) => void): Promise<Blob> {
  let received = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      received += chunk.length;
      onBytes(received);
      controller.enqueue(chunk);
    },
  });
  try {
    return await new Response(response.body?.pipeThrough(counter)).blob();
  } catch {
    throw new EngineError("download", `The download of ${response.url} broke off. Try again.`);
  }
}

export async function readFile(url: string, response: Response, report: (progress: Progress) => void): Promise<File> {
  const name = fileName(url);
  const size = Number(response.headers.get("Content-Length"));
  const body = await readBody(response, (received) =>
    report({
      message: `Downloading ${name} (${(received / 1e6).toFixed(1)} MB)`,
      fraction: size >= received ? received / size : undefined,
    }),
  );
  return new File([body], name);
}
