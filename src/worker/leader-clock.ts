import type { Clock } from '../system/time/clock.ts';

/** The leader's time is a little old when it arrives, so this clock is set back only if it is ahead by more than this. */
const transitMs = 1000;

/**
 * A worker's clock, set by the leader's. Drivers store times in their checkpoints and ask to be woken at others, which
 * must mean the same to the leader and to the cluster's next owner.
 */
export class LeaderClock implements Clock {
  readonly #own: Clock;
  #offset = 0;

  constructor(own: Clock) {
    this.#own = own;
  }

  /** Takes a time that has just come from the leader. */
  follow(time: number): void {
    const behindMs = time - this.now();
    if (behindMs > 0 || behindMs < -transitMs) this.#offset += behindMs;
  }

  now(): number {
    return this.#own.now() + this.#offset;
  }

  at(time: number, callback: () => void): () => void {
    return this.#own.at(time - this.#offset, callback);
  }
}
