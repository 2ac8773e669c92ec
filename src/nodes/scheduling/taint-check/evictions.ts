import { isDaemon, isLive, isMirror, isServing } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Pod, type PodDisruptionBudget } from '../../../model/kubernetes/schemas.ts';
import { secondsUntilEviction } from '../../../model/kubernetes/taints.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { Budgets, disruptionsAllowed, withStatuses } from '../snapshot/budgets.ts';
import { isSystemPod } from '../snapshot/conventions.ts';
import { namesOf, type ScenarioCheck, type TaintScenario } from './scenario.ts';

/** Reports what is lost when these pods are deleted with no regard for budgets. */
export function deletionFindings(scenario: TaintScenario, deleted: readonly Pod[]): Finding[] {
  const pods = deleted.filter(isLive);
  const budgets = new Budgets(withStatuses(scenario.before));
  const movable = scenario.byWorkload(pods.filter((pod) => !isDaemon(pod)));
  const serving = scenario.byWorkload(scenario.before.pods.filter(isServing));
  return [
    ...brokenBudgets(pods, budgets),
    ...[...movable].flatMap(([name, lost]) => {
      const isBare = lost.some((pod) => !scenario.workloads.of(pod));
      return isBare ? lost.map(barePod) : workloadLosses(name, lost, serving.get(name) ?? []);
    }),
  ];
}

const barePod = (pod: Pod): Finding => ({
  severity: 'Blocker',
  code: 'BarePod',
  object: keyOf(pod),
  message: `Pod ${keyOf(pod)} has no controller, so nothing would replace it.`,
});

function brokenBudgets(pods: readonly Pod[], budgets: Budgets): Finding[] {
  const losses = new Map<PodDisruptionBudget, Pod[]>();
  for (const pod of pods.filter(isServing))
    for (const budget of budgets.covering(pod)) entryOf(losses, budget, () => []).push(pod);
  return [...losses].flatMap(([budget, lost]) => {
    const allowed = disruptionsAllowed(budget);
    if (lost.length <= allowed) return [];
    const message = `NoExecute ignores PodDisruptionBudgets. ${keyOf(budget)} allows ${counted(allowed, 'disruption')}, and would lose ${namesOf(lost)}.`;
    return { severity: 'Blocker', code: 'BudgetBroken', object: keyOf(budget), message };
  });
}

function workloadLosses(object: string, lost: readonly Pod[], serving: readonly Pod[]): Finding[] {
  const findings: Finding[] = [];
  if (lost.some(isSystemPod)) {
    const message = `${object} is a system workload, and would lose ${namesOf(lost)}.`;
    findings.push({ severity: 'Blocker', code: 'SystemPodEvicted', object, message });
  }
  if (serving.length > 0 && lost.filter(isServing).length === serving.length) {
    const message = `${object} would lose all its ready pods at once: ${namesOf(serving)}.`;
    findings.push({ severity: 'Warning', code: 'WorkloadOutage', object, message });
  }
  const withData = lost.filter(({ spec }) => spec.volumes?.some(({ emptyDir }) => emptyDir));
  if (withData.length > 0) {
    const message = `The emptyDir data of ${namesOf(withData)} would be lost.`;
    findings.push({ severity: 'Warning', code: 'LocalData', object, message });
  }
  return findings;
}

export const checkTolerationSeconds: ScenarioCheck = (scenario) => {
  const delayed = scenario.evictions.filter(({ pod, afterSeconds }) => afterSeconds > 0 && isLive(pod));
  const seconds = new Map(delayed.map(({ pod, afterSeconds }) => [pod, afterSeconds]));
  return [...scenario.byWorkload([...seconds.keys()])].map(([object, pods]) => {
    const soonest = formatDuration(1000 * Math.min(...pods.map((pod) => seconds.get(pod) ?? 0)));
    const message = `${object} tolerates the taint for only ${soonest}. The scheduler ignores that limit, so a replacement may land on a tainted node and be evicted too.`;
    return { severity: 'Warning', code: 'EvictedLater', object, message };
  });
};

export const checkStaticPods: ScenarioCheck = ({ affectedPods }) => {
  const mirrors = affectedPods.flatMap(({ pod, added }) =>
    isMirror(pod) && secondsUntilEviction(pod.spec, added) !== undefined ? pod : [],
  );
  if (mirrors.length === 0) return [];
  const message = `Static pods keep running, although their mirror pods are deleted and created again: ${namesOf(mirrors)}.`;
  return [{ severity: 'Info', code: 'StaticPod', message }];
};
