import type { Rollout, RolloutStatus } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';

const intervalMs = 5000;

/** Leaves out the text that counts the clusters which are done. */
const withoutCounts = (status: RolloutStatus | undefined) => {
  const withoutCount = <Part extends { reason?: string }>(part: Part): Part =>
    part.reason === 'ClustersPending' ? { ...part, message: undefined } : part;
  return (
    status && {
      ...withoutCount(status),
      stages: status.stages.map(withoutCount),
      conditions: status.conditions?.map(withoutCount),
    }
  );
};

/**
 * Keeps a rollout's "40 of 900 clusters done" from being written, to the Rollout and to its change, for every cluster
 * that finishes. No rule reads that count, and `sluice status` works it out afresh.
 */
export class ProgressThrottle {
  /** The key is a stored status, which the cache holds until the next write replaces it. */
  readonly #firstSeen = new WeakMap<RolloutStatus, number>();

  /** Returns the time until which the write of `next` is put off, or undefined if it is due now. */
  delayUntil({ status }: Rollout, next: RolloutStatus, now: number): number | undefined {
    if (!status || !sameJson(withoutCounts(status), withoutCounts(next))) return undefined;
    const since = Math.min(this.#firstSeen.get(status) ?? now, now);
    this.#firstSeen.set(status, since);
    return now < since + intervalMs ? since + intervalMs : undefined;
  }
}
