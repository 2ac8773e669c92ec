// This file decides whether drift is repaired or only reported.

import type { Decision } from '../../../engine/kind/decision.ts';
import type { Health } from '../../../model/kubernetes/health.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { digestOf } from '../../../model/values/digest.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { describeDrift, driftsOf, hasDrifted } from '../../objects/decide/drift.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import { onlyForAddon, retryCommandOf } from '../spec/advice.ts';
import type { ReleaseOwner, ReleaseRequest } from '../spec/request.ts';
import { decideOnAction } from './attempts.ts';
import type { ObservedState, ReleaseStepContext, ReleaseStepResult, StateOf } from './state.ts';

/** The same drift that comes back this often is another controller's doing, and repairing it would be a flip-flop. */
const flipFlop = { repairs: 5, withinMs: 10 * 60_000 };

export const driftedReason = (owner: ReleaseOwner, drift: string): Reason =>
  because('Drifted', `${drift}. To undo this drift, run: ${retryCommandOf(owner)}`);

/** Returns whether someone has asked for a retry since the goal was last reached. */
export const isRetry = ({ finished, target, checkpoint }: ReleaseRequest): boolean =>
  !finished && target.attempt > (checkpoint?.settled?.attempt ?? 0);

export const correctsDrift = (request: ReleaseRequest): boolean =>
  request.settings.drift === 'Correct' || isRetry(request);

export const objectsToRepair = <Observed extends ObservedObject>(
  request: ReleaseRequest,
  objects: readonly Observed[],
): Observed[] => objects.filter((each) => each.runsAgain || (correctsDrift(request) && hasDrifted(each)));

/** Returns the state of objects that are not to be repaired. If they are no longer healthy, their drift is named as the cause. */
export function stateWithoutRepair(
  { finished }: ReleaseRequest,
  objects: readonly ObservedObject[],
  health: Health,
): ObservedState {
  const drifted = objects.filter(hasDrifted);
  const drift = drifted.length > 0 ? describeDrift(drifted) : undefined;
  const drifts = drift ? driftsOf(drifted) : undefined;
  return drift && finished && health.message
    ? { state: 'Drifted', drift: `${drift}. ${health.message}`, drifts }
    : { state: 'InSync', health, drift, drifts };
}

/**
 * Returns the drift that the steps show. Until the goal has been reached, a difference may be the work itself, and
 * nothing is said.
 */
export function driftIn(states: readonly ObservedState[], isGoalReached: boolean): Decision['drift'] {
  if (!isGoalReached) return undefined;
  return {
    found: states.flatMap(({ drifts = [] }) => drifts),
    isComplete: states.every(({ state }) => ['InSync', 'Drifted', 'Ignored'].includes(state)),
  };
}

/** Decides on an action that only undoes drift. Repairs have a limit of their own, and do not count as attempts. */
export function decideOnRepair(state: StateOf<'OutOfSync'>, context: ReleaseStepContext): ReleaseStepResult {
  const { request, progress, now } = context;
  const of = digestOf(`${request.target.attempt} ${state.drift}`).slice(-12);
  const recent = (request.checkpoint?.repairs ?? []).filter(({ at }) => now - at < flipFlop.withinMs);
  if (recent.filter((each) => each.of === of).length >= flipFlop.repairs) {
    const remedy = `Stop whatever makes the change${onlyForAddon(request, ' or list the field in driftExclusions')}`;
    const message = `${state.drift}. This drift came back after ${flipFlop.repairs} repairs within ${formatDuration(flipFlop.withinMs)}, so Sluice has paused its repairs. ${remedy}, then run: ${retryCommandOf(request)}`;
    return { outcome: { outcome: 'done', unhealthy: because('Drifted', message) }, progress };
  }
  const result = decideOnAction(state, { ...context, progress: { ...progress, tries: 0 } });
  return result.outcome.outcome === 'act'
    ? { ...result, repairs: [...recent, { of, at: now }].slice(-4 * flipFlop.repairs) }
    : result;
}
