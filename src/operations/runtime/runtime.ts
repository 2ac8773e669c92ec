import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import { Journal } from '../../controller/runtime/event-recorder.ts';
import { coreTypes, World } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import type { Grant } from '../../model/access/roles.ts';
import { NotFound } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import type { Labels } from '../../model/resources/resource.ts';
import type { Store } from '../../store/contract.ts';
import type { Clock } from '../../system/clock.ts';

/** Who asks for an operation, and all that it may touch. */
export interface Runtime {
  readonly actor: string;
  /** What a caller of the API may do. Whoever opens the store itself has none, and is limited by the store alone. */
  readonly grant?: Grant;
  readonly store: Store;
  /** In a process that keeps the stored state in memory: what all its requests share. */
  readonly live?: { world(): Promise<World>; forecast(needed?: boolean): Promise<Forecast> };
  readonly clock: Clock;
  readonly kinds: readonly ChangeKind[];
  readonly kubeconfigPaths: readonly string[];
  /** A private folder for the files of programs that are run. */
  readonly scratch: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
}

export const journalOf = ({ store, clock, actor }: Runtime): Journal => new Journal(store.audit, clock, actor);

/** The stored state as it is now. `deliveries` narrows what is read of the one kind that is large. */
export async function readWorld({ store, live, kinds, clock }: Runtime, deliveries?: Labels | 'none'): Promise<World> {
  const world = (await live?.world()) ?? new World(kinds, { trustStored: true });
  world.setTime(clock.now());
  if (live) return world;
  for (const type of [...coreTypes, ...kinds.map((kind) => kind.type)]) {
    const filter = type === deliveryType ? deliveries : undefined;
    for (const resource of filter === 'none' ? [] : await store.list(type, filter)) world.put(resource);
  }
  return world;
}

export function viewOf({ kinds }: Runtime, world: World, id: ChangeId): ChangeView {
  parseChangeId(kinds, id);
  const known = world.views().filter(({ change }) => change);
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

export function requireCluster(world: World, name: string): KnownCluster {
  const cluster = world.clusters.get(name);
  if (cluster) return cluster;
  throw new NotFound(`there is no cluster "${name}"; ${suggest(name, world.clusters.names(), 'none is registered')}`);
}
