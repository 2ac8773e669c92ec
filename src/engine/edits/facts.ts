import type { Labelled } from '../../model/expressions/expression.ts';
import type { Delivery } from '../../model/resources/delivery.ts';
import { type DeliveryFacts, type EditFacts, failureFactsOf } from '../state/delivery-facts.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { editsOn, inputsOf, rendersDifferently } from './inputs.ts';

/**
 * Returns the cluster's facts under each edit that concerns it. Only an edit later than its revision can concern it.
 */
function editFactsOf(scopeState: ScopeState, cluster: Labelled, { spec, status }: Partial<Delivery>): EditFacts[] {
  const revision =
    status?.wanted?.intent === 'Withdraw' ? undefined : scopeState.history.rollout(status?.wanted?.revision ?? 0);
  if (!revision) return [];
  const edits = scopeState.editRollouts().filter((edit) => edit.spec.revision > revision.spec.revision);
  const present = editsOn(status, edits);
  const inputs = inputsOf({ cluster, spec }, revision, present);
  return edits.flatMap((edit): EditFacts[] => {
    const number = edit.spec.revision;
    const withIt = edits.filter((each) => each === edit || present.includes(each));
    // A cluster that has a superseded edit is judged again, since that edit was never proven.
    const affected =
      !present.includes(edit) &&
      (present.some((each) => edit.spec.edit?.supersedes.includes(each.spec.revision)) ||
        rendersDifferently(revision, inputs, inputsOf({ cluster, spec }, revision, withIt)));
    const record = status?.edits?.find((each) => each.revision === number);
    if (!affected && !record?.wanted) return [];
    const controls = spec?.edits?.find((each) => each.revision === number);
    return [{ revision: number, affected, wanted: record?.wanted, ...failureFactsOf(controls, record) }];
  });
}

/** Adds the cluster's edits to its facts. While its work is for an edit, its revision counts as finished. */
export function withEdits(
  facts: DeliveryFacts,
  scopeState: ScopeState,
  cluster: Labelled,
  delivery: Partial<Delivery> = {},
): DeliveryFacts {
  if (scopeState.edits.length === 0) return facts;
  const edits = editFactsOf(scopeState, cluster, delivery);
  if (edits.length === 0) return facts;
  const { edit, progress, refresh } = delivery.status?.work ?? {};
  const own = progress !== 'Finished' && !refresh ? edits.find(({ revision }) => revision === edit) : undefined;
  return own && progress
    ? { ...facts, edits, progress: 'Finished', editing: { revision: own.revision, progress } }
    : { ...facts, edits };
}
