import { isMirror, isTerminating } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Node, type ObjectMeta, type Pod, type Taint } from '../../../model/kubernetes/schemas.ts';
import {
  formatTaint,
  missingTaints,
  secondsUntilEviction,
  taintsOf,
  tolerates,
} from '../../../model/kubernetes/taints.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { Workloads } from '../snapshot/workloads.ts';

export interface NodeChange {
  readonly before: Node;
  readonly after: Node;
  readonly added: readonly Taint[];
  readonly removed: readonly Taint[];
}

export interface TaintEviction {
  readonly pod: Pod;
  readonly afterSeconds: number;
}

/** A cluster before and after some of its nodes get other taints. */
export class TaintScenario {
  readonly before: Snapshot;
  readonly after: Snapshot;
  readonly workloads: Workloads;
  /** The nodes whose taints differ, by name. */
  readonly changes = new Map<string, NodeChange>();
  /** The taints that any node gains, without duplicates. */
  readonly added: readonly Taint[];
  /** The pods on the nodes that change. */
  readonly affectedPods: readonly (NodeChange & { pod: Pod })[];
  /** The pods that the taint-eviction controller would delete. */
  readonly evictions: readonly TaintEviction[];

  constructor(before: Snapshot, taints: ReadonlyMap<Node, readonly Taint[]>) {
    for (const [node, wanted] of taints) {
      const [added, removed] = [missingTaints(wanted, taintsOf(node)), missingTaints(taintsOf(node), wanted)];
      const after = { ...node, spec: { ...node.spec, taints: [...wanted] } };
      if (added.length + removed.length > 0) this.changes.set(keyOf(node), { before: node, after, added, removed });
    }
    this.before = before;
    this.after = { ...before, nodes: before.nodes.map((node) => this.changes.get(keyOf(node))?.after ?? node) };
    this.workloads = new Workloads(before);
    const added = [...this.changes.values()].flatMap((change) => change.added);
    this.added = [...new Map(added.map((taint) => [formatTaint(taint), taint])).values()];
    this.affectedPods = before.pods.flatMap((pod) => {
      const change = this.changes.get(pod.spec.nodeName ?? '');
      return change && !isTerminating(pod) ? { ...change, pod } : [];
    });
    this.evictions = this.affectedPods.flatMap(({ pod, ...change }) => {
      const afterSeconds = isMirror(pod) ? undefined : newDeadline(pod, change);
      return afterSeconds === undefined ? [] : { pod, afterSeconds };
    });
  }

  byWorkload(pods: readonly Pod[]): Map<string, Pod[]> {
    return groupBy(pods, (pod) => this.workloads.nameOf(pod));
  }
}

/**
 * Returns the seconds until the new taints evict a pod. A running countdown is never shortened, but a taint that is not
 * tolerated at all evicts at once.
 */
function newDeadline({ spec }: Pod, { before, after, added }: NodeChange): number | undefined {
  if (added.some((taint) => taint.effect === 'NoExecute' && !tolerates(spec, taint))) return 0;
  const isCountingDown = secondsUntilEviction(spec, taintsOf(before)) !== undefined;
  return isCountingDown ? undefined : secondsUntilEviction(spec, taintsOf(after));
}

export type ScenarioCheck = (scenario: TaintScenario) => Finding[];

export const namesOf = (objects: readonly { metadata: ObjectMeta }[]): string =>
  listNames(objects.map(keyOf), objects.length, 3);
