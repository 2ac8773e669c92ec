import { hasEnded, stateOf } from '../../engine/state/rollout-history.ts';
import type { RolloutReport } from '../../model/reporting/report.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { FailedClusters, Rollout, RolloutStatus } from '../../model/resources/rollout.ts';

/** Returns how a rollout ended, from the Rollout alone, or undefined if it has not ended. */
export function endingReportOf(rollout: Rollout): RolloutReport['ending'] {
  const { status } = rollout;
  if (!status || !hasEnded(rollout)) return undefined;
  const { halt, ending, stages } = status;
  const { failed, time = stateOf(rollout) === 'Done' ? stages.at(-1)?.end : undefined } = ending ?? {};
  const halted = halt && !halt.calledOff && `Halted in stage ${halt.stage}.`;
  const message = [halted, failed && describeFailures(failed), lastSentence(rollout, status)].filter(Boolean).join(' ');
  return { time, message, failed };
}

export function describeFailures({ count, first }: FailedClusters): string {
  const names = first.map(({ cluster }) => cluster);
  const which = count > 1 ? `. On ${names[0]}` : '';
  return `It failed on ${listNames(names, count)}${which}: ${first[0]?.message.replace(/\.?$/, '.')}`;
}

/** Most stored messages end in a command, which would by now go to another revision. */
function lastSentence({ spec }: Rollout, { state, reason, message }: RolloutStatus): string | undefined {
  if (state === 'Done') return 'Passed every stage.';
  if (state === 'Cancelled') return 'Cancelled.';
  if (state === 'Superseded') return message;
  if (spec.rollback) return `Rolled back on request${spec.rollback.to ? `, to revision ${spec.rollback.to}` : ''}.`;
  return reason === 'RolledBackByRequest' ? message : 'Rolled back.';
}
