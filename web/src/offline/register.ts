// Turns on offline use, on pages that ask for it.

/** Only a hosted site links a manifest. `jitscope view` leaves it out, since its port will serve other things. */
export function isOfflineEnabled(): boolean {
  return "serviceWorker" in navigator && document.querySelector('link[rel="manifest"]') !== null;
}

export function registerOffline(): void {
  // The page works without it, and the browser's console tells a site's owner why it failed.
  if (isOfflineEnabled()) navigator.serviceWorker.register("sw.js").catch(() => undefined);
}
