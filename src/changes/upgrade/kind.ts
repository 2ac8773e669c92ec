import { upgradeTermsOf } from './decide/terms.ts';
import type { Scope } from '../../engine/kind/scope.ts';
import { wholeFleet } from '../../engine/kind/whole-fleet.ts';
import type { ChangeKind } from '../kind.ts';
import type { UpgradeContent } from './decide/types.ts';
import {
  type AuthoredBlueGreen,
  type AuthoredUpgradeSpec,
  aksSpellings,
  authoredUpgradeSpec,
  type BlueGreenSpec,
  type UpgradeSpec,
  upgradeType,
} from './spec/schema.ts';
import { blueGreenOf, driftOf, totalSoakMs } from './spec/settings.ts';

const renewalMs = 3_600_000;

/** The typical time to upgrade a control plane, and to create and drain nodes. */
const typicalWorkMs = 30 * 60_000;

/** The pool size that estimates assume. With 100 nodes, any percentage is a whole number of nodes. */
const typicalPoolSize = 100;

/** No provider replaces a control plane or a node in less time than this. */
const quickestWorkMs = 60_000;

function durations({ nodePools = [] }: UpgradeSpec): Pick<Scope, 'typicalMs' | 'leastMs'> {
  const settings = nodePools.flatMap((rule) =>
    rule.strategy?.endsWith('BlueGreen') ? blueGreenOf(rule.blueGreen) : [],
  );
  const drifts = nodePools
    .filter(({ strategy }) => strategy === 'Drift')
    .map(driftOf)
    .map(({ batchSize, batchSoakMs }) => ({ drainBatchSize: batchSize, batchSoakMs, finalSoakMs: 0 }));
  const sizeFor = (batch: number | string) => (String(batch).endsWith('%') ? typicalPoolSize : 3 * Number(batch));
  return {
    typicalMs: [...settings, ...drifts].reduce(
      (total, each) => total + totalSoakMs(each, sizeFor(each.drainBatchSize)),
      typicalWorkMs,
    ),
    leastMs: Math.max(quickestWorkMs, ...settings.map((each) => totalSoakMs(each, 1))),
  };
}

const inOwnSpelling = (given: AuthoredBlueGreen): BlueGreenSpec =>
  Object.fromEntries(
    Object.entries(given).map(([key, value]) =>
      key in aksSpellings ? [aksSpellings[key as keyof typeof aksSpellings], `${value}m`] : [key, value],
    ),
  );

export const upgradeKind: ChangeKind<UpgradeSpec, AuthoredUpgradeSpec> = {
  type: upgradeType,
  prefix: 'upgrade',
  payload: ({ version, channel }) => ({ version, channel }),
  layout: (spec, context) => [
    {
      ...wholeFleet(spec, context),
      onNewRevision: spec.onNewRevision ?? (spec.channel ? 'Queue' : 'Supersede'),
      impact: spec.channel === 'Patch' || spec.channel === 'NodeImage' ? 'NodeUpgrade' : 'MinorUpgrade',
      impactPerStep: { least: spec.channel === 'NodeImage' ? 'NodeUpgrade' : 'ControlPlanePatch' },
      ...durations(spec),
      locksNodes: true,
      ignoresKubeVersions: spec.acknowledge?.includes('ChartIncompatible'),
      // Every control plane of a stage is upgraded before any of its node pools.
      barrier: true,
      prune: false,
      rollback: {
        undoes: 'UnfinishedWork',
        limit:
          'A control plane or a Rolling or Drift pool cannot be rolled back, nor can a BlueGreen pool once Sluice has started to delete its old nodes.',
      },
    },
  ],
  artifactsOf: ({ pinned }: UpgradeContent) =>
    [...new Set(Object.values(pinned).flatMap(({ version }) => version ?? []))].map((version) => ({
      kind: 'Kubernetes',
      version,
    })),
  kubernetesTermsOf: async (content: UpgradeContent) => upgradeTermsOf(content),
  renewalMs: ({ channel }) => channel && renewalMs,
  authored: {
    spec: authoredUpgradeSpec,
    readFiles: async (spec) => ({
      ...spec,
      nodePools: spec.nodePools?.map((rule) => ({
        ...rule,
        blueGreen: rule.blueGreen && inOwnSpelling(rule.blueGreen),
      })),
    }),
  },
  loadDriver: async (context) => new (await import('./driver/driver.ts')).UpgradeDriver(context),
};
