import type { Rollout } from '../../model/resources/rollout.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import type { RolloutStep } from '../kind/scope.ts';
import type { ClusterSet } from './cohorts.ts';
import {
  type DeliveryFacts,
  disabledDependency,
  failedRevision,
  hasReached,
  isAvailable,
  isInFlight,
  isLeaving,
  isSkipped,
  isTargetedBy,
} from './delivery-facts.ts';
import type { RolloutHistory } from './rollout-history.ts';

/** What one cluster counts as in one step of one rollout. */
export type StageOutcome =
  /** The cluster has not finished, whether it has been admitted or not. */
  | 'pending'
  /** The cluster has not finished, but its driver says that it counts toward the soak. */
  | 'soakingUnfinished'
  | 'healthy'
  | 'unhealthy'
  /** The cluster is healthy, but someone has changed what was delivered. */
  | 'drifted'
  /** The cluster is healthy, but a gate has no answer or a bad one. */
  | 'gated'
  /** The cluster has finished, but this process has not seen its health. */
  | 'unobserved'
  /** The cluster is unreachable, or was paused before it finished. */
  | 'unavailable'
  | 'skipped'
  | 'failed';

/** The clusters of one step of one rollout, sorted by their outcome. */
export interface Tally {
  readonly all: ClusterSet;
  of(...outcomes: StageOutcome[]): ClusterSet;
  /** How many clusters have failed, and have since been skipped or told to try again. */
  readonly retriedOrSkipped: number;
  readonly maxFailures: number;
}

function outcomeOnceFinished({ health, drifted, gating }: DeliveryFacts): StageOutcome {
  if (health !== 'Healthy') return health === 'Unhealthy' ? 'unhealthy' : 'unobserved';
  if (drifted) return 'drifted';
  return gating === 'Holding' ? 'gated' : 'healthy';
}

function outcomeOf(
  facts: DeliveryFacts,
  rollout: Rollout,
  { stage, phaseIndex }: RolloutStep,
  history: RolloutHistory,
): StageOutcome {
  const { revision } = rollout.spec;
  const finished = hasReached(facts, revision, phaseIndex) && facts.reachability !== 'Unreachable';
  if (facts.observeOnly) return 'skipped';
  if (isSkipped(facts, rollout, stage))
    return finished && outcomeOnceFinished(facts) === 'healthy' ? 'healthy' : 'skipped';
  if (failedRevision(facts, history) === revision) return 'failed';
  // A rollout that starts again may find a cluster in a later phase, which is where its health is judged.
  const isInLaterPhase = facts.wanted?.revision === revision && facts.wanted.pass > phaseIndex;
  if (finished) return isInLaterPhase ? 'healthy' : outcomeOnceFinished(facts);
  return outcomeWhileUnfinished(facts, revision, phaseIndex);
}

function outcomeWhileUnfinished(facts: DeliveryFacts, revision: number, phaseIndex: number): StageOutcome {
  // One kill switch must not hold back the whole fleet's rollouts of every addon that depends on it.
  if (disabledDependency(facts) && !isInFlight(facts) && facts.selectedBy.includes(revision)) return 'skipped';
  if (!isAvailable(facts)) return 'unavailable';
  const isAtStep = facts.wanted?.revision === revision && facts.wanted.pass === phaseIndex;
  if (!isAtStep || !facts.soaking || facts.health !== 'Healthy') return 'pending';
  return facts.gating === 'Holding' ? 'gated' : 'soakingUnfinished';
}

export function tallyOf(clusters: ClusterSet, rollout: Rollout, step: RolloutStep, history: RolloutHistory): Tally {
  const { revision } = rollout.spec;
  const all = clusters.where((facts) => isTargetedBy(facts, revision) && !isLeaving(facts));
  const outcomes = new Map(all.cohorts.map(({ facts }) => [facts, outcomeOf(facts, rollout, step, history)]));
  return {
    all,
    of: (...wanted) => all.where((facts) => wanted.some((outcome) => outcomes.get(facts) === outcome)),
    retriedOrSkipped: all.where((facts) => facts.failure?.revision === revision && outcomes.get(facts) !== 'failed')
      .size,
    maxFailures: resolveAmount(step.stage.maxFailures, all.size, Math.floor),
  };
}

export const isOverBudget = (tally: Tally): boolean => tally.of('failed').size > tally.maxFailures;
