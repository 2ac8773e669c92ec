import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import { EventRecorder } from '../../controller/runtime/event-recorder.ts';
import { Cache, coreTypes } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import type { HelmLimits } from '../../helm/program/limits.ts';
import type { TunnelAccess } from '../../kube/tunnel/agent-tunnel.ts';
import type { Grant } from '../../model/access/roles.ts';
import { NotFound } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import type { Labels } from '../../model/values/labels.ts';
import type { Store } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';

/** The caller of an operation, and everything that the operation may use. */
export interface Runtime {
  readonly actor: string;
  /**
   * What a caller of the API may do. A caller that opens the store itself has no grant, and only the store limits it.
   */
  readonly grant?: Grant;
  readonly store: Store;
  /**
   * This is set if the stored state is kept in memory, as in `serve` and in a dry run. All operations then share the
   * cache, which follows every write and which only the store may edit.
   */
  readonly live?: { cache(): Promise<Cache>; forecast?(needed?: boolean): Promise<Forecast> };
  readonly clock: Clock;
  readonly kinds: readonly ChangeKind[];
  readonly kubeconfigPaths: readonly string[];
  readonly tunnels?: TunnelAccess;
  /** A private folder for the files of programs that are run. */
  readonly scratch: string;
  readonly env: NodeJS.ProcessEnv;
  /** If this is set, all helm processes together may use only this much memory. */
  readonly helmMebibytes?: number;
  /** If this is set, all the drivers of the process share these limits. */
  readonly helmLimits?: HelmLimits;
  /** This is called before each request to a cluster, and throws to prevent it. */
  beforeRequest?(): void;
  readonly signal: AbortSignal;
}

export const recorderOf = ({ store, clock, actor }: Runtime): EventRecorder =>
  new EventRecorder(store.audit, clock, actor);

/**
 * Returns the current stored state. `deliveries` limits which Deliveries are read, since they are the one large kind.
 */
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
