/** The source of time and timers. Tests replace it, to play days in milliseconds. */
export interface Clock {
  /** Returns the milliseconds since the epoch. */
  now(): number;
  /** Calls back once, at `time` or soon after, and never from within this call. Returns a function that cancels. */
  at(time: number, callback: () => void): () => void;
}

/**
 * Timers stand still while a machine sleeps, and overflow after 24 days, so a long wait reads the time again this
 * often.
 */
const longestTimer = 60_000;

const clockOf = (now: () => number): Clock => ({
  now,
  at(time, callback) {
    const arm = (): NodeJS.Timeout => setTimeout(check, Math.min(Math.max(time - now(), 0), longestTimer));
    const check = (): void => {
      if (now() >= time) callback();
      else timer = arm();
    };
    let timer = arm();
    return () => clearTimeout(timer);
  },
});

export const systemClock: Clock = clockOf(() => Date.now());

/** Counts from the start of the process. It is never set, so use it for lengths of time that safety rests on. */
export const steadyClock: Clock = clockOf(() => performance.now());

/** Returns the milliseconds to wait before a retry. The wait doubles from half a second up to half a minute. */
export const backoff = (failures: number): number => Math.min(500 * 2 ** (failures - 1), 30_000);
