// The `<jitscope-graph>` element. All of the viewer is in a frame, so no style or script crosses in either direction.
import { isTooOld, TOO_OLD } from "../app/browser.ts";
import { FRAME_NAME, type FromFrame, isPrecompiled, type Subject, type Theme, type ToFrame } from "./messages.ts";
import { schemeAround, watchScheme } from "./scheme.ts";

const TAG = "jitscope-graph";

// A script loaded as a module has no `currentScript`.
const script = document.currentScript ?? document.querySelector('script[src*="jitscope.js"]');
const viewer = new URL("embed.html", (script as HTMLScriptElement | null)?.src || document.baseURI);

const STYLE = `
  :host { display: block; height: var(--jitscope-height); margin-block: 1em; break-inside: avoid; }
  :host([hidden]) { display: none; }
  iframe, p { box-sizing: border-box; width: 100%; height: 100%; margin: 0; border: 1px solid #8886; border-radius: 6px; }
  iframe { display: block; }
  p { padding: 1em; overflow: auto; }
  iframe:not(.answering) { visibility: hidden; }
  .unloaded { display: none; }
  @media print {
    :host(:not([data-state="drawn"], [data-state="error"])) { height: auto; }
    :host(:not([data-state="drawn"], [data-state="error"])) .unloaded { display: block; }
    :host([data-state="loading"]) iframe { display: none; }
  }
`;
/** An exported page that has loaded and says nothing for so long is some other page. */
const PATIENCE_MS = 15_000;

/** Exported pages are loaded ahead in turn, so that they are there to be printed. They need no Python. */
let loadingAhead: Promise<unknown> = new Promise((resolve) => {
  const wait = () => setTimeout(resolve, 1500);
  if (document.readyState === "complete") wait();
  else addEventListener("load", wait);
});

function parseUrl(src: string): URL | undefined {
  try {
    return new URL(src, document.baseURI);
  } catch {
    return undefined;
  }
}

const isExported = (url: URL | undefined) => url?.pathname.endsWith(".html") ?? false;

function dedent(text: string): string {
  const lines = text
    .replace(/^\s*\n/, "")
    .trimEnd()
    .split("\n");
  const margins = lines.filter((line) => line.trim()).map((line) => line.length - line.trimStart().length);
  const margin = margins.reduce((least, each) => Math.min(least, each), Number.POSITIVE_INFINITY);
  return `${lines.map((line) => line.slice(margin)).join("\n")}\n`;
}

/** A file is fetched by whichever side needs no CORS for it. The frame is preferred, since it reads by ranges. */
async function subjectAt(url: URL): Promise<Subject> {
  const isForThisPage = url.origin === location.origin || isPrecompiled(url.pathname);
  if (url.origin === viewer.origin || !isForThisPage) return { url: url.href };
  const response = await fetch(url).catch(() => undefined);
  if (!response?.ok) {
    const cause = response
      ? `the host answered ${response.status}`
      : "it is unreachable, or its host does not allow CORS";
    throw new Error(`Could not fetch ${url}: ${cause}. Check the src of this graph.`);
  }
  return { file: new File([await response.blob()], url.pathname.split("/").pop() || "model") };
}

class GraphElement extends HTMLElement {
  static observedAttributes = ["src", "method", "module", "inputs", "build", "theme", "height"];

