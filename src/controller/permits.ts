/**
 * Limits how many jobs act at once. A job that finds no permit does not wait for one, and so keeps no worker from
 * observing other clusters: it is woken when its turn has come, and then decides afresh.
 */
export class Permits {
  readonly #limit: number;
  readonly #wake: (key: string) => void;
  readonly #holders = new Set<string>();
  readonly #parked = new Set<string>();

  constructor(limit: number, wake: (key: string) => void) {
    this.#limit = limit;
    this.#wake = wake;
  }

  tryTake(key: string): boolean {
    const isGranted = this.#holders.has(key) || this.#holders.size < this.#limit;
    (isGranted ? this.#holders : this.#parked).add(key);
    if (isGranted) this.#parked.delete(key);
    return isGranted;
  }

  isAwaitedBy(key: string): boolean {
    return this.#parked.has(key);
  }

  /** Call whenever a job's turn ends, with a permit or without: a job that was woken may no longer want one. */
  release(key: string): void {
    this.#holders.delete(key);
    const [next] = this.#parked;
    if (next === undefined || this.#holders.size >= this.#limit) return;
    this.#parked.delete(next);
    this.#wake(next);
  }
}
