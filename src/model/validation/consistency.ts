import { selects } from '../expressions/selector.ts';
import { hasPlaceholders, substituteIfPossible } from '../expressions/substitution.ts';
import { suggest } from '../reporting/wording.ts';
import type { ChangeSpec } from '../resources/change.ts';
import { type ClusterSpec, clusterType, type FleetMember, fleetNameOf, memberOf } from '../resources/cluster.ts';
import { type FleetSpec, fleetType } from '../resources/fleet.ts';
import { notifierType } from '../resources/notifier.ts';
import type { Claim, FieldPath, Reference, Resource, ResourceType } from '../resources/resource.ts';
import { type SequenceSpec, sequenceType, singleStage } from '../resources/sequence.ts';
import { sourceType } from '../resources/source.ts';

/** A problem between resources, which is reported on one of them. */
export interface Inconsistency {
  readonly resource: Resource;
  readonly path: FieldPath;
  readonly message: string;
  /**
   * True if the missing resource may be applied later. That does not stop an `apply`, but it does stop a deletion that
   * causes it.
   */
  readonly mayFollow?: boolean;
}

export const titleOf = ({ kind, metadata }: Resource): string => `${kind}/${metadata.name}`;

/** Resources that are to exist together. Each has already passed its own schema. */
export class ResourceSet {
  readonly #byKind = new Map<string, Map<string, Resource>>();
  readonly #secretKeys: ReadonlyMap<string, readonly string[]>;

  /** Of two resources with one kind and name, the later counts. */
  constructor(resources: readonly Resource[], secretKeys: ReadonlyMap<string, readonly string[]>) {
    this.#secretKeys = secretKeys;
    for (const resource of resources) {
      const named = this.#byKind.get(resource.kind) ?? new Map();
      this.#byKind.set(resource.kind, named.set(resource.metadata.name, resource));
    }
  }

