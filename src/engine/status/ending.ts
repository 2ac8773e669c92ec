// Keeps a Rollout's `status.ending`. Deliveries move on to the next revision, so nothing else tells how a rollout ended.
import type { ClusterState } from '../../model/reporting/report.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { Ending, FailedClusters, Rollout, RolloutStatus } from '../../model/resources/rollout.ts';
import { type ChangeView, deliveryStatusIn } from '../cache/change-view.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { type DeliveryFacts, hasReached, isSkipped } from '../state/delivery-facts.ts';
import { hasBegun, hasEnded, stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

const mostNamed = 5;

interface EndingInput {
  readonly view: ChangeView;
  readonly scopeState: ScopeState;
  readonly now: number;
}

/** Returns the record that the rollout should have together with its `next` status. */
export function advanceEnding(input: EndingInput, rollout: Rollout, next: RolloutStatus): Ending | undefined {
  const { current, newest, rollouts } = input.scopeState.history;
  const before = rollout.status?.ending;
  if (rollout === current || rollout === newest) {
    if (!hasEnded({ ...rollout, status: next })) return undefined;
    return next.state === stateOf(rollout) ? before : endingNow(input, rollout);
  }
  if (before || hasEnded(rollout)) return before;
  const isOvertaken = [...rollouts, newest ?? rollout].some(
    (other) => other.spec.revision > rollout.spec.revision && hasBegun(other),
  );
  // Once a newer revision has begun, the Deliveries no longer tell of this one.
  return isOvertaken ? undefined : endingNow(input, rollout);
}

function endingNow({ view, scopeState, now }: EndingInput, rollout: Rollout): Ending {
  const stages = scopeState.steps.map((step) => {
    const counts: Record<string, number> = {};
    for (const { facts, clusters } of scopeState.targetedClusters(rollout.spec.revision, [step.stage]).cohorts) {
      const state = stateAtEnd(facts, rollout, step);
      counts[state] = (counts[state] ?? 0) + clusters.size;
    }
    return { name: step.stage.name, pass: step.phase.name, counts };
  });
  return { time: toTimestamp(now), stages, failed: failedClustersOf(view, scopeState, rollout.spec.revision) };
}

/** Returns a cluster's state under this rollout. Its directive cannot tell, since that is for the current rollout. */
function stateAtEnd(facts: DeliveryFacts, rollout: Rollout, step: RolloutStep): ClusterState {
  const { revision } = rollout.spec;
  const { wanted, progress, failure, health } = facts;
  if (facts.disabled) return 'Disabled';
  if (wanted?.undoes === revision) {
    if (progress === 'Underway') return 'RollingBack';
    return progress === 'Failed' || progress === 'Stalled' ? progress : 'RolledBack';
  }
  if (failure?.revision === revision) return 'Failed';
  if (hasReached(facts, revision, step.phaseIndex)) return health === 'Unhealthy' ? health : 'Done';
  return stateWhileUnfinished(facts, rollout, step);
}

function stateWhileUnfinished(facts: DeliveryFacts, rollout: Rollout, step: RolloutStep): ClusterState {
  if (isSkipped(facts, rollout, step.stage)) return 'Skipped';
  if (facts.reachability === 'Unreachable') return 'Unreachable';
  if (facts.paused) return 'Paused';
  if (facts.wanted?.revision !== rollout.spec.revision || facts.wanted.pass !== step.phaseIndex) return 'Waiting';
  return facts.progress === 'Stalled' ? 'Stalled' : 'Working';
}

/** Returns the clusters on which a revision has failed, with the messages of the first few. */
export function failedClustersOf(
  view: ChangeView,
  scopeState: ScopeState,
  revision: number,
): FailedClusters | undefined {
  const byStage = scopeState.scope.stages.map((stage) => ({
    stage: stage.name,
    failed: scopeState.clustersIn(stage).where(({ failure }) => failure?.revision === revision),
  }));
  const first = byStage
    .flatMap(({ stage, failed }) => failed.first(mostNamed).map((cluster) => ({ cluster, stage })))
    .slice(0, mostNamed)
    .map((each) => ({ ...each, message: deliveryStatusIn(view, scopeState, each.cluster)?.failure?.message ?? '' }));
  return first.length > 0 ? { count: byStage.reduce((sum, { failed }) => sum + failed.size, 0), first } : undefined;
}
