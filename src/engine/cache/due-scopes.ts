import { sameJson } from '../../model/values/digest.ts';
import type { ScopeEnvironment, ScopeState } from '../state/scope-state.ts';
import type { ScopesSummaries } from './scopes-summaries.ts';

/**
 * Returns what the rules of every scope read from the rest of the cache. The type makes whoever adds to
 * ScopeEnvironment decide how the scopes learn of a change to it.
 */
function sharedInputsOf(
  environment: ScopeEnvironment,
  summaries: ScopesSummaries,
): Record<keyof ScopeEnvironment, unknown> {
  return {
    pauseAll: environment.pauseAll(),
    partialCommit: environment.partialCommit(),
    needsRevision: environment.needsRevision(),
    refusal: environment.refusal(),
    hasClusters: environment.hasClusters(),
    promotion: environment.promotion(),
    scopesSummary: summaries.waits(),
    // The cache calls `markAllDue` when a related change or one of its Rollouts is written.
    after: undefined,
    claimAheadOf: undefined,
    relatedChange: undefined,
    // An edited MaintenancePolicy replaces the scopes' states, and a new state is due.
    calendar: undefined,
    // These never change, or no rule reads them.
    trustStored: undefined,
    settleMs: undefined,
    siblings: undefined,
  };
}

/**
 * Knows which scopes of a change have to be judged again. That is how an event in one fleet of a mesh migration is
 * handled without running the rules for all the other fleets.
 */
export class DueScopes {
  readonly #summaries: ScopesSummaries;
  /** When time alone makes each scope due. A scope without an entry is due now. */
  readonly #dueAt = new Map<ScopeState, number>();
  #sharedInputs: unknown;

  constructor(summaries: ScopesSummaries) {
    this.#summaries = summaries;
  }

  markDue(scopeState: ScopeState): void {
    this.#dueAt.delete(scopeState);
  }

  markAllDue(): void {
    this.#dueAt.clear();
  }

  /**
   * Records that the scope needs nothing until `dueAt`, unless something is written before then. Nothing may have
   * been written since `among` returned the scope.
   */
  markSettled(scopeState: ScopeState, dueAt = Infinity): void {
    this.#dueAt.set(scopeState, dueAt);
    this.#sharedInputs = sharedInputsOf(scopeState.environment, this.#summaries);
  }

  /** Returns those of the change's scopes that are due. */
  among(scopeStates: readonly ScopeState[], now: number): ScopeState[] {
    const environment = scopeStates[0]?.environment;
    if (!sameJson(this.#sharedInputs, environment && sharedInputsOf(environment, this.#summaries))) this.markAllDue();
    return scopeStates.filter((scopeState) => (this.#dueAt.get(scopeState) ?? now) <= now);
  }

  /** Returns when time alone next makes a scope due, or Infinity. */
  next(): number {
    return Math.min(...this.#dueAt.values());
  }
}
