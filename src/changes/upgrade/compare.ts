import pLimit from 'p-limit';
import { messageOf } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { acknowledged } from '../../model/reporting/reason.ts';
import { groupBy } from '../../nodes/scheduling/collections.ts';
import { readSnapshot } from '../../nodes/snapshot.ts';
import { Denied, type Inventory } from '../../providers/contract.ts';
import { providerOf } from '../../providers/index.ts';
import { patiently } from '../../providers/patience.ts';
import type { CallContext, Comparison, DriverContext } from '../driver.ts';
import { serverVersion } from './freeze.ts';
import { clusterFindings } from './preflight/cluster.ts';
import { checkLive } from './preflight/live.ts';
import type { UpgradeSpec } from './schema.ts';
import { impactOfHop } from './steps/course.ts';
import { type Aim, type Due, describeWish, goalOf, hopsTo, poolsDue } from './steps/goal.ts';
import { hasWishedVersion, notUpgradable, outOfOrder } from './steps/remarks.ts';
import { ruleFor } from './steps/settings.ts';
import type { UpgradeCase, UpgradeContent } from './types.ts';

type Difference = Omit<Comparison['differences'][number], 'clusters' | 'creates'>;

interface Seen {
  readonly difference?: Difference;
  readonly findings: readonly Finding[];
}

const irreversible: Finding = {
  severity: 'Warning',
  code: 'ControlPlaneNotRolledBack',
  message:
    'A control plane is never rolled back, nor a Rolling pool. A BlueGreen pool can be, until the deletion of blue starts.',
};

function differenceOf(
  aim: Aim,
  { controlPlane: { version } }: Inventory,
  due: readonly Due[],
  spec: UpgradeSpec,
): Difference | undefined {
  const hops = hopsTo(aim.goal, version, aim.pinned).map((hop) => hop ?? '?');
  const ruleOf = ({ pool }: Due) => ruleFor(spec, pool.logicalName);
  const pools = due
    .toSorted((a, b) => ruleOf(a).turn - ruleOf(b).turn || a.pool.logicalName.localeCompare(b.pool.logicalName))
    .map((each) => {
      const { pool, image } = each;
      return `pool ${pool.logicalName} from ${image ? pool.image?.name : pool.version} to ${image ?? each.version} (${ruleOf(each).strategy ?? 'Rolling'})`;
    });
  const parts = [...(hops.length > 0 ? [`the control plane from ${[version, ...hops].join(' to ')}`] : []), ...pools];
  const impacts = [...(hops.length > 0 ? [impactOfHop(aim.goal, version)] : []), ...due.map(({ impact }) => impact)];
  const impact = (['MinorUpgrade', 'NodeUpgrade', 'ControlPlanePatch'] as const).find((each) => impacts.includes(each));
  return parts.length > 0 ? { summary: `Upgrade ${parts.join('; ')}`, impact } : undefined;
}

async function look(
  { cluster, spec, checkpoint }: UpgradeCase,
  content: UpgradeContent,
  context: DriverContext,
  signal: AbortSignal,
): Promise<Seen> {
  const { wish } = content;
  const provider = await providerOf(cluster, context);
  const unsupported = (version?: string): Seen => ({
    findings: [{ severity: 'Blocker', code: 'NotUpgradable', message: notUpgradable(version).message }],
  });
  if (context.offline)
    return provider ? { difference: { summary: `Upgrade to ${describeWish(wish)}` }, findings: [] } : unsupported();
  const { client } = await context.connections.of(cluster);
  const version = await serverVersion(client, signal);
  if (!provider) return hasWishedVersion(wish, version) ? { findings: [] } : unsupported(version);

  const [inventory, snapshot] = await Promise.all([provider.read(signal), readSnapshot(client, signal)]);
  const { pinned, findings } = await checkLive(content, { provider, inventory, client }, signal);
  const goal = goalOf(wish, pinned, inventory.controlPlane.version);
  const overtaken =
    checkpoint?.wroteFor === undefined || checkpoint.reached
      ? outOfOrder(content, checkpoint?.reached ?? content.before[cluster.name], version)
      : undefined;
  const aim = goal === undefined ? undefined : { wish, pinned, goal };
  return {
    difference: aim && differenceOf(aim, inventory, poolsDue(aim, inventory, snapshot.nodes), spec),
    findings: acknowledged(
      [
        ...(overtaken ? [{ severity: 'Warning', code: overtaken.reason, message: overtaken.message } as const] : []),
        ...findings,
        ...clusterFindings({ wish, pinned, spec }, { inventory, snapshot, now: context.clock.now() }),
      ],
      spec,
    ),
  };
}

/** Runs each cluster's preflight, and groups the clusters that would be upgraded alike. */
export async function compareUpgrade(
  cases: readonly UpgradeCase[],
  { context, signal }: CallContext,
): Promise<Comparison> {
  const seen = await pLimit(8).map(cases, async (each): Promise<Seen & { name: string }> => {
    const { name } = each.cluster;
    const { wanted } = each;
    if (!wanted || each.finished) return { name, findings: [] };
    const looked = await patiently(() => look(each, wanted, context, signal), signal).catch((error): Seen => {
      signal.throwIfAborted();
      const kind =
        error instanceof Denied
          ? ({ severity: 'Blocker', code: 'ProviderDenied' } as const)
          : ({ severity: 'Warning', code: 'NotCompared' } as const);
      return { findings: [{ ...kind, message: messageOf(error) }] };
    });
    return { name, ...looked };
  });
  const groups = [...groupBy(seen, ({ difference }) => difference?.summary).values()];
  const differences = groups.flatMap((group) => {
    const { difference } = group[0] ?? {};
    return difference ? { ...difference, clusters: group.map(({ name }) => name), creates: false } : [];
  });
  const findings = seen.flatMap(({ name, findings: own }) => own.map((each) => ({ ...each, cluster: name })));
  return { differences, findings: differences.length > 0 ? [irreversible, ...findings] : findings };
}
