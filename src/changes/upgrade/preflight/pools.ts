import { formatDuration } from '../../../model/duration.ts';
import { because, type Finding, type Reason } from '../../../model/reason.ts';
import { counted } from '../../../model/wording.ts';
import type { Pool } from '../../../providers/contract.ts';
import { fitFindings, foreseeDrain } from '../../../scheduling/drain/findings.ts';
import { cloneNode, fitPods } from '../../../scheduling/fit.ts';
import { keyOf, type Node, type Pod, type PodSpec } from '../../../scheduling/objects.ts';
import { isLive } from '../../../scheduling/pods.ts';
import type { Snapshot } from '../../../scheduling/snapshot.ts';
import { Workloads } from '../../../scheduling/workloads.ts';
import type { UpgradeSpec } from '../schema.ts';
import { filtersOf } from '../steps/batches.ts';
import { type Due, nodesOf } from '../steps/goal.ts';
import { type BlueGreenSettings, blueGreenOf, ruleFor, soakingMs } from '../steps/settings.ts';

/** An acknowledged blocker is still shown. */
export const acknowledged = (findings: readonly Finding[], { acknowledge = [] }: UpgradeSpec): Finding[] =>
  findings.map((each) =>
    acknowledge.some((code) => code === each.code) && each.severity === 'Blocker'
      ? { ...each, severity: 'Warning' }
      : each,
  );

/** The first blocker, as the reason why the cluster stalls. */
export function blockerIn(findings: readonly Finding[], spec: UpgradeSpec): Reason | undefined {
  const [first, ...others] = acknowledged(findings, spec).filter(({ severity }) => severity === 'Blocker');
  const more = others.length > 0 ? ` sluice plan shows ${counted(others.length, 'more blocker')}.` : '';
  return first && because(first.code, first.message + more);
}

function labelsAskedFor({ nodeSelector = {}, affinity }: PodSpec): [string, string][] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const required = terms.flatMap(({ matchExpressions = [] }) =>
    matchExpressions.flatMap(({ key, operator, values = [] }) =>
      operator === 'In' ? values.map((value): [string, string] => [key, value]) : [],
    ),
  );
  return [...Object.entries(nodeSelector), ...required];
}

/** By workload, or by pod where there is none: the label by which it asks for the pool's present name. */
function tiedToName(pool: Pool, nodes: readonly Node[], snapshot: Snapshot): Map<string, string> {
  const workloads = new Workloads(snapshot);
  const isName = ([key, value]: [string, string]) =>
    pool.nameLabels.includes(key) &&
    (value === pool.name || nodes.some(({ metadata }) => metadata.labels?.[key] === value));
  const pods = [...workloads.all.flatMap(({ sample }) => sample ?? []), ...snapshot.pods.filter(isLive)];
  return new Map(
    pods.flatMap((pod) => {
      const label = labelsAskedFor(pod.spec).find(isName);
      return label ? [[workloads.of(pod)?.name ?? `Pod ${keyOf(pod)}`, label.join('=')] as const] : [];
    }),
  );
}

/** Green has a node for each of blue's, in the same zone. The rest of the cluster may have to give up its own. */
function fitOnGreen(pool: Pool, nodes: readonly Node[], pods: readonly Pod[], snapshot: Snapshot): Finding[] {
  const green = nodes.map((node, index) => {
    const clone = cloneNode(node, `${pool.name}-green-${index}`);
    const renamed = pool.nameLabels.flatMap((key) => (node.metadata.labels?.[key] ? [[key, 'green']] : []));
    return {
      ...clone,
      metadata: { ...clone.metadata, labels: { ...clone.metadata.labels, ...Object.fromEntries(renamed) } },
    };
  });
  return fitFindings(fitPods(snapshot, pods, green), new Workloads(snapshot));
}

/** Every node is replaced by a new one like it, and meanwhile pods may go to other pools. */
function fitInPlace(pool: Pool, nodes: readonly Node[], pods: readonly Pod[], snapshot: Snapshot): Finding[] {
  const own = new Set(nodes);
  const successors = nodes.map((node, index) => cloneNode(node, `${pool.name}-new-${index}`));
  const onto = [...successors, ...snapshot.nodes.filter((node) => !own.has(node))];
  return fitFindings(fitPods(snapshot, pods, onto), new Workloads(snapshot));
}

