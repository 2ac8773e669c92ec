import { Cache } from '../../engine/cache/cache.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import { delay } from '../../system/delay.ts';
import { inSlices } from '../../system/slices.ts';
import type { LiveStore } from '../runtime/live-store.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { assumptionsOf } from './forecast.ts';

/** How long a request waits for a forecast before it is answered without one. */
const maxWaitMs = 1000;
/** Times that begin with "now" go out of date although nothing is stored. */
const freshMs = 10_000;

interface FinishedForecast {
  readonly forecast: Forecast;
  readonly version: number;
  readonly end: number;
  readonly costMs: number;
}

/**
 * One forecast of a live store, which all requests share. For a small fleet it is always current. For a large one it
 * takes many seconds, so it is made a slice at a time, with rests, and the one before is served meanwhile.
 */
export class SharedForecast {
  readonly #runtime: Runtime;
  readonly #cache: Cache;
  readonly #onLate: () => void;
  #version = 0;
  #latest: FinishedForecast | undefined;
  #computation: Promise<Forecast> | undefined;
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
    const isSlow = latest !== undefined && latest.costMs > maxWaitMs;
    if (isSlow && age < 2 * latest.costMs) return latest.forecast;

    this.#computation ??= this.#compute().finally(() => {
      this.#computation = undefined;
    });
    const computation = this.#computation;
    const waiting = new AbortController();
    const stale = isSlow && age < 10 * latest.costMs ? latest.forecast : undefined;
    if (needed && !stale) return computation;
    const timeout = stale ? Promise.resolve() : delay(clock, maxWaitMs, waiting.signal);
    const computed = await Promise.race([computation, timeout]).finally(() => waiting.abort());
    this.#isAwaited ||= !computed;
    const nothing = new Cache(kinds, { trustStored: true });
    return computed ?? stale ?? new Forecast(nothing, kinds, clock.now(), assumptionsOf(nothing));
  }

  async #compute(): Promise<Forecast> {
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
