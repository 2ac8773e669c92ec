import { inputsEditedBy, type Rollout } from '../../model/resources/rollout.ts';
import { keptRevisions } from '../rollout/retention.ts';
import { stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

export interface ExpiredEdit {
  /** The edit's Rollouts, one for each scope. */
  readonly rollouts: readonly Rollout[];
  /** Clusters still run the edit, so its values must first be merged into the revisions from before it. */
  readonly merge: boolean;
}

const clustersOf = (scopeState: ScopeState) => scopeState.targetedClusters(scopeState.edit?.spec.revision ?? 0);

/** Returns whether the edit has passed every stage, and every cluster that it affects has it. */
function isEverywhere(scopeState: ScopeState): boolean {
  const { edit, history } = scopeState;
  if (!edit || stateOf(edit) !== 'Done' || history.rollbackOf(edit.spec.revision)) return false;
  return (
    clustersOf(scopeState).where(({ wanted, progress }) => wanted?.intent !== 'Deliver' || progress !== 'Finished')
      .size === 0
  );
}

/** Returns whether no cluster is rendered from the edit, or ever will be. */
function isReplaced(scopeState: ScopeState): boolean {
  const { edit, base, history } = scopeState;
  if (!edit || !base || history.current) return false;
  if (base.history.rollouts.every(({ spec }) => spec.revision > edit.spec.revision)) return true;
  const successor = base.edits.find((each) => each.edit === history.newest);
  return successor ? isEverywhere(successor) : stateOf(edit) !== 'Done' && clustersOf(scopeState).size === 0;
}

/** Returns the oldest edit, beyond the newest few, that can be deleted without changing how any cluster is rendered. */
export function expiredEdit(scopeStates: readonly ScopeState[]): ExpiredEdit | undefined {
  const all = scopeStates.flatMap(({ edits }) => edits);
  const numbers = [...new Set(all.map(({ edit }) => edit?.spec.revision ?? 0))].sort((a, b) => a - b);
  // An older edit that stays would override the merged value of an input that it shares.
  const keptInputs = new Set<string>();
  for (const revision of numbers.slice(0, -keptRevisions)) {
    const scopes = all.filter(({ edit }) => edit?.spec.revision === revision);
    const rollouts = scopes.flatMap(({ edit }) => edit ?? []);
    const inputs = rollouts.flatMap(inputsEditedBy);
    if (scopes.every(isReplaced)) return { rollouts, merge: false };
    if (scopes.every(isEverywhere) && !inputs.some((each) => keptInputs.has(each))) return { rollouts, merge: true };
    for (const each of inputs) keptInputs.add(each);
  }
  return undefined;
}
