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

/** Returns how long a cluster's work takes without its soaks: the median of the change's last runs, or else of its kind's. */
export function durationOf(cache: Cache, change: string, assumedMs?: number): AssumedDuration {
  if (assumedMs !== undefined) return { ms: assumedMs, source: 'assumed' };
  const prefix = change.slice(0, change.indexOf('/') + 1);
  const { typicalMs = defaultDurationMs, leastMs = 0 } = cache.view(change).scopeStates()[0]?.scope ?? {};
  const ofKind = cache.views().filter(({ id }) => id.startsWith(prefix));
  const ms = medianDuration([cache.view(change)], leastMs) ?? medianDuration(ofKind, leastMs);
  return ms === undefined ? { ms: typicalMs, source: 'default' } : { ms, source: 'history' };
}

const medianOf = (values: readonly number[]): number | undefined =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The soaks within each run are taken out, since the next run's may be longer or shorter. */
function medianDuration(views: readonly ChangeView[], leastMs: number): number | undefined {
  const durations = views.flatMap((view) =>
    [...view.deliveries.values()].flatMap(({ status: { wanted, work } = {} }) => {
      if (wanted?.intent !== 'Deliver' || work?.progress !== 'Finished') return [];
      const { start, end = start, soaksMs = view.scopeStates()[0]?.scope.phases[wanted.pass]?.soaksMs ?? 0 } = work;
      return Date.parse(end) - Date.parse(start) - soaksMs;
    }),
  );
  return medianOf(durations.filter((ms) => ms >= leastMs));
}

/** Returns the median of the soaks within one phase, over the clusters that have come to it with the newest revision. */
function medianSoaks(view: ChangeView, pass: number): number | undefined {
  const revision = view.newest()?.spec.revision;
  return medianOf(
    [...view.deliveries.values()].flatMap(({ status: { wanted, work } = {} }) =>
      wanted && wanted.revision === revision && wanted.pass === pass ? (work?.soaksMs ?? []) : [],
    ),
  );
}

export function assumptionsOf(cache: Cache, assumedMs?: number): Assumptions {
  const durations = new Map<string, number>();
  const soaks = new Map<string, number | undefined>();
  return {
    soaksOf(change, pass) {
      const key = `${change} ${pass}`;
      if (!soaks.has(key)) soaks.set(key, medianSoaks(cache.view(change), pass));
      return soaks.get(key);
    },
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