  private readonly shadow = this.attachShadow({ mode: "open" });
  private readonly sizing = new CSSStyleSheet();
  private readonly visibility = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      this.visibility.disconnect();
      this.load();
    },
    { rootMargin: "200px" },
  );
  /** What is printed in place of a graph that has not loaded. */
  private readonly unloaded = Object.assign(document.createElement("div"), { className: "unloaded" });
  private shown: { frame: HTMLIFrameElement; origin: string; listening: AbortController } | undefined;

  constructor() {
    super();
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    this.shadow.adoptedStyleSheets = [sheet, this.sizing];
    this.resize(null);
    this.unloaded.append("This graph had not loaded. Scroll to it before printing.", document.createElement("slot"));
    this.shadow.append(this.unloaded);
  }

  connectedCallback(): void {
    // Source given as content is not all there until the page is parsed.
    if (document.readyState !== "loading") this.visibility.observe(this);
    else document.addEventListener("DOMContentLoaded", () => this.visibility.observe(this), { once: true });
    loadingAhead = loadingAhead.then(() => this.loadAhead());
  }

  disconnectedCallback(): void {
    this.visibility.disconnect();
    this.clear();
  }

  attributeChangedCallback(name: string, before: string | null, value: string | null): void {
    if (before === value) return;
    if (name === "height") this.resize(value);
    else if (name === "theme") this.post({ jitscope: "theme", theme: this.theme() });
    else if (this.dataset.state) {
      this.clear();
      this.visibility.observe(this);
    }
  }

  private async loadAhead(): Promise<void> {
    if (!this.isConnected || this.dataset.state || !isExported(parseUrl(this.getAttribute("src") ?? ""))) return;
    this.visibility.disconnect();
    this.load();
    await new Promise((resolve) => setTimeout(resolve, 300));
  }

  private resize(height: string | null): void {
    const length = Number(height) > 0 ? `${height}px` : `${height}`;
    this.sizing.replaceSync(`:host { --jitscope-height: ${CSS.supports("height", length) ? length : "480px"}; }`);
  }

  private theme(): Theme {
    const theme = this.getAttribute("theme");
    return theme === "light" || theme === "dark" ? theme : schemeAround(this);
  }

  private clear(): void {
    this.shown?.listening.abort();
    this.shown = undefined;
    this.shadow.replaceChildren(this.unloaded);
    delete this.dataset.state;
  }

  private post(message: ToFrame): void {
    this.shown?.frame.contentWindow?.postMessage(message, this.shown.origin);
  }

  private fail(message: string): void {
    this.clear();
    this.shadow.append(Object.assign(document.createElement("p"), { role: "alert", textContent: message }));
    this.dataset.state = "error";
  }

  private load(): void {
    const src = this.getAttribute("src");
    const url = src ? parseUrl(src) : undefined;
    if (src ? !/^(https?|file|blob|data):$/.test(url?.protocol ?? "") : !this.textContent?.trim()) {
      this.fail(`<${TAG}> needs the address of a file as its src, or Python source as its content.`);
      return;
    }
    const isExportedPage = isExported(url);
    const page = url && isExportedPage ? url : viewer;
    const frame = document.createElement("iframe");
    Object.assign(frame, { name: FRAME_NAME, title: this.title || "Graph of a PyTorch model", src: page.href });
    frame.allow = "clipboard-write";
    const shown = { frame, origin: page.protocol === "file:" ? "*" : page.origin, listening: new AbortController() };

    const show = async () => {
      let subject: Subject | undefined;
      if (!url) subject = { text: dedent(this.textContent ?? "") };
      else if (!isExportedPage) subject = await subjectAt(url);
      if (this.shown !== shown) return;
      const [method, module, inputs, build] = ["method", "module", "inputs", "build"].map(
        (name) => this.getAttribute(name) || undefined,
      );
      const specs = inputs?.split(";").map((spec) => spec.trim());
      this.post({ jitscope: "show", subject, method, module, inputs: specs, build, theme: this.theme() });
    };
    const listen = ({ source, data }: MessageEvent<FromFrame | undefined>) => {
      if (source !== frame.contentWindow) return;
      frame.className = "answering";
      if (data?.jitscope === "ready") show().catch((error) => this.shown === shown && this.fail(error.message));
      else if (data?.jitscope === "drawn" || data?.jitscope === "error") this.dataset.state = data.jitscope;
    };
    addEventListener("message", listen, { signal: shown.listening.signal });
    watchScheme(() => this.post({ jitscope: "theme", theme: this.theme() }), shown.listening.signal);
    // A host answers for a missing page with one of its own, which loads like any other.
    frame.addEventListener("load", async () => {
      const isSilent = () => this.shown === shown && !frame.className;
      const missing = () => isSilent() && this.fail(`There is no graph at ${page}. Check the src of this graph.`);
      setTimeout(missing, PATIENCE_MS);
      await new Promise((resolve) => setTimeout(resolve, 1000));
      if (!isSilent() || page.origin !== location.origin || page.protocol === "file:") return;
      const status = (await fetch(page, { method: "HEAD" }).catch(() => undefined))?.status;
      if (status === 404) missing();
    });
    this.shown = shown;
    this.dataset.state = "loading";
    this.shadow.replaceChildren(frame, this.unloaded);
  }
}

class TooOldElement extends HTMLElement {
  constructor() {
    super();
    const message = Object.assign(document.createElement("p"), { textContent: TOO_OLD });
    this.attachShadow({ mode: "open" }).append(message, document.createElement("slot"));
  }

  connectedCallback(): void {
    this.dataset.state = "error";
  }
}

if (!customElements.get(TAG)) customElements.define(TAG, isTooOld() ? TooOldElement : GraphElement);
