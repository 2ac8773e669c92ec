// Finds the Istio revisions that a Helm release names. Sluice can switch a label in the cluster, but the release's next
// upgrade writes what its values say.

import type { RenderedObject } from '../../../../helm/manifest.ts';
import { releaseKey } from '../../../../helm/spec/release-name.ts';
import type { ReleaseRecord } from '../../../../helm/storage/records.ts';
import { groupOf } from '../../../../model/kubernetes/objects.ts';
import { formatPath } from '../../../../model/reporting/wording.ts';
import type { FieldPath } from '../../../../model/resources/resource.ts';
import { groupBy } from '../../../../model/values/maps.ts';
import { mergeMappings } from '../../../../model/values/merge.ts';
import { pathStepsOf, valuesAtPath } from '../../spec/rules/paths.ts';
import type { InstalledRelease, MigrationRoute, RevisionUse } from '../../spec/types.ts';
import { defaultName, defaultValidatorName, injectLabel, revisionLabel, revisionLabelOf, tagOf } from './injection.ts';
import type { RevisionReference } from './references.ts';

const podLabelPaths = ['spec.template.metadata.labels', 'spec.jobTemplate.spec.template.metadata.labels'].map(
  pathStepsOf,
);

/** Istio's charts put the label on nearly every object. These are the places where it chooses a control plane. */
function labelsThatChoose(object: RenderedObject): unknown[] {
  const { apiVersion, kind, metadata } = object;
  const isConfiguration =
    groupOf(apiVersion).endsWith('.istio.io') && metadata.labels?.['operator.istio.io/component'] !== 'Pilot';
  if (isConfiguration || ['Namespace', 'Pod', 'Gateway'].includes(kind)) return [metadata.labels];
  return podLabelPaths.flatMap((steps) => valuesAtPath(object, steps).map(({ value }) => value));
}

function mentionsIn(object: RenderedObject, hasIstiod: boolean): Omit<RevisionUse, 'values'>[] {
  const { kind, metadata } = object;
  const mention = (by: RevisionUse['by'], revision: unknown) =>
    typeof revision === 'string' ? [{ by, revision, object: `${kind} ${metadata.name}` }] : [];
  if (kind === 'ValidatingWebhookConfiguration' && metadata.name === defaultValidatorName)
    return mention('Validator', revisionLabelOf(object));
  if (kind === 'MutatingWebhookConfiguration' && tagOf(object))
    return mention(hasIstiod ? 'IstiodTag' : 'Label', revisionLabelOf(object));
  return labelsThatChoose(object).flatMap((labels) => {
    const { [revisionLabel]: revision, [injectLabel]: inject } = Object(labels);
    // A label that says "default" follows the default tag, which outlives every revision.
    return inject === 'false' || revision === defaultName ? [] : mention('Label', revision);
  });
}

function pathsTo(wanted: string, value: unknown, path: FieldPath = []): FieldPath[] {
  if (typeof value !== 'object' || value === null) return String(value) === wanted ? [path] : [];
  return Object.entries(value).flatMap(([key, inner]) =>
    pathsTo(wanted, inner, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

/** Istio's charts keep their defaults below this key, and users set them at the top. */
const istioDefaultsKey = '_internal_defaults_do_not_set';

/** A record does not say which value a template has read, so a value counts if it is equal and its key fits. */
function valuesNaming({ revision, by }: Omit<RevisionUse, 'values'>, { chart, config }: ReleaseRecord): string[] {
  const { [istioDefaultsKey]: istioDefaults, ...defaults } = chart.values ?? {};
  const equal = pathsTo(revision, mergeMappings([Object(istioDefaults), defaults, config ?? {}]));
  const withKey = (pattern: RegExp) => equal.filter((path) => pattern.test(String(path.at(-1))));
  const guesses = [
    by === 'Validator' ? withKey(/^defaultRevision$/) : [],
    withKey(/rev(ision)?$/i),
    // Many values are "default" for other reasons.
    revision === defaultName ? [] : equal,
  ];
  return (guesses.find((paths) => paths.length > 0) ?? []).map(formatPath);
}

/** `objects` must be those of the record's manifest and hooks that have the revision label anywhere. */
export function revisionUsesOf(record: ReleaseRecord, objects: readonly RenderedObject[]): RevisionUse[] {
  const hasIstiod = objects.some(({ kind, metadata }) => kind === 'Deployment' && metadata.labels?.app === 'istiod');
  const alike = groupBy(
    objects.flatMap((each) => mentionsIn(each, hasIstiod)),
    ({ by, revision }) => `${by} ${revision}`,
  );
  return [...alike.values()].flatMap(([first]) => (first ? { ...first, values: valuesNaming(first, record) } : []));
}

function remedyFor(uses: readonly RevisionUse[], to: string): string {
  // The value `revision` of istiod's chart names that istiod, and so cannot be changed.
  if (uses.some(({ by }) => by === 'IstiodTag'))
    return 'its revisionTags would be deleted with it or point back at its next upgrade; name it in from.release, so that Sluice uninstalls it and keeps the tags';
  const values = [...new Set(uses.flatMap((use) => use.values))];
  const remedies = [
    ...(values.length > 0
      ? [`set its ${values.length > 1 ? 'values' : 'value'} ${values.join(' and ')} to ${to}`]
      : []),
    ...uses.flatMap((use) => (use.values.length > 0 ? [] : `make its chart point ${use.object} to ${to}`)),
  ];
  return [...new Set(remedies)].join(', and ');
}

/**
 * Returns the releases whose next upgrade would point something to `route.from` again. `leaving` has the keys of the
 * releases that the migration removes or restores itself.
 */
export function releaseReferences(
  releases: readonly InstalledRelease[],
  { from, to }: MigrationRoute,
  leaving: readonly string[],
): RevisionReference[] {
  return releases
    .filter((release) => !leaving.includes(releaseKey(release)))
    .flatMap((release) => {
      const object = `Helm release ${releaseKey(release)}`;
      const uses = release.uses?.filter(({ revision }) => revision === from);
      if (!uses) return { object, remedy: 'its record cannot be read, so Sluice cannot tell; repair or delete it' };
      return uses.length > 0 ? { object, remedy: remedyFor(uses, to) } : [];
    })
    .sort((a, b) => a.object.localeCompare(b.object));
}
