import { performance } from 'node:perf_hooks';

const tickMs = 100;
/**
 * Each tick counts for at least this. A process that is never idle still reads its sockets between two ticks, so its
 * timeouts should run slower, and not stop.
 */
const leastCreditMs = tickMs / 4;
/** A tick that is this late shows that the process was stopped, or kept from its event loop. */
const stallMs = 1000;

/**
 * Measures the time in which this process was ready to take an answer: the time that its event loop spent waiting.
 * One tick counts for `tickMs` at most, since the loop also seems to wait while the process is stopped.
 */
class EventLoopMonitor {
  #users = 0;
  #ticker: NodeJS.Timeout | undefined;
  #last = { time: 0, idleTime: 0 };
  #readyMs = 0;
  #stalledMs = 0;

  /** Starts measuring, and returns a function that stops. The readings advance only while some caller is measuring. */
  measure(): () => void {
    if (this.#users++ === 0) {
      this.#last = sample();
      this.#ticker = setInterval(() => this.#tick(), tickMs).unref();
    }
    let isUsing = true;
    return () => {
      if (isUsing && --this.#users === 0) clearInterval(this.#ticker);
      isUsing = false;
    };
  }

  /** Returns a counter of the time spent ready. Only the difference between two readings has a meaning. */
  readyMs(): number {
    return this.#readyMs + this.#idleSinceTick();
  }

  /** Returns the total length of all stalls, including one that has only just ended. */
  stalledMs(): number {
    const sinceTick = performance.now() - this.#last.time;
    return this.#stalledMs + (sinceTick > stallMs ? sinceTick : 0);
  }

  #idleSinceTick(): number {
    return Math.min(performance.nodeTiming.idleTime - this.#last.idleTime, tickMs);
  }

  #tick(): void {
    this.#readyMs += Math.max(this.#idleSinceTick(), leastCreditMs);
    this.#stalledMs = this.stalledMs();
    this.#last = sample();
  }
}

const sample = () => ({ time: performance.now(), idleTime: performance.nodeTiming.idleTime });

/** A process has one event loop, and so one monitor. */
export const eventLoopMonitor = new EventLoopMonitor();
