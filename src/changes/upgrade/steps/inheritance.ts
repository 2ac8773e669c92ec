import { canonicalJson } from '../../../model/digest.ts';
import { keyOf, type Node, type Taint } from '../../../scheduling/objects.ts';
import { isLive } from '../../../scheduling/pods.ts';
import type { Snapshot } from '../../../scheduling/snapshot.ts';
import { tolerates } from '../../../scheduling/taints.ts';
import { recordPrefix, recordsOn, selectsNode } from '../../taint/plan-node.ts';
import type { Inheritance } from './marks.ts';

/**
 * The taints that policies have put on blue, for a green node that they select too. They come with each policy's record,
 * so that it can take them off again. The policy cannot do this itself, since the upgrade holds the node lock.
 */
export function inheritanceFor(green: Node, blue: readonly Node[], { pods }: Snapshot): Inheritance | undefined {
  const own = recordsOn(green);
  const records = [...new Map(blue.flatMap((node) => [...recordsOn(node)]))].filter(
    ([name, record]) => !own.has(name) && selectsNode(record, green),
  );
  if (records.length === 0) return undefined;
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
    taints: inherited.flatMap(([, { taints }]) => taints),
    annotations: Object.fromEntries(inherited.map(([name, record]) => [recordPrefix + name, canonicalJson(record)])),
  };
}
