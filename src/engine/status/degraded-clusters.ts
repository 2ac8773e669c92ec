// Finds the degraded clusters: those that fail, or turn unhealthy, at a revision that their stage has already passed.
// They halt no rollout.
import { ClusterSet } from '../state/cohorts.ts';
import { type DeliveryFacts, failedRevision, isInstalled } from '../state/delivery-facts.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';

/** Returns the revision that failed on the cluster although its stage has passed it. A retry or a skip ends that. */
export function failureAfterPassing(
  { scopeState: { history }, stage }: Placement,
  facts: DeliveryFacts,
): number | undefined {
  const { refresh, wanted, skipped } = facts;
  const revision = refresh === 'Failed' ? wanted?.revision : failedRevision(facts, history);
  const rollout = history.rollout(revision ?? 0);
  if (!rollout || revision === skipped || history.rollbackOf(rollout.spec.revision)) return undefined;
  return refresh === 'Failed' || history.hasPassed(rollout, stage, wanted?.pass) ? revision : undefined;
}

/**
 * Returns the revision under which the cluster is unhealthy, unless that revision is on trial and its stage is judging
 * it.
 */
function unhealthyAfterPassing(
  { scopeState: { history, edit }, stage }: Placement,
  facts: DeliveryFacts,
): number | undefined {
  const { wanted, progress, health, editing } = facts;
  if (edit || !wanted || !isInstalled(facts) || progress !== 'Finished' || editing || health !== 'Unhealthy')
    return undefined;
  const rollout = history.rollout(wanted.revision) ?? history.rollout(wanted.undoes ?? 0);
  const isOnTrial = rollout && wanted.intent === 'Deliver' && !history.hasPassed(rollout, stage, wanted.pass);
  return isOnTrial && rollout === history.current && !rollout.spec.cancelled ? undefined : rollout?.spec.revision;
}

export interface Degraded {
  readonly failed: ClusterSet;
  readonly unhealthy: ClusterSet;
  readonly all: ClusterSet;
}

/**
 * Returns a scope's degraded clusters: those at `revision`, or else at any revision. None is both failed and unhealthy.
 */
export function degradedIn(scopeState: ScopeState, revision?: number): Degraded {
  const isMeant = (found: number | undefined): boolean => found !== undefined && found === (revision ?? found);
  const inEveryStage = (test: (placement: Placement, facts: DeliveryFacts) => boolean): ClusterSet =>
    new ClusterSet(
      scopeState.scope.stages.flatMap(
        (stage) =>
          scopeState.clustersIn(stage).where((each) => !each.observeOnly && test({ scopeState, stage }, each)).cohorts,
      ),
    );
  const failed = inEveryStage((placement, facts) => isMeant(failureAfterPassing(placement, facts)));
  const unhealthy = inEveryStage(
    (placement, facts) =>
      failureAfterPassing(placement, facts) === undefined && isMeant(unhealthyAfterPassing(placement, facts)),
  );
  return { failed, unhealthy, all: new ClusterSet([...failed.cohorts, ...unhealthy.cohorts]) };
}

/**
 * Returns the degraded clusters of several states. A cluster that is degraded under a revision and an edit counts once.
 */
export function degradedInAll(scopeStates: readonly ScopeState[]): ClusterSet {
  const cohorts = scopeStates.flatMap((scopeState) => degradedIn(scopeState).all.cohorts);
  return new ClusterSet([...new Map(cohorts.map((cohort) => [cohort.clusters, cohort])).values()]);
}
