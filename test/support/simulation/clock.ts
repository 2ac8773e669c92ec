/** A clock that moves only when told to. */
export class VirtualClock {
  #now;
  #timers = new Set();

  constructor(start = '2027-03-01T00:00:00Z') {
    this.#now = Date.parse(start);
  }

  now() {
    return this.#now;
  }

  at(time, callback) {
    const timer = { time, callback };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  /**
   * Moves to the earliest timer that is due by `limit` and fires it, or else moves to `limit`. Returns whether a timer
   * fired.
   */
  tick(limit) {
    const next = [...this.#timers].reduce((first, timer) => (timer.time < first.time ? timer : first), {
      time: Infinity,
    });
    const isDue = next.time <= limit;
    this.#now = Math.max(this.#now, isDue ? next.time : limit);
    if (isDue && this.#timers.delete(next)) next.callback();
    return isDue;
  }

  /** Sets the time without firing any timer, as happens when a machine's clock is set. */
  jump(milliseconds) {
    this.#now += milliseconds;
  }
}
