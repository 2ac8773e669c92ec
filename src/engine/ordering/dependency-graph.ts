import type { ChangeId, ChangeSpec } from '../../model/resources/change.ts';
import { namedIn, prerequisitesOf } from '../../model/resources/order.ts';
import type { Claim } from '../../model/resources/resource.ts';

export interface Related {
  readonly spec: ChangeSpec;
  readonly claims: readonly Claim[];
  /** It was written for Sveltos, where a tier gets a version by a commit of its own. */
  readonly isConverted: boolean;
}

/** Ranges are not compared, and neither are pre-releases of one version. */
function isNewer(version = '', than = ''): boolean {
  const [ours, theirs] = [version, than].map((text) => /^v?(\d+\.\d+\.\d+)([-+]|$)/.exec(text)?.[1]);
  return ours !== undefined && theirs !== undefined && ours.localeCompare(theirs, 'en', { numeric: true }) > 0;
}

/** Which changes name which in `dependsOn` and `after`. */
export class Relations {
  readonly #changes: ReadonlyMap<ChangeId, Related | undefined>;
  readonly #dependents = new Map<ChangeId, ChangeId[]>();
  readonly #tiers = new Map<string, boolean>();
  readonly #related = new Map<ChangeId, Set<ChangeId>>();

  constructor(changes: ReadonlyMap<ChangeId, Related | undefined>) {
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

  /** What a revision waits for before it starts. A dependency that has yet to arrive may turn out to be a tier. */
  after(id: ChangeId): ChangeId[] {
    const { spec, claims = [] } = this.#changes.get(id) ?? {};
    const mayBeTier = (other: ChangeId): boolean =>
      this.#changes.get(other) ? this.#areTiers(id, other) : claims.length > 0;
    return [...namedIn('after', id, spec), ...namedIn('dependsOn', id, spec).filter(mayBeTier)];
  }

  isConverted(id: ChangeId): boolean {
    return this.#changes.get(id)?.isConverted ?? false;
  }

  /**
   * What a converted tier has in a newer version than the tier before it. Then the rest of its commit has yet to
   * arrive, or the version was taken back there.
   */
  lead(id: ChangeId, earlier: ChangeId): Claim | undefined {
    const { claims = [], isConverted } = this.#changes.get(id) ?? {};
    const isAhead = ({ what, version }: Claim) =>
      version &&
      this.#changes.get(earlier)?.claims.some((each) => each.what === what && isNewer(version, each.version));
    return isConverted ? claims.find(isAhead) : undefined;
  }

  /** Changes that claim the same thing never share a cluster, so `dependsOn` between them can only mean `after`. */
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

  /** Those that it names, and those that name it. */
  related(id: ChangeId): ChangeId[] {
    return [...(this.#related.get(id) ?? [])];
  }
}
