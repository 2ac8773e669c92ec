import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import { statusForEdit, withWorkFinished } from '../edits/record.ts';
import type { KnownCluster } from '../state/clusters.ts';
import type { DeliveryFacts } from '../state/delivery-facts.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';
import type { Directive } from './directive.ts';
import { rolloutDirective } from './rollout-directive.ts';

/** All that the engine knows and has concluded about one cluster under one change, at one moment. */
export interface DeliveryContext {
  readonly cluster: KnownCluster;
  readonly placement: Placement;
  readonly facts: DeliveryFacts;
  readonly directive: Directive;
  /** The stored status. It is blank if none is stored, or if the cluster has been rebuilt since. */
  readonly status: DeliveryStatus;
}

/** Returns a cluster's context as one rollout sees it, without what the change's other rollouts ask of the cluster. */
export function contextForRollout(scopeState: ScopeState, whole: DeliveryContext, now: number): DeliveryContext {
  if (!scopeState.edit && !whole.facts.edits) return whole;
  const placement = { scopeState, stage: whole.placement.stage };
  const facts = scopeState.factsForRollout(whole.facts);
  const own = whole.facts.editing ? withWorkFinished(whole.status) : whole.status;
  const status = scopeState.edit ? statusForEdit(scopeState.edit.spec.revision, whole.status) : own;
  return { cluster: whole.cluster, placement, facts, status, directive: rolloutDirective(placement, facts, now) };
}
