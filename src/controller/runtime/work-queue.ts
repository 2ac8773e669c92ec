import { Conflict } from '../../store/contract.ts';
import { backoff, type Clock } from '../../system/time/clock.ts';
import type { Urgency } from './urgency.ts';

export interface WorkQueueOptions {
  readonly clock: Clock;
  /** How many ordinary keys are handled at once. As many urgent keys are handled beside them. */
  readonly concurrency: number | (() => number);
  /** This is asked when a key is added, and again when its handling begins. */
  urgencyOf?(key: string): Urgency | undefined;
  /** Resolves to the time at which the key should be handled again, if any. */
  handle(key: string): Promise<number | undefined>;
  onError(key: string, error: unknown): void;
  onIdle(): void;
}

/** The keys of one priority. */
class Lane {
  readonly waiting = new Set<string>();
  running = 0;
}

/** A run of failures of one key. */
interface Failures {
  readonly errors: number;
  readonly conflicts: number;
  /** The key's urgency when its last try began. */
  readonly urgency: Urgency | undefined;
}

/** More conflicts in a row than this are no ordinary race between two writers, and count as errors. */
const mostConflicts = 8;

/** Returns the delay after a conflict. The first few only mean that the resource has to be read again. */
const conflictDelay = (conflicts: number): number => (conflicts <= 3 ? 0 : 10 * 2 ** (conflicts - 4));

/**
 * A queue of keys, like client-go's: a key waits once however often it is added, and is never handled twice at once. A
 * key whose handling throws is tried again after a growing delay. Adding it cuts that delay short only if the key has
 * become urgent since, so urgent work that fails backs off like any other.
 */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #urgent = new Lane();
  readonly #ordinary = new Lane();
  readonly #running = new Map<string, Promise<void>>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #backingOff = new Set<string>();
  readonly #failures = new Map<string, Failures>();
  readonly #timers = new Map<string, () => void>();
  #state: 'new' | 'started' | 'stopped' = 'new';
  #dispatch: NodeJS.Immediate | undefined;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  /** Whether no key is being handled or waiting. Timers may be set. */
  get idle(): boolean {
    return this.#urgent.waiting.size + this.#ordinary.waiting.size + this.#running.size === 0;
  }

  get retrying(): boolean {
    return this.#backingOff.size > 0;
  }

  /** Whether some key is waiting a moment after a conflict, although nothing has gone wrong with it. */
  get retryingConflict(): boolean {
    return [...this.#backingOff].some((key) => this.#failures.get(key)?.errors === 0);
  }

  isHandling(key: string): boolean {
    return this.#running.has(key);
  }

  add(key: string): void {
    if (this.#state === 'stopped') return;
    if (this.#running.has(key)) return void this.#addedWhileRunning.add(key);
    // Before the start, the stored state is still being read.
    const urgency = this.#state === 'started' ? this.#options.urgencyOf?.(key) : undefined;
    if (urgency && urgency !== this.#failures.get(key)?.urgency) this.#endDelay(key);
    if (this.#backingOff.has(key) || this.#urgent.waiting.has(key)) return;
    if (urgency) this.#ordinary.waiting.delete(key);
    (urgency ? this.#urgent : this.#ordinary).waiting.add(key);
    this.#scheduleDispatch();
  }

  /** Adds the key, and ends its delay. */
  hurry(key: string): void {
    this.#endDelay(key);
    this.add(key);
  }

  start(): void {
    this.#state = 'started';
    for (const key of this.#ordinary.waiting) this.add(key);
    this.#scheduleDispatch();
  }

  /** Resolves when the keys being handled are done. */
  async stop(): Promise<void> {
    this.#state = 'stopped';
    for (const { waiting } of [this.#urgent, this.#ordinary]) waiting.clear();
    for (const cancel of this.#timers.values()) cancel();
    await Promise.all(this.#running.values());
  }

  #endDelay(key: string): void {
    this.#backingOff.delete(key);
    this.#failures.delete(key);
  }

  /** Work starts on a later turn of the event loop, so that bursts merge and I/O is never starved. */
  #scheduleDispatch(): void {
    if (this.#state !== 'started' || this.#dispatch) return;
    this.#dispatch = setImmediate(() => {
      this.#dispatch = undefined;
      const { concurrency } = this.#options;
      const limit = typeof concurrency === 'number' ? concurrency : concurrency();
      for (const lane of [this.#urgent, this.#ordinary]) {
        for (const key of lane.waiting) {
          if (lane.running >= limit) break;
          lane.waiting.delete(key);
          lane.running++;
          this.#running.set(key, this.#handle(key, lane));
        }
      }
      if (this.idle) this.#options.onIdle();
    });
  }

  async #handle(key: string, lane: Lane): Promise<void> {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    const urgency = this.#options.urgencyOf?.(key);
    // The key must be listed as running before its handler can add it again.
    await Promise.resolve();
    try {
      this.#schedule(key, await this.#options.handle(key));
      this.#failures.delete(key);
    } catch (error) {
      this.#retry(key, error, urgency);
    }
    lane.running--;
    this.#running.delete(key);
    if (this.#addedWhileRunning.delete(key)) this.add(key);
    this.#scheduleDispatch();
  }

  #retry(key: string, error: unknown, urgency: Urgency | undefined): void {
    if (this.#state === 'stopped') return;
    const before = this.#failures.get(key) ?? { errors: 0, conflicts: 0 };
    const conflicts = error instanceof Conflict ? before.conflicts + 1 : 0;
    const isRace = conflicts > 0 && conflicts <= mostConflicts;
    const errors = before.errors + (isRace ? 0 : 1);
    this.#failures.set(key, { errors, conflicts, urgency });
    const delay = isRace ? conflictDelay(conflicts) : backoff(errors);
    if (delay === 0) return void this.#addedWhileRunning.add(key);
    this.#backingOff.add(key);
    this.#schedule(key, this.#options.clock.now() + delay);
    if (!isRace) this.#options.onError(key, error);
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
