// This file decides the order in which the scopes of one change start.

import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { hasNoClusters } from '../policies/inactive-scopes.ts';
import { awaitingPrecheck } from '../policies/precheck.ts';
import { hasBegun, stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** Returns what one scope adds to the ScopesSummary of a revision or an edit. */
export function progressOfScope(base: ScopeState, revision: number): { isUnready: boolean; isFinished: boolean } {
  const scopeState = base.edits.find(({ edit }) => edit?.spec.revision === revision) ?? base;
  const rollout = scopeState.history.rollout(revision);
  const isReady = rollout && (hasBegun(rollout) || awaitingPrecheck(scopeState, rollout).size === 0);
  return {
    isUnready: !isReady && !scopeState.scope.withheld?.deferred,
    isFinished: rollout !== undefined && (stateOf(rollout) === 'Done' || hasNoClusters(scopeState, rollout)),
  };
}

const mostNamed = 5;

/**
 * Returns the scopes that pass `test`, for a message, or undefined if they are too many to name. Every waiting Rollout
 * and Delivery stores that message, so with a long list or a count, each scope's progress would rewrite all the others.
 */
export function namesIfFew(names: Iterable<string>, test = (_: string) => true): string[] | undefined {
  const few: string[] = [];
  for (const name of names) if (test(name) && few.push(name) > mostNamed) return undefined;
  return few.sort();
}

/** Lists why the rollout must wait for the scopes that it follows, if they have yet to finish the revision. */
export function holdsOnScopes({ change, scope, environment }: ScopeState, { spec }: Rollout): Reason[] {
  if (scope.follows.length === 0) return [];
  const { finished } = environment.scopesSummary(spec.revision);
  const awaited = namesIfFew(scope.follows, (name) => !finished.has(name));
  if (!awaited)
    return [
      because('FollowsScope', `Waiting for the earlier fleets to finish first. To see them: sluice status ${change}`),
    ];
  return awaited.map((name) => because('FollowsScope', `Waiting for fleet ${name} to finish first.`));
}
