// Checks how many pods a restart takes down at once.

import { labelsMatch } from '../../../../../model/expressions/selector.ts';
import { keyOf } from '../../../../../model/kubernetes/schemas.ts';
import { counted, listNames } from '../../../../../model/reporting/wording.ts';
import type { FieldPath } from '../../../../../model/resources/resource.ts';
import { resolveAmount } from '../../../../../model/values/amount.ts';
import { groupBy } from '../../../../../model/values/maps.ts';
import type { Mesh } from '../../../spec/objects.ts';
import { type MeshWorkload, sizeOf } from '../../istio/workloads.ts';
import type { CheckContext } from '../context.ts';
import type { Violation } from '../findings.ts';
import { type RestartedWorkload, restarted } from './restarts.ts';

const isRecreate = ({ spec }: RestartedWorkload): boolean => spec.strategy?.type === 'Recreate';

/** Returns how many pods the workload's controller lets be unavailable, with Kubernetes' defaults and rounding. */
function takenDownAtOnce(workload: RestartedWorkload): number {
  const { kind, spec } = workload;
  const size = sizeOf(workload);
  if (isRecreate(workload)) return size;
  const { maxUnavailable, maxSurge } = (spec.strategy ?? spec.updateStrategy)?.rollingUpdate ?? {};
  const isDeployment = kind === 'Deployment';
  const unavailable = resolveAmount(
    maxUnavailable ?? (isDeployment ? '25%' : 1),
    size,
    kind === 'DaemonSet' ? Math.ceil : Math.floor,
  );
  const surge = resolveAmount(maxSurge ?? (isDeployment ? '25%' : 0), size, Math.ceil);
  // A rollout that may add no pod has to remove one.
  return Math.min(Math.max(unavailable, surge > 0 ? 0 : 1), size);
}

const maxUnavailablePath = ({ kind }: MeshWorkload): FieldPath => [
  'spec',
  kind === 'Deployment' ? 'strategy' : 'updateStrategy',
  'rollingUpdate',
  'maxUnavailable',
];

const stopsEveryPod = (workload: RestartedWorkload): boolean =>
  workload.kind === 'Deployment' && sizeOf(workload) > 0 && takenDownAtOnce(workload) === sizeOf(workload);

export const restartOutage = (context: CheckContext): Violation[] =>
  restarted(context)
    .filter(stopsEveryPod)
    .map((each) =>
      isRecreate(each)
        ? {
            object: each.object,
            path: ['spec', 'strategy', 'type'],
            problem: 'With Recreate, a restart stops every pod before it starts a new one.',
            fix: 'Use RollingUpdate, or acknowledge RestartOutage to accept the outage.',
          }
        : {
            object: each.object,
            path: maxUnavailablePath(each),
            problem: 'This rolling update may stop every pod before a new one is ready.',
            fix: 'Set maxUnavailable to 0 and maxSurge to 1, or acknowledge RestartOutage to accept the outage.',
          },
    );

export const singleReplica = (context: CheckContext): Violation[] =>
  restarted(context)
    .filter((each) => each.kind !== 'DaemonSet' && sizeOf(each) === 1 && !stopsEveryPod(each))
    .map(({ object, kind }) => ({
      object,
      path: ['spec', 'replicas'],
      problem: `With one replica, a restart ${kind === 'Deployment' ? 'drops every connection at once' : 'causes an outage'}.`,
      fix: 'Run two or more replicas during the migration.',
    }));

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);

function allowedBy({ spec: { minAvailable = 0, maxUnavailable } }: Mesh['budgets'][number], size: number): number {
  const share = resolveAmount(maxUnavailable ?? minAvailable, size, Math.ceil);
  return Math.max(maxUnavailable === undefined ? size - share : share, 0);
}

/**
 * A rollout is bound by its own strategy, and by no disruption budget. The workloads under one budget count together,
 * since one wave may restart them all.
 */
export function* restartBeyondBudget(context: CheckContext): Iterable<Violation> {
  const disruptive = restarted(context).filter((each) => takenDownAtOnce(each) > 0);
  const byNamespace = groupBy(disruptive, ({ namespace }) => namespace);
  for (const budget of context.mesh.budgets) {
    const { namespace = '' } = budget.metadata;
    const { selector } = budget.spec;
    const isGuarded = ({ template }: MeshWorkload): boolean =>
      selector !== undefined && labelsMatch(selector, template.metadata?.labels ?? {});
    const guarded = byNamespace.get(namespace)?.filter(isGuarded) ?? [];
    if (guarded.length === 0) continue;
    const size = sum(context.workloadsIn(namespace).filter(isGuarded).map(sizeOf));
    const allowed = allowedBy(budget, size);
    const taken = sum(guarded.map(takenDownAtOnce));
    if (taken <= allowed) continue;
    const restart =
      guarded.length > 1
        ? `Restarting ${listNames(
            guarded.map(({ name }) => name),
            guarded.length,
          )} in one wave`
        : 'A restart';
    for (const workload of guarded) {
      yield {
        object: workload.object,
        path: isRecreate(workload) ? ['spec', 'strategy', 'type'] : maxUnavailablePath(workload),
        problem: `${restart} takes down ${counted(taken, 'pod')} at once, and ignores PodDisruptionBudget ${keyOf(budget)}, which allows ${allowed}.`,
        fix: 'Make the rollout take down fewer pods, loosen the budget, or acknowledge RestartBeyondBudget.',
      };
    }
  }
}
