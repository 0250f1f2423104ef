// Until Python has started, it answers what the page asks about the examples from replies that the build recorded.
import answersAddress from "@runtime/answers.json?url";
import type { Engine, SendOptions } from "./types.ts";

type Question = { op: string; ids?: string[] };

interface Recording {
  /** The id of a model file. A text is told by the request that holds it. */
  example: string | null;
  /** The first request opens the example. */
  exchanges: [question: Question, reply: unknown][];
}

/** The same for equal requests, in whatever order their keys are, and wherever the file is mounted. */
function keyOf(question: object): string {
  return JSON.stringify(question, (key, value) => {
    if (key === "path" && `${value}`.startsWith("/models/")) return undefined;
    if (value?.constructor !== Object) return value;
    return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
  });
}

/** A request about a list of boxes has one answer for each, so any recorded lists that cover it will do. */
function pick(exchanges: Recording["exchanges"], question: Question, ids: string[]): unknown {
  const key = keyOf({ ...question, ids: undefined });
  const known = new Map<string, unknown>();
  for (const [asked, reply] of exchanges) {
    const answers = (reply as { ok: unknown[] }).ok;
    if (keyOf({ ...asked, ids: undefined }) !== key || answers.length !== asked.ids?.length) continue;
    for (const [at, id] of asked.ids.entries()) known.set(id, answers[at]);
  }
  return ids.every((id) => known.has(id)) ? { ok: ids.map((id) => known.get(id)) } : undefined;
}

export class PrecompiledEngine implements Engine {
  private readonly recordings: Promise<Recording[]>;
  private isReady = false;
  private open: Recording | undefined;
  /** The request that opened it, until Python has had it too. */
  private owed: [Question, SendOptions | undefined] | undefined;

  /** `example` gives the id of the example whose file is being opened. */
  constructor(
    private readonly python: Engine,
    private readonly example: () => string | undefined,
  ) {
    this.recordings = new Promise((resolve) => {
      fetch(answersAddress)
        .then((response) => response.json())
        .then(resolve, () => resolve([]));
      python.subscribe(({ state }) => {
        this.isReady ||= state === "ready";
        if (this.isReady) resolve([]);
      });
    });
  }

  subscribe: Engine["subscribe"] = (listener) => this.python.subscribe(listener);
  download: Engine["download"] = (...given) => this.python.download(...given);
  cancel: Engine["cancel"] = () => this.python.cancel();

  mount: Engine["mount"] = (...given) => {
    this.open = this.owed = undefined;
    return this.python.mount(...given);
  };

  async send<Answer>(request: unknown, options?: SendOptions): Promise<Answer> {
    const question = request as Question;
    const example = this.example();
    const reply = this.isReady ? undefined : this.lookUp(await this.recordings, question, example, options);
    if (reply !== undefined) return structuredClone(reply) as Answer;
    if (options?.remember || question.op === this.open?.exchanges[0][0].op) this.open = undefined;
    const { owed } = this;
    this.owed = undefined;
    if (owed) {
      this.python.send(...owed).catch(() => {
        if (this.open) this.owed ??= owed;
      });
    }
    return this.python.send(question, options);
  }

  private lookUp(recordings: Recording[], question: Question, example: string | undefined, options?: SendOptions) {
    const key = keyOf(question);
    const opened = recordings.find(
      (each) => keyOf(each.exchanges[0][0]) === key && (each.example ?? example) === example,
    );
    if (opened) [this.open, this.owed] = [opened, [question, options]];
    const exchanges = this.open?.exchanges ?? [];
    if (question.ids) return pick(exchanges, question, question.ids);
    return exchanges.find(([asked]) => keyOf(asked) === key)?.[1];
  }
}
