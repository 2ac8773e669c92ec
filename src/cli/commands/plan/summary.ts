// Sums up when a change reaches the fleet.
import type { Difference } from '../../../model/reporting/difference.ts';
import { clustersOf, distinct, type SummaryRow } from '../../../model/reporting/difference-summary.ts';
import type { PlanReport, StageReport } from '../../../model/reporting/report.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { dayAndTime } from '../../output.ts';
import { openClustersOf } from './timetable.ts';

export interface ChangeSummary {
  readonly title: string;
  readonly rows: readonly SummaryRow[];
}

/** Says what the change waits for, and when the last of its stages that has anything to get gets it. */
export function rowsOfTimes(change: string, differences: readonly Difference[], report: PlanReport): SummaryRow[] {
  const differing = clustersOf(differences);
  const gets = ({ clusters }: StageReport) => clusters.some(({ name }) => differing.size === 0 || differing.has(name));
  const rollouts = report.rollouts.filter((each) => each.change === change);
  const upToLast = rollouts.map(({ stages }) => stages.slice(0, stages.findLastIndex(gets) + 1));
  // A change with phases goes through the same stage once in each.
  const last = upToLast.flatMap((stages) =>
    stages.filter(({ name, state }) => name === stages.at(-1)?.name && state !== 'Done' && state !== 'Disabled'),
  );
  const needsApproval = upToLast.flat().some(({ approvalAssumed }) => approvalAssumed);
  const by = report.holdUps.find((each) => each.change === change)?.by ?? [];
  return [
    { label: 'Waits for', lines: by.length > 0 ? [listNames(by, by.length)] : [] },
    { label: 'When', lines: last.length > 0 ? [timeOf(last) + (needsApproval ? ', if approved at once' : '')] : [] },
  ].filter((row) => row.lines.length > 0);
}

function timeOf(stages: readonly StageReport[]): string {
  const names = distinct(stages.map(({ name }) => name));
  // A change without a Sequence has only this stage.
  const subject = names.join() === 'all' ? 'the fleet' : `stage ${listNames(names, names.length, 2)}`;
  const clusters = stages.flatMap(openClustersOf);
  const [starts, ends] = (['start', 'end'] as const).map((field) =>
    clusters.flatMap((each) => each[field] ?? []).sort(),
  );
  const first = clusters.length > 0 ? starts?.[0] : stages[0]?.start;
  if (!first) return `${subject} gets it at no time that can be forecast`;
  const [from, to] = [first, ends?.length === clusters.length ? ends.at(-1) : undefined].map(
    (time) => time && dayAndTime(time),
  );
  return `${subject} gets it from ${from}${to && to !== from ? ` to ${to}` : ''} UTC`;
}
