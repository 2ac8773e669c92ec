import type { Situation } from '../../engine/cache/change-view.ts';
import { hasReached, isAvailable, type Standing } from '../../engine/state/delivery-facts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import { listNames } from '../../model/reporting/wording.ts';
import { type Aim, type Control, clustersAimedAt, type Effect, nameOf, stateAsRead, titleOf } from './control.ts';

const isStuck = ({ failure, progress }: Standing): boolean =>
  failure !== undefined || progress === 'Failed' || progress === 'Stalled';

export const retry: Control = (aim) => {
  const { request, rollout } = aim;
  const { spec, status } = rollout;
  // A cluster that was finished and has drifted or fallen ill since is touched only when it is named.
  const hasGoneWrong = ({ standing: { progress, health }, status }: Situation): boolean =>
    request.cluster !== undefined &&
    !aim.track.edit &&
    progress === 'Finished' &&
    (health === 'Unhealthy' || status.note?.reason === 'Drifted');
  const stuck = clustersAimedAt(aim).filter(
    (each) => isStuck(each.standing) || each.standing.leftOut || hasGoneWrong(each),
  );
  const canRestore = stuck.some(
    ({ standing: { wanted, health, progress } }) =>
      wanted?.intent === 'Restore' && health !== 'Healthy' && !(aim.track.scope.entry && progress === 'Finished'),
  );
  if (aim.track.ledger.isCalledOff(rollout) && !canRestore) return startAnew(aim);
  if (spec.rollback && !canRestore) return deliverAgain(aim);
  // Lifting the halt would start the whole scope again, which is not what a stuck rollback needs.
  if (canRestore && aim.track.scope.entry) return retrying(stuck, hasGoneWrong);
  const isForWhole = request.cluster === undefined && request.stage === undefined;
  if (isForWhole && (status?.halt || spec.cancelled)) {
    return {
      rollout: { retries: (spec.retries ?? 0) + 1, cancelled: undefined },
      message: 'It goes on, and tries its failed clusters again.',
    };
  }
  if (status?.halt?.rollBackAll) requireWhole(aim);
  if (stuck.length === 0) throw new Refused(`nothing to retry: ${request.cluster ?? titleOf(aim)} has not failed`);
  return retrying(stuck, hasGoneWrong);
};

function retrying(stuck: readonly Situation[], hasGoneWrong: (each: Situation) => boolean): Effect {
  return {
    deliveries: new Map(
      stuck.map((each) => [
        nameOf(each),
        { retries: each.standing.retries + 1, redeliver: hasGoneWrong(each) || undefined, skip: undefined },
      ]),
    ),
    message: `Trying again on ${listNames(stuck.map(nameOf), stuck.length)}.`,
  };
}

function requireWhole(aim: Aim): void {
  if (aim.request.cluster !== undefined || aim.request.stage !== undefined)
    throw new Refused(`${titleOf(aim)} was rolled back everywhere; retry it whole, without --cluster or --stage`);
}

function startAnew(aim: Aim): Effect {
  const { rollout, track } = aim;
  const { deferred, withheld } = track.scope.entry ?? {};
  if (deferred) throw new Refused(withheld?.message ?? `${titleOf(aim)} is deferred`);
  if (stateOf(rollout) !== 'RolledBack') throw new Refused(`${titleOf(aim)} is still rolling back`);
  requireWhole(aim);
  return {
    rollout: { rollback: undefined, retries: (rollout.spec.retries ?? 0) + 1 },
    message: 'It starts again from the first stage.',
  };
}

/** A permanent change names a goal, which is no less right after the cause of its rollback has been mended. */
function deliverAgain(aim: Aim): Effect {
  const { track } = aim;
  const subject = track.edit ? 'its Secrets or labels are edited again' : 'the change is edited';
  if (!track.scope.permanent) throw new Refused(`${titleOf(aim)} stays rolled back until ${subject}`);
  if (stateAsRead(aim) === 'RollingBack') throw new Refused(`${titleOf(aim)} is still rolling back`);
  requireWhole(aim);
  return { rollout: { again: true }, message: 'It starts again from the first stage, as a new revision.' };
}

export const skip: Control = (aim) => {
  const { request, rollout, track } = aim;
  const { revision } = rollout.spec;
  if (request.cluster === undefined && request.stage === undefined) {
    throw new InvalidInput('say what to skip: --cluster NAME, or --stage NAME for all of its unfinished clusters');
  }
  const isFine = (standing: Standing): boolean =>
    hasReached(standing, revision, track.scope.passes.length - 1) &&
    standing.health === 'Healthy' &&
    !standing.drifted &&
    standing.gating !== 'Holding' &&
    standing.reachability !== 'Unreachable';
  const skipped = clustersAimedAt(aim).filter(
    ({ standing }) => !isFine(standing) || stateAsRead(aim) === 'RollingBack',
  );
  if (skipped.length === 0)
    throw new Refused(
      `nothing to skip: ${request.cluster ?? `every cluster of stage ${request.stage}`} is done and healthy`,
    );
  const names = listNames(skipped.map(nameOf), skipped.length);
  return {
    stage: request.stage,
    deliveries: new Map(
      skipped.map((each) => [nameOf(each), { skip: { revision, leaveOut: isAvailable(each.standing) } }]),
    ),
    message: `It no longer waits for ${names}. A skipped cluster that has not failed catches up with its stage later; to prevent that, pause the cluster.`,
  };
};
