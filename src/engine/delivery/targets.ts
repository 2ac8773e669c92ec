import { baselineRevision, type Target } from '../../model/resources/delivery.ts';
import type { Stage } from '../kind/scope.ts';
import { attemptAt, failedRevision, hasFootprint, isInFlight, type Standing } from '../state/delivery-facts.ts';
import type { Ledger, Offer } from '../state/rollout-history.ts';

/** Where a cluster goes next to get what its stage offers. It never goes to an older revision this way. */
export function forwardTarget(standing: Standing, offer: Offer, ledger: Ledger): Target | undefined {
  const { revision } = offer;
  if ((failedRevision(standing, ledger) ?? 0) >= revision) return undefined;
  const intent = standing.selectedBy.includes(revision) ? 'Deliver' : 'Withdraw';
  const beginning: Target = { revision, pass: 0, intent, attempt: attemptAt(ledger, revision, standing) };
  const { wanted } = standing;
  if (!wanted || wanted.revision < revision) {
    return intent === 'Deliver' || hasFootprint(standing) ? beginning : undefined;
  }
  // Its kill switch has been released, or its labels match again.
  const isWantedAgain = wanted.intent === 'Withdraw' && standing.selectedBy.includes(wanted.revision);
  if (isWantedAgain && intent === 'Deliver') return beginning;
  return wanted.revision === revision && wanted.intent !== 'Restore'
    ? onward(standing, wanted, offer, beginning.attempt)
    : undefined;
}

/** Within the revision that it has: to the next pass, or to a new attempt at the same one. */
function onward(standing: Standing, wanted: Target, offer: Offer, attempt: number): Target | undefined {
  if (wanted.pass > offer.pass) return undefined;
  const hasNextPass = standing.progress === 'Finished' && wanted.pass < offer.pass;
  return hasNextPass ? { ...wanted, pass: wanted.pass + 1 } : retryOf(standing, attempt);
}

function retryOf({ wanted, progress, redeliver }: Standing, attempt: number): Target | undefined {
  const isStuck = progress === 'Failed' || progress === 'Stalled' || (progress === 'Finished' && redeliver);
  return wanted && isStuck && wanted.attempt !== attempt ? { ...wanted, attempt } : undefined;
}

function restoring(standing: Standing, ledger: Ledger, revision: number, undoes: number): Target {
  const pass = ledger.scope.passes.length - 1;
  return { revision, pass, intent: 'Restore', attempt: attemptAt(ledger, undoes, standing), undoes };
}

const isUndoable = ({ undoable }: Standing, { scope }: Ledger): boolean => !scope.permanent || undoable === true;

/** The rollback of a cluster that has itself failed. It waits for no slot and no other stage. */
export function recoveryTarget(standing: Standing, ledger: Ledger): Target | undefined {
  const { wanted, lastGood } = standing;
  if (!wanted || lastGood === undefined || !ledger.knows(lastGood) || ledger.scope.onFailure === 'Halt')
    return undefined;
  if (failedRevision(standing, ledger) !== wanted.revision || ledger.revocationOf(lastGood)) return undefined;
  if (standing.failure?.stays || !isUndoable(standing, ledger)) return undefined;
  const rollout = ledger.rollout(wanted.revision);
  if (rollout && ledger.isIrreversible(rollout)) return undefined;
  return restoring(standing, ledger, lastGood, wanted.revision);
}

/** Where the rollback of a whole rollout takes this cluster. One with nowhere to go stays as it is. */
export function rollbackTarget(standing: Standing, stage: Stage, ledger: Ledger): Target | undefined {
  const { wanted, lastGood, selectedBy } = standing;
  if (!wanted) return undefined;
  const retry = wanted.undoes === undefined ? undefined : retryOf(standing, attemptAt(ledger, wanted.undoes, standing));
  const revocation = ledger.revocationOf(wanted.revision) ?? ledger.revocationOf(wanted.undoes ?? wanted.revision);
  // Work in flight is turned back even if nothing of it can be undone, so that it goes no further.
  if (!revocation || !(isUndoable(standing, ledger) || isInFlight(standing))) return retry;
  const { rollback, revision: undoes } = revocation.spec;
  const choices = rollback?.to ? [rollback.to] : [lastGood, rollback && ledger.passed(stage)?.revision];
  const revision = choices.find(
    (each) =>
      each !== undefined && !ledger.revocationOf(each) && (each === baselineRevision || selectedBy.includes(each)),
  );
  return revision === undefined || revision === wanted.revision ? retry : restoring(standing, ledger, revision, undoes);
}
