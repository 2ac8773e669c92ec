// A cluster works on one rollout at a time, so that a failure can be put down to the rollout that caused it.

import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { openCandidate } from '../delivery/open-candidate.ts';
import type { Stage } from '../kind/scope.ts';
import type { DeliveryFacts } from '../state/delivery-facts.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';

const awaitingRevision = (revision: number): Reason =>
  because('AwaitingOtherRevision', `Waiting for this cluster to finish revision ${revision} first.`);

/**
 * Returns why an edit must wait for the revision that the cluster has begun: rendering the cluster again would finish
 * that revision too. A cluster that is stuck on a proven revision does not wait, since the edit may be the fix.
 */
function holdOnRevision({ history }: ScopeState, { stage }: Placement, whole: DeliveryFacts): Reason | undefined {
  const { wanted, progress, refresh, slot } = whole;
  const rollout = wanted && history.rollout(wanted.revision);
  if (!rollout || progress === 'Finished') return undefined;
  const isProven = wanted.intent === 'Restore' || history.hasPassed(rollout, stage, wanted.pass);
  const isStuck = progress !== 'Underway' || (refresh !== undefined && !slot);
  return isStuck && (isProven || refresh) ? undefined : awaitingRevision(wanted.revision);
}

const hasStopped = ({ spec, status }: Rollout): boolean =>
  status?.halt !== undefined || spec.cancelled === true || spec.rollback !== undefined;

/**
 * Returns why `target` must wait for the edit that the cluster is working on. That work gives way to a target that
 * includes the edit, or takes something back. While it waits or has stalled, it also gives way to a newer rollout, but
 * to an older one only if its own rollout has stopped. Otherwise two rollouts that wait for the same thing would take
 * the cluster from each other without end.
 */
function holdOnEdit(
  { scopeState }: Placement,
  { editing, slot }: DeliveryFacts,
  target: DeliveryTarget,
): Reason | undefined {
  if (!editing || editing.progress === 'Failed' || target.intent !== 'Deliver') return undefined;
  const { revision, progress } = editing;
  const isNewer = target.revision > revision;
  const includesIt = scopeState.edit
    ? target.revision === revision || scopeState.edit.spec.edit?.supersedes.includes(revision)
    : isNewer;
  if (includesIt) return undefined;
  if (progress === 'Underway' && slot) return awaitingRevision(revision);
  const rollout = (scopeState.base ?? scopeState).edits.find(({ edit }) => edit?.spec.revision === revision)?.history
    .current;
  return isNewer || !rollout || rollout.spec.paused || hasStopped(rollout) ? undefined : awaitingRevision(revision);
}

/**
 * Returns whether the edit changed clusters of an earlier stage while the revision was on trial there, and still
 * stands.
 */
function wasProvenWith(
  { edit, history, scope }: ScopeState,
  revision: Rollout,
  { scopeState, stage }: Placement,
): boolean {
  if (!edit || edit.spec.revision < revision.spec.revision) return false;
  return scope.stages.slice(0, scope.stages.indexOf(stage)).some((earlier) => {
    const { start, state, reason } = history.record(edit, earlier, 0) ?? {};
    const end = scopeState.history.record(revision, earlier, 0)?.end;
    const overlapped = start !== undefined && end !== undefined && Date.parse(start) < Date.parse(end);
    return overlapped && reason !== 'NotAffected' && (state === 'Done' || !hasStopped(edit));
  });
}

/**
 * Lists the edits that a cluster must have to get `target`. The revision may have passed the earlier stages only because
 * of those edits, so no cluster gets the one without the others.
 */
export function editsNeededFor(placement: Placement, target: DeliveryTarget): ScopeState[] {
  const { scopeState, stage } = placement;
  const revision = scopeState.history.rollout(target.revision);
  if (!revision || target.intent !== 'Deliver' || target.pass > 0 || scopeState.history.hasPassed(revision, stage, 0))
    return [];
  return scopeState.edits
    .filter((each) => wasProvenWith(each, revision, placement))
    .map((each) => scopeState.edits.find(({ edit }) => edit === each.history.newest) ?? each);
}

/** Returns whether the rollout of an edit admits the clusters of a stage now. */
export function isAdmitting(editState: ScopeState, stage: Stage): boolean {
  const open = openCandidate({ scopeState: editState, stage });
  return open !== undefined && !open.hold;
}

/**
 * Returns why a revision must wait for an edit that it needs. A cluster that has not finished its present revision
 * cannot take the edit first, and so gets both together once the edit has reached its stage.
 */
function holdOnProof(placement: Placement, whole: DeliveryFacts, target: DeliveryTarget): Reason | undefined {
  const { scopeState, stage } = placement;
  const takesBoth = holdOnRevision(scopeState, placement, whole) !== undefined;
  const missing = editsNeededFor(placement, target).find((each) => {
    const hasIt = whole.edits?.some(
      ({ revision, wanted }) => revision === each.edit?.spec.revision && wanted?.intent === 'Deliver',
    );
    return !hasIt && !each.history.passed(stage) && !(takesBoth && isAdmitting(each, stage));
  })?.edit?.spec;
  return (
    missing &&
    because(
      'AwaitingOtherRevision',
      `Waiting for revision ${missing.revision} (${missing.summary}) to reach this cluster first, because revision ${target.revision} passed the earlier stages together with that edit.`,
    )
  );
}

/** Returns why the cluster cannot turn to `target` yet, because of another rollout of the same change. */
export function holdOnOtherWork(
  placement: Placement,
  facts: DeliveryFacts,
  target: DeliveryTarget,
): Reason | undefined {
  const { whole = facts } = facts;
  const { base } = placement.scopeState;
  return (
    (base ? holdOnRevision(base, placement, whole) : holdOnProof(placement, whole, target)) ??
    holdOnEdit(placement, whole, target)
  );
}
