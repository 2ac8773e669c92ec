import { wholeFleet } from '../../engine/kind/scope.ts';
import { chartPayloadOf } from '../../helm/release/spec/chart.ts';
import { usesOfAddon } from '../../helm/release/spec/inputs.ts';
import { withNulls } from '../../model/expressions/substitution.ts';
import type { ChangeKind } from '../kind.ts';
import { contentTypesOf } from './spec/content-types.ts';
import { resolveAddon } from './spec/local-manifests.ts';
import { pinReminders } from './spec/pins.ts';
import { type AddonSpec, type AuthoredAddonSpec, addonType, authoredAddonSpec } from './spec/schema.ts';

export const addonKind: ChangeKind<AddonSpec, AuthoredAddonSpec> = {
  type: addonType,
  prefix: 'addon',
  payload: ({ helmCharts, manifests }) => ({
    helmCharts: helmCharts?.map(chartPayloadOf),
    manifests: manifests?.map(({ inline, secretRef, stored }) => withNulls(inline) ?? secretRef ?? stored?.content),
  }),
  layout: (spec, context) => [wholeFleet(spec, context)],
  inputs: { usesOf: usesOfAddon, onSecretChange: ({ onSecretChange = 'Staged' }) => onSecretChange },
  reminders: pinReminders,
  hasManifests: true,
  contentTypes: contentTypesOf,
  authored: { spec: authoredAddonSpec, readFiles: resolveAddon },
  loadDriver: async (context) => new (await import('./driver/driver.ts')).AddonDriver(context),
};
