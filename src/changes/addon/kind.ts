import { wholeFleet } from '../../engine/kind/whole-fleet.ts';
import { chartArtifacts } from '../../helm/release/spec/artifacts.ts';
import { chartPayloadOf } from '../../helm/release/spec/chart.ts';
import { usesOfAddon } from '../../helm/release/spec/inputs.ts';
import { withNulls } from '../../model/expressions/substitution.ts';
import { convertedAnnotation } from '../../model/resources/change.ts';
import type { ChangeKind } from '../kind.ts';
import { contentTypesOf } from './spec/content-types.ts';
import { resolveAddon } from './spec/local-manifests.ts';
import { pinReminders } from './spec/pins.ts';
import { type AddonSpec, type AuthoredAddonSpec, addonType, authoredAddonSpec } from './spec/schema.ts';
import type { AddonContent } from './spec/types.ts';

export const addonKind: ChangeKind<AddonSpec, AuthoredAddonSpec> = {
  type: addonType,
  prefix: 'addon',
  payload: ({ helmCharts, manifests }) => ({
    helmCharts: helmCharts?.map(chartPayloadOf),
    manifests: manifests?.map(({ inline, secretRef, stored }) => withNulls(inline) ?? secretRef ?? stored?.content),
  }),
  layout: (spec, context) => [wholeFleet(spec, context)],
  // Under Sveltos each tier names a version of its own, so a later tier could otherwise get one that nothing has tried.
  promotion: ({ metadata }) =>
    metadata.annotations?.[convertedAnnotation] === undefined ? 'AnyRevision' : 'ProvenArtifacts',
  artifactsOf: ({ releases, manifests, secretManifests = [] }: AddonContent) => [
    ...chartArtifacts(releases),
    ...(manifests ? [{ kind: 'Manifests' }] : []),
    ...[...new Set(secretManifests.map(({ name }) => name))].map((name) => ({ kind: 'Secret', name })),
  ],
  inputs: { usesOf: usesOfAddon, onSecretChange: ({ onSecretChange = 'Staged' }) => onSecretChange },
  reminders: pinReminders,
  hasManifests: true,
  contentTypes: contentTypesOf,
  authored: { spec: authoredAddonSpec, readFiles: resolveAddon },
  loadDriver: async (context) => new (await import('./driver/driver.ts')).AddonDriver(context),
};
