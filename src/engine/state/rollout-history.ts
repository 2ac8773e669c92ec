import { invalidPatternOf } from '../../model/expressions/selector.ts';
import { baselineRevision } from '../../model/resources/delivery.ts';
import {
  isEdit,
  isWithdrawal,
  type Rollout,
  type RolloutSpec,
  type RolloutState,
  type StageRecord,
} from '../../model/resources/rollout.ts';
import { rollsBackWholeScope } from '../kind/policies.ts';
import type { RolloutStep, Scope, Stage } from '../kind/scope.ts';

/** How far a stage lets its clusters go: up to this phase of this revision. */
export interface StageOffer {
  readonly revision: number;
  readonly pass: number;
}

export const stateOf = (rollout: Rollout): RolloutState => rollout.status?.state ?? 'Pending';

export const hasEnded = (rollout: Rollout): boolean =>
  ['Done', 'RolledBack', 'Cancelled', 'Superseded'].includes(stateOf(rollout));

export const hasBegun = ({ status }: Rollout): boolean =>
  status?.stages.some(({ start }) => start !== undefined) === true;

/** Nobody can say any more which clusters such a revision is for, so no stage offers it. */
const hasInvalidSelector = ({ spec }: Rollout): boolean => invalidPatternOf(spec.clusterSelector) !== undefined;

export const isOpen = (record: StageRecord | undefined): boolean => record?.start !== undefined && !record.end;

/**
 * The Rollouts of one scope, and what they add up to. They are the only record of progress: each stage's passed
 * revision and candidate are derived here, so no two stored objects can disagree about them.
 */
export class RolloutHistory {
  readonly scope: Scope;
  /** The scope's Rollouts, oldest first. */
  readonly rollouts: readonly Rollout[];
  readonly newest: Rollout | undefined;
  /** The one rollout that may move forward: the newest, unless that is queued behind another. */
  readonly current: Rollout | undefined;
  readonly #rollbacks: readonly Rollout[];

  /** `successor` is a rollout outside this history that has superseded all in it. `edits` run beside its rollouts. */
  constructor(
    scope: Scope,
    rollouts: readonly Rollout[],
    beside: { successor?: Rollout; edits?: readonly Rollout[] } = {},
  ) {
    const { successor, edits = [] } = beside;
    this.scope = scope;
    this.rollouts = rollouts.toSorted((a, b) => a.spec.revision - b.spec.revision);
    this.newest = successor ?? this.rollouts.at(-1);
    this.#rollbacks = this.rollouts.filter((each) => this.#isRolledBack(each));
    const queues = scope.onNewRevision === 'Queue' && this.newest && !isWithdrawal(this.newest);
    const isAtHeadOfQueue = (each: Rollout): boolean =>
      blocksQueue(each) && !hasHaltedEditBetween(each, this.newest, edits);
    this.current = (queues ? this.rollouts.find(isAtHeadOfQueue) : undefined) ?? (successor ? undefined : this.newest);
  }

  rollout(revision: number): Rollout | undefined {
    return this.rollouts.find(({ spec }) => spec.revision === revision);
  }

  /** Returns false for a revision whose Rollout someone has deleted. */
  knows(revision: number): boolean {
    return revision === baselineRevision || this.rollout(revision) !== undefined;
  }

  record(rollout: Rollout, stage: Stage, phaseIndex: number): StageRecord | undefined {
    const phaseName = this.scope.phases[phaseIndex]?.name;
    return rollout.status?.stages.find((record) => record.name === stage.name && record.pass === phaseName);
  }

  /**
   * Returns whether the rollout has passed a stage. A finished one has passed even the stages that were added later.
   */
  hasPassed(rollout: Rollout, stage: Stage, phaseIndex = this.scope.phases.length - 1): boolean {
    return stateOf(rollout) === 'Done' || this.record(rollout, stage, phaseIndex)?.state === 'Done';
  }

  /**
   * Returns the newest revision that the stage has passed in any phase, with the last phase that it passed. A cluster
   * that joins the stage, or comes back after the stage has passed, gets this revision. Revisions that were rolled
   * back, were abandoned or have an invalid selector do not count.
   */
  passed(stage: Stage): StageOffer | undefined {
    for (const rollout of this.rollouts.toReversed()) {
      const { revision } = rollout.spec;
      const phaseIndex = this.scope.phases.findLastIndex((_, index) => this.hasPassed(rollout, stage, index));
      // Where a scope goes back as a whole, a revision that was superseded before its irreversible phase leads nowhere.
      const isAbandoned = rollsBackWholeScope(this.scope) && rollout !== this.current && !this.isIrreversible(rollout);
      if (phaseIndex >= 0 && !isAbandoned && !hasInvalidSelector(rollout) && !this.rollbackOf(revision))
        return { revision, pass: phaseIndex };
    }
    return undefined;
  }

