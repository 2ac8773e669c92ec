import { wholeFleet } from '../../engine/kind/whole-fleet.ts';
import type { ChangeKind } from '../kind.ts';
import { upgradeTermsOf } from './decide/terms.ts';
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
import { poolSoaksMs } from './spec/settings.ts';

const renewalMs = 3_600_000;

/** The typical time to upgrade a control plane, and to create and drain nodes. */
const typicalWorkMs = 30 * 60_000;

/** The pool size that estimates assume. With 100 nodes, any percentage is a whole number of nodes. */
const typicalPoolSize = 100;

/** No provider replaces a control plane or a node in less time than this. */
const quickestWorkMs = 60_000;

/** Estimates the soaks of a cluster that has not been read. A batch of a fixed size is taken to be one of three. */
function typicalSoaksMs({ nodePools = [] }: UpgradeSpec): number {
  const sizeFor = (batch: number | string) => (String(batch).endsWith('%') ? typicalPoolSize : 3 * Number(batch));
  return nodePools.reduce((total, rule) => total + poolSoaksMs(rule, sizeFor), 0);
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
      phases: [{ name: 'deliver', soaksMs: typicalSoaksMs(spec) }],
      typicalMs: typicalWorkMs,
      leastMs: quickestWorkMs,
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
  partsOf: ({ wish, pinned, addons }: UpgradeContent) => ({ Spec: { ...wish, locations: pinned, addons } }),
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
