// Converts one HelmRelease.
import { createHash } from 'node:crypto';
import { unlessEmpty } from '../../../model/values/maps.ts';
import type { ConvertedAddon } from '../../converted.ts';
import type { EnvironmentContext } from '../context.ts';
import type { WithSpec } from '../objects.ts';
import { driftExclusionsOf, healthRulesOf, longestTimeout } from '../policies.ts';
import type { HelmReleaseSpec } from '../schema/helm-release.ts';
import { chartSourceOf } from './chart.ts';
import { optionsOf } from './options.ts';
import { patchesOf } from './patches.ts';
import { valuesOf } from './values.ts';

export type Release = WithSpec<HelmReleaseSpec>;

/** Helm allows 53 characters, so Flux ends a longer name with a part of its hash. */
function releaseNameOf({ object, spec: { releaseName, targetNamespace } }: Release): string {
  const name = releaseName || [targetNamespace, object.value.metadata.name].filter(Boolean).join('-');
  return name.length <= 53
    ? name
    : `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}

function timeoutOf({ timeout = '5m', install, upgrade, rollback, test }: HelmReleaseSpec): string | undefined {
  return longestTimeout([install?.timeout ?? timeout, upgrade?.timeout ?? timeout, rollback?.timeout, test?.timeout]);
}

/** Returns undefined if it refuses the release. */
export async function convertRelease(
  release: Release,
  context: EnvironmentContext,
): Promise<ConvertedAddon['spec'] | undefined> {
  const { object, spec, at } = release;
  const { namespace } = object.value.metadata;
  if (!namespace)
    return object.location
      .at('metadata')
      .refuse('has no namespace; import the Kustomization that gives it one, or add --namespace');
  const releaseNamespace = spec.targetNamespace || namespace;
  const chart = await chartSourceOf(release, context);
  const [values, patches, options] = [
    valuesOf(release, context),
    patchesOf(release, context.markers),
    optionsOf(release),
  ];
  const driftExclusions = driftExclusionsOf(spec.driftDetection?.ignore, at.at('driftDetection', 'ignore'));
  if (!chart || !values || !patches || !options || !driftExclusions) return undefined;
  if ((spec.storageNamespace || namespace) !== releaseNamespace)
    at.at(spec.storageNamespace ? 'storageNamespace' : 'targetNamespace').note(
      'FluxRecordElsewhere',
      "Flux keeps Helm's record in another namespace than the release's. Sluice moves it when it takes over.",
    );
  const { valuesFiles = [], ...source } = chart;
  return {
    timeout: timeoutOf(spec),
    drift: spec.driftDetection?.mode === 'enabled' ? 'Correct' : undefined,
    driftExclusions: unlessEmpty(driftExclusions),
    health: unlessEmpty(healthRulesOf(release)),
    helmCharts: [
      {
        releaseName: releaseNameOf(release),
        releaseNamespace,
        ...source,
        options: unlessEmpty(options),
        valuesFiles: unlessEmpty([...valuesFiles, ...(values.valuesFiles ?? [])]),
        values: values.values,
        valuesFrom: values.valuesFrom,
        patches: unlessEmpty(patches),
      },
    ],
  };
}
