import type { Node, Taint } from '../../../model/kubernetes/schemas.ts';

/** The scheduler runs its filters in this order. For each node it reports only the first that fails. */
const filterOrder = [
  'NodeName',
  'Cordon',
  'Taint',
  'NodeAffinity',
  'HostPort',
  'Resources',
  'VolumeLimit',
  'VolumeAffinity',
  'VolumeZone',
  'TopologySpread',
  'PodAffinity',
  'PodAntiAffinity',
  'OthersAntiAffinity',
] as const;

/** One thing that keeps a pod off a node. */
export interface SchedulingObstacle {
  readonly filter: (typeof filterOrder)[number];
  /** The reason in kube-scheduler's own words. */
  readonly reason: string;
  /** The details, which kube-scheduler does not print. */
  readonly detail: string;
  /** An instruction that would remove the obstacle. */
  readonly fix: string;
  readonly taint?: Taint;
}

export type SchedulerFilter = (node: Node) => SchedulingObstacle[];

/** Returns the reasons that the scheduler would count for a node with these obstacles, which are in filter order. */
function reportedReasons(obstacles: readonly SchedulingObstacle[]): string[] {
  const [first] = obstacles;
  if (first?.filter !== 'Resources') return first ? [first.reason] : [];
  return obstacles.filter(({ filter }) => filter === 'Resources').map(({ reason }) => reason);
}

/**
 * Returns the message of a FailedScheduling event, without its part about preemption. The entries sort as text, counts
 * included.
 */
export function summaryLine(perNode: readonly (readonly SchedulingObstacle[])[]): string {
  if (perNode.length === 0) return 'no nodes available to schedule pods';
  const counts = new Map<string, number>();
  for (const reason of perNode.flatMap(reportedReasons)) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  const entries = [...counts].map(([reason, count]) => `${count} ${reason}`).sort();
  const available = perNode.filter((obstacles) => obstacles.length === 0).length;
  return `${available}/${perNode.length} nodes are available${entries.length > 0 ? ': ' : ''}${entries.join(', ')}.`;
}
