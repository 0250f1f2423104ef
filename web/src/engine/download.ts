// Fetches files, and explains in plain words why one did not arrive.
import { EngineError, type Progress } from "./types.ts";

const UNREACHABLE =
  "Check the address and your connection. If the file is on another site, that site must allow this one to read it " +
  "(CORS, the Access-Control-Allow-Origin header). Otherwise download the file and drop it here.";

const STATUS_ADVICE: Record<number, string> = {
  401: "It needs a login. Download the file and drop it here.",
  403: "The host refuses access. Download the file and drop it here.",
  404: "There is no such file. Check the address.",
};

export function fileName(url: string): string {
  const { protocol, pathname } = new URL(url);
  const last = protocol.startsWith("http") ? pathname.split("/").findLast(Boolean) : undefined;
  try {
    return decodeURIComponent(last ?? "model");
  } catch {
    return last ?? "model";
  }
}

export async function request(url: string, init?: RequestInit): Promise<Response> {
  let response: Response;
  try {
    response = await fetch(url, init);
  } catch {
    const isMixed = url.startsWith("http:") && self.origin.startsWith("https:");
    const advice = isMixed ? "A page served by https may not read an http address. Use https." : UNREACHABLE;
    throw new EngineError("download", `Could not fetch ${url}. ${advice}`);
  }
  // 416 answers a range request for an empty file, which the caller then fetches whole.
  if (response.ok || response.status === 416) return response;
  const advice = STATUS_ADVICE[response.status] ?? "Try again later, or download the file and drop it here.";
  throw new EngineError("download", `Could not fetch ${url}: the host answered ${response.status}. ${advice}`);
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
