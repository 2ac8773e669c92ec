// This file decides the order in which the scopes of one change start.

import type { Rollout } from '../../model/resources/rollout.ts';
import { hasNoClusters } from '../policies/inactive-scopes.ts';
import { awaitingPrecheck } from '../policies/precheck.ts';
import { hasBegun, stateOf } from '../state/rollout-history.ts';
import type { ScopeState, ScopesSummary } from '../state/scope-state.ts';

/** Works out how far all the scopes of a change have come with one revision. */
export function summarizeScopes(scopeStates: readonly ScopeState[], revision: number): ScopesSummary {
  const unready: string[] = [];
  const finished = new Set<string>();
  for (const scopeState of scopeStates) {
    const { name, withheld } = scopeState.scope;
    const rollout = scopeState.history.rollout(revision);
    const isReady = rollout && (hasBegun(rollout) || awaitingPrecheck(scopeState, rollout).size === 0);
    if (!isReady && !withheld?.deferred) unready.push(name);
    if (rollout && (stateOf(rollout) === 'Done' || hasNoClusters(scopeState, rollout))) finished.add(name);
  }
  return { unready, finished };
}

/** Lists the scopes that this one follows and that have yet to finish the revision. */
export function awaitedScopes({ scope, environment }: ScopeState, { spec }: Rollout): string[] {
  return scope.follows.filter((name) => !environment.scopesSummary(spec.revision).finished.has(name));
}
