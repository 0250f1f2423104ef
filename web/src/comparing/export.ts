/** Packs a comparison into one HTML file, as `jitscope/integrations/pages.py` does. */

import { toBase64 } from "../app/bytes.ts";
import { BackendError } from "../protocol/backend.ts";

interface Template {
  html: string;
  /** Where the package keeps each part. */
  parts: Record<string, string>;
}

/** Only the single file has these. */
declare const jitscopeAssets: Record<string, string> | undefined;

const TYPES: Record<string, string> = { js: "text/javascript", txt: "text/plain;charset=utf-8" };

async function fetchPart(place: string): Promise<Blob> {
  const address = typeof jitscopeAssets === "undefined" ? place.replace(/^site\//, "") : jitscopeAssets[place];
  const response = await fetch(address).catch(() => null);
  if (response?.ok) return response.blob();
  throw new BackendError(
    "The viewer to pack could not be fetched. This does the same: jitscope diff OLD NEW -o diff.html",
  );
}

async function tag(name: string, content: Blob): Promise<string> {
  const packed = await new Response(content.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  const mime = TYPES[name.split(".").at(-1) ?? ""] ?? "application/octet-stream";
  return `<script type="application/gzip" data-name="${name}" data-mime="${mime}">${toBase64(new Uint8Array(packed))}</script>`;
}

export async function comparisonPage(snapshot: string, title: string): Promise<Blob> {
  const template: Template = JSON.parse(await (await fetchPart("export/template.json")).text());
  const parts = Object.entries(template.parts).map(async ([name, place]) => tag(name, await fetchPart(place)));
  const tags = await Promise.all([...parts, tag("graph.json", new Blob([snapshot]))]);
  const heading = Object.assign(document.createElement("title"), { textContent: title }).outerHTML;
  const page = template.html
    .replace("<!-- parts -->", () => tags.join("\n"))
    .replace("<title>jitscope</title>", () => heading);
  return new Blob([page], { type: "text/html" });
}
