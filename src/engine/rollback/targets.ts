// This file picks the revision to which a rollback takes each cluster. last-good.ts decides each cluster's `lastGood`.

import { baselineRevision, type DeliveryTarget } from '../../model/resources/delivery.ts';
import { retryOf } from '../delivery/forward-target.ts';
import { keepsFinishedWork } from '../kind/policies.ts';
import type { Stage } from '../kind/scope.ts';
import { attemptAt, type DeliveryFacts, failedRevision, isInFlight } from '../state/delivery-facts.ts';
import type { RolloutHistory } from '../state/rollout-history.ts';

function restoreTarget(
  facts: DeliveryFacts,
  history: RolloutHistory,
  revision: number,
  undoes: number,
): DeliveryTarget {
  const pass = history.scope.phases.length - 1;
  return { revision, pass, intent: 'Restore', attempt: attemptAt(history, undoes, facts), undoes };
}

const isUndoable = ({ undoable }: DeliveryFacts, { scope }: RolloutHistory): boolean =>
  !keepsFinishedWork(scope) || undoable === true;

/**
 * Returns the target that rolls back a cluster which has itself failed: its last good revision. That waits for no slot
 * and no other stage.
 */
export function targetOfFailedCluster(facts: DeliveryFacts, history: RolloutHistory): DeliveryTarget | undefined {
  const { wanted, lastGood } = facts;
  if (!wanted || lastGood === undefined || !history.knows(lastGood) || history.scope.onFailure === 'Halt')
    return undefined;
  if (failedRevision(facts, history) !== wanted.revision || history.rollbackOf(lastGood)) return undefined;
  if (facts.failure?.stays || !isUndoable(facts, history)) return undefined;
  const rollout = history.rollout(wanted.revision);
  if (rollout && history.isIrreversible(rollout)) return undefined;
  return restoreTarget(facts, history, lastGood, wanted.revision);
}

/**
 * Returns the target to which the rollback of a whole rollout takes this cluster. That is the revision that `--to`
 * names, or else the cluster's last good revision. If the last good revision cannot be used and a user asked for the
 * rollback, it is the revision that the cluster's stage has passed. A cluster with no usable revision stays as it is.
 */
export function targetOfRolloutRollback(
  facts: DeliveryFacts,
  stage: Stage,
  history: RolloutHistory,
): DeliveryTarget | undefined {
  const { wanted, lastGood, selectedBy } = facts;
  if (!wanted) return undefined;
  const retry = wanted.undoes === undefined ? undefined : retryOf(facts, attemptAt(history, wanted.undoes, facts));
  const rolledBackBy = history.rollbackOf(wanted.revision) ?? history.rollbackOf(wanted.undoes ?? wanted.revision);
  // Work in flight is turned back even if nothing of it can be undone, so that it goes no further.
  if (!rolledBackBy || !(isUndoable(facts, history) || isInFlight(facts))) return retry;
  const { rollback, revision: undoes } = rolledBackBy.spec;
  const choices = rollback?.to ? [rollback.to] : [lastGood, rollback && history.passed(stage)?.revision];
  const revision = choices.find(
    (each) =>
      each !== undefined && !history.rollbackOf(each) && (each === baselineRevision || selectedBy.includes(each)),
  );
  return revision === undefined || revision === wanted.revision
    ? retry
    : restoreTarget(facts, history, revision, undoes);
}
