import { useSyncExternalStore } from 'react';

/** An ExternalStore holds a value outside React. Components subscribe with `useExternalStore`. */
export class ExternalStore<Value> {
  readonly #listeners = new Set<() => void>();
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  readonly get = (): Value => this.#value;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  set(value: Value): void {
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }
}

export const useExternalStore = <Value>(store: ExternalStore<Value>): Value =>
  useSyncExternalStore(store.subscribe, store.get);
