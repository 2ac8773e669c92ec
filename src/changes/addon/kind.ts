import { wholeFleet } from '../../engine/kind/scope.ts';
import { withNulls } from '../../model/expressions/substitution.ts';
import type { ChangeKind } from '../kind.ts';
import { usesOfAddon } from './plan-inputs.ts';
import { pinReminders } from './releases/plan-pins.ts';
import { deliveredBy } from './releases/schema.ts';
import { resolveAddon } from './resolve.ts';
import { type AddonSpec, type AuthoredAddonSpec, addonType, authoredAddonSpec } from './schema.ts';

export const addonKind: ChangeKind<AddonSpec, AuthoredAddonSpec> = {
  type: addonType,
  prefix: 'addon',
  payload: ({ helmCharts, manifests }) => ({
    helmCharts: helmCharts?.map(deliveredBy),
    manifests: manifests?.map(({ inline, secretRef, stored }) => withNulls(inline) ?? secretRef ?? stored?.content),
  }),
  layout: (spec, context) => [wholeFleet(spec, context)],
  inputs: { usesOf: usesOfAddon, onSecretChange: ({ onSecretChange = 'Staged' }) => onSecretChange },
  reminders: pinReminders,
  authored: { spec: authoredAddonSpec, readFiles: resolveAddon },
  loadDriver: async (context) => new (await import('./driver.ts')).AddonDriver(context),
};
