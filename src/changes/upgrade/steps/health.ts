import { counted } from '../../../model/wording.ts';
import { groupBy } from '../../../scheduling/collections.ts';
import { conditionOf, isReady, keyOf, type Node, type Pod } from '../../../scheduling/objects.ts';
import { isLive, isServing, schedulersVerdict } from '../../../scheduling/pods.ts';
import type { Snapshot } from '../../../scheduling/snapshot.ts';
import { Workloads } from '../../../scheduling/workloads.ts';

/** A workload that has fewer ready pods than it should. */
export interface Ailment {
  readonly workload: string;
  readonly since: number;
  readonly message: string;
}

export function unreadySince(object: Pod | Node): number {
  return Date.parse(conditionOf(object, 'Ready')?.lastTransitionTime ?? object.metadata.creationTimestamp ?? '') || 0;
}

export const byUnreadySince = (a: Pod | Node, b: Pod | Node): number => unreadySince(a) - unreadySince(b);

function describe(pod: Pod): string {
  const verdict = schedulersVerdict(pod);
  if (verdict !== undefined) return `${keyOf(pod)} cannot be scheduled: ${verdict}`;
  return `${keyOf(pod)} is not ready${pod.spec.nodeName ? ` on ${pod.spec.nodeName}` : ''}`;
}

/** Oldest first. Pods that run to an end are no workloads, and a node that is not Ready is not its pods' fault. */
export function ailmentsOf(snapshot: Snapshot): Ailment[] {
  const workloads = new Workloads(snapshot);
  const unreadyNodes = new Set(snapshot.nodes.filter((node) => !isReady(node)).map(keyOf));
  const lasting = snapshot.pods.filter((pod) => isLive(pod) && (pod.spec.restartPolicy ?? 'Always') === 'Always');
  const ailments = [...groupBy(lasting, (pod) => workloads.of(pod))].flatMap(([workload, pods]): Ailment | [] => {
    const isExcused = (pod: Pod) =>
      workload?.kind === 'DaemonSet' && (!pod.spec.nodeName || unreadyNodes.has(pod.spec.nodeName));
    const [oldest] = pods.filter((pod) => !isServing(pod) && !isExcused(pod)).sort(byUnreadySince);
    const ready = pods.filter(isServing).length;
    if (!workload || !oldest || ready >= (workload.replicas ?? Infinity)) return [];
    const message = `${workload.name} has ${counted(ready, 'ready pod')} of ${workload.replicas ?? pods.length}: ${describe(oldest)}`;
    return { workload: workload.name, since: unreadySince(oldest), message };
  });
  return ailments.sort((a, b) => a.since - b.since);
}

/** Only a workload that was there and whole when the upgrade began says anything about the upgrade. */
export function ailmentsSince(
  { at, ailing }: { at: number; ailing: readonly string[] },
  snapshot: Snapshot,
): Ailment[] {
  const kinds = {
    Deployment: snapshot.deployments,
    StatefulSet: snapshot.statefulSets,
    DaemonSet: snapshot.daemonSets,
  };
  const newer = Object.entries(kinds).flatMap(([kind, objects]) =>
    objects.flatMap((each) => (Date.parse(each.metadata.creationTimestamp ?? '') > at ? `${kind} ${keyOf(each)}` : [])),
  );
  const excused = new Set([...ailing, ...newer]);
  return ailmentsOf(snapshot).filter(({ workload }) => !excused.has(workload));
}
