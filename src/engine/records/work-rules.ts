import type { Scope } from '../kind/scope.ts';

/** The settings of a scope by which a driver's decision is judged, as plain data. */
export interface WorkRules
  extends Pick<Scope, 'onFailure' | 'rollback' | 'locksNodes' | 'maxLapseMs' | 'maxObservationGapMs'> {
  /** The index of the phase that completes a revision. */
  readonly lastPhase: number;
}

export function workRulesOf(scope: Scope): WorkRules {
  const { onFailure, rollback, locksNodes, maxLapseMs, maxObservationGapMs, phases } = scope;
  return { onFailure, rollback, locksNodes, maxLapseMs, maxObservationGapMs, lastPhase: phases.length - 1 };
}
