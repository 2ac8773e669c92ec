import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import { EventRecorder } from '../../controller/runtime/event-recorder.ts';
import { Cache, coreTypes } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import type { Grant } from '../../model/access/roles.ts';
import { NotFound } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import type { Labels } from '../../model/values/labels.ts';
import type { Store } from '../../store/contract.ts';
import type { Clock } from '../../system/clock.ts';

/** Who asks for an operation, and all that it may touch. */
export interface Runtime {
  readonly actor: string;
  /** What a caller of the API may do. Whoever opens the store itself has none, and is limited by the store alone. */
  readonly grant?: Grant;
  readonly store: Store;
  /** In a process that keeps the stored state in memory: what all its requests share. */
  readonly live?: { cache(): Promise<Cache>; forecast?(needed?: boolean): Promise<Forecast> };
  readonly clock: Clock;
  readonly kinds: readonly ChangeKind[];
  readonly kubeconfigPaths: readonly string[];
  /** A private folder for the files of programs that are run. */
  readonly scratch: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
}

export const recorderOf = ({ store, clock, actor }: Runtime): EventRecorder =>
  new EventRecorder(store.audit, clock, actor);

/** The stored state as it is now. `deliveries` narrows what is read of the one kind that is large. */
export async function readCache({ store, live, kinds, clock }: Runtime, deliveries?: Labels | 'none'): Promise<Cache> {
  const cache = (await live?.cache()) ?? new Cache(kinds, { trustStored: true });
  cache.setTime(clock.now());
  if (live) return cache;
  for (const type of [...coreTypes, ...kinds.map((kind) => kind.type)]) {
    const filter = type === deliveryType ? deliveries : undefined;
    for (const resource of filter === 'none' ? [] : await store.list(type, filter)) cache.put(resource);
  }
  return cache;
}

export function viewOf({ kinds }: Runtime, cache: Cache, id: ChangeId): ChangeView {
  parseChangeId(kinds, id);
  const known = cache.views().filter(({ change }) => change);
  const view = known.find((each) => each.id === id);
  if (view) return view;
  throw new NotFound(
    `there is no ${id}; ${suggest(
      id,
      known.map((each) => each.id),
      'nothing has been applied',
    )}`,
  );
}

export function requireCluster(cache: Cache, name: string): KnownCluster {
  const cluster = cache.clusters.get(name);
  if (cluster) return cluster;
  throw new NotFound(`there is no cluster "${name}"; ${suggest(name, cache.clusters.names(), 'none is registered')}`);
}
