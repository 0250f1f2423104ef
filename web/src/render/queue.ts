/** Runs the changes of a picture one after another, and tells when any is waiting. */

export class ChangeQueue {
  private last: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  constructor(private readonly onBusy: (isBusy: boolean) => void) {}

  /** Resolves once the changes asked for so far are done. */
  async idle(): Promise<void> {
    await this.last;
  }

  /** Later changes wait for this work, and no longer for those before it. */
  restartWith(work: Promise<unknown>): void {
    this.last = work.catch(() => undefined);
  }

  add<Result>(work: () => Promise<Result> | undefined, onError: (error: Error) => void): Promise<Result | undefined> {
    if (++this.waiting === 1) this.onBusy(true);
    const done = this.last
      .then(work)
      .catch((error: unknown) => void onError(error instanceof Error ? error : new Error(String(error))))
      .finally(() => --this.waiting === 0 && this.onBusy(false));
    this.last = done;
    return done;
  }
}
