/** Bytes as text, and bytes as a download. */

import type { Chunk } from "../protocol/session.ts";

export function toBase64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** Joins the pieces of a download. Python holds only one at a time. */
export async function collect(fetchChunk: (position: number) => Promise<Chunk>): Promise<Blob> {
  const parts: Blob[] = [];
  for (let position: number | null = 0; position !== null; ) {
    const chunk: Chunk = await fetchChunk(position);
    parts.push(new Blob([fromBase64(chunk.data)]));
    position = chunk.next;
  }
  return new Blob(parts, { type: "application/octet-stream" });
}

export function download(blob: Blob, name: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
