import { isDaemon } from '../../../model/kubernetes/pods.ts';
import type { Node, Pod } from '../../../model/kubernetes/schemas.ts';
import { blockingTaints } from '../../../model/kubernetes/taints.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { daemonRunsOn } from '../fit.ts';
import { isSystemPod } from '../snapshot/conventions.ts';
import { daemonWorkloads } from '../snapshot/workloads.ts';
import { type NodeChange, namesOf, type ScenarioCheck, type TaintScenario } from './scenario.ts';

const outcomeMessages = {
  Lost: (where: string) => `would lose its pods on ${where}.`,
  Stranded: (where: string) => `would keep its pods on ${where}, but never update or replace them.`,
};

const codes = {
  Lost: { system: 'SystemDaemonSetLost', other: 'DaemonSetLost' },
  Stranded: { system: 'SystemDaemonSetStranded', other: 'DaemonSetStranded' },
} as const;

function outcomeOf({ spec }: Pod, { added }: NodeChange): keyof typeof outcomeMessages | undefined {
  const blocking = blockingTaints(spec, added);
  if (blocking.length === 0) return undefined;
  return blocking.some(({ effect }) => effect === 'NoExecute') ? 'Lost' : 'Stranded';
}

const where = (nodes: readonly Node[]): string => `${counted(nodes.length, 'node')} (${namesOf(nodes)})`;

/** Returns the pods that DaemonSets have on the nodes that change, and those that they should have there. */
function daemonPods({ before, changes, affectedPods }: TaintScenario): (NodeChange & { pod: Pod })[] {
  const due = daemonWorkloads(before).flatMap(({ sample: pod }) =>
    [...changes.values()].flatMap((change) => (pod && daemonRunsOn(pod.spec, change.before) ? { ...change, pod } : [])),
  );
  return [...due, ...affectedPods.filter(({ pod }) => isDaemon(pod))];
}

export const checkDaemonSets: ScenarioCheck = (scenario) =>
  [...groupBy(daemonPods(scenario), ({ pod }) => scenario.workloads.of(pod)?.name)].flatMap(([object, placed]) => {
    const isSystem = placed.some(({ pod }) => isSystemPod(pod));
    const systemNote = isSystem
      ? ' The nodes may depend on this DaemonSet, for example for networking or storage.'
      : '';
    return [...groupBy(placed, (each) => outcomeOf(each.pod, each))].flatMap(([outcome, group]): Finding | [] => {
      if (!outcome) return [];
      return {
        severity: isSystem ? 'Blocker' : 'Warning',
        code: codes[outcome][isSystem ? 'system' : 'other'],
        object,
        message: `${object} ${outcomeMessages[outcome](where([...new Set(group.map(({ before }) => before))]))}${systemNote}`,
      };
    });
  });

export const checkNewDaemonPods: ScenarioCheck = ({ before, changes }) =>
  daemonWorkloads(before).flatMap(({ name: object, sample }): Finding | [] => {
    const gained = [...changes.values()].filter(
      (change) => sample && daemonRunsOn(sample.spec, change.after) && !daemonRunsOn(sample.spec, change.before),
    );
    if (gained.length === 0) return [];
    const message = `${object} would start pods on ${where(gained.map(({ after }) => after))}.`;
    return { severity: 'Info', code: 'DaemonSetArrives', object, message };
  });
