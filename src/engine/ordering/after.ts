import { because, type Reason } from '../../model/reporting/reason.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { inputsEditedBy, isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

const lastPermitted = ({ steps }: ScopeState): RolloutStep | undefined =>
  steps.findLast(({ stage }) => stage.permitted);

/** When the newest revision of a track passed the last stage that it is permitted, if it has. */
function passedAt(scopeState: ScopeState): number | undefined {
  const { history, scope } = scopeState;
  const { newest } = history;
  const last = lastPermitted(scopeState);
  if (!newest || !last || isWithdrawal(newest) || history.rollbackOf(newest.spec.revision)) return undefined;
  // With several passes, a limit stops the rollout in the first.
  const pass = last.stage === scope.stages.at(-1) ? last.phaseIndex : 0;
  if (!history.hasPassed(newest, last.stage, pass)) return undefined;
  return Date.parse(history.record(newest, last.stage, pass)?.end ?? newest.metadata.creationTimestamp);
}

/** The objects of one `apply` are stored within this. */
export const oneApplyMs = 2000;

/**
 * What the rollout delivers that the track has tried, and never got through its last stage; or has halted on while the
 * rollout waited, which is all that tells of an edit of values in both.
 */
function unproven(rollout: Rollout, scopeState: ScopeState): string | undefined {
  const { history, environment } = scopeState;
  const last = lastPermitted(scopeState);
  const hasPassed = (each: Rollout) =>
    last && history.hasPassed(each, last.stage) && !history.rollbackOf(each.spec.revision);
  const since = arrivalOf(rollout) - Math.max(environment.settleMs, oneApplyMs);
  return partsOf(rollout.spec).find((part) => {
    const tries = history.rollouts.filter((each) => partsOf(each.spec).includes(part));
    return (
      tries.length > 0 &&
      (!tries.some(hasPassed) || tries.some((each) => each.status?.halt && arrivalOf(each) >= since))
    );
  });
}

const arrivalOf = ({ metadata }: Rollout): number => Date.parse(metadata.creationTimestamp);

const partsOf = ({ summary }: Rollout['spec']): string[] => summary.split(', ');

function holdAfter(change: ChangeId, { environment }: ScopeState, rollout: Rollout, now: number): Reason | undefined {
  const { exists, isEdited, scopeStates } = environment.neighbour(change);
  if (!exists) return because('AwaitingChange', `It comes after ${change}, which does not exist. Apply that.`);
  const lead = !rollout.spec.expedite && environment.lead(change);
  if (lead) {
    const message = `It starts when ${change}, the tier before it, has passed ${lead.version} or later of ${lead.what}.`;
    return because('AwaitingChange', `${message} To go ahead of it, expedite this revision.`);
  }
  const ends = scopeStates.filter(({ history }) => !history.newest?.status?.aside).map(passedAt);
  if (isEdited || ends.length === 0 || ends.includes(undefined)) {
    return because('AwaitingChange', `It starts when the newest revision of ${change} has passed its last stage.`);
  }
  const isTier = !rollout.spec.expedite && environment.isConverted();
  const [failed] = isTier ? scopeStates.flatMap((scopeState) => unproven(rollout, scopeState) ?? []) : [];
  if (failed) {
    const message = `${failed} did not pass ${change}, the tier before it. Give this tier the fix too, or expedite this revision.`;
    return because('AwaitingChange', message);
  }
  // What passed before this revision arrived may be about to be replaced, by the rest of the same commit.
  const arrival = arrivalOf(rollout);
  const settledAt = arrival + environment.settleMs;
  return environment.settleMs > 0 && now < settledAt && ends.some((end = 0) => end <= arrival + 1000)
    ? because('Settling', `It waits a moment, in case ${change} has been edited in the same commit.`, settledAt)
    : undefined;
}

/** An edit waits only for an earlier change's edit of the same Secrets or labels, which may be opened a moment later. */
function holdAfterEdit(change: ChangeId, { environment }: ScopeState, edit: Rollout, now: number): Reason | undefined {
  const unproven = environment
    .neighbour(change)
    .scopeStates.flatMap(({ edits }) => edits.flatMap(({ history }) => history.current ?? []))
    .find(
      (other) => stateOf(other) !== 'Done' && inputsEditedBy(other).some((each) => inputsEditedBy(edit).includes(each)),
    );
  if (unproven) {
    const message = `It starts when revision ${unproven.spec.revision} of ${change}, the same edit, has passed its last stage.`;
    return because('AwaitingChange', message);
  }
  const settledAt = arrivalOf(edit) + oneApplyMs;
  return now < settledAt
    ? because('Settling', `It waits a moment, in case the edit concerns ${change} too.`, settledAt)
    : undefined;
}

/** `after`: asked only until the rollout starts, so that once satisfied it stays so. */
export function holdsAfter(scopeState: ScopeState, rollout: Rollout, now: number): Reason[] {
  const hold = scopeState.edit ? holdAfterEdit : holdAfter;
  return isWithdrawal(rollout)
    ? []
    : scopeState.environment.after().flatMap((id) => hold(id, scopeState, rollout, now) ?? []);
}
