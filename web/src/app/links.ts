/** Share links. The state is deflated JSON in the fragment, which a browser sends to no server. */

import { BackendError } from "../protocol/backend.ts";
import { CLOSEST } from "../render/camera.ts";
import { fromBase64, toBase64 } from "./bytes.ts";
import type { ViewState } from "./view-state.ts";

export interface LinkState extends ViewState {
  /** The playground's text. */
  code?: string;
  member?: string;
  /** How the files are opened, such as the expression that builds a model. */
  options?: Record<string, string>;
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

/** Anybody can write a link, so only fields of the right type are kept. Every field is optional, in every version. */
function checked(data: Record<string, unknown>): LinkState {
  const view = record(data.view);
  return {
    code: text(data.code),
    member: text(data.member),
    options: table(data.options),
    function: text(data.function),
    exact: data.exact === true,
    inputs: texts(data.inputs),
    sizes: sizes(data.sizes),
    others: records(data.others).map((each) => ({
      function: String(each.function),
      inputs: texts(each.inputs),
      sizes: sizes(each.sizes),
    })),
    view: view && {
      open: texts(view.open) ?? [],
      focus: text(view.focus) ?? "",
      selected: text(view.selected) ?? null,
      camera: records(view.camera)
        .map(({ box, x, y, k }) => ({ box: String(box), x: Number(x), y: Number(y), k: Number(k) }))
        .filter(({ x, y, k }) => Number.isFinite(x + y) && k > 0 && k <= CLOSEST),
    },
    module: text(data.module),
    item: text(data.item),
    colouring: text(data.colouring),
    direction: data.direction === "right" ? "right" : undefined,
    extras: table(data.extras),
  };
}

const text = (value: unknown) => (typeof value === "string" ? value : undefined);
const texts = (value: unknown) => (Array.isArray(value) ? value.map(String) : undefined);
const record = (value: unknown) =>
  value && typeof value === "object" ? (value as Record<string, unknown>) : undefined;
const records = (value: unknown) => (Array.isArray(value) ? value.map((each) => record(each) ?? {}) : []);
const table = (value: unknown) =>
  Object.fromEntries(Object.entries(record(value) ?? {}).map(([key, each]) => [key, String(each)]));
const sizes = (value: unknown) =>
  record(value) && Object.fromEntries(Object.entries(table(value)).map(([name, size]) => [name, Number(size) || 1]));
