import pLimit from 'p-limit';
import { serverVersion } from '../../../kube/discovery/server-version.ts';
import type { Node } from '../../../model/kubernetes/schemas.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding, Reason } from '../../../model/reporting/reason.ts';
import { withAcknowledgements } from '../../../model/reporting/reason.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { isOlder } from '../../../model/values/version.ts';
import { readSnapshot, watchSourceOf } from '../../../nodes/read-snapshot.ts';
import { ProviderDenied } from '../../../providers/contract/operations.ts';
import type { Inventory } from '../../../providers/contract/provider.ts';
import { providerOf } from '../../../providers/index.ts';
import { Karpenter } from '../../../providers/karpenter/provider.ts';
import { retryWhileBusy } from '../../../providers/throttling.ts';
import type { CallContext, Comparison, DriverContext } from '../../driver.ts';
import { judgeTogether } from '../../other-changes.ts';
import { addonsCoveredBy } from '../decide/addons.ts';
import { impactOfHop } from '../decide/next-step.ts';
import { lackWithoutProvider, notUpgradable, outOfOrder } from '../decide/notes.ts';
import { soaksAhead } from '../decide/pools/soaks-ahead.ts';
import { clusterFindings } from '../decide/preflight/cluster.ts';
import type { UpgradeComparisonRequest, UpgradeContent } from '../decide/types.ts';
import {
  type DesiredVersions,
  type DuePool,
  describeRequestedVersion,
  desiredVersionsOf,
  goalOf,
  hopsTo,
  poolsDue,
} from '../decide/versions.ts';
import type { UpgradeSpec } from '../spec/schema.ts';
import { poolRuleFor, strategyOf } from '../spec/settings.ts';
import { withComingReleases } from './api-usage.ts';
import { runLivePreflight } from './preflight.ts';

type Difference = Omit<Comparison['differences'][number], 'clusters' | 'creates'>;

interface ClusterComparison {
  readonly difference?: Difference;
  readonly findings: readonly Finding[];
}

const irreversible: Finding = {
  severity: 'Warning',
  code: 'ControlPlaneNotRolledBack',
  message:
    'A control plane or a Rolling or Drift pool cannot be rolled back. A BlueGreen pool can, until Sluice starts to delete its old nodes.',
};

function differenceOf(
  desired: DesiredVersions,
  { controlPlane }: Inventory,
  due: readonly DuePool[],
  spec: UpgradeSpec,
): Difference | undefined {
  const { version } = controlPlane;
  const hops = hopsTo(desired.goal, controlPlane, desired.pinned).map((hop) => hop ?? '?');
  const ruleOf = ({ pool }: DuePool) => poolRuleFor(spec, pool.logicalName);
  const pools = due
    .toSorted((a, b) => ruleOf(a).order - ruleOf(b).order || a.pool.logicalName.localeCompare(b.pool.logicalName))
    .map((each) => {
      const { pool, image } = each;
      return `pool ${pool.logicalName} from ${image ? pool.image?.name : pool.version} to ${image ?? each.version} (${strategyOf(spec, pool)})`;
    });
  const addons = addonsCoveredBy(desired, controlPlane).filter(({ next }) => next || hops.length > 0);
  const parts = [
    ...(hops.length > 0 ? [`the control plane from ${[version, ...hops].join(' to ')}`] : []),
    ...(addons.length > 0 ? [`the add-ons ${addons.map(({ name }) => name).join(', ')} as needed`] : []),
    ...pools,
  ];
  const impacts = [
    ...(hops.length > 0 ? [impactOfHop(desired.goal, version)] : []),
    ...(addons.length > 0 ? ['ControlPlanePatch'] : []),
    ...due.map(({ impact }) => impact),
  ];
  const impact = (['MinorUpgrade', 'NodeUpgrade', 'ControlPlanePatch'] as const).find((each) => impacts.includes(each));
  const replaced = due.filter(({ pool }) => !strategyOf(spec, pool).includes('BlueGreen'));
  const lasting = [
    ...(hops.length > 0 ? ['upgrading the control plane'] : []),
    ...(replaced.length > 0
      ? [`replacing the nodes of ${replaced.map(({ pool }) => pool.logicalName).join(', ')}`]
      : []),
  ];
  return parts.length > 0
    ? { summary: `Upgrade ${parts.join('; ')}`, impact, irreversible: lasting.length > 0 ? lasting : undefined }
    : undefined;
}

