// Checks whether a restart would move a workload, and at what cost.

import { labelsMatch } from '../../../../../model/expressions/selector.ts';
import { keyOf } from '../../../../../model/kubernetes/schemas.ts';
import { resolveAmount } from '../../../../../model/values/amount.ts';
import { groupBy } from '../../../../../nodes/scheduling/snapshot/collections.ts';
import type { WorkloadController } from '../../../spec/objects.ts';
import { proxyRevisionOf } from '../../istio/injection.ts';
import { type MeshWorkload, sizeOf } from '../../istio/workloads.ts';
import type { CheckContext } from '../context.ts';
import type { Violation } from '../findings.ts';

const isOptedIn = ({ checkOptions: { restart = ['Deployment'] } }: CheckContext, { kind }: MeshWorkload): boolean =>
  restart.some((each) => each === kind);

/** Returns the workloads that the migration would restart. */
const restarted = (context: CheckContext): (MeshWorkload & Pick<WorkloadController, 'spec'>)[] =>
  context.workloads.flatMap((each) =>
    each.controller && isOptedIn(context, each) && context.mustRestart(each)
      ? [{ ...each, spec: each.controller.spec }]
      : [],
  );

export function* restartBlocked(context: CheckContext): Iterable<Violation> {
  for (const { object, kind, spec } of restarted(context)) {
    const { type, rollingUpdate } = spec.updateStrategy ?? {};
    const byHand = `take ${kind} out of \`restart\` and delete its pods yourself`;
    if (spec.paused)
      yield { object, path: ['spec', 'paused'], problem: 'A paused Deployment does not restart.', fix: 'Resume it.' };
    if (type === 'OnDelete') {
      const problem = 'With OnDelete a restart replaces no pod.';
      yield { object, path: ['spec', 'updateStrategy', 'type'], problem, fix: `Use RollingUpdate, or ${byHand}.` };
    } else if (rollingUpdate?.partition) {
      const problem = 'A restart does not replace the pods below the partition.';
      yield {
        object,
        path: ['spec', 'updateStrategy', 'rollingUpdate', 'partition'],
        problem,
        fix: `Set it to 0, or ${byHand}.`,
      };
    }
  }
}

export const restartOutage = (context: CheckContext): Violation[] =>
  restarted(context)
    .filter(({ spec }) => spec.strategy?.type === 'Recreate')
    .map(({ object }) => ({
      object,
      path: ['spec', 'strategy', 'type'],
      problem: 'With Recreate a restart stops every pod before it starts one.',
      fix: 'Use RollingUpdate, or plan for the outage.',
    }));

export const singleReplica = (context: CheckContext): Violation[] =>
  restarted(context)
    .filter((each) => each.kind !== 'DaemonSet' && sizeOf(each) === 1 && each.spec.strategy?.type !== 'Recreate')
    .map(({ object, kind }) => ({
      object,
      path: ['spec', 'replicas'],
      problem: `With one replica a restart ${kind === 'Deployment' ? 'drops every connection at once' : 'is an outage'}.`,
      fix: 'Run two or more for the migration.',
    }));

/** A rolling update is bound by its own strategy, and by no disruption budget. */
export function* restartBeyondBudget(context: CheckContext): Iterable<Violation> {
  const budgets = groupBy(context.mesh.budgets, ({ metadata }) => metadata.namespace);
  for (const workload of restarted(context).filter(
    ({ kind, spec }) => kind === 'Deployment' && spec.strategy?.type !== 'Recreate',
  )) {
    const { object, namespace, template, spec } = workload;
    const size = sizeOf(workload);
    const taken = resolveAmount(spec.strategy?.rollingUpdate?.maxUnavailable ?? '25%', size, Math.floor);
    for (const budget of budgets.get(namespace) ?? []) {
      const { selector, minAvailable = 0, maxUnavailable } = budget.spec;
      const share = resolveAmount(maxUnavailable ?? minAvailable, size, Math.ceil);
      const allowed = Math.max(maxUnavailable === undefined ? size - share : share, 0);
      if (!selector || taken <= allowed || !labelsMatch(selector, template.metadata?.labels ?? {})) continue;
      yield {
        object,
        path: ['spec', 'strategy', 'rollingUpdate', 'maxUnavailable'],
        problem: `A restart takes down ${taken} at once, and ignores the budget ${keyOf(budget)}, which allows ${allowed}.`,
        fix: `Set it to ${allowed}.`,
      };
    }
  }
}

export function* proxyNotInjected(context: CheckContext): Iterable<Violation> {
  for (const workload of context.workloads.filter((each) => each.controller && context.mustRestart(each))) {
    const { object, path, template, pods } = workload;
    if (context.choiceOf(workload) || ![template, ...pods].some(proxyRevisionOf)) continue;
    yield proxyRevisionOf(template)
      ? {
          object,
          path: [...path, 'spec', 'containers'],
          problem: 'The proxy is written into the template, so a restart keeps its revision.',
          fix: 'Inject it again from the new revision, or leave injection to a label.',
        }
      : {
          object,
          path: [...path, 'metadata', 'labels'],
          problem: 'Its pods have proxies, but no label asks for one, so a restart would take it out of the mesh.',
          fix: 'Label the namespace or the template, or restart it yourself if that is meant.',
        };
  }
}

function howToRestart({ kind, namespace, controller }: MeshWorkload): string {
  if (controller)
    return `Add ${kind} to \`restart\`, or once the labels have moved: kubectl rollout restart ${kind.toLowerCase()}/${controller.metadata.name} -n ${namespace}`;
  if (kind === 'Job' || kind === 'CronJob') return 'Let it finish.';
  return kind === 'Pod'
    ? 'Once the labels have moved, create it again.'
    : `Once the labels have moved, restart its ${kind}.`;
}

export const manualRestart = (context: CheckContext): Violation[] =>
  context.workloads
    .filter((each) => !isOptedIn(context, each) && context.mustRestart(each))
    .map((each) => ({
      object: each.object,
      path: ['kind'],
      problem: 'The migration does not restart it, and cannot be finalized while its proxies use the old revision.',
      fix: howToRestart(each),
    }));
