// Serves the built site for the whole run, under a sub-path and with no special headers.
import { existsSync } from "node:fs";
import { chromiumPath } from "./browsers.ts";
import { site } from "./paths.ts";
import { serve } from "./server.ts";

export default async function setup(): Promise<() => Promise<void>> {
  if (!chromiumPath) throw new Error("No Chromium or Chrome was found. Install one, or set JITSCOPE_BROWSER.");
  if (!existsSync(site)) throw new Error(`There is no site in ${site}. Build it with scripts/build_site.py.`);
  const host = await serve(site, { prefix: "/tools/jitscope/" });
  process.env.PLAYWRIGHT_TEST_BASE_URL = host.url;
  return host.stop;
}
