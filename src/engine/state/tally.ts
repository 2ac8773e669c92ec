import type { Rollout } from '../../model/resources/rollout.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import type { Step } from '../kind/scope.ts';
import { heldBySwitch } from '../ordering/dependencies.ts';
import type { Group } from './cohorts.ts';
import {
  failedRevision,
  hasReached,
  isAvailable,
  isInFlight,
  isLeaving,
  isSkipped,
  type Standing,
  takesPart,
} from './delivery-facts.ts';
import type { Ledger } from './rollout-history.ts';

/** How one cluster bears on one step of one rollout. */
export type Bearing =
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
  readonly all: Group;
  of(...bearings: Bearing[]): Group;
  /** Clusters that failed, and have been skipped or told to try again since. */
  readonly pardoned: number;
  readonly maxFailures: number;
}

function bearingOnceFinished({ health, drifted, gating }: Standing): Bearing {
  if (health !== 'Healthy') return health === 'Unhealthy' ? 'unhealthy' : 'unobserved';
  if (drifted) return 'drifted';
  return gating === 'Holding' ? 'gated' : 'healthy';
}

function bearingOf(standing: Standing, rollout: Rollout, { stage, passIndex }: Step, ledger: Ledger): Bearing {
  const { revision } = rollout.spec;
  const finished = hasReached(standing, revision, passIndex) && standing.reachability !== 'Unreachable';
  if (standing.observeOnly) return 'skipped';
  if (isSkipped(standing, rollout, stage))
    return finished && bearingOnceFinished(standing) === 'healthy' ? 'healthy' : 'skipped';
  if (failedRevision(standing, ledger) === revision) return 'failed';
  // A rollout that starts again may find a cluster in a later pass, which is where its health is judged.
  const isInLaterPass = standing.wanted?.revision === revision && standing.wanted.pass > passIndex;
  if (finished) return isInLaterPass ? 'healthy' : bearingOnceFinished(standing);
  return bearingUnfinished(standing, revision, passIndex);
}

function bearingUnfinished(standing: Standing, revision: number, passIndex: number): Bearing {
  // One kill switch must not hold back the whole fleet's rollouts of every addon that depends on it.
  if (heldBySwitch(standing) && !isInFlight(standing) && standing.selectedBy.includes(revision)) return 'skipped';
  if (!isAvailable(standing)) return 'unavailable';
  const isAtStep = standing.wanted?.revision === revision && standing.wanted.pass === passIndex;
  if (!isAtStep || !standing.soaking || standing.health !== 'Healthy') return 'pending';
  return standing.gating === 'Holding' ? 'gated' : 'settling';
}

export function tallyOf(clusters: Group, rollout: Rollout, step: Step, ledger: Ledger): Tally {
  const { revision } = rollout.spec;
  const all = clusters.where((standing) => takesPart(standing, revision) && !isLeaving(standing));
  const bearings = new Map(all.cohorts.map(({ standing }) => [standing, bearingOf(standing, rollout, step, ledger)]));
  return {
    all,
    of: (...wanted) => all.where((standing) => wanted.some((bearing) => bearings.get(standing) === bearing)),
    pardoned: all.where((standing) => standing.failure?.revision === revision && bearings.get(standing) !== 'failed')
      .size,
    maxFailures: resolveAmount(step.stage.maxFailures, all.size, Math.floor),
  };
}

export const isOverBudget = (tally: Tally): boolean => tally.of('failed').size > tally.maxFailures;
