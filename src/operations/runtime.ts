import { type ChangeKind, parseChangeId } from '../changes/kind.ts';
import { Journal } from '../controller/journal.ts';
import type { ChangeView } from '../engine/change-view.ts';
import { coreTypes, World } from '../engine/world.ts';
import type { ChangeId } from '../model/change.ts';
import { deliveryType } from '../model/delivery.ts';
import { InvalidInput } from '../model/errors.ts';
import type { Labels } from '../model/resource.ts';
import { suggest } from '../model/wording.ts';
import type { Store } from '../store/contract.ts';
import type { Clock } from '../system/clock.ts';

/** Who asks for an operation, and all that it may touch. */
export interface Runtime {
  readonly actor: string;
  readonly store: Store;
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
export async function readWorld({ store, kinds, clock }: Runtime, deliveries?: Labels | 'none'): Promise<World> {
  const world = new World(kinds, { trustStored: true });
  world.setTime(clock.now());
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
  throw new InvalidInput(
    `there is no ${id}; ${suggest(
      id,
      known.map((each) => each.id),
      'nothing has been applied',
    )}`,
  );
}

export function requireCluster(world: World, name: string): void {
  if (world.clusters.get(name)) return;
  throw new InvalidInput(
    `there is no cluster "${name}"; ${suggest(name, world.clusters.names(), 'none is registered')}`,
  );
}
