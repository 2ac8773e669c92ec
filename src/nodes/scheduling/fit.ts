import { keyOf, type Node, type Pod, type PodSpec } from '../../model/kubernetes/schemas.ts';
import { blockingTaints, taintsOf } from '../../model/kubernetes/taints.ts';
import { matchesNodeAffinity } from './filters/node-affinity.ts';
import { requestsOf } from './filters/requests.ts';
import { type Fit, Scheduler } from './scheduler.ts';
import { byKey } from './snapshot/collections.ts';
import type { Snapshot } from './snapshot/snapshot.ts';
import { daemonWorkloads } from './snapshot/workloads.ts';

/** Returns a node like `model` that does not exist yet, and is healthy, uncordoned and empty. */
export function cloneNode(model: Node, name: string): Node {
  const labels = { ...model.metadata.labels, 'kubernetes.io/hostname': name };
  const taints = taintsOf(model).filter(({ key }) => !key.startsWith('node.kubernetes.io/'));
  return { metadata: { name, labels }, spec: { taints }, status: { allocatable: model.status?.allocatable } };
}

/** Returns whether a DaemonSet with pods like this would start one on the node. */
export const daemonRunsOn = (spec: PodSpec, node: Node): boolean =>
  (!spec.nodeName || spec.nodeName === node.metadata.name) &&
  matchesNodeAffinity(spec, node) &&
  blockingTaints(spec, taintsOf(node)).length === 0;

/**
 * Returns whether replacements for `pods` would all find room on the nodes `onto`, once the pods themselves have gone.
 * A node in `onto` stands in for the snapshot's node of that name. Any other is new, and first gets its DaemonSets'
 * pods. The most important and then the largest pods go first, each to the first node that fits. The real scheduler
 * spreads pods out, so where room is tight it may do worse.
 */
export function fitPods(snapshot: Snapshot, pods: readonly Pod[], onto: readonly Node[]): Map<Pod, Fit> {
  const leaving = new Set(pods.map(keyOf));
  const existing = byKey(snapshot.nodes);
  const daemons = daemonWorkloads(snapshot).flatMap(({ sample }) => sample ?? []);
  const arrivals = onto
    .filter((node) => !existing.has(keyOf(node)))
    .flatMap((node) =>
      daemons
        .filter(({ spec }) => daemonRunsOn(spec, node))
        .map((pod) => ({ ...pod, spec: { ...pod.spec, nodeName: node.metadata.name } })),
    );
  const nodes = [...byKey([...snapshot.nodes, ...onto]).values()];
  const staying = snapshot.pods.filter((pod) => !leaving.has(keyOf(pod)));
  const scheduler = new Scheduler({ ...snapshot, nodes, pods: [...staying, ...arrivals] }, onto);

  const fits = new Map(inPlacingOrder(pods).map((pod) => [pod, scheduler.place(pod)]));
  // A pod may have been refused because a pod that it depends on was placed after it, so it gets a second try.
  for (const [pod, { fits: verdict }] of fits) {
    const dependsOnOthers = pod.spec.affinity?.podAffinity ?? pod.spec.topologySpreadConstraints;
    if (verdict === 'No' && dependsOnOthers) fits.set(pod, scheduler.place(pod));
  }
  return fits;
}

function inPlacingOrder(pods: readonly Pod[]): Pod[] {
  const sized = pods.map((pod) => {
    const requests = requestsOf(pod);
    return {
      pod,
      priority: pod.spec.priority ?? 0,
      cpu: requests.get('cpu') ?? 0,
      memory: requests.get('memory') ?? 0,
    };
  });
  return sized.sort((a, b) => b.priority - a.priority || b.cpu - a.cpu || b.memory - a.memory).map(({ pod }) => pod);
}
