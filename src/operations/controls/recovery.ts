import type { Situation } from '../../engine/change-view.ts';
import { hasBegun, stateOf } from '../../engine/ledger.ts';
import { hasReached, isAvailable, type Standing } from '../../engine/standing.ts';
import { InvalidInput, Refused } from '../../model/errors.ts';
import { isWithdrawal } from '../../model/rollout.ts';
import { listNames } from '../../model/wording.ts';
import { type Aim, type Control, type Effect, stageNamed, stateAsRead, titleOf } from './control.ts';

/** The clusters that --cluster or --stage name, or else all, as far as the rollout concerns them. */
function clustersAimedAt(aim: Aim): Situation[] {
  const { request, track, view, rollout, now } = aim;
  const stages = request.stage === undefined ? track.scope.stages : [stageNamed(aim, request.stage)];
  const concerned = [...track.concerned(rollout.spec.revision, stages)];
  const names = concerned.filter((name) => request.cluster === undefined || name === request.cluster);
  if (request.cluster !== undefined && names.length === 0) {
    throw new Refused(
      `${titleOf(aim)} does not go to cluster ${request.cluster}${request.stage ? ` in stage ${request.stage}` : ''}`,
    );
  }
  return names.flatMap((name) => view.situation(name, now) ?? []);
}

const nameOf = ({ cluster }: Situation): string => cluster.member.name;

const isStuck = ({ failure, progress }: Standing): boolean =>
  failure !== undefined || progress === 'Failed' || progress === 'Stalled';

export const retry: Control = (aim) => {
  const { request, rollout } = aim;
  const { spec, status } = rollout;
  // A cluster that was finished and has drifted or fallen ill since is touched only when it is named.
  const hasGoneWrong = ({ standing: { progress, health }, status }: Situation): boolean =>
    request.cluster !== undefined &&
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
  if (!track.scope.permanent) throw new Refused(`${titleOf(aim)} stays rolled back until the change is edited`);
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

export const rollback: Control = (aim) => {
  const { request, rollout, track } = aim;
  if (track.ledger.isIrreversible(rollout)) throw new Refused(`${titleOf(aim)} has begun a pass that cannot be undone`);
  if (track.scope.entry) return rollbackWhole(aim);
  if (track.scope.permanent && !rollout.spec.rollback) return rollbackUnderWay(aim);
  if (request.to !== undefined) return rollbackTo(aim, request.to);
  if (rollout.spec.rollback) {
    throw new Refused(`${titleOf(aim)} is already ${stateAsRead(aim)}; to go further back, add --to REVISION`);
  }
  const hasWayBack =
    track.ledger.rollouts[0] !== rollout ||
    clustersAimedAt(aim).some(({ standing }) => standing.lastGood !== undefined);
  if (!hasWayBack) {
    throw new Refused(
      `there is nothing before ${titleOf(aim)} to go back to. To stop it, cancel it; to remove it, delete it`,
    );
  }
  return { rollout: { rollback: {} }, message: 'Rolling back to what each cluster had before, last stage first.' };
};

/** A scope with an entry goes back to where it began, however many revisions it has been through since. */
function rollbackWhole(aim: Aim): Effect {
  const { request, rollout, track } = aim;
  if (request.to !== undefined) throw new Refused(`${track.change} goes back only to where it began; leave out --to`);
  if (track.ledger.revocationOf(rollout.spec.revision))
    throw new Refused(`${titleOf(aim)} is already ${stateAsRead(aim)}`);
  const hasTouched = ({ standing: { wanted } }: Situation): boolean => {
    const own = wanted?.intent === 'Deliver' ? track.ledger.rollout(wanted.revision) : undefined;
    return own !== undefined && !track.ledger.isIrreversible(own);
  };
  if (!hasBegun(rollout) && !clustersAimedAt(aim).some(hasTouched)) throw new Refused(`${titleOf(aim)} has not begun`);
  return { rollout: { rollback: {} }, message: 'Rolling back to what each cluster had before, last stage first.' };
}

/** Of a permanent change, only what is under way can be taken back. */
function rollbackUnderWay(aim: Aim): Effect {
  const { request, track } = aim;
  if (request.to !== undefined)
    throw new Refused(`${track.change} cannot go back to a revision. ${track.scope.permanent}`);
  const undoable = clustersAimedAt(aim).filter(({ standing }) => standing.undoable);
  const hasFailedBack = ({ standing }: Situation) =>
    standing.wanted?.intent === 'Restore' && standing.progress === 'Failed';
  if (undoable.length > 0 && undoable.every(hasFailedBack))
    throw new Refused(`the rollback of ${titleOf(aim)} has failed; to go on with it: sluice retry ${track.change}`);
  if (undoable.length === 0) {
    throw new Refused(
      `nothing of ${titleOf(aim)} can be rolled back now. ${track.scope.permanent} To stop it: sluice cancel ${track.change}`,
    );
  }
  const names = listNames(undoable.map(nameOf), undoable.length);
  return { rollout: { rollback: {} }, message: `Rolling back what is under way on ${names}. ${track.scope.permanent}` };
}

function rollbackTo(aim: Aim, to: number): Effect {
  const { request, rollout, track } = aim;
  const { ledger, scope } = track;
  const earlier = ledger.rollouts.filter((each) => each.spec.revision < rollout.spec.revision && !isWithdrawal(each));
  const target = earlier.find(({ spec }) => spec.revision === to);
  if (!target) {
    const choices = earlier.map(({ spec }) => spec.revision).join(', ') || 'none';
    throw new InvalidInput(
      `cannot go back from ${titleOf(aim)} to revision ${to}; the earlier revisions are: ${choices}`,
    );
  }
  if (ledger.revocationOf(to) && ledger.revocationOf(to) !== rollout) {
    throw new Refused(`revision ${to} was itself rolled back; to deliver it again, apply its files`);
  }
  const unproven = scope.stages.find(
    (stage) =>
      !ledger.hasPassed(target, stage) &&
      track.clustersIn(stage).where(({ wanted }) => (wanted?.revision ?? 0) > to).size > 0,
  );
  if (unproven && !request.force) {
    throw new Refused(
      `revision ${to} never passed stage ${unproven.name}. To put it there without a soak, add --force`,
    );
  }
  return {
    rollout: { rollback: { to } },
    audited: `To revision ${to}.`,
    message: `Rolling back to revision ${to}, last stage first.`,
  };
}
