/** Simulates the clock of Sluice's machine, which follows the true clock until a fault sets it. */
export class WallClock {
  #truth;
  #offset = 0;
  #timers = new Set();

  constructor(truth) {
    this.#truth = truth;
  }

  now() {
    return this.#truth.now() + this.#offset;
  }

  at(time, callback) {
    const timer = { time, callback };
    this.#arm(timer);
    return () => {
      this.#timers.delete(timer);
      timer.disarm();
    };
  }

  jump(ms) {
    this.#offset += ms;
    for (const timer of [...this.#timers]) {
      timer.disarm();
      this.#arm(timer);
    }
  }

  #arm(timer) {
    this.#timers.add(timer);
    timer.disarm = this.#truth.at(timer.time - this.#offset, () => {
      this.#timers.delete(timer);
      timer.callback();
    });
  }
}
