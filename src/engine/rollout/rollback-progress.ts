import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Rollout, RolloutState } from '../../model/resources/rollout.ts';
import { rollbackTarget } from '../delivery/targets.ts';
import type { Stage } from '../kind/scope.ts';
import { Group } from '../state/cohorts.ts';
import {
  isAvailable,
  isInFlight,
  isLeaving,
  isSkipped,
  returnsByItself,
  type Standing,
} from '../state/delivery-facts.ts';
import type { Track } from '../state/scope-state.ts';
import { awaitingRestart } from './holds.ts';

/** The clusters of a stage that still have to go back from the rollout's revision, or are on their way. */
function stillToRestore(track: Track, stage: Stage, { spec }: Rollout): Group {
  return track
    .clustersIn(stage)
    .where(
      (standing) =>
        !standing.observeOnly &&
        !isLeaving(standing) &&
        ((standing.wanted?.undoes === spec.revision && isInFlight(standing)) ||
          rollbackTarget(standing, stage, track.ledger)?.undoes === spec.revision),
    );
}

/** A rollback is urgent, so a cluster that cannot move keeps no other waiting. It follows when it can. */
const canMove = (standing: Standing): boolean => isAvailable(standing) && standing.progress !== 'Stalled';

/** Rollbacks go last stage first. */
export function holdOnRollback(track: Track, stage: Stage, rollout: Rollout): Reason | undefined {
  const later = track.stagesAfter(stage).find((each) => stillToRestore(track, each, rollout).where(canMove).size > 0);
  return later && because('LaterStageFirst', `It is rolled back once stage ${later.name} has been.`);
}

export function judgeRollback(track: Track, rollout: Rollout): { state: RolloutState; why: Reason } {
  const { revision } = rollout.spec;
  const remaining = new Group(
    track.scope.stages.flatMap(
      (stage) =>
        stillToRestore(track, stage, rollout).where((each) => canMove(each) || !isSkipped(each, rollout, stage))
          .cohorts,
    ),
  );
  if (remaining.where(canMove).size > 0) {
    return { state: 'RollingBack', why: because('RollingBack', `Still to roll back: ${remaining.names()}.`) };
  }
  const away = remaining.where((standing) => !returnsByItself(standing));
  if (away.size > 0) {
    const message = `The rollback waits for ${away.names()}. To end it without one: ${track.command('skip', `--cluster ${away.oneName()}`)}`;
    return { state: 'RollingBack', why: because('ClustersUnavailable', message) };
  }
  if (remaining.size > 0) return { state: 'RollingBack', why: awaitingRestart(remaining.names()) };
  const everyone = track.clustersIn(...track.scope.stages);
  const failed = everyone.where(({ wanted, progress }) => wanted?.undoes === revision && progress === 'Failed');
  if (failed.size > 0) {
    const message = `The rollback failed on ${failed.names()}. Edit the change, or: ${track.command('retry')}`;
    return { state: 'Halted', why: because('RollbackFailed', message) };
  }
  const stayed = everyone.where(({ wanted }) => wanted?.revision === revision);
  const remark = stayed.size > 0 ? ` With no revision to return to, these stay as they are: ${stayed.names()}.` : '';
  return { state: 'RolledBack', why: whyRolledBack(track, rollout, remark) };
}

function whyRolledBack({ scope, change, edit }: Track, { spec, status }: Rollout, remark: string): Reason {
  if (scope.entry?.deferred && scope.entry.withheld) return scope.entry.withheld;
  const retry = `sluice retry ${change}${scope.entry ? ` --scope ${scope.name}` : ''}`;
  if (!spec.rollback) {
    const failure = `It failed in stage ${status?.halt?.stage} and was rolled back everywhere.${remark}`;
    return because('TooManyFailures', scope.entry ? `${failure} To start anew: ${retry}` : failure);
  }
  const nextEdit = edit ? 'its Secrets or labels are edited again.' : 'the change is edited.';
  const end = scope.permanent || scope.entry ? `it has another goal, or: ${retry}` : nextEdit;
  return because('RolledBackByRequest', `It stays rolled back until ${end}${remark}`);
}
