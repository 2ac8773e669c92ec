import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { attemptAt, type DeliveryFacts, failedRevision, isInstalled } from '../state/delivery-facts.ts';
import type { RolloutHistory, StageOffer } from '../state/rollout-history.ts';

/** Returns the target that takes a cluster toward what its stage offers. It is never an older revision. */
export function forwardTarget(
  facts: DeliveryFacts,
  offer: StageOffer,
  history: RolloutHistory,
): DeliveryTarget | undefined {
  const { revision } = offer;
  if ((failedRevision(facts, history) ?? 0) >= revision) return undefined;
  const intent = facts.selectedBy.includes(revision) ? 'Deliver' : 'Withdraw';
  const first: DeliveryTarget = { revision, pass: 0, intent, attempt: attemptAt(history, revision, facts) };
  const { wanted } = facts;
  if (!wanted || wanted.revision < revision) {
    return intent === 'Deliver' || isInstalled(facts) ? first : undefined;
  }
  // The cluster's kill switch has been released, or its labels match again.
  const isWantedAgain = wanted.intent === 'Withdraw' && facts.selectedBy.includes(wanted.revision);
  if (isWantedAgain && intent === 'Deliver') return first;
  return wanted.revision === revision && wanted.intent !== 'Restore'
    ? nextWithinRevision(facts, wanted, offer, first.attempt)
    : undefined;
}

/** Returns the next target within the cluster's revision: the next phase, or a new attempt at the same phase. */
function nextWithinRevision(
  facts: DeliveryFacts,
  wanted: DeliveryTarget,
  offer: StageOffer,
  attempt: number,
): DeliveryTarget | undefined {
  if (wanted.pass > offer.pass) return undefined;
  const hasNextPass = facts.progress === 'Finished' && wanted.pass < offer.pass;
  return hasNextPass ? { ...wanted, pass: wanted.pass + 1 } : retryOf(facts, attempt);
}

/** Returns a new attempt at the cluster's target, if its work is stuck and a retry has been asked for since. */
export function retryOf({ wanted, progress, redeliver }: DeliveryFacts, attempt: number): DeliveryTarget | undefined {
  const isStuck = progress === 'Failed' || progress === 'Stalled' || (progress === 'Finished' && redeliver);
  return wanted && isStuck && wanted.attempt !== attempt ? { ...wanted, attempt } : undefined;
}
