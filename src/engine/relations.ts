import type { ChangeId, ChangeSpec } from '../model/change.ts';
import { namedIn, prerequisitesOf } from '../model/order.ts';

/** Which changes name which in `dependsOn` and `after`. */
export class Relations {
  readonly #specs: ReadonlyMap<ChangeId, ChangeSpec | undefined>;
  readonly #dependents = new Map<ChangeId, ChangeId[]>();
  readonly #related = new Map<ChangeId, Set<ChangeId>>();

  constructor(specs: ReadonlyMap<ChangeId, ChangeSpec | undefined>) {
    this.#specs = specs;
    for (const id of [...specs.keys()].sort()) {
      for (const { id: other, field } of prerequisitesOf(id, specs.get(id))) {
        if (field === 'dependsOn') this.#dependents.set(other, [...this.dependents(other), id]);
        this.#related.set(id, new Set(this.related(id)).add(other));
        this.#related.set(other, new Set(this.related(other)).add(id));
      }
    }
  }

  dependencies(id: ChangeId): ChangeId[] {
    return namedIn('dependsOn', id, this.#specs.get(id));
  }

  dependents(id: ChangeId): ChangeId[] {
    return this.#dependents.get(id) ?? [];
  }

  /** Those that it names, and those that name it. */
  related(id: ChangeId): ChangeId[] {
    return [...(this.#related.get(id) ?? [])];
  }
}
