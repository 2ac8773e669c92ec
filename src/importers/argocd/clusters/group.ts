import { groupBy } from '../../../model/values/maps.ts';
import {
  type Allowed,
  allows,
  anything,
  both,
  type Conditions,
  implies,
  intersection,
  isEmpty,
  meets,
  nameKey,
  narrowed,
  not,
  oneOf,
  overlap,
  valueIn,
} from './conditions.ts';
import { fieldOf, type KnownCluster, type Lookup } from './lookup.ts';

/** The clusters of a group differ in something that was asked. Whoever asked must ask again for each of `parts`. */
export class MustSplit {
  readonly parts: readonly ClusterGroup[];

  constructor(parts: readonly ClusterGroup[]) {
    this.parts = parts;
  }
}

interface GroupFields {
  readonly conditions: Conditions;
  /** The known clusters that meet the conditions. */
  readonly known: readonly KnownCluster[];
  /** The same, or if there are none, the known clusters of the nearest larger group that has any. */
  readonly nearest: readonly KnownCluster[];
  /** The group was made by listing the values that are known today. */
  readonly isListed: boolean;
}

/** A value that holds for a whole group. `isAssumed` says that it may not hold for a cluster that joins later. */
export interface GroupValue {
  readonly text: string | undefined;
  readonly isAssumed: boolean;
}

/** The clusters for which a template is being evaluated: those that are known, and any others with such labels. */
export class ClusterGroup {
  readonly #fields: GroupFields;

  private constructor(fields: GroupFields) {
    this.#fields = fields;
  }

  static everyCluster(known: readonly KnownCluster[]): ClusterGroup {
    return new ClusterGroup({ conditions: new Map(), known, nearest: known, isListed: false });
  }

  static only(cluster: KnownCluster): ClusterGroup {
    return ClusterGroup.everyCluster([cluster]).#part(nameKey, oneOf([cluster.sluiceName]), [cluster]);
  }

  get conditions(): Conditions {
    return this.#fields.conditions;
  }

  get known(): readonly KnownCluster[] {
    return this.#fields.known;
  }

  get nearest(): readonly KnownCluster[] {
    return this.#fields.nearest;
  }

  /** Returns the part of this group that meets more conditions, unless no cluster could. */
  where(more: Conditions): ClusterGroup | undefined {
    const conditions = intersection(this.conditions, more);
    const known = this.known.filter((cluster) => meets(cluster, more));
    return isEmpty(conditions) ? undefined : this.#with({ conditions, known });
  }

  /** Returns whether the group's clusters meet some conditions. Throws MustSplit if only some of them do. */
  meets(conditions: Conditions): boolean {
    if (!overlap(this.conditions, conditions)) return false;
    for (const [key, allowed] of conditions) {
      if (implies(this.conditions, new Map([[key, allowed]]))) continue;
      const among = (part: Allowed) => this.known.filter((cluster) => allows(part, valueIn(cluster, key)));
      throw new MustSplit([not(allowed), allowed].map((part) => this.#part(key, part, among(part))));
    }
    return true;
  }

  /**
   * Returns the value of a field for the whole group, or undefined if nothing tells it. Throws MustSplit if it has
   * several. `likely` are more values that a label or the name may have.
   */
  valueOf(lookup: Lookup, likely: readonly string[] = []): GroupValue | undefined {
    if (lookup.field === 'labels') return this.#labelOrName(lookup.key ?? '', likely);
    if (lookup.field !== 'name' && lookup.field !== 'nameNormalized') return this.#otherField(lookup);
    const name = this.#labelOrName(nameKey, likely);
    return name && { ...name, text: this.known[0] ? fieldOf(this.known[0], lookup) : name.text };
  }

  #labelOrName(key: string, likely: readonly string[]): GroupValue | undefined {
    const allowed = this.conditions.get(key) ?? anything;
    if (!allowed.except && allowed.values.size === 1)
      return { text: [...allowed.values][0] ?? undefined, isAssumed: this.#fields.isListed };
    const byValue = groupBy(this.known, (cluster) => valueIn(cluster, key));
    const { values } = allowed.except ? both(allowed, oneOf([...byValue.keys(), ...likely])) : allowed;
    if (values.size === 0) return undefined;
    const isListed = allowed.except || this.#fields.isListed;
    throw new MustSplit(
      [...values].map((value) => this.#part(key, oneOf([value]), byValue.get(value)).#with({ isListed })),
    );
  }

  /** Selectors cannot read variables, so clusters that differ in an annotation are told apart by their names. */
  #otherField(lookup: Lookup): GroupValue | undefined {
    const having = () => this.#fields.nearest.filter((cluster) => fieldOf(cluster, lookup) !== undefined);
    const byValue = groupBy(this.known.length > 0 ? this.known : having(), (cluster) => fieldOf(cluster, lookup));
    const isAssumed = this.#fields.isListed || this.conditions.get(nameKey)?.except !== false;
    if (byValue.size === 1) return { text: [...byValue.keys()][0], isAssumed };
    if (this.known.length === 0) return undefined;
    const named = (known: KnownCluster[]) => this.#part(nameKey, oneOf(known.map((each) => each.sluiceName)), known);
    throw new MustSplit([...byValue.values()].map((known) => named(known).#with({ isListed: isAssumed })));
  }

  #part(key: string, allowed: Allowed, known: readonly KnownCluster[] = []): ClusterGroup {
    return this.#with({ conditions: narrowed(this.conditions, key, allowed), known });
  }

  #with(changes: Partial<GroupFields>): ClusterGroup {
    const nearest = changes.known?.length ? changes.known : this.#fields.nearest;
    return new ClusterGroup({ ...this.#fields, ...changes, nearest });
  }
}
