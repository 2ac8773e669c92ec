import type { ChangeId } from '../../model/resources/change.ts';
import type { Cache } from '../cache/cache.ts';

/** On this cluster, the driver of `change` will hold its work until `awaited` has finished its newest revision. */
export interface AssumedWait {
  readonly change: ChangeId;
  readonly cluster: string;
  readonly awaited: ChangeId;
}

/** The waits between changes that only their drivers know of, and that a forecast therefore has to be told. */
export class AssumedWaits {
  readonly #awaited = new Map<string, ChangeId[]>();
  readonly #related = new Map<ChangeId, Set<ChangeId>>();

  constructor(waits: readonly AssumedWait[] = []) {
    for (const { change, cluster, awaited } of waits) {
      const key = `${change} ${cluster}`;
      this.#awaited.set(key, [...(this.#awaited.get(key) ?? []), awaited]);
      this.#related.set(change, new Set(this.related(change)).add(awaited));
      this.#related.set(awaited, new Set(this.related(awaited)).add(change));
    }
  }

  /** Lists the changes that this one waits for on any cluster, and those that wait for it. */
  related(change: ChangeId): ChangeId[] {
    return [...(this.#related.get(change) ?? [])];
  }

  holds(cache: Cache, change: ChangeId, cluster: string): boolean {
    return (this.#awaited.get(`${change} ${cluster}`) ?? []).some((awaited) => {
      const view = cache.view(awaited);
      return view.deliveries.get(cluster)?.status?.applied !== view.newest()?.spec.revision;
    });
  }
}
