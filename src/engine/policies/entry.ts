// How a scope with an `entry` earns its start: its clusters are vetted, it is given notice, and each cluster is announced.
import { alwaysOpen } from '../../calendar/calendar.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { Target } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import { Group, type Naming } from '../state/cohorts.ts';
import { isAtWork, type Standing } from '../state/delivery-facts.ts';
import { hasBegun, stateOf } from '../state/rollout-history.ts';
import type { Track } from '../state/scope-state.ts';

/** No cluster of the scope has anything to do with the rollout, so nothing waits for it. */
export function isVacant(track: Track, rollout: Rollout): boolean {
  if (!track.scope.entry || hasBegun(rollout) || isWithdrawal(rollout)) return false;
  return track.concerned(rollout.spec.revision).size === 0;
}

/** Nothing is asked of the rollout as the change is written now. */
export function isAside(track: Track, rollout: Rollout): boolean {
  const isWithheld = track.scope.entry?.withheld !== undefined && !hasBegun(rollout) && !isWithdrawal(rollout);
  return isWithheld || isVacant(track, rollout);
}

/** The clusters that have yet to begin the rollout, and are not known to be fit for it. Work under way checks itself. */
export function unvetted(track: Track, rollout: Rollout): Group {
  const awaited = track.steps
    .filter(({ passIndex }) => passIndex === 0)
    .flatMap((step) => track.tally(rollout, step).of('pending', 'unavailable').cohorts);
  const { revision } = rollout.spec;
  return new Group(awaited).where(
    (each) => each.selectedBy.includes(revision) && !isAtWork(each) && !isFit(each, revision),
  );
}

const verdictOn = ({ vetting }: Standing, revision: number) =>
  vetting?.revision === revision ? vetting.state : undefined;

const isFit = (standing: Standing, revision: number): boolean => (verdictOn(standing, revision) ?? 'Unfit') !== 'Unfit';

export const unfitAmong = (clusters: Group, { spec }: Rollout): Group =>
  clusters.where((each) => verdictOn(each, spec.revision) === 'Unfit');

/** Where the scopes of a change stand with one revision. Each scope asks about all the others, so they share one. */
export interface Survey {
  /** Those, not deferred, that are not known to be fit. No notice is given while there is one. */
  readonly unready: readonly string[];
  /** Those that no later scope waits for. */
  readonly finished: ReadonlySet<string>;
}

export function surveyOf(tracks: readonly Track[], revision: number): Survey {
  const unready: string[] = [];
  const finished = new Set<string>();
  for (const track of tracks) {
    const { name, entry } = track.scope;
    const rollout = track.ledger.rollout(revision);
    const isReady = entry?.deferred || (rollout && (hasBegun(rollout) || unvetted(track, rollout).size === 0));
    if (!isReady) unready.push(name);
    if (rollout && (stateOf(rollout) === 'Done' || isVacant(track, rollout))) finished.add(name);
  }
  return { unready, finished };
}

const unreadyScopes = ({ surroundings }: Track, { spec }: Rollout) => surroundings.survey(spec.revision).unready;

/** When the scope's notice began. It stands once given, until the scope is withheld or starts anew. */
export function noticeOf(track: Track, rollout: Rollout, now: number): string | undefined {
  if (!track.scope.entry?.notice || isWithdrawal(rollout) || isVacant(track, rollout)) return undefined;
  return rollout.status?.noticeGiven ?? (unreadyScopes(track, rollout).length === 0 ? toTimestamp(now) : undefined);
}

export function earliestStart({ scope, surroundings }: Track, { status }: Rollout): number | undefined {
  const notice = scope.entry?.notice;
  if (!notice || !status?.noticeGiven) return undefined;
  return notice.earliestStart(Date.parse(status.noticeGiven), surroundings.calendar(notice.policy) ?? alwaysOpen);
}

/** The scopes before this one that have yet to finish the revision. */
export function awaitedScopes({ scope, surroundings }: Track, { spec }: Rollout): string[] {
  return scope.follows.filter((name) => !surroundings.survey(spec.revision).finished.has(name));
}

/** From when the scope's clusters are announced. Undefined while nobody can say when they will start. */
export function announcementTime(track: Track, rollout: Rollout): number | undefined {
  const [start, notice] = [earliestStart(track, rollout), track.scope.entry?.notice];
  if (start === undefined || !notice) return hasBegun(rollout) && notice ? 0 : undefined;
  return hasBegun(rollout) || awaitedScopes(track, rollout).length === 0 ? start - notice.announceMs : undefined;
}

/** What keeps the rollout from starting, in the order in which it will end. */
export function holdsOnEntry(track: Track, rollout: Rollout, now: number, naming: Naming): Reason[] {
  const { entry, name } = track.scope;
  if (!entry || isWithdrawal(rollout)) return [];
  if (entry.withheld) return [entry.withheld];
  if (isVacant(track, rollout)) return [because('NoClusters', `It starts when it selects a cluster of ${name}.`)];
  return [holdOnVetting(track, rollout, naming), entry.notice && holdOnNotice(track, rollout, now)].flatMap(
    (hold) => hold ?? [],
  );
}

function holdOnVetting(track: Track, rollout: Rollout, naming: Naming): Reason | undefined {
  const unknown = unvetted(track, rollout);
  const known = unfitAmong(unknown, rollout);
  if (known.size > 0) return because('Incompatible', `It starts once ${naming(known)} can take it.`);
  return unknown.size > 0 ? because('Vetting', `It starts once Sluice has checked ${naming(unknown)}.`) : undefined;
}

function holdOnNotice(track: Track, rollout: Rollout, now: number): Reason | undefined {
  const start = earliestStart(track, rollout);
  if (start !== undefined)
    return start > now ? because('NoticePeriod', 'It is scheduled, and starts after its notice.', start) : undefined;
  const others = unreadyScopes(track, rollout).filter((name) => name !== track.scope.name);
  const names = others.length > 0 ? listNames(others, others.length) : track.scope.name;
  return because('NotScheduled', `It is scheduled once these are compatible, or deferred: ${names}.`);
}

/** Keeps a cluster from beginning a revision before it has been vetted and, if that is due, announced. */
export function holdOnAdmission({ scope, ledger }: Track, standing: Standing, target: Target): Reason | undefined {
  // Only the current revision is vetted for. A late cluster that first catches up with an older one checks itself.
  const isCurrent = target.revision === ledger.current?.spec.revision;
  const isBeginning = isCurrent && target.intent === 'Deliver' && standing.wanted?.revision !== target.revision;
  if (!scope.entry || !isBeginning || isAtWork(standing)) return undefined;
  if (!isFit(standing, target.revision)) return because('Vetting', 'It starts once Sluice has found that it can.');
  return scope.entry.notice && verdictOn(standing, target.revision) !== 'Cleared'
    ? because('Announced', 'It starts once it has been announced for long enough.')
    : undefined;
}
