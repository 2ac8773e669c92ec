/**
 * Limits how many jobs act at once, and so how many helm processes run. A job that finds no permit does not wait for
 * one, and so keeps no worker from observing other clusters: it is woken when its turn has come, and then decides afresh.
 *
 * Urgent jobs get every permit that comes free. They also have a reserve of a quarter more, because the other jobs may
 * hold all of theirs for minutes, as when helm waits for hooks.
 */
export class Permits {
  readonly #limit: number;
  readonly #urgentLimit: number;
  readonly #wake: (key: string) => void;
  readonly #holders = new Set<string>();
  readonly #parked = new Set<string>();
  readonly #parkedUrgent = new Set<string>();

  constructor(limit: number, wake: (key: string) => void) {
    this.#limit = limit;
    this.#urgentLimit = limit + Math.ceil(limit / 4);
    this.#wake = wake;
  }

  tryTake(key: string, { isUrgent }: { isUrgent: boolean }): boolean {
    const isGranted = this.#holders.has(key) || this.#holders.size < (isUrgent ? this.#urgentLimit : this.#limit);
    const placement = isGranted ? this.#holders : isUrgent ? this.#parkedUrgent : this.#parked;
    for (const line of [this.#parked, this.#parkedUrgent]) if (line !== placement) line.delete(key);
    placement.add(key);
    return isGranted;
  }

  isAwaitedBy(key: string): boolean {
    return this.#parked.has(key) || this.#parkedUrgent.has(key);
  }

  /** Call whenever a job's turn ends, with a permit or without: a job that was woken may no longer want one. */
  release(key: string): void {
    this.#holders.delete(key);
    const [urgent] = this.#parkedUrgent;
    const [next] = this.#parked;
    if (urgent !== undefined) {
      // It is given the permit now, so that no other job takes that before its turn begins.
      if (this.tryTake(urgent, { isUrgent: true })) this.#wake(urgent);
    } else if (next !== undefined && this.#holders.size < this.#limit) {
      this.#parked.delete(next);
      this.#wake(next);
    }
  }
}
