import type { AddonSpec } from './schema.ts';

export function contentTypesOf({ helmCharts = [], manifests = [] }: AddonSpec): ('Helm' | 'Manifests' | 'Kustomize')[] {
  const ofManifests = manifests.map(({ stored }) =>
    stored?.kustomize ? ('Kustomize' as const) : ('Manifests' as const),
  );
  return [...new Set([...helmCharts.map(() => 'Helm' as const), ...ofManifests])];
}
