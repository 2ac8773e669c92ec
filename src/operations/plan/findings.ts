import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { Code } from '../../model/reporting/codes.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { RolloutReport } from '../../model/reporting/report.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { formatDuration } from '../../model/values/duration.ts';
import { durationOf } from '../forecast/forecast.ts';

const sources = {
  assumed: 'from --assume',
  history: 'the median of earlier rollouts',
  default: 'the default; change it with --assume',
};

/** Returns findings for what the timetable of one rollout assumes, and for why it may have no end. */
export function assumptionFindings(
  { change, revision, state, message, stages }: RolloutReport,
  stored: Cache,
  assumeMs: number | undefined,
): Finding[] {
  if (state === 'Done') return [];
  const note = (code: Code, message: string, severity: Finding['severity'] = 'Info'): Finding => ({
    severity,
    code,
    object: change,
    message,
  });
  if (['Halted', 'RolledBack', 'Cancelled'].includes(state)) {
    return [
      note(
        'RolloutStopped',
        `These files match revision ${revision}, which is ${state}. Applying them does not restart the rollout. ${message}`,
        'Warning',
      ),
    ];
  }
  const { ms, source } = durationOf(stored, change, assumeMs);
  const hasSoaks = stored
    .view(change)
    .scopeStates()[0]
    ?.scope.phases.some(({ soaksMs }) => soaksMs);
  const soaks = hasSoaks ? ', plus the soaks between its steps' : '';
  const open = stages.find(({ state, end }) => state !== 'Done' && !end);
  return [
    note(
      'DurationAssumed',
      `The timetable assumes ${formatDuration(ms)} of work on each cluster (${sources[source]})${soaks}.`,
    ),
    ...stages
      .filter((each) => each.approvalAssumed)
      .map(({ name }) => note('ApprovalAssumed', `The timetable assumes that stage ${name} is approved at once.`)),
    ...stages
      .filter((each) => each.forecast && each.reason === 'NothingToJudge')
      .map(({ message = '' }) => note('NothingToJudge', message, 'Warning')),
    ...(open ? [note('NoForecast', whyNoForecast(open), 'Warning')] : []),
  ];
}

const whyNoForecast = ({ name, reason, message = '' }: RolloutReport['stages'][number]): string =>
  reason === 'PromotionLimit'
    ? `promoteThrough stops this revision before stage ${name}. The clusters of that stage and of later ones keep what they have, whatever differences this plan shows for them.`
    : `The end of stage ${name} cannot be forecast. ${message}`.trim();

/** Warns of each late cluster that first gets its stage's passed revision, which the timetable does not show. */
export function catchUpFindings(view: ChangeView, forecast: Forecast): Finding[] {
  return view.scopeStates().flatMap((scopeState) =>
    scopeState.scope.stages.flatMap((stage) => {
      const passed = scopeState.history.rollout(scopeState.history.passed(stage)?.revision ?? 0);
      if (!passed || passed === scopeState.history.newest) return [];
      const { revision, summary } = passed.spec;
      return [...scopeState.clustersIn(stage)].flatMap((cluster): Finding[] => {
        const start = forecast.work(view.id, cluster, revision, 0)?.start;
        if (start === undefined) return [];
        const message = `${cluster} first catches up to revision ${revision} (${summary}) at ${toTimestamp(start)}, because its stage has already passed that revision.`;
        return [{ severity: 'Warning', code: 'CatchesUp', object: view.id, cluster, message }];
      });
    }),
  );
}
