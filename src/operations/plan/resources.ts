import type { PlanReport } from '../../model/reporting/report.ts';
import { isGitOpsToolKey, userMetadata } from '../../model/resources/metadata.ts';
import type { Resource } from '../../model/resources/resource.ts';
import { withSwitchesKept } from '../../model/resources/switches.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { ValidatedBundle } from '../apply/validate.ts';
import type { AppliedResource } from '../apply/write.ts';

const withoutToolMarks = (map: Record<string, string> = {}) =>
  Object.entries(map)
    .filter(([key]) => !isGitOpsToolKey(key))
    .sort();

const asWritten = ({ metadata, spec }: Resource) => [
  withoutToolMarks(metadata.labels),
  withoutToolMarks(userMetadata(metadata).annotations),
  spec,
];

/**
 * Leaves out the resources that differ from the stored ones at most in the labels and annotations of kubectl, Flux,
 * Argo CD or Sluice. In a hub those tools apply the files and keep their marks, so a plan counts these as unchanged.
 */
export function withoutUnchanged(validated: ValidatedBundle): ValidatedBundle {
  const stored = new Map(validated.existing.resources.map((each) => [titleOf(each), each]));
  const resources = validated.bundle.resources.filter(({ resource }) => {
    const before = stored.get(titleOf(resource));
    if (!before || before.metadata.deletionTimestamp) return true;
    const annotations = withSwitchesKept(resource.metadata.annotations, before.metadata.annotations);
    return !sameJson(asWritten(before), asWritten({ ...resource, metadata: { ...resource.metadata, annotations } }));
  });
  return { ...validated, bundle: { ...validated.bundle, resources } };
}

/** Returns what the dry run did to each Secret and resource, in the order of the files. Pruned resources come last. */
export function plannedResources(
  { bundle, removed }: ValidatedBundle,
  applied: readonly AppliedResource[],
): PlanReport['resources'] {
  const results = new Map(applied.map(({ kind, name, result }) => [`${kind}/${name}`, result]));
  const resources = [...bundle.resources.map(({ resource }) => resource), ...removed];
  return [
    ...bundle.secrets.map(({ name }) => ({ kind: 'Secret', name })),
    ...resources.map(({ kind, metadata }) => ({ kind, name: metadata.name })),
  ].map(({ kind, name }) => {
    const result = results.get(`${kind}/${name}`) ?? 'unchanged';
    return { kind, name, result: result === 'withdrawing' ? 'deleted' : result };
  });
}
