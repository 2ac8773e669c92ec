import { alternativesOf } from './manifest-overrides.ts';
import type { AddonSpec } from './schema.ts';

export function contentTypesOf(spec: AddonSpec): ('Helm' | 'Manifests' | 'Kustomize')[] {
  const ofManifests = alternativesOf(spec)
    .flat()
    .filter(({ inline, secretRef, stored }) => inline ?? secretRef ?? stored)
    .map(({ stored }) => (stored?.kustomize ? ('Kustomize' as const) : ('Manifests' as const)));
  return [...new Set([...(spec.helmCharts ?? []).map(() => 'Helm' as const), ...ofManifests])];
}
