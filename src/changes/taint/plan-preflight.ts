import { acknowledged, type Finding } from '../../model/reporting/reason.ts';
import { consequences, gravestFirst } from '../../nodes/scheduling/check/consequences.ts';
import { daemonSets } from '../../nodes/scheduling/check/daemons.ts';
import { deletionFindings } from '../../nodes/scheduling/check/evictions.ts';
import { everyWorker, templates } from '../../nodes/scheduling/check/placement.ts';
import { namesOf, Scenario } from '../../nodes/scheduling/check/scenario.ts';
import { foreseeDrain } from '../../nodes/scheduling/drain/findings.ts';
import type { DrainFilters } from '../../nodes/scheduling/drain/types.ts';
import type { Effect, Pod, Taint } from '../../nodes/scheduling/objects.ts';
import { isDaemon, isLive } from '../../nodes/scheduling/pods.ts';
import type { Snapshot } from '../../nodes/scheduling/snapshot.ts';
import { cordonTaint, secondsUntilEviction, tolerates } from '../../nodes/scheduling/taints.ts';
import type { PolicyNode } from './plan-node.ts';
import type { TaintPolicySpec } from './schema.ts';

/** Whether the final taints would have the pod deleted at once. Those are the pods that are moved first. */
export const mustMove = (pod: Pod, taints: readonly Taint[]): boolean =>
  !isDaemon(pod) && secondsUntilEviction(pod.spec, taints) === 0;

/** It must move, and yet the taints of the NoSchedule step would let its replacement onto the same nodes. */
const slipsBack = (pod: Pod, taints: readonly Taint[]): boolean =>
  mustMove(pod, taints) &&
  taints.every((each) => each.effect === 'PreferNoSchedule' || tolerates(pod.spec, { ...each, effect: 'NoSchedule' }));

export const drainFilters = (taints: readonly Taint[], { acknowledge = [] }: TaintPolicySpec): DrainFilters => ({
  force: acknowledge.includes('BarePod'),
  deleteEmptyDirData: acknowledge.includes('LocalData'),
  moves: (pod) => mustMove(pod, taints),
});

/** What would go wrong on the way to the policy's taints on these nodes. An acknowledged blocker is a warning. */
export function preflight(
  snapshot: Snapshot,
  nodes: readonly PolicyNode[],
  spec: TaintPolicySpec,
  now: number,
): Finding[] {
  const scenarioAt = (upTo: Effect) =>
    new Scenario(snapshot, new Map(nodes.map((each) => [each.node, each.taintsAt(upTo)])));
  const final = scenarioAt('NoExecute');
  const taints = nodes[0]?.wanted ?? [];
  const moves = (pod: Pod) => mustMove(pod, taints);
  const lasting = consequences(final);
  const unmoved = final.doomed.flatMap(({ pod }) => (moves(pod) ? [] : pod));
  const findings = [
    ...conflicts(nodes),
    ...lasting,
    ...foreseeDrain(snapshot, new Set(final.changes.keys()), { moves }, now).findings,
    ...deletionFindings(final, unmoved).map(blockingOnData),
    ...returning(final, taints),
    ...(taints.some(({ effect }) => effect === 'NoExecute') ? onTheWay(scenarioAt('NoSchedule'), lasting) : []),
  ];
  return gravestFirst(acknowledged(findings, spec));
}

/** A pod that is moved blocks if it has an emptyDir. So must one that Kubernetes deletes after its tolerationSeconds. */
const blockingOnData = (finding: Finding): Finding =>
  finding.code === 'LocalData' ? { ...finding, severity: 'Blocker' } : finding;

export function conflicts(nodes: readonly PolicyNode[]): Finding[] {
  const [first, ...others] = nodes.flatMap(({ conflict }) => conflict ?? []);
  if (!first) return [];
  const message = `${first}${others.length > 0 ? `, and likewise for ${others.length} more` : ''}. Remove that taint, or narrow nodeSelector.`;
  return [{ severity: 'Blocker', code: 'TaintConflict', message }];
}

/** A toleration for NoExecute alone does not cover the NoSchedule that comes before it. */
function onTheWay(halfway: Scenario, lasting: readonly Finding[]): Finding[] {
  const subjectOf = ({ code, object }: Finding) => `${code.replace(/Lost|Stranded/, '')} ${object}`;
  const known = new Set(lasting.map(subjectOf));
  return [everyWorker, daemonSets, templates]
    .flatMap((check) => check(halfway))
    .filter((each) => !known.has(subjectOf(each)))
    .map((each) => ({
      ...each,
      code: 'IntermediateEffect',
      message: `While the nodes are at NoSchedule, on the way to NoExecute: ${each.message} A toleration without an effect covers both.`,
    }));
}

function returning(scenario: Scenario, taints: readonly Taint[]): Finding[] {
  const pods = scenario.doomed
    .map(({ pod }) => pod)
    .filter((pod) => isLive(pod) && slipsBack(pod, taints) && tolerates(pod.spec, cordonTaint));
  return [...scenario.byWorkload(pods.filter((pod) => scenario.workloads.of(pod)))].map(([object, found]) => ({
    severity: 'Blocker',
    code: 'PodWouldReturn',
    object,
    message: `${object} tolerates NoSchedule and cordons, so replacements for ${namesOf(found)} may land on the same nodes, where NoExecute would delete them whatever their budget.`,
  }));
}
