import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { hasBegun } from '../../engine/state/rollout-history.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import { listNames } from '../../model/reporting/wording.ts';
import { isWithdrawal } from '../../model/resources/rollout.ts';
import {
  type Control,
  type ControlInput,
  type Effect,
  nameOf,
  rolloutTitleOf,
  selectedClusters,
  stateForReaders,
} from './control.ts';

const howItGoes = 'The last stage goes first, and no soak, approval or maintenance window is waited for.';

/** The words promise no target, since that differs by cluster. rollback-targets.ts names them. */
const wholeRollback = ({ rollout }: ControlInput): Effect => ({
  rollout: { rollback: {} },
  preview: `Revision ${rollout.spec.revision} is taken back. ${howItGoes}`,
  message: 'Rolling back, last stage first.',
});

export const rollback: Control = (input) => {
  const { request, rollout, scopeState } = input;
  if (scopeState.history.isIrreversible(rollout))
    throw new Refused(`cannot roll back ${rolloutTitleOf(input)}: it has begun a phase that cannot be undone`);
  if (scopeState.edit) return rollbackEdit(input);
  const policy = scopeState.scope.rollback;
  if (policy?.undoes === 'WholeScope') return rollbackWholeScope(input);
  if (policy?.undoes === 'UnfinishedWork' && !rollout.spec.rollback) return rollbackUnfinishedWork(input, policy.limit);
  if (request.to !== undefined) return rollbackTo(input, request.to);
  if (rollout.spec.rollback) {
    throw new Refused(`${rolloutTitleOf(input)} is already ${stateForReaders(input)}`, {
      hint: '; to go further back, name an earlier revision with --to',
    });
  }
  const hasWayBack =
    scopeState.history.rollouts[0] !== rollout ||
    selectedClusters(input).some(({ facts }) => facts.lastGood !== undefined);
  if (!hasWayBack) {
    throw new Refused(`cannot roll back ${rolloutTitleOf(input)}: there is no earlier revision`, {
      hint: `. To stop the rollout: sluice cancel ${scopeState.change}. To withdraw the change: sluice delete ${scopeState.change}`,
    });
  }
  return wholeRollback(input);
};

function rollbackEdit(input: ControlInput): Effect {
  const { request, rollout } = input;
  if (request.to !== undefined)
    throw new Refused(
      `${rolloutTitleOf(input)} is an edit of Secrets or labels, which can only be rolled back as a whole; leave out --to`,
    );
  if (rollout.spec.rollback)
    throw new Refused(`${rolloutTitleOf(input)} is already ${stateForReaders(input)}`, {
      hint: '; to roll back an earlier revision, name it with --revision',
    });
  return {
    rollout: { rollback: {} },
    preview: `The ${rollout.spec.summary} is taken back. ${howItGoes}`,
    message: `Rolling back the ${rollout.spec.summary}, last stage first.`,
  };
}

/** Takes a scope back to where it began, however many revisions it has been through since. */
function rollbackWholeScope(input: ControlInput): Effect {
  const { request, rollout, scopeState } = input;
  if (request.to !== undefined)
    throw new Refused(`${scopeState.change} can only be rolled back to where it began; leave out --to`);
  if (scopeState.history.rollbackOf(rollout.spec.revision))
    throw new Refused(`${rolloutTitleOf(input)} is already ${stateForReaders(input)}`);
  const hasTouched = ({ facts: { wanted } }: DeliveryContext): boolean => {
    const own = wanted?.intent === 'Deliver' ? scopeState.history.rollout(wanted.revision) : undefined;
    return own !== undefined && !scopeState.history.isIrreversible(own);
  };
  if (!hasBegun(rollout) && !selectedClusters(input).some(hasTouched))
    throw new Refused(`${rolloutTitleOf(input)} has not begun, so there is nothing to roll back`);
  return wholeRollback(input);
}

/** Takes back only the work that is under way. `limit` tells the user what stays. */
function rollbackUnfinishedWork(input: ControlInput, limit: string): Effect {
  const { request, scopeState } = input;
  if (request.to !== undefined)
    throw new Refused(`${scopeState.change} cannot be rolled back to an earlier revision. ${limit}`);
  const undoable = selectedClusters(input).filter(({ facts }) => facts.undoable);
  const hasFailedBack = ({ facts }: DeliveryContext) =>
    facts.wanted?.intent === 'Restore' && facts.progress === 'Failed';
  if (undoable.length > 0 && undoable.every(hasFailedBack))
    throw new Refused(`the rollback of ${rolloutTitleOf(input)} has failed`, {
      hint: `; to retry the rollback: sluice retry ${scopeState.change}`,
    });
  if (undoable.length === 0) {
    throw new Refused(`no part of ${rolloutTitleOf(input)} can be rolled back now. ${limit}`, {
      hint: ` To stop the rollout: sluice cancel ${scopeState.change}`,
    });
  }
  const names = listNames(undoable.map(nameOf), undoable.length);
  return {
    rollout: { rollback: {} },
    preview: `Only unfinished work is taken back. ${limit}`,
    message: `Rolling back the unfinished work on ${names}. ${limit}`,
  };
}

function rollbackTo(input: ControlInput, to: number): Effect {
  const { request, rollout, scopeState } = input;
  const { history, scope } = scopeState;
  const earlier = history.rollouts.filter((each) => each.spec.revision < rollout.spec.revision && !isWithdrawal(each));
  const target = earlier.find(({ spec }) => spec.revision === to);
  if (to === rollout.spec.revision && scopeState.editRollouts().some(({ spec }) => spec.revision > to))
    throw new Refused(
      `the revisions after ${to} are edits of Secrets or labels; roll back each one with --revision instead of --to`,
    );
  if (scopeState.editRollouts().some(({ spec }) => spec.revision === to))
    throw new InvalidInput(
      `revision ${to} is an edit of Secrets or labels, which --to cannot go back to; name a revision of the change itself`,
    );
  if (!target) {
    const choices = earlier.map(({ spec }) => spec.revision).join(', ') || 'none';
    throw new InvalidInput(
      `cannot go back from ${rolloutTitleOf(input)} to revision ${to}; the earlier revisions are: ${choices}`,
    );
  }
  if (history.rollbackOf(to) && history.rollbackOf(to) !== rollout) {
    throw new Refused(`revision ${to} was itself rolled back; to roll it out again, apply its files`);
  }
  const unproven = scope.stages.find(
    (stage) =>
      !history.hasPassed(target, stage) &&
      scopeState.clustersIn(stage).where(({ wanted }) => (wanted?.revision ?? 0) > to).size > 0,
  );
  if (unproven && !request.force) {
    throw new Refused(
      `revision ${to} never passed stage ${unproven.name}. To roll that stage back to it anyway, without a soak, add --force`,
    );
  }
  return {
    rollout: { rollback: { to } },
    audited: `To revision ${to}.`,
    preview: `Every revision after ${to} is taken back. ${howItGoes}`,
    message: `Rolling back to revision ${to}, last stage first.`,
  };
}
