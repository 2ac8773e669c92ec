import parseVersion from 'semver/functions/parse.js';
import type { ChangeId, ChangeSpec } from '../../model/resources/change.ts';
import { namedIn, prerequisitesOf } from '../../model/resources/order.ts';
import type { Claim } from '../../model/resources/resource.ts';

export interface GraphNode {
  readonly spec: ChangeSpec;
  readonly claims: readonly Claim[];
}

/** Compares exact versions by major, minor and patch. A range is never newer or older than anything. */
function isNewer(version: string | undefined, than: string | undefined): boolean {
  const [ours, theirs] = [parseVersion(version, { loose: true }), parseVersion(than, { loose: true })];
  return ours !== null && theirs !== null && ours.compareMain(theirs) > 0;
}

/** Knows which changes name which others in `dependsOn` and `after`. */
export class DependencyGraph {
  readonly #changes: ReadonlyMap<ChangeId, GraphNode | undefined>;
  readonly #dependents = new Map<ChangeId, ChangeId[]>();
  readonly #tiers = new Map<string, boolean>();
  readonly #related = new Map<ChangeId, Set<ChangeId>>();

  constructor(changes: ReadonlyMap<ChangeId, GraphNode | undefined>) {
    this.#changes = changes;
    for (const id of [...changes.keys()].sort()) {
      for (const other of this.dependencies(id)) this.#dependents.set(other, [...this.dependents(other), id]);
      for (const { id: other } of prerequisitesOf(id, changes.get(id)?.spec)) {
        this.#related.set(id, new Set(this.related(id)).add(other));
        this.#related.set(other, new Set(this.related(other)).add(id));
      }
    }
  }

  dependencies(id: ChangeId): ChangeId[] {
    return namedIn('dependsOn', id, this.#changes.get(id)?.spec).filter((other) => !this.#areTiers(id, other));
  }

  /**
   * Lists the changes that a revision waits for before it starts. A dependency that does not exist yet is among them,
   * since it may turn out to be an earlier tier.
   */
  after(id: ChangeId): ChangeId[] {
    const { spec, claims = [] } = this.#changes.get(id) ?? {};
    const mayBeTier = (other: ChangeId): boolean =>
      this.#changes.get(other) ? this.#areTiers(id, other) : claims.length > 0;
    return [...namedIn('after', id, spec), ...namedIn('dependsOn', id, spec).filter(mayBeTier)];
  }

  /** Returns a claim of the change `id` whose version is newer than that of the same claim of `earlier`. */
  claimAheadOf(id: ChangeId, earlier: ChangeId): Claim | undefined {
    const [ours = [], theirs = []] = [id, earlier].map((each) => this.#changes.get(each)?.claims);
    return ours.find(({ what, version }) =>
      theirs.some((each) => each.what === what && isNewer(version, each.version)),
    );
  }

  /**
   * Returns whether two changes are tiers, which claim the same thing. Tiers never share a cluster, so `dependsOn`
   * between them can only mean `after`.
   */
  #areTiers(id: ChangeId, other: ChangeId): boolean {
    const key = `${id} ${other}`;
    const [ours = [], theirs] = [id, other].map((each) => this.#changes.get(each)?.claims);
    const areTiers = this.#tiers.get(key) ?? ours.some(({ what }) => theirs?.some((each) => each.what === what));
    this.#tiers.set(key, areTiers);
    return areTiers;
  }

  dependents(id: ChangeId): ChangeId[] {
    return this.#dependents.get(id) ?? [];
  }

  /** Lists the changes that this one names, and the changes that name it. */
  related(id: ChangeId): ChangeId[] {
    return [...(this.#related.get(id) ?? [])];
  }
}
