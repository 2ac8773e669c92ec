import { isLive } from '../../../../model/kubernetes/pods.ts';
import { keyOf, type Node, type Taint } from '../../../../model/kubernetes/schemas.ts';
import { sameTaint, taintsOf, tolerates } from '../../../../model/kubernetes/taints.ts';
import { canonicalJson } from '../../../../model/values/digest.ts';
import {
  policyRecordPrefix,
  policyRecordsOn,
  policySelectsNode,
} from '../../../../nodes/marks/decide/policy-records.ts';
import type { InheritedTaints } from '../../../../nodes/marks/decide/upgrade-marks.ts';
import { isDedicatingTaint } from '../../../../nodes/scheduling/snapshot/conventions.ts';
import type { Snapshot } from '../../../../nodes/scheduling/snapshot/snapshot.ts';

/** What dedicates all of these nodes and is no policy's: the pool's own taints, and those of a `kubectl taint`. */
export function sharedTaints(nodes: readonly Node[]): Taint[] {
  const ofPolicies = nodes.flatMap((node) => [...policyRecordsOn(node).values()].flatMap(({ taints }) => taints));
  return nodes
    .slice(0, 1)
    .flatMap(taintsOf)
    .filter((taint) => isDedicatingTaint(taint) && !ofPolicies.some(({ key }) => key === taint.key))
    .filter((taint) => nodes.every((node) => taintsOf(node).some((each) => sameTaint(each, taint))));
}

/**
 * The taints that policies have put on blue, for a green node that they select too. They come with each policy's record,
 * so that it can take them off again. The policy cannot do this itself, since the upgrade holds the node lock.
 * Of the `shared` taints it gets those whose key it lacks.
 */
export function inheritanceFor(
  green: Node,
  blue: readonly Node[],
  { pods }: Snapshot,
  shared: readonly Taint[],
): InheritedTaints | undefined {
  const own = policyRecordsOn(green);
  const records = [...new Map(blue.flatMap((node) => [...policyRecordsOn(node)]))].filter(
    ([name, record]) => !own.has(name) && policySelectsNode(record, green),
  );
  const lacking = shared.filter(({ key }) => !taintsOf(green).some((each) => each.key === key));
  if (records.length + lacking.length === 0) return undefined;
  const guests = pods.filter((pod) => pod.spec.nodeName === keyOf(green) && isLive(pod));
  // NoExecute would delete a pod that got there first, whatever its budget. The policy moves that one later.
  const harmless = (taint: Taint): Taint =>
    taint.effect === 'NoExecute' && guests.some(({ spec }) => !tolerates(spec, taint))
      ? { ...taint, effect: 'NoSchedule' }
      : taint;
  const inherited = records.map(
    ([name, record]) => [name, { ...record, cordoned: undefined, taints: record.taints.map(harmless) }] as const,
  );
  return {
    taints: [...inherited.flatMap(([, { taints }]) => taints), ...lacking.map(harmless)],
    annotations: Object.fromEntries(
      inherited.map(([name, record]) => [policyRecordPrefix + name, canonicalJson(record)]),
    ),
  };
}
