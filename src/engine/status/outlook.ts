import { resolveAmount } from '../../model/values/amount.ts';
import { nextMove, operatorHold } from '../delivery/admission.ts';
import { directOnTrack } from '../delivery/direct-rollout.ts';
import type { Admit, Drive } from '../delivery/directive.ts';
import { isRelabelled } from '../delivery/removal.ts';
import {
  failedRevision,
  hasFootprint,
  hasReached,
  isAvailable,
  isInFlight,
  isSkipped,
  type Standing,
} from '../state/delivery-facts.ts';
import { stateOf } from '../state/rollout-history.ts';
import type { Place, Track } from '../state/scope-state.ts';

/** From the most to the least telling: where several apply, the first describes the whole. */
const outlooks = [
  /** It will change without anyone's help. */
  'moving',
  'failed',
  /** It waits for something outside Sluice that may clear by itself, such as an unreachable cluster. */
  'stuck',
  /** It waits for a person. */
  'waiting',
  'done',
] as const;
export type Outlook = (typeof outlooks)[number];

export const overall = (parts: readonly Outlook[]): Outlook => outlooks.find((each) => parts.includes(each)) ?? 'done';

/** What can be expected of a track once the controller has nothing left to do for the moment. */
export function outlookOf(track: Track, now: number): Outlook {
  const clusters = track.scope.stages.flatMap((stage) => [
    localFailures({ track, stage }),
    ...track.clustersIn(stage).cohorts.map(({ standing }) => clusterOutlook({ track, stage }, standing, now)),
  ]);
  return overall([rolloutOutlook(track), ...clusters]);
}

function rolloutOutlook({ ledger: { current } }: Track): Outlook {
  if (!current || current.status?.aside) return 'done';
  switch (stateOf(current)) {
    case 'Halted':
      return 'failed';
    case 'RolledBack':
      return current.spec.rollback ? 'done' : 'failed';
    case 'Done':
    case 'Cancelled':
    case 'Superseded':
      return 'done';
    default:
      return current.status?.until ? 'moving' : 'waiting';
  }
}

/** Failures after a stage has passed halt nothing, but are not success either. */
export function localFailures({ track, stage }: Place): Outlook {
  const { ledger } = track;
  const passed = ledger.passed(stage)?.revision;
  const clusters = track.clustersIn(stage).where(({ wanted }) => wanted !== undefined);
  const failed = clusters.where(
    (standing) =>
      standing.refresh === 'Failed' ||
      (passed !== undefined && failedRevision(standing, ledger) === passed && standing.skipped !== passed),
  );
  return failed.size > resolveAmount(stage.maxFailures, clusters.size, Math.floor) ? 'failed' : 'done';
}

function clusterOutlook(place: Place, standing: Standing, now: number): Outlook {
  const directive = directOnTrack(place, standing, now);
  if (standing.reachability === 'Unknown') return directive.do === 'forget' ? 'done' : 'moving';

  // A wait with an end, as for a window, is over by itself.
  if ('notice' in directive && directive.notice?.why?.until) return 'moving';
  if (directive.do === 'vet') return vettedOutlook(place, standing);
  if (directive.do === 'rest')
    return directive.skip || isFixDue(place, standing, now) ? 'moving' : restingOutlook(place, standing);
  if (directive.do === 'admit') return admittedOutlook(place, directive);
  if (isBusyElsewhere(standing)) return 'done';
  return directive.do === 'drive' ? drivenOutlook(place, directive, standing) : 'done';
}

/** A failed cluster goes on showing its failure while its fix waits for a window. */
const isFixDue = (place: Place, standing: Standing, now: number): boolean =>
  standing.progress === 'Failed' && isAvailable(standing) && nextMove(place, standing, now)?.hold?.until !== undefined;

const admittedOutlook = ({ track, stage }: Place, { needsSlot }: Admit): Outlook =>
  track.freeSlots(stage) > 0 || !needsSlot ? 'moving' : 'waiting';

function vettedOutlook({ track }: Place, { vetting }: Standing): Outlook {
  if (vetting?.state === 'Announced') return 'moving';
  return vetting?.state === 'Unfit' && !track.ledger.current?.status?.aside ? 'stuck' : 'done';
}

function restingOutlook(place: Place, standing: Standing): Outlook {
  if (isRelabelled(place.track, standing) && hasFootprint(standing))
    return standing.progress === 'Failed' ? 'failed' : 'waiting';
  if (!isAwaited(place, standing)) return 'done';
  if (standing.reachability !== 'Unreachable') return 'waiting';
  return standing.plannedOutage ? 'moving' : 'stuck';
}

/** The cluster has unfinished or failed work for another track of the change, whose outlook speaks for it. */
const isBusyElsewhere = ({ progress, editing, whole }: Standing): boolean =>
  progress === 'Finished' && (editing !== undefined || (whole !== undefined && whole.progress !== 'Finished'));

function drivenOutlook(place: Place, { act, onTrial, target }: Drive, standing: Standing): Outlook {
  const { track } = place;
  if (isInFlight(standing) && act === 'Never') return 'waiting';
  // Work that stalls while its window is closed is judged anew once that opens.
  const awaitsWindow = act === 'UntilSafePointThenHold' && !operatorHold(place, standing, target);
  if (standing.progress === 'Underway' || awaitsWindow) return 'moving';
  // Ill health ends in a failure, unless nothing fails.
  if (onTrial && standing.health === 'Unhealthy') return track.scope.onFailure === 'Stall' ? 'stuck' : 'moving';
  if (onTrial && standing.gating === 'Holding') return 'moving';
  return standing.progress === 'Stalled' || standing.health === 'Unknown' ? 'stuck' : 'done';
}

/** Whether an unavailable cluster holds its stage open, or lacks what its stage has passed. */
function isAwaited({ track: { ledger }, stage }: Place, standing: Standing): boolean {
  const { current } = ledger;
  if (
    !current ||
    standing.progress === 'Failed' ||
    standing.observeOnly ||
    standing.disabled ||
    isSkipped(standing, current, stage)
  ) {
    return false;
  }
  const passed = ledger.passed(stage);
  const lacksPassed = passed !== undefined && !hasReached(standing, passed.revision, passed.pass);
  return lacksPassed || ledger.candidate(stage) !== undefined || stateOf(current) === 'RollingBack';
}
