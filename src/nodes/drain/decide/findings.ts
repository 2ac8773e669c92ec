import { conditionOf } from '../../../model/kubernetes/conditions.ts';
import { isLive, isServing } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Pod, type PodDisruptionBudget } from '../../../model/kubernetes/schemas.ts';
import type { Finding, Reason } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import type { Fit } from '../../scheduling/scheduler.ts';
import {
  allowsUnreadyEviction,
  Budgets,
  describeBudgetHealth,
  disruptionsAllowed,
  neverAllowsDisruption,
} from '../../scheduling/snapshot/budgets.ts';
import type { Snapshot } from '../../scheduling/snapshot/snapshot.ts';
import { Workloads } from '../../scheduling/snapshot/workloads.ts';
import { classifyForDrain, overlappingBudgets, protectionOf } from './filters.ts';
import type { DrainFilters } from './types.ts';

const blocker = (pod: Pod, { reason, message }: Reason): Finding => ({
  severity: 'Blocker',
  code: reason,
  object: keyOf(pod),
  message,
});

/**
 * Predicts a drain of these nodes. `findings` say what would stop or slow it, `going` are the running pods that it
 * would evict, and `replaced` are those of them that need room elsewhere.
 */
export function predictDrain(
  snapshot: Snapshot,
  nodes: ReadonlySet<string>,
  filters: DrainFilters,
  now: number,
): { findings: Finding[]; going: Pod[]; replaced: Pod[] } {
  const indexes = { workloads: new Workloads(snapshot), budgets: new Budgets(snapshot.budgets) };
  const findings: Finding[] = [];
  const going: Pod[] = [];
  for (const pod of snapshot.pods) {
    const disposition =
      isLive(pod) && nodes.has(pod.spec.nodeName ?? '') ? classifyForDrain(pod, filters, indexes) : 'Stays';
    if (disposition === 'Stays') continue;
    going.push(pod);
    const obstacles = [disposition === 'Goes' ? undefined : disposition, overlappingBudgets(pod, indexes)];
    findings.push(...obstacles.flatMap((reason) => (reason ? blocker(pod, reason) : [])));
    const protection = protectionOf(pod, now);
    if (!protection) continue;
    const message = `Pod ${keyOf(pod)} is annotated ${protection.annotation}, so a drain waits for it.`;
    findings.push({ severity: 'Warning', code: 'PodProtected', object: keyOf(pod), message });
  }
  const guarding = new Set(going.filter(isServing).flatMap((pod) => indexes.budgets.guarding(pod)));
  for (const budget of [...guarding].filter((each) => disruptionsAllowed(each) === 0)) {
    const object = keyOf(budget);
    const allowsNone = `PodDisruptionBudget ${object} (${describeBudgetHealth(budget)}) allows no disruption`;
    findings.push(
      neverAllowsDisruption(budget)
        ? {
            severity: 'Blocker',
            code: 'BudgetAllowsNoDisruption',
            object,
            message: `${allowsNone}, even when all its pods are healthy. Relax the PodDisruptionBudget, or add replicas.`,
          }
        : { severity: 'Warning', code: 'BudgetExhausted', object, message: `${allowsNone} at the moment.` },
    );
  }
  findings.push(...unreadyPodFindings(going, indexes.budgets, guarding, now));
  const isReplaced = (pod: Pod) => (indexes.workloads.of(pod)?.kind ?? 'DaemonSet') !== 'DaemonSet';
  return { findings, going, replaced: going.filter(isReplaced) };
}

/** A pod that is not ready for this long is no longer just starting. */
const startsWithinMs = 5 * 60_000;

function staysUnready(pod: Pod, now: number): boolean {
  const since = Date.parse(conditionOf(pod, 'Ready')?.lastTransitionTime ?? '');
  // A kubelet reports a container in a crash loop as terminated for part of each back-off.
  const isCrashing = pod.status?.containerStatuses?.some(
    ({ state }) => state?.waiting?.reason === 'CrashLoopBackOff' || state?.terminated?.exitCode,
  );
  return isCrashing || now - since >= startsWithinMs;
}

/** Returns a finding for each budget that refuses the eviction of a pod which is not ready. */
function unreadyPodFindings(
  going: readonly Pod[],
  budgets: Budgets,
  ofReadyPods: ReadonlySet<PodDisruptionBudget>,
  now: number,
): Finding[] {
  const unready = groupBy(
    going.filter((pod) => !isServing(pod)),
    (pod) => budgets.guarding(pod)[0],
  );
  return [...unready].flatMap(([budget, pods]): Finding | [] => {
    if (!budget || allowsUnreadyEviction(budget) || disruptionsAllowed(budget) > 0) return [];
    const stuck = pods.find((pod) => staysUnready(pod, now));
    const pod = stuck ?? pods[0];
    // A budget that also guards a ready pod has been reported, and needs a second finding only if waiting will not help.
    if (!pod || (!stuck && ofReadyPods.has(budget))) return [];
    const object = keyOf(budget);
    const message = `PodDisruptionBudget ${object} (${describeBudgetHealth(budget)}) blocks the eviction of pod ${keyOf(pod)}, although the pod is not ready. To allow such evictions, set unhealthyPodEvictionPolicy: AlwaysAllow on the PodDisruptionBudget.`;
    return stuck
      ? { severity: 'Blocker', code: 'BudgetAllowsNoDisruption', object, message }
      : { severity: 'Warning', code: 'BudgetExhausted', object, message };
  });
}

/** Returns one finding for each workload whose pods would find no node, or cannot be judged. */
export function fitFindings(fits: ReadonlyMap<Pod, Fit>, workloads: Workloads): Finding[] {
  const unplaced = [...fits].flatMap(([pod, fit]) => (fit.fits === 'Yes' ? [] : { pod, ...fit }));
  const groups = groupBy(unplaced, ({ pod, fits: verdict }) => `${verdict} ${workloads.nameOf(pod)}`);
  return [...groups.values()].flatMap(([first, ...others]): Finding | [] => {
    if (!first) return [];
    const object = keyOf(first.pod);
    const more = others.length > 0 ? ` and ${counted(others.length, 'more pod')}` : '';
    const workload = workloads.of(first.pod);
    const pods = `Pod ${object}${more}${workload ? ` of ${workload.name}` : ''}`;
    return first.fits === 'No'
      ? {
          severity: 'Blocker',
          code: 'FitsNowhere',
          object,
          message: `${pods} would not fit on any other node: ${first.why}`,
        }
      : {
          severity: 'Warning',
          code: 'FitUnknown',
          object,
          message: `${pods} may not fit on another node: ${first.why}.`,
        };
  });
}
