import { DryRunStore } from '../../store/dry-run.ts';
import type { Clock } from '../../system/time/clock.ts';
import { LiveStore } from './live-store.ts';
import type { Runtime } from './runtime.ts';

export interface DryRun extends Runtime {
  /** The cache of this store shows every write at once. */
  readonly store: LiveStore;
}

/**
 * Returns a runtime on a throwaway copy of the stored state, with a clock that stands at `now`. Any operation that
 * only uses the store can run on it, and leaves the real store and its cache untouched.
 */
export async function dryRunOf(runtime: Runtime, now = runtime.clock.now()): Promise<DryRun> {
  const clock: Clock = { now: () => now, at: (time, callback) => runtime.clock.at(time, callback) };
  const store = new LiveStore({ store: new DryRunStore(runtime.store, clock), kinds: runtime.kinds });
  await store.follow(runtime.signal);
  store.cache.setTime(now);
  return { ...runtime, clock, store, live: { cache: async () => store.cache } };
}
