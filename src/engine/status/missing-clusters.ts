// Finds the clusters that lack a revision although their stage has passed it.
import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { Stage } from '../kind/scope.ts';
import type { ClusterSet } from '../state/cohorts.ts';
import { hasReached } from '../state/delivery-facts.ts';
import type { ScopeState } from '../state/scope-state.ts';

export interface MissingClusters {
  /** The clusters that the revision selects, whether they have it or not. */
  readonly selected: ClusterSet;
  readonly disabled: ClusterSet;
  /** These clusters are still to get the revision. One on which it has failed is degraded instead. */
  readonly behind: ClusterSet;
}

export function missingIn(scopeState: ScopeState, { spec }: Rollout, stages: readonly Stage[]): MissingClusters {
  const { revision } = spec;
  const lastPhase = scopeState.scope.phases.length - 1;
  const selected = scopeState.clustersIn(...stages).where(({ selectedBy }) => selectedBy.includes(revision));
  const behind = selected.where(
    (facts) =>
      !facts.disabled &&
      !facts.refresh &&
      facts.failure?.revision !== revision &&
      !hasReached(facts, revision, lastPhase),
  );
  return { selected, disabled: selected.where(({ disabled }) => disabled), behind };
}

/** Names the clusters that lack the revision and, of those that are switched off, says how they get it. */
export function whyMissing(
  { change }: ScopeState,
  { spec: { revision } }: Rollout,
  { disabled, behind }: MissingClusters,
): Reason | undefined {
  const late = behind.size > 0 ? [`Revision ${revision} has not yet reached ${behind.names()}.`] : [];
  if (disabled.size === 0) return late[0] === undefined ? undefined : because('ClustersBehind', late[0]);
  const enable = `sluice cluster enable-addon ${disabled.oneName()} ${change.split('/')[1]}`;
  const switchedOff = `A kill switch keeps revision ${revision} from ${disabled.names()}. To enable the addon again: ${enable}`;
  return because('ClustersDisabled', [...late, switchedOff].join(' '));
}
