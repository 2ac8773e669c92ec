import type { ChangeSpec } from './change.ts';
import { type ClusterSpec, clusterType, fleetNameOf, type Member, memberOf } from './cluster.ts';
import { type FleetSpec, fleetType } from './fleet.ts';
import type { Finding } from './reason.ts';
import type { FieldPath, Reference, Resource, ResourceType } from './resource.ts';
import { type Selector, selectorError, selects } from './selector.ts';
import { type SequenceSpec, sequenceType, singleStage } from './sequence.ts';
import { listNames, suggest } from './wording.ts';

/** Something wrong between resources, laid at the door of one of them. */
export interface Inconsistency {
  readonly resource: Resource;
  readonly path: FieldPath;
  readonly message: string;
}

export const titleOf = ({ kind, metadata }: Resource): string => `${kind}/${metadata.name}`;

/** Resources that are to exist together, each valid by itself. */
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

  members(): Member[] {
    return this.all(clusterType).map((cluster) => memberOf(cluster, this.get(fleetType, fleetNameOf(cluster))));
  }

  /** What is wrong with a reference, if anything. */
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

export function danglingReferences(set: ResourceSet, type: ResourceType, resource: Resource): Inconsistency[] {
  return (type.references?.(resource.spec) ?? []).flatMap((reference) => {
    const message = set.dangling(reference);
    return message ? [{ resource, path: ['spec', ...reference.path], message }] : [];
  });
}

export function inconsistencies(set: ResourceSet, changeTypes: readonly ResourceType<ChangeSpec>[]): Inconsistency[] {
  const referring: readonly ResourceType[] = [fleetType, sequenceType, clusterType, ...changeTypes];
  return [
    ...referring.flatMap((type) => set.all(type).flatMap((resource) => danglingReferences(set, type, resource))),
    ...set.all(clusterType).flatMap((cluster) => levelProblems(cluster, set.get(fleetType, fleetNameOf(cluster)))),
    ...changeTypes.flatMap((type) =>
      set.all(type).flatMap((change) => promotionProblems(change, sequenceOf(set, change))),
    ),
  ];
}

const sequenceOf = (set: ResourceSet, { spec }: Resource<ChangeSpec>): SequenceSpec | undefined =>
  spec.sequence === undefined ? singleStage : set.get(sequenceType, spec.sequence)?.spec;

/** A cluster with a misspelt label would otherwise fall into the last stage, which is usually production. */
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

/** What is allowed, but probably not meant. */
export function doubts(set: ResourceSet, changes: readonly Resource<ChangeSpec>[]): Finding[] {
  const members = set.members();
  const sequences = new Set(
    changes.flatMap(({ spec }) => (spec.sequence && set.get(sequenceType, spec.sequence)) || []),
  );
  return [
    ...changes.flatMap((change) => changeDoubts(change, members)),
    ...[...sequences].flatMap((sequence) => sequenceDoubts(sequence, members)),
  ];
}

const warning = (code: string, resource: Resource, message: string): Finding => ({
  severity: 'Warning',
  code,
  object: titleOf(resource),
  message,
});

function selectorDoubts(
  resource: Resource,
  subject: string,
  selector: Selector,
  members: readonly Member[],
): Finding[] {
  const failing = members.filter((member) => selectorError(selector, member));
  const [first] = failing;
  if (!first) return [];
  const names = listNames(
    failing.map(({ name }) => name),
    failing.length,
  );
  const message = `${subject} cannot be evaluated for ${names}, and so does not select them: ${selectorError(selector, first)}`;
  return [warning('SelectorFailed', resource, message)];
}

function changeDoubts(change: Resource<ChangeSpec>, members: readonly Member[]): Finding[] {
  const { clusterSelector } = change.spec;
  const selectsNone = members.length > 0 && !members.some((member) => selects(clusterSelector, member));
  return [
    ...selectorDoubts(change, 'Its clusterSelector', clusterSelector, members),
    ...(selectsNone
      ? [warning('NoClusterSelected', change, 'Its clusterSelector matches no registered cluster.')]
      : []),
  ];
}

function sequenceDoubts(sequence: Resource<SequenceSpec>, members: readonly Member[]): Finding[] {
  let remaining = members;
  return sequence.spec.stages.flatMap(({ name, selector = {}, allowEmpty }) => {
    const reaching = remaining;
    remaining = reaching.filter((member) => !selects(selector, member));
    const blocks = !allowEmpty && remaining.length > 0 && remaining.length === reaching.length;
    const message = `Stage ${name} matches no registered cluster, and will block. Correct its selector or set allowEmpty.`;
    return [
      ...selectorDoubts(sequence, `The selector of stage ${name}`, selector, reaching),
      ...(blocks ? [warning('EmptyStage', sequence, message)] : []),
    ];
  });
}
