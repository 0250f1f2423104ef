/** Share links. The state is deflated JSON in the fragment, which a browser sends to no server. */

import { BackendError } from "../protocol/backend.ts";
import { fromBase64, toBase64 } from "./bytes.ts";

export interface LinkState {
  /** The playground's text. */
  code?: string;
  member?: string;
  function?: string;
  exact?: boolean;
  inputs?: string[];
  view?: { open: string[]; focus: string; selected: string | null };
}

const VERSION = 1;
const MAX_BYTES = 4 << 20;

export async function encodeLink(state: LinkState): Promise<string> {
  const deflated = new Blob([JSON.stringify(state)]).stream().pipeThrough(new CompressionStream("deflate"));
  const base64 = toBase64(new Uint8Array(await new Response(deflated).arrayBuffer()));
  return `#v${VERSION}.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** The state in a fragment, which is empty if the fragment is not one of ours. */
export async function decodeLink(fragment: string): Promise<LinkState> {
  const [, version, payload = ""] = /^#v(\d+)\.(.*)$/.exec(fragment) ?? [];
  if (version === undefined) return {};
  if (Number(version) !== VERSION) throw new BackendError("This link was made by a newer version of jitscope.");
  try {
    return checked(JSON.parse(await inflate(fromBase64(payload.replaceAll("-", "+").replaceAll("_", "/")))));
  } catch {
    throw new BackendError("This link is damaged. Part of it may have been cut off when it was copied.");
  }
}

async function inflate(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new RangeError("too long for a link");
      output.enqueue(chunk);
    },
  });
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit),
  ).text();
}

/** Anybody can write a link, so only fields of the right type are kept. */
function checked(data: Record<string, unknown>): LinkState {
  const text = (value: unknown) => (typeof value === "string" ? value : undefined);
  const texts = (value: unknown) => (Array.isArray(value) ? value.map(String) : undefined);
  const view = data.view as Record<string, unknown> | undefined;
  return {
    code: text(data.code),
    member: text(data.member),
    function: text(data.function),
    exact: data.exact === true,
    inputs: texts(data.inputs),
    view: view
      ? { open: texts(view.open) ?? [], focus: text(view.focus) ?? "", selected: text(view.selected) ?? null }
      : undefined,
  };
}
