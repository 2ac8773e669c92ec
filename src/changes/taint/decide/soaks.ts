// How long a policy's work on one cluster spends in `stepSoak`, for the forecast.
import { isLive } from '../../../model/kubernetes/pods.ts';
import { effect } from '../../../model/kubernetes/schemas.ts';
import { taintsOf } from '../../../model/kubernetes/taints.ts';
import { sameJson } from '../../../model/values/digest.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import type { TaintPolicySpec } from '../spec/schema.ts';
import { batchSizeOf, stepSoakOf } from '../spec/settings.ts';
import type { PolicyNode } from './policy-node.ts';
import { mustMove } from './preflight.ts';

/** Returns the soaks that are ahead of the nodes. A batch soaks after each step that changes a node or evicts a pod. */
export function soaksAhead(spec: TaintPolicySpec, nodes: readonly PolicyNode[], { pods }: Snapshot): number {
  const selected = nodes.filter(({ wanted }) => wanted.length > 0);
  const due = selected.filter(({ needsSteps }) => needsSteps);
  if (due.length === 0) return 0;
  const moving = pods.filter((pod) => isLive(pod) && mustMove(pod, due[0]?.wanted ?? []));
  const toDrain = new Set(moving.map(({ spec: { nodeName } }) => nodeName));
  const size = batchSizeOf(spec, selected.length);
  let steps = 0;
  for (let first = 0; first < due.length; first += size) {
    const batch = due.slice(first, first + size);
    const changing = effect.options.filter((upTo, index) =>
      batch.some((each) => {
        const previous = effect.options[index - 1];
        return !sameJson(each.taintsAt(upTo), previous ? each.taintsAt(previous) : taintsOf(each.node));
      }),
    );
    steps += changing.length + (batch.some(({ name }) => toDrain.has(name)) ? 1 : 0);
  }
  return steps * stepSoakOf(spec);
}
