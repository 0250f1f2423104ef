// The page's handle on Python. It outlives any one worker: after a crash or a cancel, the next one takes over.
import { proxy } from "comlink";
import { fromAddress } from "./addresses.ts";
import { readFile, request } from "./download.ts";
import type { LazyFile } from "./files.ts";
import { Interruption, PythonProcess } from "./process.ts";
import { isOneFile } from "./runtime.ts";
import {
  type Engine,
  EngineError,
  type EngineStatus,
  type FileSet,
  type FileSource,
  type MountedFile,
  type Progress,
  type SendOptions,
  type SetMember,
} from "./types.ts";

export * from "./types.ts";

type Report = (progress: Progress) => void;

type Mount = { file: LazyFile; path: string }[];

/** What a worker has been told, so that a new one can be told again. */
interface Life {
  process: PythonProcess;
  attached?: Mount;
  isRestored: boolean;
  isWorking: boolean;
}

/** The single file has no worker script of its own, so its policy binds every fetch. */
async function downloadInPage(address: string, report: Report): Promise<File> {
  if (address.startsWith("http") && new URL(address).origin !== location.origin) {
    throw new EngineError(
      "download",
      `This single-file copy of jitscope connects to no other site, so it cannot fetch ${address}. Download the file and drop it here.`,
    );
  }
  return readFile(address, await request(address, undefined, report), report);
}

/** The name stays, since messages quote it, but it may not lead out of its folder or be too long for one. */
const confined = (name: string) => name.replace(/[/\0]|^\.*$/g, "_").slice(-200);

type SingleMember = SetMember & { source: FileSource };

function flatten(member: SetMember): SingleMember[] {
  const { path, source } = member;
  if (!("files" in source)) return [{ ...member, source }];
  return source.files.flatMap((inner) => flatten({ ...inner, path: `${path}/${inner.path}` }));
}

class WorkerEngine implements Engine {
  private status: EngineStatus = { state: "starting", message: "Starting Python" };
  private readonly listeners = new Set<(status: EngineStatus) => void>();
  private life = this.spawn();
  private mounted: Mount | undefined;
  private mounts = 0;
  private readonly remembered = new Map<string, { message: string; mount: Mount | undefined }>();
  private queue: Promise<unknown> = Promise.resolve();
  private cancellation = new Interruption();

  subscribe(listener: (status: EngineStatus) => void): () => void {
    this.listeners.add(listener);
    listener(this.status);
    return () => this.listeners.delete(listener);
  }

  async mount(source: FileSource | FileSet, report: Report = () => {}): Promise<MountedFile> {
    const number = ++this.mounts;
    const members = flatten({ path: "", source });
    const files = await Promise.all(members.map((member) => this.openMember(member, report)));
    if (number !== this.mounts) throw new EngineError("cancelled", "Another file was opened.");
    const name = "files" in source ? source.name : (files[0]?.name ?? "");
    const path = `/models/${number}/${confined(name)}`;
    const place = (member: SetMember) => [path, ...member.path.split("/").filter(Boolean).map(confined)].join("/");
    this.mounted = members.flatMap((member, at) => (files[at] ? [{ file: files[at], path: place(member) }] : []));
    const paths = "files" in source ? source.files.map(place) : [path];
    return { path, paths, name, size: files.reduce((sum, file) => sum + (file?.size ?? 0), 0) };
  }

  async download(url: string, report: Report = () => {}): Promise<File> {
    return fromAddress(url, (address) =>
      this.cancellation.guard(
        isOneFile
          ? downloadInPage(address, report)
          : this.alive().process.call((python) => python.download(address, proxy(report))),
      ),
    );
  }

  send<Answer>(question: unknown, { remember }: SendOptions = {}): Promise<Answer> {
    const { cancellation, mounted: mount } = this;
    const message = JSON.stringify(question);
    const turn = cancellation.guard(this.queue).then(async () => {
      const life = this.alive();
      await cancellation.guard(life.process.ready);
      const answer = await this.work(life, message, mount, remember);
      if (remember !== undefined) {
        this.remembered.delete(remember);
        this.remembered.set(remember, { message, mount });
      }
      return JSON.parse(answer) as Answer;
    });
    this.queue = turn.catch(() => undefined);
    return turn;
  }

  cancel(): void {
    const reason = new EngineError("cancelled", "Cancelled.");
    this.cancellation.fire(reason);
    this.cancellation = new Interruption();
    // Without shared memory, which needs special headers, only ending the worker stops Python.
    if (this.life.isWorking) this.restart(reason);
    else this.life.process.call((python) => python.stopDownloads()).catch(() => undefined);
  }

  private async openMember({ source, isOptional }: SingleMember, report: Report): Promise<LazyFile | undefined> {
    try {
      return source instanceof File ? source : await this.openAddress(source.url, report);
    } catch (error) {
      if (isOptional && (error as EngineError).kind === "download") return undefined;
      throw error;
    }
  }

  private openAddress(url: string, report: Report): Promise<LazyFile> {
    if (isOneFile) return this.download(url, report);
    return fromAddress(url, (address) =>
      this.cancellation.guard(
        this.alive().process.call<LazyFile>((python) => python.openAddress(address, proxy(report))),
      ),
    );
  }

  private async work(life: Life, message: string, mount: Mount | undefined, name?: string): Promise<string> {
    life.isWorking = true;
    try {
      if (!life.isRestored) await this.restore(life, name);
      return await this.deliver(life, message, mount);
    } catch (error) {
      if ((error as EngineError).kind !== "crash") throw error;
      const crash = new EngineError(
        "crash",
        `Python stopped on this input and has been restarted. It may be too large or too deeply nested for a browser: the command line has more room. (${(error as Error).message})`,
      );
      this.restart(crash);
      throw crash;
    } finally {
      life.isWorking = false;
    }
  }

  /** Repeats the remembered requests, but for one that is about to be replaced: its file may be gone. */
  private async restore(life: Life, replaced: string | undefined): Promise<void> {
    life.isRestored = true;
    if (replaced !== undefined) this.remembered.delete(replaced);
    for (const { message, mount } of this.remembered.values()) await this.deliver(life, message, mount);
  }

  private async deliver(life: Life, message: string, mount: Mount | undefined): Promise<string> {
    if (mount && life.attached !== mount) {
      await life.process.call((python) => python.attach(mount));
      life.attached = mount;
    }
    return life.process.call((python) => python.send(message));
  }

  /** A start that failed is tried again with the next request: the network may be back. */
  private alive(): Life {
    if (this.life.process.isDead) this.life = this.spawn();
    return this.life;
  }

  private restart(reason: EngineError): void {
    this.life.process.end(reason);
    this.life = this.spawn();
  }

  private spawn(): Life {
    const process = new PythonProcess((status) => {
      this.status = status;
      for (const listener of this.listeners) listener(status);
    });
    return { process, isRestored: false, isWorking: false };
  }
}

export function startEngine(): Engine {
  return new WorkerEngine();
}
