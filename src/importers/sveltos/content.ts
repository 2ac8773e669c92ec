import type { AuthoredManifestSource } from '../../changes/addon/spec/manifest-source.ts';
import type { AuthoredAddonSpec } from '../../changes/addon/spec/schema.ts';
import type { DriftExclusion } from '../../helm/objects/spec/drift-exclusion.ts';
import { type Manifest, manifest } from '../../helm/objects/spec/manifest.ts';
import { formatPath } from '../../model/reporting/wording.ts';
import { check } from '../../model/validation/schema-errors.ts';
import type { Amount } from '../../model/values/amount.ts';
import { formatDuration, parseDuration } from '../../model/values/duration.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import type { FieldLocation } from '../report.ts';
import { convertChart, type ProfileContext, takesOwnership } from './charts.ts';
import { convertDuration, joinName } from './naming.ts';
import { parseEmbeddedYaml, type ReferencedObject, secretRefsOf } from './references.ts';
import type { ProfileContent } from './schema.ts';

/** Converts what a profile delivers and how. The result is an Addon's spec without its cluster selector. */
export function convertContent(
  content: ProfileContent,
  location: FieldLocation,
  context: ProfileContext,
): Omit<AuthoredAddonSpec, 'clusterSelector'> {
  const { helmCharts = [], policyRefs = [], dependsOn = [], syncMode, stopMatchingBehavior } = content;
  const { referable, namespace } = context;
  if (helmCharts.length + policyRefs.length === 0)
    location.refuse('has neither helmCharts nor policyRefs, so there is nothing to deliver');
  const manifests = policyRefs
    .flatMap(
      (each, index) =>
        referable.find({ ...each, namespace: namespace ?? each.namespace }, location.at('policyRefs', index)) ?? [],
    )
    .flatMap(manifestsOf);
  const timeouts = helmCharts.flatMap(
    ({ options }, index) =>
      convertDuration(options?.timeout, location.at('helmCharts', index, 'options', 'timeout')) ?? [],
  );
  const longest = Math.max(0, ...timeouts.map(parseDuration));
  // Sveltos applies its manifests over whatever is there.
  const takeOwnership = manifests.length > 0 || helmCharts.some(takesOwnership);
  if (takeOwnership && !helmCharts.every(takesOwnership))
    location
      .at('helmCharts')
      .note('OwnershipWidened', 'takeOwnership is set for the whole Addon, and so for all of its charts.');
  return {
    dependsOn: unlessEmpty(dependsOn.map((name) => joinName(namespace, name))),
    mode: syncMode === 'DryRun' ? 'Observe' : undefined,
    timeout: longest > 0 ? formatDuration(longest) : undefined,
    helmCharts: unlessEmpty(
      helmCharts.map((chart, index) => convertChart(chart, location.at('helmCharts', index), context)),
    ),
    manifests: unlessEmpty(manifests),
    drift: syncMode === 'ContinuousWithDriftDetection' ? 'Correct' : undefined,
    driftExclusions: unlessEmpty([
      ...exclusionsOf(content),
      ...manifests.flatMap(({ inline }) => ignoredAsWhole(inline)),
    ]),
    takeOwnership: takeOwnership || undefined,
    onWithdraw: stopMatchingBehavior && (stopMatchingBehavior === 'LeavePolicies' ? 'Leave' : 'Uninstall'),
  };
}

function manifestsOf(given: ReferencedObject): AuthoredManifestSource[] {
  if (given.kind === 'Secret') return secretRefsOf(given);
  return given.texts.flatMap(({ text, location }) =>
    parseEmbeddedYaml(text, given, location)
      .flatMap((document) => (String(Object(document).kind).endsWith('List') && Object(document).items) || [document])
      .flatMap((document, index) => {
        const { value, mistakes = [] } = check(manifest, document);
        for (const { path, message } of mistakes)
          location.refuse(`object ${index + 1}: ${formatPath(path)} ${message}`);
        return value ? [{ inline: value }] : [];
      }),
  );
}

const exclusionsOf = ({ driftExclusions = [] }: ProfileContent): DriftExclusion[] =>
  driftExclusions.map(({ paths, target }) => {
    const { annotationSelector: _, ...kept } = target ?? {};
    return { paths, target: target && kept };
  });

function ignoredAsWhole(object: Manifest | undefined): DriftExclusion[] {
  if (object?.metadata.annotations?.['projectsveltos.io/driftDetectionIgnore'] === undefined) return [];
  const { name, namespace } = object.metadata;
  return [{ paths: [''], target: { kind: object.kind, name: name.replaceAll(/\$\{\{.*?\}\}/g, '.*'), namespace } }];
}

/** Converts `maxUpdate`. Returns undefined for no limit, which Sveltos also writes as 0. */
export const concurrencyOf = ({ maxUpdate = 0 }: ProfileContent): Amount | undefined =>
  Number.parseInt(String(maxUpdate), 10) === 0 || maxUpdate === '100%' ? undefined : maxUpdate;
