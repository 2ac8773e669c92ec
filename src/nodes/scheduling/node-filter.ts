import { isConditionKey } from './conventions.ts';
import { namedNodes, unmetRequirements, wantsNode } from './node-affinity.ts';
import type { PodSpec, Taint } from './objects.ts';
import type { Filter, Obstacle } from './obstacle.ts';
import {
  barringTaints,
  cordonTaint,
  formatTaint,
  formatToleration,
  isBarredByCordon,
  sameSlot,
  taintsOf,
  tolerationFor,
} from './taints.ts';

const cordonObstacle = (node: string): Obstacle => ({
  filter: 'Cordon',
  reason: 'node(s) were unschedulable',
  detail: 'the node is cordoned',
  fix: `uncordon ${node}`,
});

const taintObstacle = (taint: Taint): Obstacle => ({
  filter: 'Taint',
  reason: 'node(s) had untolerated taint(s)',
  detail: `it does not tolerate ${formatTaint(taint)}`,
  fix: isConditionKey(taint.key)
    ? `clear the condition of the node that ${taint.key} stands for`
    : `add the toleration ${formatToleration(tolerationFor(taint))}`,
  taint,
});

/** What rules a node out whatever runs on it: its name, cordon, taints and labels. */
export function nodeFilter(spec: PodSpec): Filter {
  const named = namedNodes(spec);
  return (node) => {
    const { name } = node.metadata;
    if (named && !named.has(name)) {
      const detail = `it is tied to ${[...named].join(', ') || 'no node at all'} by name`;
      const reason = "node(s) didn't satisfy plugin(s) [NodeAffinity]";
      return [{ filter: 'NodeName', reason, detail, fix: 'take the node names out of its node affinity' }];
    }
    const taints = barringTaints(spec, taintsOf(node));
    // The node controller mirrors a cordon as a taint, which comes and goes with it.
    const obstacles = isBarredByCordon(spec, node)
      ? [cordonObstacle(name), ...taints.filter((taint) => !sameSlot(taint, cordonTaint)).map(taintObstacle)]
      : taints.map(taintObstacle);
    if (wantsNode(spec, node)) return obstacles;
    const reason = "node(s) didn't match Pod's node affinity/selector";
    const unmet = unmetRequirements(spec, node).map((requirement): Obstacle => {
      const fix = `make ${name} meet ${requirement}, or drop that requirement`;
      return { filter: 'NodeAffinity', reason, detail: `it requires ${requirement}`, fix };
    });
    return [...obstacles, ...unmet];
  };
}

/** Pods with the same signature get the same answers from `nodeFilter`. */
export const nodeFilterSignature = ({ tolerations, nodeSelector, affinity }: PodSpec): string =>
  JSON.stringify([tolerations, nodeSelector, affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution]);
