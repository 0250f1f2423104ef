// Keeps one whole release of the site, and serves nothing of the next until all of it has arrived.
import { PrecacheController, type PrecacheEntry, PrecacheRoute } from "workbox-precaching";
import { registerRoute } from "workbox-routing";
import { offlineCacheName } from "./names.ts";

/** Both are written by the build. Every page of a release carries its name. */
declare const RELEASE: string;
declare const FILES: PrecacheEntry[];

// The types of service workers cannot be loaded beside those of the page, so the few parts in use are named here.
interface FetchEvent extends Event {
  request: Request;
  clientId: string;
  respondWith(response: Promise<Response>): void;
}

declare const self: EventTarget & {
  registration: ServiceWorkerRegistration;
  clients: { claim(): Promise<void>; matchAll(): Promise<{ id: string }[]> };
  skipWaiting(): Promise<void>;
};

const precache = new PrecacheController({
  cacheName: offlineCacheName(self.registration.scope),
  plugins: [
    {
      // While a host is being updated it may answer with a page of another release. Assets are checked by hash.
      async fetchDidSucceed({ request, response, event }) {
        const isPage = event.type === "install" && new URL(request.url).pathname.endsWith(".html");
        if (isPage && !(await response.clone().text()).includes(RELEASE)) {
          throw new Error(`${request.url} belongs to another release`);
        }
        return response;
      },
    },
  ],
});
precache.precache(FILES);

const route = new PrecacheRoute(precache, { ignoreURLParametersMatching: [/./] });

/**
 * A new release waits until no tab uses the old one, and a browser counts a tab that is being reloaded.
 * So when the only tab reloads, the new release is told to take over, and the tab loads once more.
 */
async function isLastTab(event: FetchEvent): Promise<boolean> {
  const tabs = await self.clients.matchAll();
  return tabs.length === 1 && (event.request.cache !== "default" || event.clientId === tabs[0].id);
}

registerRoute(route.match, async (options) => {
  const { waiting } = self.registration;
  if (
    waiting &&
    options.request.destination === "document" &&
    (await isLastTab(options.event as unknown as FetchEvent))
  ) {
    waiting.postMessage("take over");
    const page = "<!doctype html><title>jitscope</title><script>setTimeout(() => location.reload(), 200)</script>";
    return new Response(page, { headers: { "Content-Type": "text/html" } });
  }
  return route.handler.handle(options);
});

self.addEventListener("message", (event) => {
  if ((event as MessageEvent).data === "take over") self.skipWaiting();
});
self.addEventListener("activate", () => self.clients.claim());
