import { because, type Reason } from '../../model/reporting/reason.ts';
import { describeCycle } from '../../model/resources/order.ts';
import type { ChangeView } from '../cache/change-view.ts';

/**
 * Returns what is wrong with a change's references to its Sequence or to other changes. Files are checked for the same
 * when they are applied, but a hub takes objects one by one.
 */
export function layoutProblem(view: ChangeView): Reason | undefined {
  const { sequence, promoteThrough } = view.change?.spec ?? {};
  const scopeStates = view.scopeStates();
  const pattern = scopeStates.length === 0 && view.change && view.environment.invalidPattern(view.change);
  if (pattern) return because('InvalidPattern', `Nothing moves until this is corrected: ${pattern}.`);
  if (scopeStates.length === 0)
    return because('SequenceNotFound', `Nothing moves until Sequence "${sequence}" exists.`);
  const cycle = view.cycle();
  if (cycle)
    return because('DependencyCycle', `Nothing moves until this cycle is broken: ${describeCycle(view.id, cycle)}.`);
  if (scopeStates.some(({ scope }) => scope.stages.some(({ permitted }) => permitted))) return undefined;
  return because(
    'StageNotFound',
    `Nothing moves until its sequence has the stage "${promoteThrough}" that promoteThrough names.`,
  );
}
