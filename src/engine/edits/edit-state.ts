import { baselineRevision } from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { Scope, Stage } from '../kind/scope.ts';
import { ClusterSet, type StageCohorts } from '../state/cohorts.ts';
import { type DeliveryFacts, isLeaving } from '../state/delivery-facts.ts';
import { RolloutHistory, stateOf } from '../state/rollout-history.ts';
import { ScopeState } from '../state/scope-state.ts';

/**
 * Returns the scope as an edit crosses it: once through its stages, whatever phases and policies its revisions have.
 */
const scopeForEdits = (scope: Scope): Scope => ({
  ...scope,
  phases: [{ name: 'deliver' }],
  onNewRevision: 'Supersede',
  onboards: false,
  precheck: false,
  schedule: undefined,
  withheld: undefined,
  optional: false,
  rollback: undefined,
});

/**
 * The state of one edit of Secrets or labels, in one scope. An edit runs beside the scope's revisions and other edits,
 * and shares their clusters and slots. The rules see it as a change with one revision, which selects the clusters that
 * the edit affects, and whose baseline is the cluster without the edit.
 */
export class EditState extends ScopeState {
  override readonly base: ScopeState;
  override readonly edit: Rollout;
  readonly #groups = new WeakMap<ClusterSet, ClusterSet>();

  /** `successor` is the later edit or revision that includes this edit, if there is one. */
  constructor(base: ScopeState, edit: Rollout, successor: Rollout | undefined) {
    super(base.change, scopeForEdits(base.scope), base.environment, new Set());
    this.base = base;
    this.edit = edit;
    this.history = new RolloutHistory(this.scope, [edit], { successor });
  }

  override cohorts(stage: Stage): StageCohorts {
    return this.base.cohorts(stage);
  }

  override freeSlots(stage: Stage): number {
    return this.base.freeSlots(stage);
  }

  override clustersIn(...stages: readonly Stage[]): ClusterSet {
    const all = this.base.clustersIn(...stages);
    const group =
      this.#groups.get(all) ??
      new ClusterSet(all.cohorts.map((each) => ({ ...each, facts: this.factsForRollout(each.facts) })));
    this.#groups.set(all, group);
    return group;
  }

  override factsForRollout(whole: DeliveryFacts): DeliveryFacts {
    const { revision } = this.edit.spec;
    const own = isLeaving(whole) ? undefined : whole.edits?.find((each) => each.revision === revision);
    // Once the edit is done, a cluster where it failed no longer lacks it if a later edit has replaced its inputs.
    const isTargeted = own && (own.affected || own.wanted?.intent === 'Deliver' || stateOf(this.edit) !== 'Done');
    const { wanted, failure, retries = 0, skipped, leftOut = false } = (isTargeted && own) || {};
    const isUnderWay = isTargeted && whole.editing?.revision === revision;
    return {
      ...whole,
      whole,
      selectedBy: isTargeted ? [revision] : [],
      wanted,
      lastGood: wanted && baselineRevision,
      progress: isUnderWay ? whole.editing?.progress : wanted && 'Finished',
      failure,
      retries,
      skipped,
      leftOut,
      // The edit waits for its dependencies to be healthy, but not for their newer revisions.
      dependencies: whole.dependencies?.map(({ change, state }) => ({ change, state })),
      disabled: false,
      returnsNow: undefined,
      removal: undefined,
      refresh: undefined,
      redeliver: undefined,
      soaking: false,
      precheck: undefined,
    };
  }
}

/** Returns a state for each of a scope's edits, oldest first. A later revision includes every edit before it. */
export function editStatesOf(base: ScopeState, edits: readonly Rollout[]): EditState[] {
  const { current } = base.history;
  return edits
    .toSorted((a, b) => a.spec.revision - b.spec.revision)
    .map((edit) => {
      const { revision } = edit.spec;
      const laterEdit = edits.findLast(({ spec }) => spec.edit?.supersedes.includes(revision));
      const laterRevision = current && current.spec.revision > revision ? current : undefined;
      return new EditState(base, edit, laterEdit ?? laterRevision);
    });
}
