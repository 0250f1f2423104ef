/** Keeps the view in the browser's history: in the address for others, and in the entry itself for Back and reload. */

import { encodeLink, type LinkState } from "./links.ts";
import type { Drafts } from "./view-state.ts";

export interface Entry {
  /** The id of the opening that this is a view of. */
  opening: string;
  name: string;
  /** The query that opens it. Files from the device have none, and so no address. */
  query: string | null;
  link: LinkState;
}

const VERSION = 1;
/** Browsers stop taking changes of the history that come much faster. In milliseconds. */
const WRITE_DELAY = 300;
const TEXT_KEY = "jitscope-text-1-";
const DRAFTS_KEY = "jitscope-drafts-1-";

const baseAddress = () => location.href.replace(/[?#].*/, "");

/** It must differ from the ids that earlier loads of the page left in the history. */
export function newId(): string {
  return Math.random().toString(36).slice(2);
}

/** What a step is told by: neither the camera nor the playground's text is undone by Back. */
function placeOf({ link }: Entry): string {
  return JSON.stringify({ ...link, code: undefined, view: { ...link.view, camera: undefined } });
}

export class ViewHistory {
  private current: Entry | null = null;
  /** The user's count of steps when the current entry began. Unknown until its first view is recorded. */
  private steps?: number;
  private timer?: ReturnType<typeof setTimeout>;
  /** Tells the current entry from the others. */
  private key = newId();
  /** Back cannot be held up, so the entry that it leaves may not have been written yet. */
  private readonly unwritten = new Map<string, Entry>();
  private readonly typed = new Map<string, string>();

  /** The entry that the browser has just gone to, if the page made it. */
  arrive(): Entry | null {
    clearTimeout(this.timer);
    this.steps = undefined;
    const stored = history.state?.version === VERSION ? history.state : null;
    this.key = stored?.key ?? newId();
    this.current = this.unwritten.get(this.key) ?? stored?.entry ?? null;
    return this.current;
  }

  /** Begins a new entry. Null is the start screen. */
  push(entry: Entry | null): void {
    if (this.current) this.write("replaceState");
    this.current = entry;
    this.steps = undefined;
    this.write("pushState", baseAddress() + (entry?.query ?? ""));
    void this.flush();
  }

  /** Notes the view: in a new entry if the user has taken a step that changed it, and else in the current one. */
  record(entry: Entry, steps: number): void {
    const isStep = this.current && steps !== (this.steps ?? steps) && placeOf(entry) !== placeOf(this.current);
    if (isStep) this.write("replaceState");
    const isFirst = this.steps === undefined;
    this.current = entry;
    if (isStep || isFirst) {
      this.steps = steps;
      this.write(isStep ? "pushState" : "replaceState");
    }
    this.unwritten.set(this.key, entry);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.flush(), WRITE_DELAY);
  }

  /** Brings the address up to date, and returns it. */
  async flush(): Promise<string> {
    clearTimeout(this.timer);
    const entry = this.current;
    const hasLink = entry && entry.query !== null && Object.values(entry.link).some((value) => value !== undefined);
    const address = baseAddress() + (entry?.query ?? "") + (hasLink ? await encodeLink(entry.link) : "");
    if (entry === this.current) this.write("replaceState", address);
    return address;
  }

  /** Keeps the playground's text at once, which the history cannot. All steps of one opening share the latest. */
  keepText(opening: string, text: string): void {
    this.keep(TEXT_KEY + opening, text);
  }

  linkOf({ opening, link }: Entry): LinkState {
    return { ...link, code: this.kept(TEXT_KEY + opening) ?? link.code };
  }

  /** Likewise for what is typed into forms. No link holds that, since the picture does not show it. */
  keepDrafts(opening: string, drafts: Drafts): void {
    this.keep(DRAFTS_KEY + opening, JSON.stringify(drafts));
  }

  draftsOf(opening: string): Drafts {
    return JSON.parse(this.kept(DRAFTS_KEY + opening) ?? "{}");
  }

  private keep(key: string, text: string): void {
    this.typed.set(key, text);
    try {
      sessionStorage.setItem(key, text);
    } catch {
      // Storage can be forbidden or full. A reload then has only what the entry holds.
    }
  }

  private kept(key: string): string | null {
    try {
      return this.typed.get(key) ?? sessionStorage.getItem(key);
    } catch {
      return null;
    }
  }

  private write(how: "replaceState" | "pushState", address?: string): void {
    if (how === "pushState") this.key = newId();
    this.unwritten.delete(this.key);
    try {
      history[how](this.current && { version: VERSION, key: this.key, entry: this.current }, "", address);
    } catch {
      // A sandboxed frame may not change its history, and the page works as well without.
    }
  }
}
