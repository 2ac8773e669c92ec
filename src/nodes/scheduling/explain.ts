import { z } from 'zod';
import { unschedulableMessage } from '../../model/kubernetes/pods.ts';
import { keyOf, type Pod } from '../../model/kubernetes/schemas.ts';
import type { SchedulingObstacle } from './filters/obstacle.ts';
import { Scheduler } from './scheduler.ts';
import { isConditionKey, isStandardKey } from './snapshot/conventions.ts';
import type { Snapshot } from './snapshot/snapshot.ts';

export const podExplanation = z.object({
  pod: z.string(),
  runsOn: z.string().optional().describe('If set, the rest is about where a replacement could go.'),
  scheduler: z.string().optional().describe('What kube-scheduler last said of it.'),
  summary: z.string().describe('The same line, worked out by Sluice from the cluster as it is now.'),
  nodes: z.array(
    z.object({
      name: z.string(),
      obstacles: z.array(z.object({ reason: z.string(), detail: z.string(), fix: z.string() })),
    }),
  ),
  unknown: z.array(z.string()).describe('What the pod depends on that Sluice does not model.'),
  fix: z.object({ node: z.string(), steps: z.array(z.string()) }).optional(),
});
export type PodExplanation = z.infer<typeof podExplanation>;

/** Returns a rough score of how hard, or how unwise, it is to remove an obstacle. */
function costOfFix({ filter, taint }: SchedulingObstacle): number {
  if (taint) return isConditionKey(taint.key) ? 4 : isStandardKey(taint.key) ? 10 : 2;
  if (filter === 'Cordon') return 1;
  return filter === 'NodeName' || filter === 'VolumeAffinity' || filter === 'VolumeZone' ? 20 : 3;
}

/** Explains what keeps a pod off each node, and which node would be the easiest to fix. */
export function explainScheduling(snapshot: Snapshot, pod: Pod): PodExplanation {
  const scheduler = new Scheduler({ ...snapshot, pods: snapshot.pods.filter((other) => other !== pod) });
  const ranked = [...scheduler.obstaclesFor(pod)]
    .map(([node, obstacles]) => {
      return { name: keyOf(node), obstacles, cost: obstacles.reduce((sum, each) => sum + costOfFix(each), 0) };
    })
    .sort((a, b) => a.cost - b.cost || a.name.localeCompare(b.name));
  const [nearest] = ranked;
  const steps = [...new Set(nearest?.obstacles.map(({ fix }) => fix))];
  return {
    pod: keyOf(pod),
    runsOn: pod.spec.nodeName,
    scheduler: unschedulableMessage(pod),
    summary: scheduler.summaryFor(pod),
    nodes: ranked.map(({ name, obstacles }) => ({
      name,
      obstacles: obstacles.map(({ reason, detail, fix }) => ({ reason, detail, fix })),
    })),
    unknown: scheduler.unmodelledFeaturesOf(pod),
    fix: nearest && steps.length > 0 ? { node: nearest.name, steps } : undefined,
  };
}
