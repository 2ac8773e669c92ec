import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Assumptions } from '../../engine/forecast/assumptions.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** This is assumed for a kind of change that the fleet has never finished on any cluster. */
const defaultDurationMs = 2 * 60_000;

export interface AssumedDuration {
  readonly ms: number;
  readonly source: 'assumed' | 'history' | 'default';
}

/** Returns how long a cluster's work takes: the median of the change's last runs, or else of any change of its kind. */
export function durationOf(cache: Cache, change: string, assumedMs?: number): AssumedDuration {
  if (assumedMs !== undefined) return { ms: assumedMs, source: 'assumed' };
  const prefix = change.slice(0, change.indexOf('/') + 1);
  const { typicalMs = defaultDurationMs, leastMs = 0 } = cache.view(change).scopeStates()[0]?.scope ?? {};
  const ofKind = cache.views().filter(({ id }) => id.startsWith(prefix));
  const ms = medianDuration([cache.view(change)], leastMs) ?? medianDuration(ofKind, leastMs);
  return ms === undefined ? { ms: typicalMs, source: 'default' } : { ms, source: 'history' };
}

function medianDuration(views: readonly ChangeView[], leastMs: number): number | undefined {
  const durations = views
    .flatMap(({ deliveries }) => [...deliveries.values()])
    .flatMap(({ status }) =>
      status?.wanted?.intent === 'Deliver' && status.work?.progress === 'Finished' ? [status.work] : [],
    )
    .map(({ start, end = start }) => Date.parse(end) - Date.parse(start))
    .filter((ms) => ms >= leastMs)
    .sort((a, b) => a - b);
  return durations[Math.floor(durations.length / 2)];
}

export function assumptionsOf(cache: Cache, assumedMs?: number): Assumptions {
  const durations = new Map<string, number>();
  return {
    durationOf(change) {
      const ms = durations.get(change) ?? durationOf(cache, change, assumedMs).ms;
      durations.set(change, ms);
      return ms;
    },
    isAbsent: (change, cluster) => cache.view(change).deliveries.get(cluster)?.status?.lastGood === undefined,
  };
}

/**
 * Returns the forecast. A server that is still computing one may return a forecast without times, unless it is
 * `needed`.
 */
export async function forecastOf(
  { live, kinds, clock }: Runtime,
  cache: Cache,
  { needed = false } = {},
): Promise<Forecast> {
  return live?.forecast?.(needed) ?? new Forecast(cache, kinds, clock.now(), assumptionsOf(cache));
}
