import { wholeFleet } from '../../engine/kind/whole-fleet.ts';
import { chartArtifacts } from '../../helm/release/spec/artifacts.ts';
import { chartPayloadOf } from '../../helm/release/spec/chart.ts';
import { convertedAnnotation } from '../../model/resources/change.ts';
import type { ChangeKind } from '../kind.ts';
import { termsOfReleases } from '../kubernetes-terms.ts';
import { readLocalCharts } from '../local-charts.ts';
import { addonReleaseClaimsOf } from './decide/release-claims.ts';
import { contentTypesOf } from './spec/content-types.ts';
import { usesOfAddon } from './spec/inputs.ts';
import { checkDeclaredObjects, readLocalManifests } from './spec/local-manifests.ts';
import { manifestPayloadOf } from './spec/manifest-overrides.ts';
import { partsOfAddon } from './spec/parts.ts';
import { pinReminders } from './spec/pins.ts';
import { type AddonSpec, type AuthoredAddonSpec, addonType, authoredAddonSpec } from './spec/schema.ts';
import type { AddonContent } from './spec/types.ts';

export const addonKind: ChangeKind<AddonSpec, AuthoredAddonSpec> = {
  type: addonType,
  prefix: 'addon',
  payload: ({ helmCharts, manifests, kubeVersion }) => ({
    kubeVersion,
    helmCharts: helmCharts?.map(chartPayloadOf),
    manifests: manifests?.map(manifestPayloadOf),
  }),
  layout: (spec, context) => [{ ...wholeFleet(spec, context), onboards: true }],
  // Under Sveltos each tier names a version of its own, so a later tier could otherwise get one that nothing has tried.
  promotion: ({ metadata }) =>
    metadata.annotations?.[convertedAnnotation] === undefined ? 'AnyRevision' : 'ProvenArtifacts',
  artifactsOf: ({ releases, manifests, secretManifests = [] }: AddonContent) => [
    ...chartArtifacts(releases),
    ...(manifests ? [{ kind: 'Manifests' }] : []),
    ...[...new Set(secretManifests.map(({ name }) => name))].map((name) => ({ kind: 'Secret', name })),
  ],
  partsOf: partsOfAddon,
  kubernetesTermsOf: termsOfReleases,
  inputs: { usesOf: usesOfAddon, onSecretChange: ({ onSecretChange = 'Staged' }) => onSecretChange },
  follows: ({ helmCharts = [] }) => helmCharts.some(({ follow }) => follow),
  reminders: pinReminders,
  hasManifests: true,
  contentTypes: contentTypesOf,
  releaseClaimsOf: addonReleaseClaimsOf,
  authored: {
    spec: authoredAddonSpec,
    async readFiles({ helmCharts, manifests, ...rest }, files) {
      const spec: AddonSpec = rest;
      if (helmCharts) spec.helmCharts = await readLocalCharts(helmCharts, ['helmCharts'], files);
      if (manifests) spec.manifests = await readLocalManifests(manifests, files);
      checkDeclaredObjects(spec, files);
      return spec;
    },
  },
  loadDriver: async (context) => new (await import('./driver/driver.ts')).AddonDriver(context),
};
