// An earlier rollout is reported from its Rollout alone, since its clusters and its Sequence may have changed since.
import { hasEnded, stateOf } from '../../engine/state/rollout-history.ts';
import { NotFound } from '../../model/reporting/errors.ts';
import { reasonOf } from '../../model/reporting/reason.ts';
import type { ClusterState } from '../../model/reporting/report.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { RolloutInScope } from '../forecast/report-times.ts';
import { endingReportOf } from '../status/ending.ts';
import { headingOf, liveRollouts } from '../status/rollout-report.ts';
import { stateOnceStopped } from '../status/stage-state.ts';

/** Returns whether the rollout has ended and is no longer one of those that `status` shows. */
export const isEarlier = ({ scopeState, rollout }: RolloutInScope): boolean =>
  hasEnded(rollout) && !liveRollouts(scopeState).includes(rollout);

/** The recorded counts are for all clusters, so a caller that asks about some of them sets `withCounts` to false. */
export function earlierRolloutOf(rollout: Rollout, { withCounts }: { withCounts: boolean }) {
  const { metadata, spec, status = { state: 'Pending', stages: [] } } = rollout;
  const recorded = withCounts ? status.ending?.stages : undefined;
  const ending = endingReportOf(rollout);
  const stages = status.stages.map((record) => {
    const { name, pass, start, end } = record;
    const counts: Partial<Record<ClusterState, number>> =
      recorded?.find((each) => each.name === name && each.pass === pass)?.counts ?? {};
    const isUndone = record.state === 'Done' && counts.RolledBack !== undefined && status.state === 'RolledBack';
    return {
      name,
      pass,
      state: isUndone ? ('RolledBack' as const) : stateOnceStopped(status, record),
      start,
      end,
      ...reasonOf(record.state === 'Done' ? record : undefined),
      count: Object.values(counts).reduce((sum, count) => sum + count, 0),
      counts,
      approval: spec.approved?.includes(name) ? ('Given' as const) : undefined,
      soak: { businessDays: 0, ms: 0 },
      gates: [],
      gating: {},
    };
  });
  return {
    ...headingOf(rollout),
    state: stateOf(rollout),
    reason: status.reason,
    message: ending?.message,
    expedited: spec.expedite?.reason,
    ending,
    created: metadata.creationTimestamp,
    current: false,
    earlier: recorded ? ('Recorded' as const) : ('NotRecorded' as const),
    aside: status.aside,
    stages,
  };
}

/** Returns the failed clusters of one stage, as far as the rollout's ending names them. */
export function recordedFailuresIn({ spec, status }: Rollout, { stage }: { stage: string }) {
  const known = [...new Set(status?.stages.map(({ name }) => name))];
  if (!known.includes(stage))
    throw new NotFound(`revision ${spec.revision} of ${spec.change} had no stage "${stage}"; ${suggest(stage, known)}`);
  return (status?.ending?.failed?.first ?? [])
    .filter((each) => each.stage === stage)
    .map(({ cluster, message }) => ({ name: cluster, state: 'Failed' as const, message, units: [], gates: [] }));
}
