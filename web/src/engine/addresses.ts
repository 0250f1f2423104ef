// Turns what people paste into the address of the file itself.
import { EngineError } from "./types.ts";

const LOOPBACK = /^(localhost|127\.0\.0\.1)(:\d+)?\//;
const KNOWN_HOST = /^(www\.|(huggingface\.co|hf\.co|github\.com|raw\.githubusercontent\.com)\/)/;
const LIKE_A_HOST = /^([a-z\d-]+\.)+[a-z]{2,}(:\d+)?\//i;
const PROTOCOLS = ["http:", "https:", "blob:", "data:"];

/** `URL.parse` and `URL.canParse` are younger than the oldest browsers that the page runs in. */
export function parseAddress(text: string, base?: string): URL | undefined {
  try {
    return new URL(text, base);
  } catch {
    return undefined;
  }
}

export function unescapePath(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The page that shows a file on Hugging Face or GitHub is HTML, and GitHub's `/raw/` redirects without CORS. */
function ofFile(address: URL): string {
  const host = address.hostname.replace(/^www\./, "");
  if (host === "huggingface.co" || host === "hf.co") {
    const path = address.pathname.replace(
      /^((?:\/(?:datasets|spaces))?(?:\/[^/]+){1,2}?)\/(?:blob|raw)\//,
      "$1/resolve/",
    );
    return `https://huggingface.co${path}${address.search}`;
  }
  const [, repository, path] = /^(\/[^/]+\/[^/]+)\/(?:blob|raw)(\/.+)/.exec(address.pathname) ?? [];
  return host === "github.com" && path ? `https://raw.githubusercontent.com${repository}${path}` : address.href;
}

/** The addresses to try, in order. `example.org/model.pt` may also be a path from the page, which comes first. */
export function addressesFor(pasted: string, base: string): string[] {
  const text = pasted.trim();
  let readings = [text];
  if (LOOPBACK.test(text)) readings = [`http://${text}`];
  else if (KNOWN_HOST.test(text)) readings = [`https://${text}`];
  else if (LIKE_A_HOST.test(text)) readings = [text, `https://${text}`];
  const addresses = readings.flatMap((reading) => {
    const address = parseAddress(reading, base);
    return address && PROTOCOLS.includes(address.protocol) ? [ofFile(address)] : [];
  });
  if (addresses.length > 0) return addresses;
  throw new EngineError("download", `${text} is not an http or https address. Choose the file, or drop it here.`);
}

/** Gives what the first address that answers gives, or the failure of the last. */
export async function fromAddress<Result>(pasted: string, open: (address: string) => Promise<Result>): Promise<Result> {
  let failure: unknown;
  for (const address of addressesFor(pasted, document.baseURI)) {
    try {
      return await open(address);
    } catch (error) {
      if ((error as EngineError).kind !== "download") throw error;
      failure = error;
    }
  }
  throw failure;
}

/** GitHub keeps the content of a Git LFS file on another host than its pointer. */
export function largeFileAddress(url: string): string | undefined {
  const raw = "https://raw.githubusercontent.com/";
  return url.startsWith(raw) ? `https://media.githubusercontent.com/media/${url.slice(raw.length)}` : undefined;
}
