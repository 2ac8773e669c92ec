import { conditionOf, isReady } from '../../../model/kubernetes/conditions.ts';
import { isLive, isServing, unschedulableMessage } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Node, type Pod } from '../../../model/kubernetes/schemas.ts';
import { groupBy } from '../../../model/values/maps.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import { type Workload, Workloads } from '../../../nodes/scheduling/snapshot/workloads.ts';

/** This limit keeps the checkpoint small in a cluster where much is broken. */
const maxBaselineWorkloads = 500;

/** A shortage of pods has this as `since` if no object in the cluster says when it began. */
const undated = Infinity;

/** A workload that has fewer ready pods than it should. */
export interface UnhealthyWorkload {
  readonly workload: string;
  readonly since: number;
  readonly message: string;
}

export function unreadySince(object: Pod | Node): number {
  return Date.parse(conditionOf(object, 'Ready')?.lastTransitionTime ?? object.metadata.creationTimestamp ?? '') || 0;
}

export const byUnreadySince = (a: Pod | Node, b: Pod | Node): number => unreadySince(a) - unreadySince(b);

function describe(pod: Pod): string {
  const verdict = unschedulableMessage(pod);
  if (verdict !== undefined) return `pod ${keyOf(pod)} cannot be scheduled: ${verdict}`;
  return `pod ${keyOf(pod)} is not ready${pod.spec.nodeName ? ` on ${pod.spec.nodeName}` : ''}`;
}

/** A workload's shortage of ready pods, with its causes. */
interface Shortage {
  readonly workload: Workload;
  readonly pods: readonly Pod[];
  readonly ready: number;
  /** Why each missing pod is not ready, and since when, oldest first. The list is never empty. */
  readonly causes: readonly { readonly since: number; readonly message: string }[];
}

/** Returns, by workload, why its controller cannot create pods, as when admission has begun to refuse them. */
function creationFailures({ deployments, replicaSets }: Snapshot): Map<string, Shortage['causes'][number]> {
  const kinds = Object.entries({ Deployment: deployments, ReplicaSet: replicaSets });
  return new Map(
    kinds.flatMap(([kind, objects]) =>
      objects.flatMap((each) => {
        const { status, lastTransitionTime = '', message } = conditionOf(each, 'ReplicaFailure') ?? {};
        const cause = { since: Date.parse(lastTransitionTime) || 0, message: `its pods cannot be created: ${message}` };
        return status === 'True' ? [[`${kind} ${keyOf(each)}`, cause] as const] : [];
      }),
    ),
  );
}

/**
 * Returns the StatefulSets and DaemonSets that have fewer pods than they should. Unlike a Deployment, they have no
 * condition that says why, or since when.
 */
function workloadsMissingPods(snapshot: Snapshot, workloads: Workloads): string[] {
  const existing = groupBy(snapshot.pods, (pod) => workloads.of(pod)?.name);
  const wanted = [
    ...snapshot.statefulSets.map((each) => [`StatefulSet ${keyOf(each)}`, each.spec.replicas ?? 1] as const),
    ...snapshot.daemonSets.map((each) => [`DaemonSet ${keyOf(each)}`, each.status?.desiredNumberScheduled] as const),
  ];
  return wanted.flatMap(([name, count = 0]) => ((existing.get(name)?.length ?? 0) < count ? name : []));
}

/**
 * Finds the workloads that are short of ready pods. Pods that run to completion are ignored, and so are a DaemonSet's
 * pods on nodes that are not Ready.
 */
function shortagesOf(snapshot: Snapshot): Shortage[] {
  const workloads = new Workloads(snapshot);
  const failures = creationFailures(snapshot);
  for (const name of workloadsMissingPods(snapshot, workloads))
    failures.set(name, { since: undated, message: 'some of its pods have not been created' });
  const unreadyNodes = new Set(snapshot.nodes.filter((node) => !isReady(node)).map(keyOf));
  const lasting = snapshot.pods.filter((pod) => isLive(pod) && (pod.spec.restartPolicy ?? 'Always') === 'Always');
  const podsOf = groupBy(lasting, (pod) => workloads.of(pod));
  return [...new Set([...workloads.all, ...podsOf.keys()])].flatMap((workload): Shortage | [] => {
    if (!workload) return [];
    const pods = podsOf.get(workload) ?? [];
    const isExcused = (pod: Pod) =>
      workload.kind === 'DaemonSet' && (!pod.spec.nodeName || unreadyNodes.has(pod.spec.nodeName));
    const causes = pods
      .filter((pod) => !isServing(pod) && !isExcused(pod))
      .map((pod) => ({ since: unreadySince(pod), message: describe(pod) }))
      .concat(failures.get(workload.name) ?? [])
      .sort((a, b) => a.since - b.since);
    const ready = pods.filter(isServing).length;
    return causes.length > 0 && ready < (workload.replicas ?? Infinity) ? { workload, pods, ready, causes } : [];
  });
}

