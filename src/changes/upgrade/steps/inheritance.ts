import { canonicalJson } from '../../../model/values/digest.ts';
import { isDedication } from '../../../nodes/scheduling/conventions.ts';
import { keyOf, type Node, type Taint } from '../../../nodes/scheduling/objects.ts';
import { isLive } from '../../../nodes/scheduling/pods.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot.ts';
import { sameTaint, taintsOf, tolerates } from '../../../nodes/scheduling/taints.ts';
import { recordPrefix, recordsOn, selectsNode } from '../../taint/plan-node.ts';
import type { Inheritance } from './marks.ts';

/** What dedicates all of these nodes and is no policy's: the pool's own taints, and those of a `kubectl taint`. */
export function sharedTaints(nodes: readonly Node[]): Taint[] {
  const ofPolicies = nodes.flatMap((node) => [...recordsOn(node).values()].flatMap(({ taints }) => taints));
  return nodes
    .slice(0, 1)
    .flatMap(taintsOf)
    .filter((taint) => isDedication(taint) && !ofPolicies.some(({ key }) => key === taint.key))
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
): Inheritance | undefined {
  const own = recordsOn(green);
  const records = [...new Map(blue.flatMap((node) => [...recordsOn(node)]))].filter(
    ([name, record]) => !own.has(name) && selectsNode(record, green),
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
    annotations: Object.fromEntries(inherited.map(([name, record]) => [recordPrefix + name, canonicalJson(record)])),
  };
}
