import { Conflict } from '../store/contract.ts';
import { backoff, type Clock } from '../system/clock.ts';

export interface QueueOptions {
  readonly clock: Clock;
  readonly concurrency: number;
  /** Resolves to the time at which the key should be handled again, if any. */
  handle(key: string): Promise<number | undefined>;
  onError(key: string, error: unknown): void;
  onIdle(): void;
}

/**
 * Keys, not events: a key waits in line once however often it is added, and is never handled twice at once.
 * A key whose handling throws is tried again after a growing delay, which adding it does not cut short.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #backingOff = new Set<string>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, () => void>();
  #state: 'new' | 'started' | 'stopped' = 'new';
  #turn: NodeJS.Immediate | undefined;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  /** Nothing is being handled or waiting in line. Timers may be set. */
  get idle(): boolean {
    return this.#waiting.size === 0 && this.#running.size === 0;
  }

  get retrying(): boolean {
    return this.#backingOff.size > 0;
  }

  add(key: string): void {
    if (this.#state === 'stopped' || this.#backingOff.has(key)) return;
    (this.#running.has(key) ? this.#addedWhileRunning : this.#waiting).add(key);
    this.#requestTurn();
  }

  /** Adds the key, and ends its delay. */
  hurry(key: string): void {
    this.#backingOff.delete(key);
    this.#failures.delete(key);
    this.add(key);
  }

  start(): void {
    this.#state = 'started';
    this.#requestTurn();
  }

  /** Resolves when the keys being handled are done. */
  async stop(): Promise<void> {
    this.#state = 'stopped';
    this.#waiting.clear();
    for (const cancel of this.#timers.values()) cancel();
    await Promise.all(this.#running.values());
  }

  /** Work starts on a later turn of the event loop, so that bursts merge and I/O is never starved. */
  #requestTurn(): void {
    if (this.#state !== 'started' || this.#turn) return;
    this.#turn = setImmediate(() => {
      this.#turn = undefined;
      for (const key of this.#waiting) {
        if (this.#running.size >= this.#options.concurrency) break;
        this.#waiting.delete(key);
        this.#running.set(key, this.#handle(key));
      }
      if (this.idle) this.#options.onIdle();
    });
  }

  async #handle(key: string): Promise<void> {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    // The key must be listed as running before its handler can add it again.
    await Promise.resolve();
    try {
      this.#schedule(key, await this.#options.handle(key));
      this.#failures.delete(key);
    } catch (error) {
      if (error instanceof Conflict) this.#addedWhileRunning.add(key);
      else this.#retryLater(key, error);
    }
    this.#running.delete(key);
    if (this.#addedWhileRunning.delete(key)) this.add(key);
    this.#requestTurn();
  }

  #retryLater(key: string, error: unknown): void {
    if (this.#state === 'stopped') return;
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    this.#backingOff.add(key);
    this.#schedule(key, this.#options.clock.now() + backoff(failures));
    this.#options.onError(key, error);
  }

  #schedule(key: string, time: number | undefined): void {
    if (time === undefined || this.#state === 'stopped') return;
    const cancel = this.#options.clock.at(time, () => {
      this.#timers.delete(key);
      this.#backingOff.delete(key);
      this.add(key);
    });
    this.#timers.set(key, cancel);
  }
}
