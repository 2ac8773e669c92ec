import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Removal } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isWithdrawal } from '../../model/resources/rollout.ts';
import type { ChangeView, DeliveryContext } from '../cache/change-view.ts';
import type { StatusUpdate } from '../records/status.ts';
import { type DeliveryFacts, isInstalled } from '../state/delivery-facts.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** Within a day, relabelling may take a change off this many clusters, or this share of them, without approval. */
const allowance = { count: 3, share: 0.1, periodMs: 86_400_000 };

/** It has the change, and its labels match neither the revision that gave it that nor any later one. */
export function isRelabelled({ history, scope }: ScopeState, facts: DeliveryFacts): boolean {
  const { wanted, selectedBy, removal } = facts;
  if (!wanted || !history.newest || !history.knows(wanted.revision) || scope.permanent) return false;
  if (selectedBy.some((revision) => revision >= wanted.revision)) return false;
  return wanted.intent === 'Withdraw' ? removal !== undefined : !isWithdrawal(history.newest);
}

export function holdOnRemoval(
  { change, environment }: ScopeState,
  { removal, wanted }: DeliveryFacts,
): Reason | undefined {
  if (wanted?.intent === 'Withdraw') return undefined;
  if (removal === 'Held') {
    return because(
      'RemovalAwaitingApproval',
      `Its labels no longer match, and too many clusters have lost ${change} that way within a day. ` +
        `Correct the labels, or: sluice approve ${change} --removals`,
    );
  }
  return removal === 'Allowed' && !environment.needsRevision()
    ? undefined
    : because('Settling', 'Its labels no longer match. It is withdrawn unless the rest of that commit says otherwise.');
}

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
 * Keeps the record of a relabelled cluster. It is judged once, so a removal that needs approval does not come free
 * as the day passes. Undefined if there is nothing to store or to wait for.
 */
export function reviewRemoval(view: ChangeView, context: DeliveryContext, now: number): StatusUpdate | undefined {
  const { placement, facts, status } = context;
  const recording = (removal: Removal | undefined): StatusUpdate => ({ status: { ...status, removal } });
  if (!isRelabelled(placement.scopeState, facts)) return status.removal && recording(undefined);
  if (status.removal?.verdict || facts.disabled || view.needsRevision()) return undefined;
  const since = status.removal?.since ?? toTimestamp(now);
  const settledAt = Date.parse(since) + placement.scopeState.environment.settleMs;
  if (now < settledAt) return { ...recording({ since }), wakeAt: settledAt };
  return recording({ since, verdict: verdictFor(view, context, now) });
}

export const heldRemovals = (view: ChangeView): string[] =>
  view
    .scopeStates()
    .flatMap((scopeState) => [
      ...scopeState.clustersIn(...scopeState.scope.stages).where((each) => needsRemovalApproval(scopeState, each)),
    ])
    .sort();

export const needsRemovalApproval = (scopeState: ScopeState, facts: DeliveryFacts): boolean =>
  facts.removal === 'Held' && facts.wanted?.intent !== 'Withdraw' && isRelabelled(scopeState, facts);
