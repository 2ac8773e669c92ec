import type { Clock } from '../../system/time/clock.ts';
import { delay } from '../../system/time/delay.ts';

/** Urgent work that takes longer than this is waiting for a cluster or for helm, and no longer for the CPU. */
const headStartMs = 2000;

/**
 * Has ordinary Deliveries stand back for a moment when an urgent one begins. A queue only decides what begins next. On a
 * busy machine, the work that has already begun would still slow every request of a kill switch.
 */
export class HeadStarts {
  readonly #clock: Clock;
  readonly #running = new Set<Promise<void>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Runs urgent work. Its head start ends with it, or after two seconds. */
  async give<Result>(work: () => Promise<Result>): Promise<Result> {
    const ended = new AbortController();
    const headStart = delay(this.#clock, headStartMs, ended.signal).then(() => void this.#running.delete(headStart));
    this.#running.add(headStart);
    return work().finally(() => ended.abort());
  }

  /** Returns the head starts that are running now. Later ones do not prolong a wait for these. */
  running(): Promise<void>[] {
    return [...this.#running];
  }
}
