// What the page may rely on from Python in its worker.

/** A model file. Either kind is read lazily: a `File` by slices, an address by range requests where the host has them. */
export type FileSource = File | { url: string };

export interface SetMember {
  /** Within the set, with `/` between folders. */
  path: string;
  /** A set becomes a folder within the folder. */
  source: FileSource | FileSet;
  /** It is left out if its address does not answer. */
  isOptional?: boolean;
}

/** Files that are mounted together, as one folder. */
export interface FileSet {
  name: string;
  files: SetMember[];
}

export interface MountedFile {
  /** Where Python finds the file, or a set's folder. It stays valid across restarts, until the next one is mounted. */
  path: string;
  /** Where Python finds each member of a set. */
  paths: string[];
  name: string;
  size: number;
}

export interface Progress {
  /** For people: "Downloading Python". */
  message: string;
  /** From 0 to 1, where it is known. */
  fraction?: number;
}

/** A `notice` is a fault of the host that the engine worked around, for the page to show. */
export type EngineStatus =
  ({ state: "starting" } & Progress) | { state: "ready"; notice?: string } | { state: "failed"; message: string };

export interface SendOptions {
  /**
   * Marks a request that changes the session, such as opening a file. After a restart, the last answered
   * request of each name is sent again, oldest first, so that the session is as it was.
   */
  remember?: string;
}

export interface Engine {
  /** Calls the listener now and on every change. Returns a function that ends the subscription. */
  subscribe(listener: (status: EngineStatus) => void): () => void;
  /** Makes a file readable by Python, in place of the one before. It may be called while Python starts. */
  mount(source: FileSource | FileSet, onProgress?: (progress: Progress) => void): Promise<MountedFile>;
  /** Fetches a whole file. The page's own policy lets it reach no other host, so the worker does it. */
  download(url: string, onProgress?: (progress: Progress) => void): Promise<File>;
  /** Hands a request as JSON to `jitscope.view.session.session.Session.handle`, in order, and parses the answer. */
  send<Answer>(request: unknown, options?: SendOptions): Promise<Answer>;
  /** Rejects all that is pending with a `cancelled` error. If Python was working, it restarts. */
  cancel(): void;
}

/** Why the engine, rather than the compiler, failed. The message is for people and says what to do. */
export class EngineError extends Error {
  readonly kind: "start" | "download" | "crash" | "cancelled";

  constructor(kind: EngineError["kind"], message: string) {
    super(message);
    this.name = "EngineError";
    this.kind = kind;
  }
}
