import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Removal } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isWithdrawal } from '../../model/resources/rollout.ts';
import type { ChangeView, Situation } from '../cache/change-view.ts';
import { hasFootprint, type Standing } from '../state/delivery-facts.ts';
import type { Track } from '../state/scope-state.ts';
import type { Entry } from './record.ts';

/** Within a day, relabelling may take a change off this many clusters, or this share of them, without approval. */
const allowance = { count: 3, share: 0.1, periodMs: 86_400_000 };

/** It has the change, and its labels match neither the revision that gave it that nor any later one. */
export function isRelabelled({ ledger, scope }: Track, standing: Standing): boolean {
  const { wanted, selectedBy, removal } = standing;
  if (!wanted || !ledger.newest || !ledger.knows(wanted.revision) || scope.permanent) return false;
  if (selectedBy.some((revision) => revision >= wanted.revision)) return false;
  return wanted.intent === 'Withdraw' ? removal !== undefined : !isWithdrawal(ledger.newest);
}

export function holdOnRemoval({ change, surroundings }: Track, { removal, wanted }: Standing): Reason | undefined {
  if (wanted?.intent === 'Withdraw') return undefined;
  if (removal === 'Held') {
    return because(
      'RemovalAwaitingApproval',
      `Its labels no longer match, and too many clusters have lost ${change} that way within a day. ` +
        `Correct the labels, or: sluice approve ${change} --removals`,
    );
  }
  return removal === 'Allowed' && !surroundings.needsRevision()
    ? undefined
    : because('Settling', 'Its labels no longer match. It is withdrawn unless the rest of that commit says otherwise.');
}

function verdictFor(view: ChangeView, { place: { track }, cluster }: Situation, now: number): Removal['verdict'] {
  const recent = [...view.removals].filter(
    ([name, at]) => name !== cluster.member.name && at > now - allowance.periodMs,
  );
  const all = track.clustersIn(...track.scope.stages).where((each) => hasFootprint(each) || each.removal !== undefined);
  return recent.length + 1 > Math.max(allowance.count, allowance.share * all.size) ? 'Held' : 'Allowed';
}

/**
 * Keeps the record of a relabelled cluster. It is judged once, so a removal that needs approval does not come free
 * as the day passes. Undefined if there is nothing to store or to wait for.
 */
export function reviewRemoval(view: ChangeView, situation: Situation, now: number): Entry | undefined {
  const { place, standing, status } = situation;
  const recording = (removal: Removal | undefined): Entry => ({ status: { ...status, removal } });
  if (!isRelabelled(place.track, standing)) return status.removal && recording(undefined);
  if (status.removal?.verdict || standing.disabled || view.needsRevision()) return undefined;
  const since = status.removal?.since ?? toTimestamp(now);
  const settledAt = Date.parse(since) + place.track.surroundings.settleMs;
  if (now < settledAt) return { ...recording({ since }), wakeAt: settledAt };
  return recording({ since, verdict: verdictFor(view, situation, now) });
}

export const heldRemovals = (view: ChangeView): string[] =>
  view
    .tracks()
    .flatMap((track) => [...track.clustersIn(...track.scope.stages).where((each) => isHeld(track, each))])
    .sort();

export const isHeld = (track: Track, standing: Standing): boolean =>
  standing.removal === 'Held' && standing.wanted?.intent !== 'Withdraw' && isRelabelled(track, standing);