/** The workloads that were short of pods when an upgrade began. */
export interface UpgradeBaseline {
  readonly ailing: readonly string[];
  /**
   * The number of pods of each such workload that had been ready for a while. A workload without any, as in a crash
   * loop, is left out.
   */
  readonly steadyPods?: Readonly<Record<string, number>>;
}

export function upgradeBaselineOf(snapshot: Snapshot, steadyBefore: number): UpgradeBaseline {
  const shortages = shortagesOf(snapshot).slice(0, maxBaselineWorkloads);
  const isSteady = (pod: Pod): boolean => isServing(pod) && unreadySince(pod) <= steadyBefore;
  const steady = shortages.map(({ workload, pods }) => [workload.name, pods.filter(isSteady).length] as const);
  return {
    ailing: shortages.map(({ workload }) => workload.name),
    steadyPods: Object.fromEntries(steady.filter(([, count]) => count > 0)),
  };
}

/**
 * Returns what took an already unhealthy workload below the steady pods that it had at the start, if it is below them.
 */
function causeOfWorsening({ workload: { name, replicas }, ready, causes }: Shortage, { steadyPods }: UpgradeBaseline) {
  // The size of a DaemonSet changes with the nodes, so only the loss of its last pod counts.
  const lost = Math.min(steadyPods?.[name] ?? 0, replicas ?? 1) - ready;
  return lost > 0 ? causes.slice(-lost)[0] : undefined;
}

/**
 * Returns why a workload that had all its pods at `startedAt` now lacks some. An extra pod may have been unready for
 * much longer, as in a stuck rollout, and says nothing about when the shortage began.
 */
function causeOfShortage({ workload: { replicas = Infinity }, ready, causes }: Shortage, startedAt: number) {
  const [cause] = causes.slice(ready - replicas);
  return cause && cause.since < startedAt ? { ...cause, since: undated } : cause;
}

/**
 * Returns the workloads that existed when the upgrade began and are worse off now. The one that has been so longest is
 * first.
 */
export function unhealthyWorkloadsSince(
  start: UpgradeBaseline & { at: number },
  snapshot: Snapshot,
): UnhealthyWorkload[] {
  const kinds = {
    Deployment: snapshot.deployments,
    StatefulSet: snapshot.statefulSets,
    DaemonSet: snapshot.daemonSets,
  };
  const isNewer = ({ creationTimestamp = '' }: Pod['metadata']): boolean => Date.parse(creationTimestamp) > start.at;
  const newer = new Set(
    Object.entries(kinds).flatMap(([kind, objects]) =>
      objects.flatMap((each) => (isNewer(each.metadata) ? `${kind} ${keyOf(each)}` : [])),
    ),
  );
  const ailing = new Set(start.ailing);
  const unhealthyWorkloads = shortagesOf(snapshot).flatMap((shortage): UnhealthyWorkload | [] => {
    const { workload, pods, ready } = shortage;
    const cause = ailing.has(workload.name) ? causeOfWorsening(shortage, start) : causeOfShortage(shortage, start.at);
    if (!cause || newer.has(workload.name)) return [];
    const message = `${workload.name} has ${ready} of ${workload.replicas ?? pods.length} pods ready: ${cause.message}`;
    return { workload: workload.name, since: cause.since, message };
  });
  return unhealthyWorkloads.sort((a, b) => a.since - b.since);
}

/** Counts each undated shortage from when Sluice first saw it. Pass the returned `shortSince` in again as `seen`. */
export function dateShortages(
  found: readonly UnhealthyWorkload[],
  seen: Readonly<Record<string, number>> | undefined,
  now: number,
) {
  const times = found
    .filter(({ since }) => since === undated)
    .slice(0, maxBaselineWorkloads)
    .map(({ workload }) => [workload, seen?.[workload] ?? now] as const);
  const shortSince = Object.fromEntries(times);
  const dated = found.map((each) => ({ ...each, since: shortSince[each.workload] ?? each.since }));
  return {
    unhealthyWorkloads: dated.sort((a, b) => a.since - b.since),
    shortSince: times.length > 0 ? shortSince : undefined,
  };
}
