import { setMaxListeners } from 'node:events';
import { SharedForecast } from '../../operations/forecast/shared-forecast.ts';
import { FleetCounters } from '../../operations/metrics/fleet-counters.ts';
import { collectMetrics, type FleetMetrics } from '../../operations/metrics/metrics.ts';
import { LiveStore } from '../../operations/runtime/live-store.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import { ChangeFeed } from './events.ts';

/** A runtime that reads from memory. */
export interface LiveRuntime extends Runtime {
  readonly store: LiveStore;
  readonly feed: ChangeFeed;
  readonly counters: FleetCounters;
  /** Aborts when the memory is no longer kept current. */
  readonly dropped: AbortSignal;
}

/** Holds the whole stored state in memory for the API and the metrics, from when it is first needed until `drop`. */
export class LiveState {
  readonly #runtime: Runtime;
  #held: { loading: Promise<LiveRuntime>; dropping: AbortController } | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  get(): Promise<LiveRuntime> {
    if (this.#held) return this.#held.loading;
    const dropping = new AbortController();
    const dropped = AbortSignal.any([this.#runtime.signal, dropping.signal]);
    // Every event stream listens to this signal.
    setMaxListeners(0, dropped);
    const held = { loading: this.#load(dropped), dropping };
    held.loading.catch(() => this.#held === held && this.drop());
    this.#held = held;
    return held.loading;
  }

  async metrics(): Promise<FleetMetrics> {
    const live = await this.get();
    return collectMetrics(live, live.counters);
  }

  /** Frees the memory. The requests that already wait for it still get it. */
  drop(): void {
    const { loading, dropping } = this.#held ?? {};
    const stopFollowing = (): void => dropping?.abort();
    this.#held = undefined;
    void loading?.then(stopFollowing, stopFollowing);
  }

  async #load(dropped: AbortSignal): Promise<LiveRuntime> {
    const runtime = this.#runtime;
    const store = new LiveStore(runtime);
    const feed = new ChangeFeed(runtime.kinds);
    const forecasts = new SharedForecast(runtime, store, () => feed.notify());
    store.onChange((resource) => feed.notify(resource));
    await store.follow(dropped);
    const live = { cache: () => store.indexedCache(), forecast: forecasts.forecast.bind(forecasts) };
    return { ...runtime, store, live, feed, counters: new FleetCounters(store), dropped };
  }
}
