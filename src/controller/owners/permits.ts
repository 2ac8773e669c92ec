import { withUrgentReserve } from '../../worker/deliveries.ts';

/**
 * Limits how many Deliveries act at once on one worker, and so how many helm processes run there. A Delivery that finds
 * no permit does not wait for one, which would keep other clusters from being observed. It is woken when one is free,
 * and then decides afresh.
 *
 * Urgent Deliveries get every permit that comes free. They also have a reserve of a quarter more, because the others
 * may hold all of theirs for minutes, as when helm waits for hooks.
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
    this.#urgentLimit = withUrgentReserve(limit);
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

  /**
   * Call this whenever a reconciliation ends, with a permit or without: a Delivery that was woken may no longer want
   * one.
   */
  release(key: string): void {
    this.#holders.delete(key);
    const [urgent] = this.#parkedUrgent;
    const [next] = this.#parked;
    if (urgent !== undefined) {
      // The urgent Delivery gets the permit now, so that no other takes it before its reconciliation begins.
      if (this.tryTake(urgent, { isUrgent: true })) this.#wake(urgent);
    } else if (next !== undefined && this.#holders.size < this.#limit) {
      this.#parked.delete(next);
      this.#wake(next);
    }
  }
}
