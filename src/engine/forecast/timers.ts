/** The times at which a forecast must look again, each with the clusters that are due then. */
export class Timers {
  readonly #entries = new Map<number, Set<string>>();

  add(time: number, cluster?: string): void {
    const clusters = this.#entries.get(time) ?? new Set();
    this.#entries.set(time, cluster === undefined ? clusters : clusters.add(cluster));
  }

  next(): number {
    return [...this.#entries.keys()].reduce((earliest, time) => Math.min(earliest, time), Infinity);
  }

  take(time: number): Iterable<string> {
    const clusters = this.#entries.get(time) ?? [];
    this.#entries.delete(time);
    return clusters;
  }
}
