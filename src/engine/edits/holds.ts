// A cluster works on one rollout at a time, so that a failure can be put down to the rollout that caused it.
import type { Target } from '../../model/delivery.ts';
import { because, type Reason } from '../../model/reason.ts';
import type { Standing } from '../standing.ts';
import type { Place, Track } from '../track.ts';

const awaitingRevision = (revision: number): Reason =>
  because('AwaitingOtherRevision', `It starts once this cluster has finished revision ${revision}.`);

/**
 * Rendering a cluster again would finish the revision that it has begun, so an edit waits for that. The exception
 * is a cluster that is stuck on a proven revision, where the edit may be the fix.
 */
function holdOnRevision({ ledger }: Track, { stage }: Place, whole: Standing): Reason | undefined {
  const { wanted, progress, refresh, slot } = whole;
  const rollout = wanted && ledger.rollout(wanted.revision);
  if (!rollout || progress === 'Finished') return undefined;
  const isProven = wanted.intent === 'Restore' || ledger.hasPassed(rollout, stage, wanted.pass);
  const isStuck = progress !== 'Underway' || (refresh !== undefined && !slot);
  return isStuck && (isProven || refresh) ? undefined : awaitingRevision(wanted.revision);
}

/** Work on an edit runs to its end, unless it has stopped, or `target` includes that edit or takes something back. */
function holdOnEdit({ track }: Place, { editing, slot }: Standing, target: Target): Reason | undefined {
  if (editing?.progress !== 'Underway' || !slot || target.intent !== 'Deliver') return undefined;
  const { revision } = editing;
  const includesIt = track.edit
    ? track.edit.spec.revision === revision || track.edit.spec.edit?.supersedes.includes(revision)
    : target.revision > revision;
  return includesIt ? undefined : awaitingRevision(revision);
}

/** Returns why the cluster cannot turn to `target` while it works on another rollout of the same change. */
export function holdOnOtherWork(place: Place, standing: Standing, target: Target): Reason | undefined {
  const { whole = standing } = standing;
  const { base } = place.track;
  return (base && holdOnRevision(base, place, whole)) ?? holdOnEdit(place, whole, target);
}
