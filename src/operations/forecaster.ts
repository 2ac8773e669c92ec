import { Forecast } from '../engine/forecast.ts';
import type { LiveStore } from './live-store.ts';
import type { Runtime } from './runtime.ts';
import { assumptionsOf } from './timetable.ts';

/** One forecast of a live store, which all requests share. */
export class Forecaster {
  readonly #runtime: Runtime;
  readonly #store: LiveStore;
  #latest: { forecast: Forecast; at: number } | undefined;

  constructor(runtime: Runtime, store: LiveStore) {
    this.#runtime = runtime;
    this.#store = store;
    store.onChange(() => {
      this.#latest = undefined;
    });
  }

  async forecast(): Promise<Forecast> {
    const { kinds, clock } = this.#runtime;
    const { world } = this.#store;
    const at = clock.now();
    if (!this.#latest || at - this.#latest.at > 30_000)
      this.#latest = { forecast: new Forecast(world, kinds, at, assumptionsOf(world)), at };
    return this.#latest.forecast;
  }
}
