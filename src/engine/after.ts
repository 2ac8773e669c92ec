import type { ChangeId } from '../model/change.ts';
import { because, type Reason } from '../model/reason.ts';
import { isWithdrawal, type Rollout } from '../model/rollout.ts';
import type { Track } from './track.ts';

/** When the newest revision of a track passed the last stage that it is permitted, if it has. */
function passedAt({ ledger, scope, steps }: Track): number | undefined {
  const { newest } = ledger;
  const last = steps.findLast(({ stage }) => stage.permitted);
  if (!newest || !last || isWithdrawal(newest) || ledger.revocationOf(newest.spec.revision)) return undefined;
  // With several passes, a limit stops the rollout in the first.
  const pass = last.stage === scope.stages.at(-1) ? last.passIndex : 0;
  if (!ledger.hasPassed(newest, last.stage, pass)) return undefined;
  return Date.parse(ledger.record(newest, last.stage, pass)?.end ?? newest.metadata.creationTimestamp);
}

function holdAfter(change: ChangeId, { surroundings }: Track, rollout: Rollout, now: number): Reason | undefined {
  const { exists, isEdited, tracks } = surroundings.neighbour(change);
  if (!exists) return because('AwaitingChange', `It comes after ${change}, which does not exist. Apply that.`);
  const lead = !rollout.spec.expedite && surroundings.lead(change);
  if (lead) {
    const message = `It starts when ${change}, the tier before it, has passed ${lead.version} or later of ${lead.what}.`;
    return because('AwaitingChange', `${message} To go ahead of it, expedite this revision.`);
  }
  const ends = tracks.map(passedAt);
  if (isEdited || ends.length === 0 || ends.includes(undefined)) {
    return because('AwaitingChange', `It starts when the newest revision of ${change} has passed its last stage.`);
  }
  // What passed before this revision arrived may be about to be replaced, by the rest of the same commit.
  const arrival = Date.parse(rollout.metadata.creationTimestamp);
  const settledAt = arrival + surroundings.settleMs;
  return surroundings.settleMs > 0 && now < settledAt && ends.some((end = 0) => end <= arrival + 1000)
    ? because('Settling', `It waits a moment, in case ${change} has been edited in the same commit.`, settledAt)
    : undefined;
}

/** `after`: asked only until the rollout starts, so that once satisfied it stays so. */
export const holdsAfter = (track: Track, rollout: Rollout, now: number): Reason[] =>
  isWithdrawal(rollout) ? [] : track.surroundings.after().flatMap((id) => holdAfter(id, track, rollout, now) ?? []);
