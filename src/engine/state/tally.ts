import type { Rollout } from '../../model/resources/rollout.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { heldBySwitch } from '../ordering/dependencies.ts';
import type { ClusterSet } from './cohorts.ts';
import {
  type DeliveryFacts,
  failedRevision,
  hasReached,
  isAvailable,
  isInFlight,
  isLeaving,
  isSkipped,
  isTargetedBy,
} from './delivery-facts.ts';
import type { RolloutHistory } from './rollout-history.ts';

/** How one cluster bears on one step of one rollout. */
export type StageOutcome =
  /** Not finished, whether admitted or not. */
  | 'pending'
  /** Not finished, but its driver says that it counts toward the soak. */
  | 'settling'
  | 'healthy'
  | 'unhealthy'
  /** Healthy, but not as it was delivered. */
  | 'drifted'
  /** Healthy, but a gate has no answer or a bad one. */
  | 'gated'
  /** Finished, but not seen by this process. */
  | 'unobserved'
  /** Unreachable, or paused before it finished. */
  | 'unavailable'
  | 'skipped'
  | 'failed';

export interface Tally {
  readonly all: ClusterSet;
  of(...bearings: StageOutcome[]): ClusterSet;
  /** Clusters that failed, and have been skipped or told to try again since. */
  readonly pardoned: number;
  readonly maxFailures: number;
}

function bearingOnceFinished({ health, drifted, gating }: DeliveryFacts): StageOutcome {
  if (health !== 'Healthy') return health === 'Unhealthy' ? 'unhealthy' : 'unobserved';
  if (drifted) return 'drifted';
  return gating === 'Holding' ? 'gated' : 'healthy';
}

function bearingOf(
  facts: DeliveryFacts,
  rollout: Rollout,
  { stage, phaseIndex }: RolloutStep,
  history: RolloutHistory,
): StageOutcome {
  const { revision } = rollout.spec;
  const finished = hasReached(facts, revision, phaseIndex) && facts.reachability !== 'Unreachable';
  if (facts.observeOnly) return 'skipped';
  if (isSkipped(facts, rollout, stage))
    return finished && bearingOnceFinished(facts) === 'healthy' ? 'healthy' : 'skipped';
  if (failedRevision(facts, history) === revision) return 'failed';
  // A rollout that starts again may find a cluster in a later pass, which is where its health is judged.
  const isInLaterPass = facts.wanted?.revision === revision && facts.wanted.pass > phaseIndex;
  if (finished) return isInLaterPass ? 'healthy' : bearingOnceFinished(facts);
  return bearingUnfinished(facts, revision, phaseIndex);
}

function bearingUnfinished(facts: DeliveryFacts, revision: number, phaseIndex: number): StageOutcome {
  // One kill switch must not hold back the whole fleet's rollouts of every addon that depends on it.
  if (heldBySwitch(facts) && !isInFlight(facts) && facts.selectedBy.includes(revision)) return 'skipped';
  if (!isAvailable(facts)) return 'unavailable';
  const isAtStep = facts.wanted?.revision === revision && facts.wanted.pass === phaseIndex;
  if (!isAtStep || !facts.soaking || facts.health !== 'Healthy') return 'pending';
  return facts.gating === 'Holding' ? 'gated' : 'settling';
}

export function tallyOf(clusters: ClusterSet, rollout: Rollout, step: RolloutStep, history: RolloutHistory): Tally {
  const { revision } = rollout.spec;
  const all = clusters.where((facts) => isTargetedBy(facts, revision) && !isLeaving(facts));
  const bearings = new Map(all.cohorts.map(({ facts }) => [facts, bearingOf(facts, rollout, step, history)]));
  return {
    all,
    of: (...wanted) => all.where((facts) => wanted.some((bearing) => bearings.get(facts) === bearing)),
    pardoned: all.where((facts) => facts.failure?.revision === revision && bearings.get(facts) !== 'failed').size,
    maxFailures: resolveAmount(step.stage.maxFailures, all.size, Math.floor),
  };
}

export const isOverBudget = (tally: Tally): boolean => tally.of('failed').size > tally.maxFailures;
