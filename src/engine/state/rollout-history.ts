import { baselineRevision } from '../../model/resources/delivery.ts';
import {
  isEdit,
  isWithdrawal,
  type Rollout,
  type RolloutSpec,
  type RolloutState,
  type StageRecord,
} from '../../model/resources/rollout.ts';
import type { RolloutStep, Scope, Stage } from '../kind/scope.ts';

/** How far a stage lets its clusters go. */
export interface Offer {
  readonly revision: number;
  readonly pass: number;
}

export const stateOf = (rollout: Rollout): RolloutState => rollout.status?.state ?? 'Pending';

export const hasEnded = (rollout: Rollout): boolean =>
  ['Done', 'RolledBack', 'Cancelled', 'Superseded'].includes(stateOf(rollout));

export const hasBegun = ({ status }: Rollout): boolean =>
  status?.stages.some(({ start }) => start !== undefined) === true;

export const isOpen = (record: StageRecord | undefined): boolean => record?.start !== undefined && !record.end;

/**
 * What the Rollouts of one scope add up to. They are the only record of progress: each stage's passed revision
 * and candidate are derived here, so no two stored objects can disagree about them.
 */
export class RolloutHistory {
  readonly scope: Scope;
  /** Oldest first. */
  readonly rollouts: readonly Rollout[];
  readonly newest: Rollout | undefined;
  /** The one rollout that may move forward: the newest, unless that is queued behind another. */
  readonly current: Rollout | undefined;
  readonly #rollbacks: readonly Rollout[];

  /** `successor` is a rollout outside this ledger that has superseded all in it. `edits` run beside its rollouts. */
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
    const inTurn = (each: Rollout): boolean => keepsItsTurn(each) && !hasHaltedEditBetween(each, this.newest, edits);
    this.current = (queues ? this.rollouts.find(inTurn) : undefined) ?? (successor ? undefined : this.newest);
  }

  rollout(revision: number): Rollout | undefined {
    return this.rollouts.find(({ spec }) => spec.revision === revision);
  }

  /** False for a revision whose Rollout someone has deleted. */
  knows(revision: number): boolean {
    return revision === baselineRevision || this.rollout(revision) !== undefined;
  }

  record(rollout: Rollout, stage: Stage, pass: number): StageRecord | undefined {
    const passName = this.scope.phases[pass]?.name;
    return rollout.status?.stages.find((record) => record.name === stage.name && record.pass === passName);
  }

  /** A finished rollout has passed even the stages that were added to its sequence later. */
  hasPassed(rollout: Rollout, stage: Stage, pass = this.scope.phases.length - 1): boolean {
    return stateOf(rollout) === 'Done' || this.record(rollout, stage, pass)?.state === 'Done';
  }

  passed(stage: Stage): Offer | undefined {
    for (const rollout of this.rollouts.toReversed()) {
      const { revision } = rollout.spec;
      const pass = this.scope.phases.findLastIndex((_, index) => this.hasPassed(rollout, stage, index));
      // Where passes end in one that cannot be undone, a revision that was superseded before it leads nowhere.
      const isAbandoned = this.scope.entry && rollout !== this.current && !this.isIrreversible(rollout);
      if (pass >= 0 && !isAbandoned && !this.rollbackOf(revision)) return { revision, pass };
    }
    return undefined;
  }

  /** What the stage is trying out, whether or not it admits clusters to it at the moment. */
  candidate(stage: Stage): Offer | undefined {
    const { current } = this;
    if (!current || current.spec.cancelled || this.rollbackOf(current.spec.revision)) return undefined;
    const pass = this.scope.phases.findIndex((_, index) => isOpen(this.record(current, stage, index)));
    return pass < 0 ? undefined : { revision: current.spec.revision, pass };
  }

  /** The rollout whose rollback takes `revision` back: its own, or a later one that goes back past it. */
  rollbackOf(revision: number): Rollout | undefined {
    return this.#rollbacks.findLast(({ spec }) => revision <= spec.revision && revision > this.#floorOf(spec));
  }

  /** The newest revision that a rollback leaves standing. */
  #floorOf({ revision, rollback }: RolloutSpec): number {
    if (!this.scope.entry) return rollback?.to ?? revision - 1;
    return (
      this.rollouts.findLast((each) => each.spec.revision < revision && this.isIrreversible(each))?.spec.revision ?? 0
    );
  }

  /** A deferral, or the rollback of a scope that may start anew. */
  restartsAfterRollback(rollout: Rollout): boolean {
    const { entry } = this.scope;
    const isDeferred = entry?.deferred && hasBegun(rollout) && !isWithdrawal(rollout);
    return entry !== undefined && (isDeferred || rollout.spec.rollback !== undefined) && !this.isIrreversible(rollout);
  }

  /** The stage's passed revision, if it passed while the stage was empty and still lacks its approval. */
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

/** A rollout that has halted, has failed on a whole stage, or has gone as far as it may, keeps no newer one waiting. */
function keepsItsTurn(rollout: Rollout): boolean {
  const { spec, status } = rollout;
  const inFlight = status?.state === 'Progressing' || status?.state === 'Paused';
  const isAtItsEnd = status?.reason === 'PromotionLimit' || status?.reason === 'NoHealthyCluster';
  return inFlight && hasBegun(rollout) && !isAtItsEnd && !spec.cancelled && !spec.rollback;
}

/** A revision that was made after an edit halted may be its fix, and so does not queue behind the edited revision. */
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
 * `promoteThrough` does not hold a withdrawal, since a deleted change can no longer be edited. Nor does it hold an
 * edit of a Secret or label, since raising it would promote the revision too.
 */
export const mayReach = (rollout: Rollout, stage: Stage): boolean =>
  stage.permitted || isWithdrawal(rollout) || isEdit(rollout);

export const lacksApproval = (rollout: Rollout, stage: Stage): boolean =>
  stage.approval && !rollout.spec.approved?.includes(stage.name);

export const completionOf = (rollout: Rollout, { stage, phase: pass }: RolloutStep): { force?: boolean } | undefined =>
  rollout.spec.completed?.findLast((each) => each.stage === stage.name && each.pass === pass.name);