  /** Returns the revision that the stage is trying out, whether or not it admits clusters to it at the moment. */
  candidate(stage: Stage): StageOffer | undefined {
    const { current } = this;
    if (!current || hasInvalidSelector(current)) return undefined;
    if (current.spec.cancelled || this.rollbackOf(current.spec.revision)) return undefined;
    const phaseIndex = this.scope.phases.findIndex((_, index) => isOpen(this.record(current, stage, index)));
    return phaseIndex < 0 ? undefined : { revision: current.spec.revision, pass: phaseIndex };
  }

  /** Returns the rollout whose rollback takes `revision` back: its own, or a later one that goes back past it. */
  rollbackOf(revision: number): Rollout | undefined {
    return this.#rollbacks.findLast(({ spec }) => revision <= spec.revision && revision > this.#newestKeptBy(spec));
  }

  /** Returns the newest revision that this rollout's rollback leaves in place. */
  #newestKeptBy({ revision, rollback }: RolloutSpec): number {
    if (!rollsBackWholeScope(this.scope)) return rollback?.to ?? revision - 1;
    return (
      this.rollouts.findLast((each) => each.spec.revision < revision && this.isIrreversible(each))?.spec.revision ?? 0
    );
  }

  /**
   * Returns whether the rollout is being taken back to start anew: it was deferred, or its whole scope is rolled back.
   */
  restartsAfterRollback(rollout: Rollout): boolean {
    const isUnderWay = hasBegun(rollout) && stateOf(rollout) !== 'Done' && !isWithdrawal(rollout);
    const isDeferred = this.scope.withheld?.deferred && isUnderWay;
    const isRequested = rollsBackWholeScope(this.scope) && rollout.spec.rollback !== undefined;
    return (isDeferred || isRequested) && !this.isIrreversible(rollout);
  }

  /** Returns the stage's passed revision if it passed while the stage was empty, and still lacks its approval. */
  unapproved(stage: Stage): Rollout | undefined {
    const rollout = this.rollout(this.passed(stage)?.revision ?? 0);
    return rollout && this.record(rollout, stage, 0)?.unasked && lacksApproval(rollout, stage) ? rollout : undefined;
  }

  isIrreversible(rollout: Rollout): boolean {
    return this.scope.phases.some(
      (pass, index) =>
        pass.irreversible && this.scope.stages.some((stage) => this.record(rollout, stage, index)?.start),
    );
  }

  #isRolledBack(rollout: Rollout): boolean {
    const wanted = rollout.spec.rollback !== undefined || rollout.status?.halt?.rollBackAll === true;
    return (wanted && !this.isIrreversible(rollout)) || this.restartsAfterRollback(rollout);
  }
}

/**
 * Returns whether newer revisions queue behind this rollout. They do not once it has halted, has failed on a whole
 * stage, or has gone as far as `promoteThrough` allows.
 */
export function blocksQueue(rollout: Rollout): boolean {
  const { spec, status } = rollout;
  const inFlight = status?.state === 'Progressing' || status?.state === 'Paused';
  const isAtItsEnd = status?.reason === 'PromotionLimit' || status?.reason === 'NoHealthyCluster';
  // Waiting for a withdrawal would take a change that is wanted again off every cluster first.
  const isCalledOff = spec.cancelled || spec.rollback || isWithdrawal(rollout);
  return inFlight && hasBegun(rollout) && !isAtItsEnd && !isCalledOff && !hasInvalidSelector(rollout);
}

/**
 * Returns whether an edit between two revisions has halted. The newer revision may be its fix, and so does not queue.
 */
function hasHaltedEditBetween(older: Rollout, newer: Rollout | undefined, edits: readonly Rollout[]): boolean {
  return edits.some(
    ({ spec: { revision }, status }) =>
      status?.halt !== undefined &&
      revision > older.spec.revision &&
      revision < (newer?.spec.revision ?? 0) &&
      !edits.some(({ spec }) => spec.edit?.supersedes.includes(revision)),
  );
}

/**
 * Returns whether `promoteThrough` lets the rollout reach a stage. It does not hold a withdrawal, since a deleted
 * change can no longer be edited. Nor does it hold an edit of a Secret or label, since raising it would promote the
 * revision too.
 */
export const isPermitted = (rollout: Rollout, stage: Stage): boolean =>
  stage.permitted || isWithdrawal(rollout) || isEdit(rollout);

export const lacksApproval = (rollout: Rollout, stage: Stage): boolean =>
  stage.approval && !rollout.spec.approved?.includes(stage.name);

/** Returns the record of `sluice complete` for a step, if an operator has sent one. */
export const completionOf = (rollout: Rollout, { stage, phase }: RolloutStep): { force?: boolean } | undefined =>
  rollout.spec.completed?.findLast((each) => each.stage === stage.name && each.pass === phase.name);
