import { constantFallbackIn } from '../expressions/gate-query.ts';
import { type Selector, selectorError, selects } from '../expressions/selector.ts';
import type { Code } from '../reporting/codes.ts';
import type { Finding } from '../reporting/reason.ts';
import { listNames } from '../reporting/wording.ts';
import type { ChangeSpec } from '../resources/change.ts';
import { clusterType, type FleetMember } from '../resources/cluster.ts';
import type { Gate } from '../resources/gate.ts';
import type { Resource, ResourceType } from '../resources/resource.ts';
import { type SequenceSpec, sequenceType } from '../resources/sequence.ts';
import { canonicalJson } from '../values/digest.ts';
import { type ResourceSet, titleOf } from './consistency.ts';

export interface TypedChange {
  readonly type: ResourceType<ChangeSpec>;
  readonly resource: Resource<ChangeSpec>;
}

/** Warns of what is valid, but probably not meant. */
export function warningsOf(set: ResourceSet, changes: readonly TypedChange[]): Finding[] {
  const members = set.members();
  return [
    ...sharedConnections(set),
    ...changes.flatMap((change) => changeWarnings(change, members)),
    ...changes.flatMap(({ resource }) => gateWarnings(resource, resource.spec.gates)),
    ...set.all(sequenceType).flatMap((each) => each.spec.stages.flatMap(({ gates }) => gateWarnings(each, gates))),
    ...set.all(sequenceType).flatMap((sequence) => {
      const isFollowed = changes.some(({ resource }) => resource.spec.sequence === sequence.metadata.name);
      return sequenceWarnings(sequence, members).filter(({ code }) => isFollowed || code === 'LabelCaseDiffers');
    }),
  ];
}

const warning = (code: Code, resource: Resource, message: string): Finding => ({
  severity: 'Warning',
  code,
  object: titleOf(resource),
  message,
});

const namesOf = (members: readonly FleetMember[]): string =>
  listNames(
    members.map(({ name }) => name),
    members.length,
  );

function gateWarnings(resource: Resource, gates: readonly Gate[] = []): Finding[] {
  return gates.flatMap(({ name, prometheus }) => {
    const fallback = prometheus && constantFallbackIn(prometheus.query);
    const message = `The query of gate ${name} has "${fallback}", and so gives a value even when nothing is scraped. Tie it to its targets: (QUERY) and on () up{job="JOB"} == 1`;
    return fallback ? [warning('GateIgnoresMissingData', resource, message)] : [];
  });
}

function sharedConnections(set: ResourceSet): Finding[] {
  const first = new Map<string, string>();
  return set.all(clusterType).flatMap((cluster) => {
    const { connection, provider } = cluster.spec;
    if (connection.agent) return [];
    const key = canonicalJson(connection.provider ? provider : connection);
    const other = first.get(key);
    if (other === undefined) first.set(key, cluster.metadata.name);
    return other === undefined
      ? []
      : [
          warning(
            'DuplicateCluster',
            cluster,
            `This Cluster has the same connection as ${other}, so only one of the two gets changes. Correct its connection, or remove it.`,
          ),
        ];
  });
}

/** Returns a selector with its keys and values in lower case. Operators keep their case, and CEL is left out. */
const inLowerCase = ({ matchLabels = {}, matchExpressions = [] }: Selector): Selector => ({
  matchLabels: lowered(matchLabels),
  matchExpressions: matchExpressions.map(({ key, operator, values }) => ({
    key: key.toLowerCase(),
    operator,
    values: values?.map((value) => value.toLowerCase()),
  })),
});

const lowered = (labels: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(labels).map(([key, value]) => [key.toLowerCase(), value.toLowerCase()]));

function selectorWarnings(
  resource: Resource,
  subject: string,
  selector: Selector,
  members: readonly FleetMember[],
): Finding[] {
  const missed = members.filter((member) => !selects(selector, member));
  const failing = missed.filter((member) => selectorError(selector, member));
  const loose = inLowerCase(selector);
  const nearly = selector.cel
    ? []
    : missed.filter(({ name, labels }) => selects(loose, { name, labels: lowered(labels) }));
  const cause = failing[0] && selectorError(selector, failing[0]);
  return [
    ...(cause
      ? [
          warning(
            'SelectorFailed',
            resource,
            `${subject} cannot be evaluated for ${namesOf(failing)}, and so does not select them: ${cause}`,
          ),
        ]
      : []),
    ...(nearly.length > 0
      ? [warning('LabelCaseDiffers', resource, `${subject} misses ${namesOf(nearly)} only by the case of a label.`)]
      : []),
  ];
}

function changeWarnings({ type, resource }: TypedChange, members: readonly FleetMember[]): Finding[] {
  const all = [
    { subject: 'Its clusterSelector', selector: resource.spec.clusterSelector },
    ...(type.selectors?.(resource.spec) ?? []),
  ];
  return all.flatMap(({ subject, selector }) => {
    const selectsNone = members.length > 0 && !members.some((member) => selects(selector, member));
    const none = selectsNone
      ? [warning('NoClusterSelected', resource, `${subject} matches no registered cluster.`)]
      : [];
    return [...none, ...selectorWarnings(resource, subject, selector, members)];
  });
}

function sequenceWarnings(sequence: Resource<SequenceSpec>, members: readonly FleetMember[]): Finding[] {
  let remaining = members;
  return sequence.spec.stages.flatMap(({ name, selector = {}, allowEmpty }) => {
    const reaching = remaining;
    remaining = reaching.filter((member) => !selects(selector, member));
    const blocks = !allowEmpty && remaining.length > 0 && remaining.length === reaching.length;
    const message = `Stage ${name} matches no registered cluster, and will block. Correct its selector or set allowEmpty.`;
    return [
      ...selectorWarnings(sequence, `The selector of stage ${name}`, selector, reaching),
      ...(blocks ? [warning('EmptyStage', sequence, message)] : []),
    ];
  });
}
