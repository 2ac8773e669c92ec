// Limits how many clusters may lose a change by relabelling without an approval.
import type { Removal } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { ChangeView } from '../cache/change-view.ts';
import type { DeliveryContext } from '../delivery/context.ts';
import { isRelabelled, needsRemovalApproval } from '../delivery/relabelling.ts';
import type { StatusUpdate } from '../records/status.ts';
import { isInstalled } from '../state/delivery-facts.ts';

/** Within a day, relabelling may take a change off this many clusters, or this share of them, without approval. */
const allowance = { count: 3, share: 0.1, periodMs: 86_400_000 };

function verdictFor(
  view: ChangeView,
  { placement: { scopeState }, cluster }: DeliveryContext,
  now: number,
): Removal['verdict'] {
  const recent = [...view.removals].filter(
    ([name, at]) => name !== cluster.member.name && at > now - allowance.periodMs,
  );
  const all = scopeState
    .clustersIn(...scopeState.scope.stages)
    .where((each) => isInstalled(each) || each.removal !== undefined);
  return recent.length + 1 > Math.max(allowance.count, allowance.share * all.size) ? 'Held' : 'Allowed';
}

/**
 * Returns the next status of a relabelled cluster, or undefined if there is nothing to store or to wait for. A removal
 * is judged only once, so one that needs approval does not become free as the day goes by.
 */
export function reviewRemoval(view: ChangeView, context: DeliveryContext, now: number): StatusUpdate | undefined {
  const { placement, facts, status } = context;
  const recording = (removal: Removal | undefined): StatusUpdate => ({ status: { ...status, removal } });
  if (!isRelabelled(placement.scopeState, facts)) return status.removal && recording(undefined);
  if (status.removal?.verdict || facts.disabled || view.needsRevision()) return undefined;
  const since = status.removal?.since ?? toTimestamp(now);
  const settledAt = Date.parse(since) + placement.scopeState.environment.settleMs;
  if (now < settledAt) return { ...recording({ since }), wakeAt: settledAt };
  // The rest of the commit may select the cluster again.
  if (view.environment.partialCommit()) return status.removal ? undefined : recording({ since });
  return recording({ since, verdict: verdictFor(view, context, now) });
}

export const heldRemovals = (view: ChangeView): string[] =>
  view
    .scopeStates()
    .flatMap((scopeState) => [
      ...scopeState.clustersIn(...scopeState.scope.stages).where((each) => needsRemovalApproval(scopeState, each)),
    ])
    .sort();
