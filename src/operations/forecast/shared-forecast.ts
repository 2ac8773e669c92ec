import { Cache } from '../../engine/cache/cache.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import { delay } from '../../system/time/delay.ts';
import { inSlices } from '../../system/time/slices.ts';
import type { LiveStore } from '../runtime/live-store.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { assumptionsOf } from './forecast.ts';

/**
 * A request that can do without a forecast waits this long for one. A forecast that took longer to compute counts as
 * slow, and is reused for longer.
 */
const maxWaitMs = 1000;
/** A forecast is used for this long without any write, since times that start from now go out of date by themselves. */
const freshMs = 10_000;

interface FinishedForecast {
  readonly forecast: Forecast;
  readonly version: number;
  readonly end: number;
  readonly costMs: number;
}

/**
 * The forecast of a live store, which all requests share. For a small fleet it is always current. For a large fleet it
 * takes many seconds, so it is computed in slices with pauses between runs, and the previous one is served meanwhile.
 */
export class SharedForecast {
  readonly #runtime: Runtime;
  readonly #cache: Cache;
  readonly #onLate: () => void;
  #version = 0;
  #latest: FinishedForecast | undefined;
  #computation: Promise<Forecast> | undefined;
  #isAwaited = false;

  /** `onLate` is called when a forecast is ready after some request has been answered without it. */
  constructor(runtime: Runtime, store: LiveStore, onLate: () => void) {
    this.#runtime = runtime;
    this.#cache = store.cache;
    this.#onLate = onLate;
    store.onChange(() => this.#version++);
  }

  /** Unless the forecast is `needed`, this may return one without any times rather than wait. */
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
