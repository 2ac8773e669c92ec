// A stage needs no soak for a revision that gives its clusters just what the stage has already passed.
import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import type { Stage } from '../kind/scope.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';
import type { Tally } from '../state/tally.ts';

/**
 * Returns the `passed` to store when a cluster is admitted to other work. What the cluster has now counts only if its
 * stage has passed both the revision and every edit that it was rendered from.
 */
export function nextPassed(
  { wanted, work, edits = [], passed }: DeliveryStatus,
  { scopeState, stage }: Placement,
): DeliveryStatus['passed'] {
  if (!wanted || work?.progress !== 'Finished' || !work.digest) return passed;
  const hasPassedEdit = (revision: number): boolean =>
    scopeState.edits.some(({ history }) => history.passed(stage)?.revision === revision);
  const isProven =
    scopeState.history.passed(stage)?.revision === wanted.revision &&
    edits.every(
      (edit) => edit.wanted?.intent !== 'Deliver' || edit.revision < wanted.revision || hasPassedEdit(edit.revision),
    );
  return isProven ? { revision: wanted.revision, digest: work.digest } : passed;
}

/**
 * Returns the stage's passed revision if the revision on trial has given every cluster the same as that one did. A
 * cluster that was skipped or has failed may differ, so its stage soaks.
 */
export function unchangedSince(scopeState: ScopeState, stage: Stage, tally: Tally): number | undefined {
  const passed = scopeState.edit ? undefined : scopeState.history.passed(stage)?.revision;
  const candidate = scopeState.history.current?.spec.revision;
  const isUnchanged = tally.all.cohorts.every(
    ({ facts }) => facts.observeOnly || (facts.wanted?.revision === candidate && facts.sameAs === passed),
  );
  return isUnchanged ? passed : undefined;
}
