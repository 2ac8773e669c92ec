import { useSyncExternalStore } from 'react';

/** A value that lives outside React, and that components can follow. */
export class Cell<Value> {
  readonly #listeners = new Set<() => void>();
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  readonly get = (): Value => this.#value;

  readonly follow = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  set(value: Value): void {
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }
}

export const useCell = <Value>(cell: Cell<Value>): Value => useSyncExternalStore(cell.follow, cell.get);
