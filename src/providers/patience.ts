import { type Clock, systemClock } from '../system/clock.ts';
import { delay } from '../system/delay.ts';
import { Busy } from './contract.ts';

const patienceMs = 60_000;
const leastPauseMs = 1000;

/** Waits out up to a minute of throttling, for a reader that has no status in which to show a wait. */
export async function patiently<Result>(
  read: () => Promise<Result>,
  signal: AbortSignal,
  clock: Clock = systemClock,
): Promise<Result> {
  const deadline = clock.now() + patienceMs;
  for (;;) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof Busy)) throw error;
      const pauseMs = error.retryAfterMs ?? leastPauseMs;
      if (clock.now() + pauseMs > deadline) throw error;
      await delay(clock, pauseMs, signal);
      signal.throwIfAborted();
    }
  }
}
