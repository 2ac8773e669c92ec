// Says where a rollback takes each cluster. It asks the rules that will carry the rollback out.
import { forwardTarget } from '../../../engine/delivery/forward-target.ts';
import { keepsFinishedWork, rollsBackWholeScope } from '../../../engine/kind/policies.ts';
import { targetOfFailedCluster, targetOfRolloutRollback } from '../../../engine/rollback/targets.ts';
import { ClusterSet, type Cohort } from '../../../engine/state/cohorts.ts';
import { type DeliveryFacts, isInFlight, isLeaving } from '../../../engine/state/delivery-facts.ts';
import type { Placement, ScopeState } from '../../../engine/state/scope-state.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { baselineRevision, type DeliveryTarget } from '../../../model/resources/delivery.ts';
import type { ControlInput } from '../control.ts';
import { maxNamedClusters, type RollbackTarget } from '../report.ts';

type Destination = Omit<RollbackTarget, 'count' | 'clusters'>;

const summaryOf = ({ history }: ScopeState, revision: number): string | undefined =>
  history.rollout(revision)?.spec.summary;

function titleOf(scopeState: ScopeState, revision: number): string {
  const summary = summaryOf(scopeState, revision);
  return summary ? `revision ${revision} (${summary})` : `revision ${revision}`;
}

function goingBack(scopeState: ScopeState, { undoable }: DeliveryFacts, revision: number): Destination {
  const { change, scope, edit } = scopeState;
  if (edit) return { outcome: 'Removed', message: 'Loses the edit, and keeps its revision.' };
  if (keepsFinishedWork(scope)) {
    return undoable
      ? { outcome: 'PartlyUndone', message: 'The unfinished work is taken back, and the finished work stays.' }
      : { outcome: 'CannotGoBack', message: 'Cannot go back: the work stops, and what it has done stays.' };
  }
  if (revision !== baselineRevision) {
    const summary = summaryOf(scopeState, revision);
    return { outcome: 'Restored', revision, summary, message: `Goes back to ${titleOf(scopeState, revision)}.` };
  }
  const message = rollsBackWholeScope(scope)
    ? `Goes back to what it ran before ${change} began.`
    : `Loses ${change}: what Sluice added is removed, and what Sluice adopted is put back as it was.`;
  return { outcome: 'Removed', message };
}

function staying(scopeState: ScopeState, facts: DeliveryFacts): Destination {
  const { change, history, scope, edit } = scopeState;
  const { wanted } = facts;
  if (facts.observeOnly || scope.observeOnly)
    return { outcome: 'Unchanged', message: 'Stays as it is, because Sluice only observes it.' };
  if (facts.disabled) return { outcome: 'Unchanged', message: `Stays without ${change}, which is switched off there.` };
  if (isLeaving(facts)) return { outcome: 'Unchanged', message: `Loses ${change} in any case, because of its labels.` };
  if (wanted?.intent === 'Restore' && facts.progress === 'Failed')
    return { outcome: 'CannotGoBack', message: 'Cannot go back without a retry, because its rollback has failed.' };
  if (!wanted || wanted.intent === 'Withdraw' || wanted.revision === baselineRevision)
    return { outcome: 'Unchanged', message: `Stays without ${edit ? 'the edit' : change}.` };
  const { revision } = wanted;
  const kept = { revision, summary: summaryOf(scopeState, revision) };
  if (!history.rollbackOf(revision))
    return { outcome: 'Unchanged', ...kept, message: `Stays on ${titleOf(scopeState, revision)}.` };
  const cause = keepsFinishedWork(scope) ? 'finished work cannot be undone' : 'it has no earlier revision to return to';
  const message = `Cannot go back, because ${cause}. It keeps ${titleOf(scopeState, revision)}.`;
  return { outcome: 'CannotGoBack', ...kept, message };
}

/** Returns the target that the cluster will go back to, or is on its way to already. */
function restoreTargetOf({ scopeState: { history, scope }, stage }: Placement, facts: DeliveryFacts) {
  if (facts.observeOnly || scope.observeOnly || isLeaving(facts)) return undefined;
  const underWay = facts.wanted?.intent === 'Restore' && isInFlight(facts) ? facts.wanted : undefined;
  return targetOfFailedCluster(facts, history) ?? targetOfRolloutRollback(facts, stage, history) ?? underWay;
}

/** Returns the revision that the cluster's stage has passed, if the cluster is behind that one after the rollback. */
function catchUpAfter({ scopeState, stage }: Placement, facts: DeliveryFacts, target: DeliveryTarget | undefined) {
  const { history, scope } = scopeState;
  const passed = history.passed(stage);
  if (!passed || facts.observeOnly || scope.observeOnly || isLeaving(facts)) return undefined;
  const next = forwardTarget(target ? { ...facts, wanted: target, progress: 'Finished' } : facts, passed, history);
  const wanted = target ?? facts.wanted;
  const isOther = next?.revision !== wanted?.revision || next?.intent !== wanted?.intent;
  return isOther ? next : undefined;
}

function destinationOf(placement: Placement, facts: DeliveryFacts): Destination {
  const { scopeState } = placement;
  const target = restoreTargetOf(placement, facts);
  const destination = target ? goingBack(scopeState, facts, target.revision) : staying(scopeState, facts);
  const next = catchUpAfter(placement, facts, target);
  const sentences = [
    destination.message,
    next && `Its stage has passed ${titleOf(scopeState, next.revision)}, so it gets that next.`,
    target && facts.reachability === 'Unreachable' && 'This waits until the cluster is reachable.',
    target && facts.paused && 'This waits until the cluster is resumed.',
  ];
  return { ...destination, next: next?.revision, message: sentences.filter(Boolean).join(' ') };
}

const outcomeOrder: readonly RollbackTarget['outcome'][] = [
  'Restored',
  'Removed',
  'PartlyUndone',
  'CannotGoBack',
  'Unchanged',
];

/**
 * Groups a rollout's clusters by where its rollback takes them. `after` must have that rollback stored. The number of
 * groups grows with the revisions that clusters have, and not with the number of clusters.
 */
export function rollbackTargetsOf({ scopeState, rollout }: ControlInput): RollbackTarget[] {
  const groups = new Map<string, { destination: Destination; cohorts: Cohort[] }>();
  for (const stage of scopeState.scope.stages) {
    const concerned = scopeState
      .clustersIn(stage)
      .where(({ wanted, selectedBy }) => wanted !== undefined || selectedBy.includes(rollout.spec.revision));
    for (const cohort of concerned.cohorts) {
      const destination = destinationOf({ scopeState, stage }, cohort.facts);
      const group = groups.get(destination.message) ?? { destination, cohorts: [] };
      group.cohorts.push(cohort);
      groups.set(destination.message, group);
    }
  }
  return [...groups.values()]
    .map(({ destination, cohorts }) => {
      const clusters = new ClusterSet(cohorts);
      return { ...destination, count: clusters.size, clusters: clusters.first(maxNamedClusters) };
    })
    .sort((a, b) => outcomeOrder.indexOf(a.outcome) - outcomeOrder.indexOf(b.outcome) || b.count - a.count);
}

export function rollbackWarnings(targets: readonly RollbackTarget[]): string[] {
  const stuck = targets.reduce((sum, { outcome, count }) => sum + (outcome === 'CannotGoBack' ? count : 0), 0);
  return stuck > 0 ? [`${counted(stuck, 'cluster')} cannot go back.`] : [];
}
