// Warns that a control is accepted, but starts no work until a maintenance window opens.
import { nextMove } from '../../../engine/delivery/admission.ts';
import { holdOnStart } from '../../../engine/ordering/windows.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { type ControlInput, stageNamed } from '../control.ts';
import { describeHold, isCalendarHold } from './addon-return.ts';

const endOf = ({ until }: Reason): number => (until ? Date.parse(until) : Number.MAX_SAFE_INTEGER);

const firstToEnd = (holds: readonly Reason[]): Reason | undefined => holds.toSorted((a, b) => endOf(a) - endOf(b))[0];

/** Returns a warning if no cluster of the approved stage is in its window now. */
export function approvalWarnings(input: ControlInput, stage: string): string[] {
  const { scopeState, rollout, now } = input;
  const target = { revision: rollout.spec.revision, intent: 'Deliver' } as const;
  const { cohorts } = scopeState.targetedClusters(target.revision, [stageNamed(input, stage)]);
  // A cluster that is being onboarded is given what it lacks at any hour.
  const holds = cohorts.flatMap(
    ({ facts }) => (!facts.onboarding && holdOnStart({ scopeState, facts, target }, now)) || [],
  );
  const hold = holds.length === cohorts.length ? firstToEnd(holds) : undefined;
  return hold ? [`No cluster of stage ${stage} may start now. ${describeHold(hold)}`] : [];
}

/** Returns a warning for the retried clusters that are outside their windows. The retry must be in place. */
export function retryWarnings({ view, now }: ControlInput, clusters: readonly string[]): string[] {
  const waiting = view.deliveryContexts(clusters, now).flatMap(({ cluster, placement, facts }) => {
    const hold = nextMove(placement, facts, now)?.hold;
    return hold && isCalendarHold(hold) ? { name: cluster.member.name, hold } : [];
  });
  const hold = firstToEnd(waiting.map((each) => each.hold));
  const names = listNames(
    waiting.map(({ name }) => name),
    waiting.length,
  );
  return hold ? [`The retry does not start at once on ${names}. ${describeHold(hold)}`] : [];
}
