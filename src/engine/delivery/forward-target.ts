import { baselineRevision, type DeliveryTarget } from '../../model/resources/delivery.ts';
import type { Stage } from '../kind/scope.ts';
import { attemptAt, type DeliveryFacts, failedRevision, isInFlight, isInstalled } from '../state/delivery-facts.ts';
import type { Offer, RolloutHistory } from '../state/rollout-history.ts';

/** Where a cluster goes next to get what its stage offers. It never goes to an older revision this way. */
export function forwardTarget(facts: DeliveryFacts, offer: Offer, history: RolloutHistory): DeliveryTarget | undefined {
  const { revision } = offer;
  if ((failedRevision(facts, history) ?? 0) >= revision) return undefined;
  const intent = facts.selectedBy.includes(revision) ? 'Deliver' : 'Withdraw';
  const beginning: DeliveryTarget = { revision, pass: 0, intent, attempt: attemptAt(history, revision, facts) };
  const { wanted } = facts;
  if (!wanted || wanted.revision < revision) {
    return intent === 'Deliver' || isInstalled(facts) ? beginning : undefined;
  }
  // Its kill switch has been released, or its labels match again.
  const isWantedAgain = wanted.intent === 'Withdraw' && facts.selectedBy.includes(wanted.revision);
  if (isWantedAgain && intent === 'Deliver') return beginning;
  return wanted.revision === revision && wanted.intent !== 'Restore'
    ? onward(facts, wanted, offer, beginning.attempt)
    : undefined;
}

/** Within the revision that it has: to the next pass, or to a new attempt at the same one. */
function onward(
  facts: DeliveryFacts,
  wanted: DeliveryTarget,
  offer: Offer,
  attempt: number,
): DeliveryTarget | undefined {
  if (wanted.pass > offer.pass) return undefined;
  const hasNextPass = facts.progress === 'Finished' && wanted.pass < offer.pass;
  return hasNextPass ? { ...wanted, pass: wanted.pass + 1 } : retryOf(facts, attempt);
}

function retryOf({ wanted, progress, redeliver }: DeliveryFacts, attempt: number): DeliveryTarget | undefined {
  const isStuck = progress === 'Failed' || progress === 'Stalled' || (progress === 'Finished' && redeliver);
  return wanted && isStuck && wanted.attempt !== attempt ? { ...wanted, attempt } : undefined;
}

function restoring(facts: DeliveryFacts, history: RolloutHistory, revision: number, undoes: number): DeliveryTarget {
  const pass = history.scope.phases.length - 1;
  return { revision, pass, intent: 'Restore', attempt: attemptAt(history, undoes, facts), undoes };
}

const isUndoable = ({ undoable }: DeliveryFacts, { scope }: RolloutHistory): boolean =>
  !scope.permanent || undoable === true;

/** The rollback of a cluster that has itself failed. It waits for no slot and no other stage. */
export function recoveryTarget(facts: DeliveryFacts, history: RolloutHistory): DeliveryTarget | undefined {
  const { wanted, lastGood } = facts;
  if (!wanted || lastGood === undefined || !history.knows(lastGood) || history.scope.onFailure === 'Halt')
    return undefined;
  if (failedRevision(facts, history) !== wanted.revision || history.rollbackOf(lastGood)) return undefined;
  if (facts.failure?.stays || !isUndoable(facts, history)) return undefined;
  const rollout = history.rollout(wanted.revision);
  if (rollout && history.isIrreversible(rollout)) return undefined;
  return restoring(facts, history, lastGood, wanted.revision);
}

/** Where the rollback of a whole rollout takes this cluster. One with nowhere to go stays as it is. */
export function rollbackTarget(
  facts: DeliveryFacts,
  stage: Stage,
  history: RolloutHistory,
): DeliveryTarget | undefined {
  const { wanted, lastGood, selectedBy } = facts;
  if (!wanted) return undefined;
  const retry = wanted.undoes === undefined ? undefined : retryOf(facts, attemptAt(history, wanted.undoes, facts));
  const revocation = history.rollbackOf(wanted.revision) ?? history.rollbackOf(wanted.undoes ?? wanted.revision);
  // Work in flight is turned back even if nothing of it can be undone, so that it goes no further.
  if (!revocation || !(isUndoable(facts, history) || isInFlight(facts))) return retry;
  const { rollback, revision: undoes } = revocation.spec;
  const choices = rollback?.to ? [rollback.to] : [lastGood, rollback && history.passed(stage)?.revision];
  const revision = choices.find(
    (each) =>
      each !== undefined && !history.rollbackOf(each) && (each === baselineRevision || selectedBy.includes(each)),
  );
  return revision === undefined || revision === wanted.revision ? retry : restoring(facts, history, revision, undoes);
}
