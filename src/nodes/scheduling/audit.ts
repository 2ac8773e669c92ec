import { isLive, isMirror, isNodeBound } from '../../model/kubernetes/pods.ts';
import { keyOf, type Node, type Pod, type Taint, type Toleration } from '../../model/kubernetes/schemas.ts';
import { formatTaint, formatToleration, matchesTaint, taintsOf } from '../../model/kubernetes/taints.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { warning } from '../../model/reporting/reason.ts';
import { entryOf, groupBy } from '../../model/values/maps.ts';
import { nodeFilter } from './filters/node-filter.ts';
import { byKey } from './snapshot/collections.ts';
import {
  isConditionKey,
  isDedicatingTaint,
  isStandardKey,
  isSystemNamespace,
  taintSourceOf,
} from './snapshot/conventions.ts';
import type { Snapshot } from './snapshot/snapshot.ts';
import { Workloads } from './snapshot/workloads.ts';
import { namesOf } from './taint-check/scenario.ts';

/** Groups nodes by taint, for the taints that `counts` accepts. */
function nodesByTaint(nodes: readonly Node[], counts: (taint: Taint, node: Node) => boolean): Map<string, Node[]> {
  const found = new Map<string, Node[]>();
  for (const node of nodes)
    for (const taint of taintsOf(node))
      if (counts(taint, node)) entryOf(found, formatTaint(taint), () => []).push(node);
  return found;
}

export function unownedTaints({ nodes }: Snapshot, isOwned: (taint: Taint, node: Node) => boolean): Finding[] {
  const unowned = nodesByTaint(nodes, (taint, node) => !isStandardKey(taint.key) && !isOwned(taint, node));
  return [...unowned].map(([taint, found]) => {
    const source = found.map(taintSourceOf).find(Boolean);
    const hint = source ? ` It may come from ${source}.` : '';
    return warning('UnownedTaint', taint, `No TaintPolicy manages the taint ${taint} on ${namesOf(found)}.${hint}`);
  });
}

export function idleNodes({ nodes, pods }: Snapshot): Finding[] {
  const busy = new Set(pods.filter((pod) => isLive(pod) && !isNodeBound(pod)).map(({ spec }) => spec.nodeName));
  const idle = nodes.filter((node) => !busy.has(keyOf(node)));
  return [...nodesByTaint(idle, isDedicatingTaint)].map(([taint, found]) =>
    warning(
      'IdleDedicatedNodes',
      taint,
      `Only DaemonSet pods run on ${namesOf(found)}, reserved by the taint ${taint}.`,
    ),
  );
}

/** Reports the tolerations that cover every taint, and those that match no existing or `expected` taint. */
export function needlessTolerations(snapshot: Snapshot, expected: readonly Taint[]): Finding[] {
  const all = [...expected, ...snapshot.nodes.flatMap(taintsOf)];
  const taints = [...new Map(all.map((taint) => [formatTaint(taint), taint])).values()];
  const judge = (object: string, toleration: Toleration): Finding[] => {
    const has = `${object} has the toleration ${formatToleration(toleration)}`;
    if (!toleration.key) return [warning('BlanketToleration', object, `${has}, which covers taints of every key.`)];
    if (isStandardKey(toleration.key) || taints.some((taint) => matchesTaint(toleration, taint))) return [];
    return [warning('UnusedToleration', object, `${has}, which matches no taint.`)];
  };
  const workloads = new Workloads(snapshot);
  const pods = [...workloads.all.flatMap(({ sample }) => sample ?? []), ...snapshot.pods.filter(isLive)];
  const findings = pods
    .filter((pod) => !isSystemNamespace(pod.metadata.namespace) && !isMirror(pod))
    .flatMap((pod) => (pod.spec.tolerations ?? []).flatMap((each) => judge(workloads.nameOf(pod), each)));
  return [...new Map(findings.map((finding) => [finding.message, finding])).values()];
}

/**
 * Reports the pods that their own node's taints or labels would now turn away. Cordons and condition taints do not
 * count.
 */
export function misplacedPods(snapshot: Snapshot): Finding[] {
  const nodes = byKey(snapshot.nodes);
  const workloads = new Workloads(snapshot);
  const obstaclesTo = (pod: Pod): string[] => {
    const node = nodes.get(pod.spec.nodeName ?? '');
    const obstacles = node && isLive(pod) && !isMirror(pod) ? nodeFilter(pod.spec)(node) : [];
    return obstacles
      .filter(({ filter, taint }) => filter !== 'Cordon' && !(taint && isConditionKey(taint.key)))
      .map(({ detail }) => detail);
  };
  const misplaced = snapshot.pods.filter((pod) => obstaclesTo(pod).length > 0);
  return [...groupBy(misplaced, (pod) => workloads.nameOf(pod))].map(([object, pods]) => {
    const why = [...new Set(pods.flatMap(obstaclesTo))].join(', and ');
    return warning(
      'WouldNotReschedule',
      object,
      `${namesOf(pods)} could not be scheduled on the same node again: ${why}.`,
    );
  });
}
