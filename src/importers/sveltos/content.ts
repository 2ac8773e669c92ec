import type { AuthoredAddonSpec } from '../../changes/addon/spec/schema.ts';
import type { DriftExclusion } from '../../helm/objects/spec/drift-exclusion.ts';
import type { Manifest } from '../../helm/objects/spec/manifest.ts';
import type { AuthoredChart } from '../../helm/release/spec/chart.ts';
import type { Amount } from '../../model/values/amount.ts';
import { formatDuration, parseDuration } from '../../model/values/duration.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import type { FieldLocation } from '../report.ts';
import { convertChart, takesOwnership } from './charts.ts';
import { healthRulesOf } from './health.ts';
import { manifestsOf } from './manifests.ts';
import { convertDuration, joinName } from './naming.ts';
import { ignoreAnnotation, ignoredByPatches, patchesOf } from './patches.ts';
import type { Resolver } from './resolver.ts';
import type { ProfileContent } from './schema.ts';

export type Content = Omit<AuthoredAddonSpec, 'clusterSelector'>;

const inOrder = 'An Addon stops at the first part that it cannot deliver. Split it if its parts are independent.';

const differingOptions = {
  continueOnConflict: inOrder,
  continueOnError: inOrder,
  reloader: "Sluice restarts no pod when a ConfigMap or Secret changes. Put a checksum into the pods' annotations.",
} as const;

function warnOfOptions(content: ProfileContent, location: FieldLocation): void {
  for (const [option, message] of Object.entries(differingOptions))
    if (content[option as keyof ProfileContent])
      location.at(option).warn('ProfileOptionDiffers', `Left out. ${message}`);
}

/** Converts what a profile delivers and how. The result is an Addon's spec without its cluster selector. */
export async function convertContent(
  content: ProfileContent,
  location: FieldLocation,
  resolver: Resolver,
): Promise<Content> {
  const {
    helmCharts = [],
    policyRefs = [],
    kustomizationRefs = [],
    dependsOn = [],
    syncMode,
    stopMatchingBehavior,
  } = content;
  const { namespace } = resolver.context;
  if (helmCharts.length + policyRefs.length + kustomizationRefs.length === 0)
    location.refuse('has no helmCharts, policyRefs or kustomizationRefs, so there is nothing to deliver');
  warnOfOptions(content, location);
  const patches = patchesOf(content, location, resolver);
  const { sources: manifests, objects } = await manifestsOf(content, location, { resolver, patches });
  const charts: AuthoredChart[] = [];
  for (const [index, chart] of helmCharts.entries())
    charts.push(await convertChart(chart, patches, location.at('helmCharts', index), resolver));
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
    helmCharts: unlessEmpty(charts),
    manifests: unlessEmpty(manifests),
    drift: syncMode === 'ContinuousWithDriftDetection' ? 'Correct' : undefined,
    driftExclusions: unlessEmpty([
      ...exclusionsOf(content),
      ...objects.flatMap(ignoredAsWhole),
      ...(charts.length > 0 ? ignoredByPatches(patches) : []),
    ]),
    health: unlessEmpty(healthRulesOf(content.validateHealths ?? [], location.at('validateHealths'))),
    takeOwnership: takeOwnership || undefined,
    onWithdraw: stopMatchingBehavior && (stopMatchingBehavior === 'LeavePolicies' ? 'Leave' : 'Uninstall'),
  };
}

const exclusionsOf = ({ driftExclusions = [] }: ProfileContent): DriftExclusion[] =>
  driftExclusions.map(({ paths, target }) => {
    const { annotationSelector: _, ...kept } = target ?? {};
    return { paths, target: target && kept };
  });

function ignoredAsWhole(object: Manifest): DriftExclusion[] {
  if (object.metadata.annotations?.[ignoreAnnotation] === undefined) return [];
  const { name, namespace } = object.metadata;
  return [{ paths: [''], target: { kind: object.kind, name: name.replaceAll(/\$\{\{.*?\}\}/g, '.*'), namespace } }];
}

/** Converts `maxUpdate`. Returns undefined for no limit, which Sveltos also writes as 0. */
export const concurrencyOf = ({ maxUpdate = 0 }: ProfileContent): Amount | undefined =>
  Number.parseInt(String(maxUpdate), 10) === 0 || maxUpdate === '100%' ? undefined : maxUpdate;