function costOf({ logicalName }: Pool, size: number, settings: BlueGreenSettings): Finding {
  const lengthMs = soakingMs(settings, size);
  const hours = Math.ceil((10 * size * lengthMs) / 3_600_000) / 10;
  const message = `Pool ${logicalName} needs ${counted(size, 'extra node')} for ${formatDuration(lengthMs)} of soaks: ${hours} node-hours, and more while nodes start and drain.`;
  return { severity: 'Info', code: 'BlueGreenCost', message };
}

const notNative = ({ name }: Pool): Finding => ({
  severity: 'Blocker',
  code: 'StrategyUnsupported',
  object: `pool/${name}`,
  message: `Pool ${name} cannot use NativeBlueGreen, which needs GKE. AKS has its own only in a preview API, and EKS and Cluster API have none. Use BlueGreen or Rolling.`,
});

function findingsOf(
  { pool }: Due,
  spec: UpgradeSpec,
  { snapshot, now }: { snapshot: Snapshot; now: number },
): Finding[] {
  const rule = ruleFor(spec, pool.logicalName);
  const nodes = nodesOf(pool, snapshot.nodes);
  const names = new Set(nodes.map(keyOf));
  const { findings, replaced } = foreseeDrain(snapshot, names, { ...filtersOf(spec), force: false }, now);
  const localData = foreseeDrain(snapshot, names, { ignoreDaemonSets: true, force: true }, now).findings.filter(
    ({ code }) => code === 'LocalData',
  );
  const [first] = localData;
  const more =
    localData.length > 1 ? ` So do ${counted(localData.length - 1, 'more pod')} of pool ${pool.logicalName}.` : '';
  const lost: Finding[] = first ? [{ ...first, severity: 'Warning', message: first.message + more }] : [];
  if (rule.strategy === 'NativeBlueGreen')
    return [
      ...findings,
      ...lost,
      ...fitInPlace(pool, nodes, replaced, snapshot),
      pool.hasNativeBlueGreen ? costOf(pool, pool.size, blueGreenOf(rule.blueGreen)) : notNative(pool),
    ];
  if (rule.strategy !== 'BlueGreen') return [...findings, ...lost, ...fitInPlace(pool, nodes, replaced, snapshot)];

  const settings = blueGreenOf(rule.blueGreen);
  const tied = tiedToName(pool, nodes, snapshot);
  const workloads = new Workloads(snapshot);
  const free = replaced.filter((pod) => !tied.has(workloads.of(pod)?.name ?? ''));
  const blocker = (code: string, object: string, message: string): Finding => ({
    severity: 'Blocker',
    code,
    object,
    message,
  });
  return [
    ...(pool.managedBy
      ? [
          blocker(
            'PoolOwnedElsewhere',
            `pool/${pool.name}`,
            `${pool.managedBy} owns pool ${pool.name}, and would put it back. Use Rolling for it.`,
          ),
        ]
      : []),
    ...[...tied].map(([workload, label]) =>
      blocker(
        'SelectsOldPool',
        workload,
        `${workload} asks for ${label}, and green will have another name. Select a label of your own.`,
      ),
    ),
    // Quarantine is the way past these.
    ...findings.map((each): Finding => (settings.maxBlockedNodes === 0 ? each : { ...each, severity: 'Warning' })),
    ...lost,
    ...fitOnGreen(pool, nodes, free, snapshot),
    costOf(pool, Math.max(pool.size, nodes.length), settings),
  ];
}

/** What would stop or slow the upgrade of these pools. A budget over several is named once. */
export function poolFindings(
  due: readonly Due[],
  spec: UpgradeSpec,
  scene: { snapshot: Snapshot; now: number },
): Finding[] {
  const all = due.flatMap((each) => findingsOf(each, spec, scene));
  return [...new Map(all.map((each) => [`${each.severity} ${each.message}`, each])).values()];
}
