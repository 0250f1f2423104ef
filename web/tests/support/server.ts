// A static host on a free loopback port, whose habits a test chooses.
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join, normalize } from "node:path";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".json": "application/json",
  ".webmanifest": "application/manifest+json",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".wasm": "application/wasm",
};

export interface HostOptions {
  /** The sub-path that the folder is served under, with both slashes. */
  prefix?: string;
  ranges?: boolean;
  headers?: Record<string, string>;
  /** Sees each request first, and returns true if it has answered it. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;
}

export interface Host {
  url: string;
  /** The folder that is served. A test may change it to release a new version. */
  folder: string;
  served: { path: string; bytes: number }[];
  stop(): Promise<void>;
}

export async function serve(folder: string, options: HostOptions = {}): Promise<Host> {
  const { prefix = "/", ranges = false, headers = {}, intercept } = options;

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = decodeURIComponent(new URL(request.url ?? "/", host.url).pathname);
    const name = normalize(`/${path.slice(prefix.length)}${path.endsWith("/") ? "index.html" : ""}`);
    let body = path.startsWith(prefix) ? await readFile(join(host.folder, name)).catch(() => undefined) : undefined;
    if (!body) {
      response.writeHead(404, headers).end("Not found");
      return;
    }
    response.setHeader("Content-Type", TYPES[extname(name)] ?? "application/octet-stream");
    const range = ranges ? /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? "") : null;
    if (range) {
      const [first, last] = [Number(range[1]), Math.min(Number(range[2]), body.length - 1)];
      response.statusCode = 206;
      response.setHeader("Content-Range", `bytes ${first}-${last}/${body.length}`);
      body = body.subarray(first, last + 1);
    }
    host.served.push({ path, bytes: request.method === "HEAD" ? 0 : body.length });
    response.writeHead(response.statusCode, { "Content-Length": body.length, ...headers }).end(body);
  }

  const server = createServer((request, response) => intercept?.(request, response) || answer(request, response));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const host: Host = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    folder,
    served: [],
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
  return host;
}
