// Says in which order addons and upgrades of Kubernetes go on each cluster, and where no order works.
import type { Cache } from '../../../engine/cache/cache.ts';
import { clusterOrderOf, participantOf } from '../../../engine/cache/facts.ts';
import { isAboutRanges, type KubernetesOrder } from '../../../engine/ordering/kubernetes/order.ts';
import { comingRollouts } from '../../../engine/ordering/kubernetes/participant.ts';
import { describeExclusion, explainWait, type KubernetesWait } from '../../../engine/ordering/kubernetes/waits.ts';
import type { KnownCluster } from '../../../engine/state/clusters.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import { withoutV } from '../../../model/values/version.ts';
import { covers, type PlanScope } from '../scope.ts';

/** An order is reported if the plan is about any of the changes in it. */
export function kubernetesOrderFindings(cache: Cache, scope: PlanScope): Finding[] {
  const [first] = cache.kubernetesRoles().limited;
  if (first === undefined) return [];
  const { environment } = cache.view(first);
  const clusters = cache.clusters.names().flatMap((name) => cache.clusters.get(name) ?? []);
  const orders = clusters.flatMap((cluster) =>
    clusterOrderOf(environment, cluster)
      .orders()
      .filter((order) => changesIn(order).some((change) => covers(scope, change, cluster.member.name)))
      .map((order) => ({ cluster, order })),
  );
  return [
    ...orders.flatMap(({ cluster, order }) =>
      findingsOfOrder(cache, order).map((each) => ({ ...each, cluster: cluster.member.name })),
    ),
    ...clusters.flatMap((cluster) => incompatibleFindings(cache, cluster, scope)),
    ...crossedStageFindings(cache, orders),
  ];
}

const changesIn = ({ upgrade, before, after, conflicts }: KubernetesOrder): ChangeId[] => [
  upgrade,
  ...[...before, ...after].map(({ change }) => change),
  ...conflicts.map((each) => ('coming' in each ? each.coming : each.installed).change),
];

/** Returns what the change's last coming revision waits for on the cluster. */
export function waitOf(cache: Cache, change: ChangeId, cluster: KnownCluster): KubernetesWait | undefined {
  const view = cache.view(change);
  const own = participantOf(view, cluster);
  const revision = own && comingRollouts(own).at(-1)?.spec.revision;
  const facts = own && clusterOrderOf(view.environment, cluster).factsOf(own);
  return facts?.waits.find((each) => each.revision === revision)?.wait;
}

function blockerOf(object: ChangeId, wait: KubernetesWait): Finding {
  const { reason: code, message } = explainWait(wait);
  return { severity: 'Blocker', code, object, message };
}

function findingsOfOrder(cache: Cache, { upgrade, before, after, conflicts }: KubernetesOrder): Finding[] {
  const isAcknowledged = cache.view(upgrade).scopeStates()[0]?.scope.ignoresKubeVersions;
  const problems = conflicts.map((conflict): Finding => {
    const blocker = blockerOf(upgrade, { for: 'Fix', conflict, upgrade });
    return isAcknowledged && isAboutRanges(conflict) ? { ...blocker, severity: 'Warning' } : blocker;
  });
  if (problems.some(({ severity }) => severity === 'Blocker')) return problems;
  const info = (object: ChangeId, message: string): Finding => ({
    severity: 'Info',
    code: 'KubernetesOrder',
    object,
    message,
  });
  const sentences = [...new Set([...before, ...after].map(({ change }) => change))].map((change) => {
    const [installed, coming] = [
      before.find((each) => each.change === change),
      after.find((each) => each.change === change),
    ];
    const causes = [installed && describeExclusion(installed, 'installed'), coming && describeExclusion(coming, 'new')];
    const because = `because ${causes.filter(Boolean).join(', and ')}.`;
    if (!coming) return info(change, `${change} goes first, and then ${upgrade}, ${because}`);
    const start = `${upgrade} goes first, to ${withoutV(coming.allowed)}, and then ${change}`;
    return info(change, installed ? `${start}, before the upgrade goes on, ${because}` : `${start}, ${because}`);
  });
  return [...problems, ...sentences];
}

function incompatibleFindings(cache: Cache, cluster: KnownCluster, scope: PlanScope): Finding[] {
  return cache.kubernetesRoles().limited.flatMap((change) => {
    const wait = covers(scope, change, cluster.member.name) ? waitOf(cache, change, cluster) : undefined;
    return wait?.for === 'AnotherVersion' ? { ...blockerOf(change, wait), cluster: cluster.member.name } : [];
  });
}

interface OrderedCluster {
  readonly name: string;
  readonly isChangeFirst: boolean;
  /** The positions of the cluster's stage under the upgrade, and under the other change. */
  readonly stages: { readonly upgrade: number; readonly change: number };
}

/**
 * Finds two clusters that need opposite orders and lie in opposite stages of the two changes. Each change would stop on
 * one of them, and never open the stage that the other change waits for.
 */
function crossedStageFindings(
  cache: Cache,
  orders: readonly { cluster: KnownCluster; order: KubernetesOrder }[],
): Finding[] {
  const pairs = new Map<string, { upgrade: ChangeId; change: ChangeId; samples: Map<string, OrderedCluster> }>();
  for (const { cluster, order } of orders) {
    const { upgrade, before, after } = order;
    const stageOf = (id: ChangeId): number => {
      const placement = participantOf(cache.view(id), cluster)?.placement;
      return placement?.scopeState.scope.stages.indexOf(placement.stage) ?? 0;
    };
    for (const each of [...before, ...after]) {
      const { change } = each;
      const pair = pairs.get(`${upgrade} ${change}`) ?? { upgrade, change, samples: new Map() };
      const kind = {
        isChangeFirst: before.includes(each),
        stages: { upgrade: stageOf(upgrade), change: stageOf(change) },
      };
      pair.samples.set(JSON.stringify(kind), { name: cluster.member.name, ...kind });
      pairs.set(`${upgrade} ${change}`, pair);
    }
  }
  return [...pairs.values()].flatMap(({ upgrade, change, samples }): Finding[] => {
    const all = [...samples.values()];
    for (const one of all.filter(({ isChangeFirst }) => isChangeFirst)) {
      const other = all.find(
        ({ isChangeFirst, stages }) =>
          !isChangeFirst && stages.upgrade > one.stages.upgrade && stages.change < one.stages.change,
      );
      const message = `${change} must go first on ${one.name}, and ${upgrade} must go first on ${other?.name}, but each change has that cluster in a later stage than the other cluster. They would wait for each other. Give both changes the same sequence.`;
      if (other) return [{ severity: 'Blocker', code: 'KubernetesOrderConflict', object: upgrade, message }];
    }
    return [];
  });
}