  all<Spec>(type: ResourceType<Spec>): Resource<Spec>[] {
    return [...(this.#byKind.get(type.kind)?.values() ?? [])] as Resource<Spec>[];
  }

  get<Spec>(type: ResourceType<Spec>, name: string): Resource<Spec> | undefined {
    return this.#byKind.get(type.kind)?.get(name) as Resource<Spec> | undefined;
  }

  members(): FleetMember[] {
    return this.all(clusterType).map((cluster) => memberOf(cluster, this.get(fleetType, fleetNameOf(cluster))));
  }

  /** Returns what is wrong with a reference, if anything. */
  dangling({ kind, name, key }: Reference): string | undefined {
    const named = kind === 'Secret' ? this.#secretKeys : (this.#byKind.get(kind) ?? new Map());
    if (!named.has(name))
      return `there is no ${kind} "${name}"; ${suggest(name, [...named.keys()], 'add it to these files')}`;
    const keys = this.#secretKeys.get(name) ?? [];
    return key === undefined || keys.includes(key)
      ? undefined
      : `Secret ${name} has no key "${key}"; ${suggest(key, keys)}`;
  }
}

export function inconsistencies(set: ResourceSet, changeTypes: readonly ResourceType<ChangeSpec>[]): Inconsistency[] {
  const types: readonly ResourceType[] = [
    notifierType,
    sourceType,
    fleetType,
    sequenceType,
    clusterType,
    ...changeTypes,
  ];
  return types.flatMap((type) =>
    set.all(type).flatMap((resource) => checksOf(set, type, resource, changeTypes).flatMap((check) => check())),
  );
}

/**
 * Returns the checks of one resource as separate functions, so that a caller can go on when a malformed resource makes
 * one throw.
 */
export function checksOf(
  set: ResourceSet,
  type: ResourceType,
  resource: Resource,
  changeTypes: readonly ResourceType<ChangeSpec>[],
): (() => Inconsistency[])[] {
  const references = () => danglingReferences(set, type, resource);
  const cluster = type === clusterType ? (resource as Resource<ClusterSpec>) : undefined;
  if (cluster) return [references, () => levelProblems(cluster, set.get(fleetType, fleetNameOf(cluster)))];
  const changeType = changeTypes.find((each) => each === type);
  const change = resource as Resource<ChangeSpec>;
  return changeType
    ? [
        references,
        () => promotionProblems(change, sequenceOf(set, change)),
        () => conflictingClaims(set, changeType, change),
      ]
    : [references];
}

function danglingReferences(set: ResourceSet, type: ResourceType, resource: Resource): Inconsistency[] {
  return (type.references?.(resource.spec) ?? []).flatMap((reference) => {
    const message = set.dangling(reference);
    return message ? [{ resource, path: ['spec', ...reference.path], message, mayFollow: reference.mayFollow }] : [];
  });
}

export const isDeleted = ({ metadata }: Resource): boolean => 'deletionTimestamp' in metadata;

/** Finds two changes that would write the same thing on one cluster, where each would undo the other. */
function conflictingClaims(
  set: ResourceSet,
  type: ResourceType<ChangeSpec>,
  change: Resource<ChangeSpec>,
): Inconsistency[] {
  const claims = isDeleted(change) ? [] : (type.claims?.(change.spec) ?? []);
  const others = claims.length > 0 ? set.all(type).filter((other) => other !== change && !isDeleted(other)) : [];
  return others.flatMap((other) => {
    const shared = () =>
      set.members().filter((member) => [change, other].every(({ spec }) => selects(spec.clusterSelector, member)));
    return clashes(claims, type.claims?.(other.spec) ?? [], shared).map(({ what, path, cluster }) => ({
      resource: change,
      path: ['spec', ...path],
      message: `${titleOf(other)} has ${what} on ${cluster} too; merge the two, or give them selectors that do not overlap`,
    }));
  });
}

/**
 * Returns each of `own` that is also among `theirs`, with the first shared cluster where they clash. Unless a claim has
 * placeholders or holds on only some clusters, one cluster is enough to check.
 */
function clashes(
  own: readonly Claim[],
  theirs: readonly Claim[],
  shared: () => FleetMember[],
): (Claim & { cluster: string })[] {
  const known = new Set(theirs.map(({ what }) => what));
  const varies = [...own, ...theirs].some(({ what }) => hasPlaceholders(what));
  if (!varies && !own.some(({ what }) => known.has(what))) return [];
  const found = new Map<Claim, Claim & { cluster: string }>();
  const isUniform = !varies && ![...own, ...theirs].some(({ holdsOn }) => holdsOn);
  for (const member of shared().slice(0, isUniform ? 1 : undefined)) {
    const holds = ({ holdsOn }: Claim): boolean => holdsOn?.(member) ?? true;
    const filled = ({ what }: Claim): string => (what.includes('${{') ? substituteIfPossible(what, member) : what);
    const taken = new Set(theirs.filter(holds).map(filled));
    for (const claim of own.filter((each) => !found.has(each) && taken.has(filled(each)) && holds(each)))
      found.set(claim, { ...claim, what: filled(claim), cluster: member.name });
  }
  return [...found.values()];
}

const sequenceOf = (set: ResourceSet, { spec }: Resource<ChangeSpec>): SequenceSpec | undefined =>
  spec.sequence === undefined ? singleStage : set.get(sequenceType, spec.sequence)?.spec;

/**
 * Checks a cluster's labels against its Fleet's levels. A cluster with a misspelt label would otherwise fall into the
 * last stage, which is usually production.
 */
export function levelProblems(cluster: Resource<ClusterSpec>, fleet: Resource<FleetSpec> | undefined): Inconsistency[] {
  const { labels } = memberOf(cluster, fleet);
  return (fleet?.spec?.levels ?? []).flatMap(({ label, values }) => {
    const value = labels[label];
    if (value !== undefined && values.includes(value)) return [];
    const fault = value === undefined ? 'is required' : `cannot be "${value}"`;
    const message = `${fault} in Fleet ${fleetNameOf(cluster)}, which allows ${values.join(', ')}`;
    return [{ resource: cluster, path: ['metadata', 'labels', label], message }];
  });
}

function promotionProblems(change: Resource<ChangeSpec>, sequence: SequenceSpec | undefined): Inconsistency[] {
  const { promoteThrough } = change.spec;
  const stages = sequence?.stages.map(({ name }) => name);
  if (promoteThrough === undefined || !stages || stages.includes(promoteThrough)) return [];
  const message = `its sequence has no stage "${promoteThrough}"; ${suggest(promoteThrough, stages)}`;
  return [{ resource: change, path: ['spec', 'promoteThrough'], message }];
}
