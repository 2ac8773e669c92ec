import { isLive } from '../../../model/kubernetes/pods.ts';
import { formatTaint, secondsUntilEviction, taintsOf } from '../../../model/kubernetes/taints.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { Scheduler } from '../scheduler.ts';
import { isConditionKey, isDedicatingTaint, taintSourceOf } from '../snapshot/conventions.ts';
import { namesOf, type ScenarioCheck } from './scenario.ts';

export const checkPreferNoSchedule: ScenarioCheck = ({ added }) =>
  added.flatMap((taint): Finding | [] => {
    if (taint.effect !== 'PreferNoSchedule') return [];
    const message = `${formatTaint(taint)} is only a preference: it evicts nothing, and any pod may still be scheduled on those nodes.`;
    return { severity: 'Info', code: 'OnlyAPreference', message };
  });

export const checkControllerTaints: ScenarioCheck = ({ changes }) => {
  const keys = [...changes.values()].flatMap(({ added, removed }) => [...added, ...removed].map(({ key }) => key));
  return [...new Set(keys)].filter(isConditionKey).map((key) => ({
    severity: 'Warning',
    code: 'ControlledTaint',
    message: `A controller sets and removes ${key} as the node's condition changes, and may undo this edit.`,
  }));
};

export const checkManagedPools: ScenarioCheck = ({ changes }) => {
  const nodes = [...changes.values()].map(({ before }) => before);
  return [...groupBy(nodes, taintSourceOf)].flatMap(([source, pool]): Finding | [] => {
    if (!source) return [];
    const message = `Nodes that replace ${namesOf(pool)} start with the taints in ${source}.`;
    return { severity: 'Info', code: 'ManagedPool', message };
  });
};

/** Reports the effects of removing taints. */
export const checkRemovedTaints: ScenarioCheck = ({ before, after, changes, affectedPods }) => {
  const freed = [...changes.values()].filter(({ removed }) => removed.length > 0);
  if (freed.length === 0) return [];
  const opened = freed.filter(
    (each) => each.removed.some(isDedicatingTaint) && !taintsOf(each.after).some(isDedicatingTaint),
  );
  const [was, is] = [new Scheduler(before), new Scheduler(after)];
  const placed = before.pods.filter(
    (pod) => isLive(pod) && !pod.spec.nodeName && was.fit(pod).fits === 'No' && is.place(pod).fits === 'Yes',
  );
  const spared = affectedPods.filter(
    ({ pod: { spec }, ...node }) =>
      secondsUntilEviction(spec, taintsOf(node.before)) &&
      secondsUntilEviction(spec, taintsOf(node.after)) === undefined,
  );
  const about = (objects: Parameters<typeof namesOf>[0], finding: Finding): Finding[] =>
    objects.length > 0 ? [{ ...finding, message: `${finding.message}: ${namesOf(objects)}.` }] : [];
  return [
    ...about(
      opened.map((each) => each.after),
      {
        severity: 'Warning',
        code: 'NodesOpened',
        message: 'These nodes would no longer be reserved for pods with a toleration',
      },
    ),
    ...about(placed, { severity: 'Info', code: 'PendingPodsFit', message: 'These Pending pods would find a node' }),
    ...about(
      spared.map(({ pod }) => pod),
      { severity: 'Info', code: 'EvictionCancelled', message: 'These pods would no longer be evicted' },
    ),
  ];
};
