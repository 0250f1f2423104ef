/** Turns what is dropped, chosen or named by an address into what Python opens: one file, or a folder of them. */

import { fromAddress, unescapePath } from "../engine/addresses.ts";
import {
  type Engine,
  EngineError,
  type FileSet,
  type FileSource,
  type Progress,
  type SetMember,
} from "../engine/types.ts";
import type { Companions } from "../protocol/weights.ts";

/** A folder from the device. As a `File`, it can go wherever a chosen file does. */
export class Folder extends File implements FileSet {
  readonly files: SetMember[];

  constructor(name: string, files: SetMember[]) {
    super([], name);
    this.files = files;
  }
}

const FOLDER_DEPTH = 3;
/** A host lists no folders, so these are asked for in turn. */
const MAIN_FILES = [
  "model.safetensors.index.json",
  "model.safetensors",
  "pytorch_model.bin.index.json",
  "pytorch_model.bin",
  "diffusion_pytorch_model.safetensors.index.json",
  "diffusion_pytorch_model.safetensors",
  "adapter_model.safetensors",
  ".metadata",
];
const LISTS_OTHERS = /\.(json|metadata)$/i;
const PART_OF_A_MODEL = /(config|\.index(\.\w+)?)\.json$|-\d+-of-\d+\.\w+$|\.distcp$|\.metadata$/;

export function nameOf(source: FileSource): string {
  if (source instanceof File) return source.name;
  return unescapePath(source.url.split(/[?#]/)[0]?.split("/").at(-1) || source.url);
}

async function filesUnder(entry: FileSystemEntry, path: string): Promise<SetMember[]> {
  if (entry.isFile) {
    // A link that leads nowhere is not there, and Python says so if the model needs it.
    const source = await new Promise<File | null>((done) =>
      (entry as FileSystemFileEntry).file(done, () => done(null)),
    );
    return source ? [{ path, source }] : [];
  }
  if (path.split("/").length > FOLDER_DEPTH || (path && entry.name.startsWith("."))) return [];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: SetMember[][] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((done) => reader.readEntries(done, () => done([])));
    if (batch.length === 0) return found.flat();
    found.push(...(await Promise.all(batch.map((child) => filesUnder(child, `${path}/${child.name}`)))));
  }
}

/** Each dropped folder is one item. Call it during the drop event, after which the browser hides them. */
export async function droppedFiles(transfer: DataTransfer): Promise<File[]> {
  const items = [...transfer.items].map(async (item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? new Folder(entry.name, await filesUnder(entry, "")) : item.getAsFile();
  });
  return (await Promise.all(items)).filter((file) => file !== null);
}

export function chooseFolder(onFolder: (folder: Folder) => void): void {
  const input = Object.assign(document.createElement("input"), { type: "file", webkitdirectory: true });
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    const name = files[0]?.webkitRelativePath.split("/")[0] ?? "folder";
    const placed = files.map((source) => ({ path: source.webkitRelativePath.slice(name.length + 1), source }));
    onFolder(new Folder(name, placed));
  });
  input.click();
}

/** Loose files that belong together, as one folder: shards, their index, a `config.json`. Others stay apart. */
export function gathered(sources: FileSource[]): FileSource[] {
  const files = sources.filter((source): source is File => source instanceof File && !(source instanceof Folder));
  const isOneModel =
    files.length > 1 &&
    files.length === sources.length &&
    new Set(files.map(({ name }) => name)).size === files.length &&
    files.some(({ name }) => PART_OF_A_MODEL.test(name));
  const placed = files.map((source) => ({ path: source.name, source }));
  return isOneModel ? [new Folder(`${files.length} files`, placed)] : sources;
}

/** Where the files of a Hugging Face repository are, given the address of its page. */
function hubFolder(address: URL): URL | undefined {
  const isHub = address.hostname === "huggingface.co";
  const [, repository, tree] = /^(\/[^/]+\/[^/]+)(?:\/tree\/(.+?))?\/?$/.exec(address.pathname) ?? [];
  if (!repository || !(isHub || (tree && address.hostname !== "github.com"))) return undefined;
  return new URL(`${repository}/resolve/${tree ?? "main"}/`, address);
}

function beside(address: URL, name: string): string {
  return new URL(`./${name.split("/").map(encodeURIComponent).join("/")}${address.search}`, address).href;
}

function folderName(address: URL): string {
  const folder = address.pathname.replace(/[^/]*$/, "").replace(/\/(resolve|blob)\/[^/]+\//, "/");
  return unescapePath(folder.split("/").findLast(Boolean) ?? address.hostname);
}

/**
 * An address of a folder, a repository or an index, as the set of files that it stands for. Any other source is
 * returned as it is. `ask` gets from Python the names that a mounted file lists.
 */
export async function wholeModel(
  engine: Engine,
  source: FileSource,
  ask: (path: string) => Promise<Companions>,
  report?: (progress: Progress) => void,
): Promise<FileSource | FileSet> {
  if (source instanceof File) return source;
  return fromAddress(source.url, async (url) => (await setAt(engine, new URL(url), ask, report)) ?? source);
}

/** Nothing if the address is that of a single file. */
async function setAt(
  engine: Engine,
  given: URL,
  ask: (path: string) => Promise<Companions>,
  report?: (progress: Progress) => void,
): Promise<FileSet | undefined> {
  const hub = hubFolder(given);
  const folder = hub ?? (given.pathname.endsWith("/") ? given : undefined);
  if (!given.protocol.startsWith("http") || !(folder || LISTS_OTHERS.test(given.pathname))) return undefined;
  let main = folder ? undefined : await engine.mount({ url: given.href }, report);
  let refusal: unknown;
  for (const name of folder ? MAIN_FILES : []) {
    main ??= await engine.mount({ url: beside(folder ?? given, name) }, report).catch((error) => {
      if (error.kind !== "download") throw error;
      refusal ??= error.message;
      return undefined;
    });
  }
  if (!main) {
    throw new EngineError("download", `${given} has no weights under a usual name: give a file's address. ${refusal}`);
  }
  const { needed, optional } = await ask(main.path);
  if (needed.length === 0 && !folder) return undefined;
  const base = folder ?? given;
  const member = (path: string, isOptional: boolean) => ({ path, source: { url: beside(base, path) }, isOptional });
  const files = [main.name, ...needed].map((name) => member(name, false));
  return { name: folderName(base), files: [...files, ...optional.map((name) => member(name, true))] };
}
