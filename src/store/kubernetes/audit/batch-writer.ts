import { messageOf } from '../../../model/reporting/errors.ts';
import type { Clock } from '../../../system/time/clock.ts';
import { type BatchedEvent, maxBatchEvents } from './batch.ts';

/** An event waits this long for others to share its batch. A crash loses the events that are waiting. */
export const batchDelayMs = 5000;

/** While the hub refuses batches, this many events are kept in memory. */
export const maxWaitingEvents = 20 * maxBatchEvents;

/** Collects events, and writes them in batches: when one is full, after a delay, and on close. */
export class BatchWriter {
  readonly #clock: Clock;
  readonly #write: (events: BatchedEvent[]) => Promise<void>;
  readonly #waiting: BatchedEvent[] = [];
  /**
   * How many of the waiting events were in a write that failed. That write may have taken effect, so it is repeated
   * with exactly the same events.
   */
  #unconfirmed: number | undefined;
  #writing: Promise<void> | undefined;
  #cancelTimer: (() => void) | undefined;
  #isClosed = false;

  /** `write` must store the same events only once, however often it is given them. */
  constructor(clock: Clock, write: (events: BatchedEvent[]) => Promise<void>) {
    this.#clock = clock;
    this.#write = write;
  }

  /** The events that may not be stored yet, in the order in which they were added. */
  get waiting(): readonly BatchedEvent[] {
    return this.#waiting;
  }

  /**
   * Resolves at once, unless a batch is full or the last write has failed. Then it waits for a write and throws its
   * error, so that a hub that refuses batches is noticed. The event is kept for the next attempt all the same.
   */
  async add(event: BatchedEvent): Promise<void> {
    while (this.#waiting.length >= maxWaitingEvents) await this.#writeOldest();
    this.#waiting.push(event);
    if (this.#isClosed) return this.flush();
    this.#schedule();
    while (this.#waiting.length >= maxBatchEvents || this.#unconfirmed !== undefined) await this.#writeOldest();
  }

  /** Writes the events that are waiting now. */
  async flush(): Promise<void> {
    const last = this.#waiting.at(-1);
    while (last && this.#waiting.includes(last)) await this.#writeOldest();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelTimer?.();
    await this.flush().catch((cause) => {
      const count = this.#waiting.splice(0).length;
      this.#unconfirmed = undefined;
      const loss = `the audit log may lack the last ${count} of the clusters' routine steps`;
      throw new Error(`${loss}, because the hub did not take them: ${messageOf(cause)}`, { cause });
    });
  }

  #schedule(): void {
    if (this.#isClosed || this.#waiting.length === 0) return;
    this.#cancelTimer ??= this.#clock.at(this.#clock.now() + batchDelayMs, () => {
      this.#cancelTimer = undefined;
      // The next call of `add` or `close` reports a failure that lasts.
      this.flush().catch(() => this.#schedule());
    });
  }

  /** Writes one batch, or joins the write that is under way. */
  #writeOldest(): Promise<void> {
    if (this.#writing) return this.#writing;
    const events = this.#waiting.slice(0, this.#unconfirmed ?? maxBatchEvents);
    this.#writing = this.#write(events).then(
      () => {
        this.#waiting.splice(0, events.length);
        this.#unconfirmed = this.#writing = undefined;
      },
      (error) => {
        this.#unconfirmed = events.length;
        this.#writing = undefined;
        throw error;
      },
    );
    return this.#writing;
  }
}
