import type { Availability, Impact } from '../../calendar/calendar.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Target } from '../../model/resources/delivery.ts';
import type { BusinessTime } from '../kind/scope.ts';
import type { Group } from '../state/cohorts.ts';
import type { Standing } from '../state/delivery-facts.ts';
import type { Track } from '../state/scope-state.ts';

/** What the calendar is asked about. */
export interface Errand {
  readonly track: Track;
  readonly standing: Standing;
  readonly target: Pick<Target, 'revision' | 'intent'>;
  /** Default: that of the step at which the work stands, or else the scope's. */
  readonly impact?: Impact;
}

/** Undefined where the calendar has no say: over a cluster without a policy, a rollback or a kill switch. */
function availability({ track, standing, target, impact }: Errand, time: number): Availability | undefined {
  if (standing.policy === undefined || target.intent === 'Restore' || standing.disabled) return undefined;
  const expedite = track.ledger.rollout(target.revision)?.spec.expedite;
  const question = {
    impact: impact ?? standing.impact ?? track.scope.impact,
    ignoreWindows: expedite !== undefined,
    ignoreExclusions: expedite?.ignoreExclusions,
  };
  return track.surroundings.calendar(standing.policy)?.at(time, question) ?? { state: 'Closed' };
}

function reasonFor(answer: Availability | undefined, policy: string | undefined): Reason | undefined {
  if (!answer || answer.state === 'Open') return undefined;
  return answer.state === 'Excluded'
    ? because(
        'InExclusion',
        `Waits for the end of exclusion ${answer.exclusion}, and a window of ${policy}.`,
        answer.until,
      )
    : because('OutsideWindow', `Waits for a window of ${policy} to open.`, answer.until);
}

/** Work starts inside a window. */
export const holdOnStart = (errand: Errand, time: number): Reason | undefined =>
  reasonFor(availability(errand, time), errand.standing.policy);

const upgradeImpacts: readonly Impact[] = ['ControlPlanePatch', 'NodeUpgrade', 'MinorUpgrade'];

/** For a scope whose decisions give their own impact: those that an exclusion holds now. */
export function excludedImpacts(errand: Errand, time: number): Impact[] | undefined {
  if (!errand.track.scope.leastImpact) return undefined;
  return upgradeImpacts.filter((impact) => availability({ ...errand, impact }, time)?.state === 'Excluded');
}

/** Work that has started runs on when its window closes, unless the policy says otherwise or the work has stalled. */
export function holdOnWork(errand: Errand, time: number): Reason | undefined {
  const { track, standing } = errand;
  const answer = availability(errand, time);
  const pausesOnClose =
    standing.policy !== undefined && track.surroundings.calendar(standing.policy)?.onClose === 'Pause';
  const stopsOnClose = standing.progress === 'Stalled' ? track.scope.onFailure !== 'Stall' : pausesOnClose;
  const stops = answer?.state === 'Excluded' || stopsOnClose || standing.exempt;
  return stops ? reasonFor(answer, standing.policy) : undefined;
}

/**
 * A new cluster must become ready whatever the hour, so it may be admitted outside a window to be given what it
 * lacks. The driver's decision then shows whether an action only creates; any other waits for the window.
 */
export function isExempt({ track, standing, target }: Errand): boolean {
  const { onboarding, wanted, progress, lastGood } = standing;
  const hasNothingYet = !wanted || (progress !== 'Finished' && lastGood === undefined);
  return onboarding && track.scope.onboards && target.intent === 'Deliver' && hasNothingYet;
}

/** Business days are counted in each calendar that the clusters have, and the longest count holds. */
export function businessLength(
  track: Track,
  clusters: Group,
  { businessDays, ms }: BusinessTime,
  start: number,
): number {
  if (businessDays === 0) return ms;
  const policies = new Set(clusters.cohorts.map(({ standing }) => standing.policy));
  const ends = [...policies].map(
    (policy) => track.surroundings.calendar(policy)?.addBusinessDays(start, businessDays) ?? start,
  );
  return Math.max(start, ...ends) - start + ms;
}

/** When a window or exclusion of any of the track's clusters next begins or ends. */
export function nextCalendarChange(track: Track, now: number): number {
  const policies = new Set(track.clustersIn(...track.scope.stages).cohorts.map(({ standing }) => standing.policy));
  return Math.min(...[...policies].map((policy) => track.surroundings.calendar(policy)?.nextChange(now) ?? Infinity));
}
