/** A set of names that iterates in order. */
export class SortedNames {
  readonly #names: string[] = [];

  get size(): number {
    return this.#names.length;
  }

  has(name: string): boolean {
    return this.#names[this.#positionOf(name)] === name;
  }

  add(name: string): void {
    if (!this.has(name)) this.#names.splice(this.#positionOf(name), 0, name);
  }

  delete(name: string): void {
    if (this.has(name)) this.#names.splice(this.#positionOf(name), 1);
  }

  [Symbol.iterator](): Iterator<string> {
    return this.#names.values();
  }

  #positionOf(name: string): number {
    let [low, high] = [0, this.#names.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#names[middle] ?? '') < name) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