async function compareCluster(
  { change, cluster, spec, checkpoint, orderedLimits, plan }: UpgradeComparisonRequest,
  content: UpgradeContent,
  context: DriverContext,
  signal: AbortSignal,
): Promise<ClusterComparison> {
  const { wish } = content;
  const provider = await providerOf(cluster, context);
  const blockedBy = (why: Reason | undefined): ClusterComparison => ({
    findings: why ? [{ severity: 'Blocker', code: why.reason, message: why.message }] : [],
  });
  if (context.offline)
    return provider
      ? { difference: { summary: `Upgrade to ${describeRequestedVersion(wish)}` }, findings: [] }
      : blockedBy(notUpgradable({ change, cluster }, undefined));
  const kube = await context.connections.of(cluster);
  const { client } = kube;
  const version = await serverVersion(client, signal);
  if (!provider) {
    const { items: nodes } = await client.list<Node>(watchSourceOf('nodes').path, { signal });
    return blockedBy(lackWithoutProvider({ change, cluster, spec }, wish, { version, nodes }));
  }

  const [atProvider, snapshot, karpenter] = await Promise.all([
    provider.read(signal, content.addons),
    readSnapshot(client, signal),
    Karpenter.find(kube, signal),
  ]);
  const inventory = (await karpenter?.addPools(atProvider, signal)) ?? atProvider;
  const { pinned, findings } = await runLivePreflight(content, { provider, inventory, client, orderedLimits }, signal);
  const goal = goalOf(wish, pinned, inventory.controlPlane.version);
  const overtaken =
    checkpoint?.wroteFor === undefined || checkpoint.reached
      ? outOfOrder(content, checkpoint?.reached ?? content.before[cluster.name], version)
      : undefined;
  const desired = goal === undefined ? undefined : desiredVersionsOf(wish, pinned, goal, spec);
  const due = desired ? poolsDue(desired, inventory, snapshot.nodes) : [];
  plan?.soakFor(soaksAhead(spec, due));
  const range = { from: inventory.controlPlane.version, to: goal ?? inventory.controlPlane.version };
  const usage = await judgeTogether(
    isOlder(range.from, range.to) ? plan : undefined,
    (others) =>
      withAcknowledgements(
        withComingReleases(
          findings,
          others.flatMap(({ releases }) => releases),
          range,
        ),
        spec,
      ),
    'KubernetesOrder',
  );
  return {
    difference: desired && differenceOf(desired, inventory, due, spec),
    findings: withAcknowledgements(
      [
        ...(overtaken ? [{ severity: 'Warning', code: overtaken.reason, message: overtaken.message } as const] : []),
        ...usage,
        ...clusterFindings({ wish, pinned, spec }, { inventory, snapshot, now: context.clock.now() }),
      ],
      spec,
    ),
  };
}

/** Runs each cluster's preflight, and groups the clusters that would be upgraded alike. */
export async function compareUpgrade(
  cases: readonly UpgradeComparisonRequest[],
  { context, signal }: CallContext,
): Promise<Comparison> {
  const seen = await pLimit(8).map(cases, async (each): Promise<ClusterComparison & { name: string }> => {
    const { name } = each.cluster;
    const { wanted } = each;
    if (!wanted || each.finished) return { name, findings: [] };
    const result = await retryWhileBusy(() => compareCluster(each, wanted, context, signal), signal).catch(
      (error): ClusterComparison => {
        signal.throwIfAborted();
        const kind =
          error instanceof ProviderDenied
            ? ({ severity: 'Blocker', code: 'ProviderDenied' } as const)
            : ({ severity: 'Warning', code: 'NotCompared' } as const);
        return { findings: [{ ...kind, message: messageOf(error) }] };
      },
    );
    return { name, ...result };
  });
  const groups = [...groupBy(seen, ({ difference }) => difference?.summary).values()];
  const differences = groups.flatMap((group) => {
    const { difference } = group[0] ?? {};
    return difference ? { ...difference, clusters: group.map(({ name }) => name), creates: false } : [];
  });
  const findings = seen.flatMap(({ name, findings: own }) => own.map((each) => ({ ...each, cluster: name })));
  return { differences, findings: differences.length > 0 ? [irreversible, ...findings] : findings };
}
