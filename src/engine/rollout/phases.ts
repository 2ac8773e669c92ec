import { because, type Reason } from '../../model/reporting/reason.ts';
import { isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { businessLength, holdOnStart } from '../ordering/windows.ts';
import { ClusterSet, type Naming } from '../state/cohorts.ts';
import { completionOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

export interface Moment {
  readonly now: number;
  /** When the step before ended, if it has. */
  readonly previousEnd?: number;
  readonly naming: Naming;
}

/** What keeps a later pass from opening its first stage. */
export function holdsOnPass(scopeState: ScopeState, rollout: Rollout, step: RolloutStep, moment: Moment): Reason[] {
  if (step.stage !== scopeState.scope.stages[0] || step.phaseIndex === 0 || isWithdrawal(rollout)) return [];
  const soak = holdOnSoak(scopeState, rollout, step, moment);
  const isNext = step.phase.irreversible && moment.previousEnd !== undefined;
  const objection = isNext ? objectionTo(scopeState, rollout, step, moment) : undefined;
  const window = isNext && !soak && !objection ? firstWindow(scopeState, rollout, step, moment.now) : undefined;
  return [soak, objection, window].flatMap((hold) => hold ?? []);
}

function holdOnSoak(
  scopeState: ScopeState,
  rollout: Rollout,
  step: RolloutStep,
  { now, previousEnd }: Moment,
): Reason | undefined {
  const { hold, name } = step.phase;
  if (!hold || completionOf(rollout, step)) return undefined;
  const clusters = scopeState.clustersIn(...scopeState.scope.stages);
  const until =
    previousEnd === undefined ? undefined : previousEnd + businessLength(scopeState, clusters, hold, previousEnd);
  const message = `It soaks before pass ${name}. To end that early: sluice complete ${scopeState.change} --scope ${scopeState.scope.name}`;
  return until === undefined || until > now ? because('PassHold', message, until) : undefined;
}

/** There is no way back from here, so every cluster must be seen to be well, and to have no objection. */
function objectionTo(
  scopeState: ScopeState,
  rollout: Rollout,
  { phase: pass, phaseIndex }: RolloutStep,
  { naming }: Moment,
): Reason | undefined {
  const tallies = scopeState.steps
    .filter((each) => each.phaseIndex === phaseIndex - 1)
    .map((each) => scopeState.tally(rollout, each));
  const unready = new ClusterSet(
    tallies.flatMap((tally) => [
      ...tally.of('pending', 'unavailable', 'unobserved', 'unhealthy').cohorts,
      ...tally.of('healthy').where(({ objects }) => objects === true).cohorts,
    ]),
  );
  const message = `Pass ${pass.name} cannot be undone, and waits for ${naming(unready)} to be ready for it.`;
  return unready.size > 0 ? because('NotReadyForPass', message) : undefined;
}

/** The way back stays open for as long as no cluster could begin anyway. */
function firstWindow(scopeState: ScopeState, rollout: Rollout, step: RolloutStep, now: number): Reason | undefined {
  const target = { revision: rollout.spec.revision, intent: 'Deliver' } as const;
  const first = scopeState.scope.stages
    .map((stage) => scopeState.tally(rollout, { ...step, stage }).of('pending'))
    .find(({ size }) => size > 0);
  const holds = (first?.cohorts ?? []).map(({ facts }) => holdOnStart({ scopeState, facts, target }, now));
  const endOf = (hold: Reason | undefined): number => (hold ? Date.parse(hold.until ?? '9999') : 0);
  return holds.sort((a, b) => endOf(a) - endOf(b))[0];
}
