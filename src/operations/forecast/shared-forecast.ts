import { Cache } from '../../engine/cache/cache.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import { delay } from '../../system/delay.ts';
import { inSlices } from '../../system/slices.ts';
import type { LiveStore } from '../runtime/live-store.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { assumptionsOf } from './forecast.ts';

/** How long a request waits for a forecast before it is answered without one. */
const patienceMs = 1000;
/** Times that begin with "now" go out of date although nothing is stored. */
const freshMs = 10_000;

interface Made {
  readonly forecast: Forecast;
  readonly version: number;
  readonly end: number;
  readonly costMs: number;
}

/**
 * One forecast of a live store, which all requests share. For a small fleet it is always current. For a large one it
 * takes many seconds, so it is made a slice at a time, with rests, and the one before is served meanwhile.
 */
export class Forecaster {
  readonly #runtime: Runtime;
  readonly #cache: Cache;
  readonly #onLate: () => void;
  #version = 0;
  #latest: Made | undefined;
  #making: Promise<Forecast> | undefined;
  #isAwaited = false;

  /** `onLate` is called when a forecast is ready that some request has had to do without. */
  constructor(runtime: Runtime, store: LiveStore, onLate: () => void) {
    this.#runtime = runtime;
    this.#cache = store.cache;
    this.#onLate = onLate;
    store.onChange(() => this.#version++);
  }

  /** Unless it is `needed`, one that has no times at all may be given. */
  async forecast(needed = false): Promise<Forecast> {
    const { kinds, clock } = this.#runtime;
    const latest = this.#latest;
    const age = clock.now() - (latest?.end ?? 0);
    if (latest?.version === this.#version && age < freshMs) return latest.forecast;
    const isSlow = latest !== undefined && latest.costMs > patienceMs;
    if (isSlow && age < 2 * latest.costMs) return latest.forecast;

    this.#making ??= this.#make().finally(() => {
      this.#making = undefined;
    });
    const making = this.#making;
    const waiting = new AbortController();
    const standIn = isSlow && age < 10 * latest.costMs ? latest.forecast : undefined;
    if (needed && !standIn) return making;
    const givingUp = standIn ? Promise.resolve() : delay(clock, patienceMs, waiting.signal);
    const made = await Promise.race([making, givingUp]).finally(() => waiting.abort());
    this.#isAwaited ||= !made;
    const nothing = new Cache(kinds, { trustStored: true });
    return made ?? standIn ?? new Forecast(nothing, kinds, clock.now(), assumptionsOf(nothing));
  }

  async #make(): Promise<Forecast> {
    const { kinds, clock, signal } = this.#runtime;
    const [version, start] = [this.#version, clock.now()];
    const forecast = new Forecast(this.#cache, kinds, start, assumptionsOf(this.#cache));
    await inSlices(forecast.playAll(), signal);
    this.#latest = { forecast, version, end: clock.now(), costMs: clock.now() - start };
    if (this.#isAwaited) this.#onLate();
    this.#isAwaited = false;
    return forecast;
  }
}
