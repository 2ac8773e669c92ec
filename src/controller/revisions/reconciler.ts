import type { DriverFor } from '../../changes/drivers.ts';
import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { oneApplyMs } from '../../engine/ordering/commits.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Change, ChangeId } from '../../model/resources/change.ts';
import { earliest } from '../../model/values/duration.ts';
import { Conflict } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';
import { earlierRevisionsOf } from './earlier.ts';
import type { EditTimer } from './inputs/edit-timer.ts';
import { openEdit } from './inputs/edits.ts';
import { pinExistingRevisions } from './inputs/pin.ts';
import { lacksRollouts, openRevision, renewRevision } from './open.ts';
import { resolveRevision } from './resolve.ts';
import { RolloutWriter } from './rollout-writer.ts';

export interface RevisionReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly kinds: readonly ChangeKind[];
  readonly driverFor: DriverFor;
  readonly disconnectDrivers?: () => Promise<void>;
  readonly editTimer: EditTimer;
  /** This is set if the objects of one commit arrive one by one. */
  readonly settleMs?: number;
  readonly signal: AbortSignal;
  onError(subject: string, error: unknown): void;
}

/**
 * A failed revision is retried after this fixed time, since the queue's backoff would keep a corrected spec waiting.
 */
const retryMs = 60_000;

/** Opens a rollout when a change's spec, Secrets or labels are edited, or when its channel has a new version. */
export class RevisionReconciler {
  readonly #dependencies: RevisionReconcilerOptions;
  readonly #obstacles = new Map<ChangeId, { generation: number; why: Reason }>();
  /** When each edited change was first seen at its current generation. */
  readonly #specEdits = new Map<ChangeId, { generation: number; at: number }>();
  readonly #renewals = new Map<ChangeId, number>();
  #resolving = 0;

  constructor(dependencies: RevisionReconcilerOptions) {
    this.#dependencies = dependencies;
  }

  /** Returns why the change's current spec has no revision, if opening one has failed. */
  obstacleOf({ id, change }: ChangeView): Reason | undefined {
    const known = this.#obstacles.get(id);
    return known?.generation === change?.metadata.generation ? known?.why : undefined;
  }

  /** Returns whether the change needs reconciling and has no timer set for that. */
  isDue(view: ChangeView): boolean {
    if (view.environment.partialCommit()) return false;
    const isWaiting = this.#specEdits.get(view.id)?.generation === view.change?.metadata.generation;
    if (lacksRollouts(view)) return !this.obstacleOf(view) && !isWaiting;
    return this.#renewalMs(view) !== undefined && !this.#renewals.has(view.id);
  }

  async reconcile(view: ChangeView): Promise<number | undefined> {
    const { kind } = parseChangeId(this.#dependencies.kinds, view.id);
    const writer = new RolloutWriter({ ...this.#dependencies, kind });
    await pinExistingRevisions(view, writer);
    // The Source opens the revisions of its commit once it has stored all of it.
    if (view.environment.partialCommit()) return undefined;
    return earliest(await this.#reconcileSpec(view, kind), await this.#reconcileInputs(view, writer));
  }

  async #reconcileInputs(view: ChangeView, writer: RolloutWriter): Promise<number | undefined> {
    const { editTimer, clock } = this.#dependencies;
    if ((editTimer.dueAt(view.id) ?? Infinity) <= clock.now())
      await editTimer.check(view.id, () => openEdit(view, writer, clock.now()));
    return editTimer.dueAt(view.id);
  }

  async #reconcileSpec(view: ChangeView, kind: ChangeKind): Promise<number | undefined> {
    const { cachedClient, recorder, clock, signal, onError } = this.#dependencies;
    const generation = view.change?.metadata.generation ?? 0;
    const options = { cachedClient, recorder, kind, resolve: (change: Change) => this.#resolve(view, kind, change) };
    const isEdited = lacksRollouts(view);
    const opensAt = isEdited ? this.#openingTime(view, generation) : 0;
    if (clock.now() < opensAt) return opensAt;
    this.#specEdits.delete(view.id);
    try {
      if (isEdited) await openRevision(view, options);
      else if (this.#renewalMs(view) !== undefined) await renewRevision(view, options);
      this.#obstacles.delete(view.id);
      return this.#renewIn(view, this.#renewalMs(view));
    } catch (error) {
      if (error instanceof Conflict || signal.aborted) throw error;
      onError(view.id, error);
      if (!isEdited) return this.#renewIn(view, retryMs);
      this.#obstacles.set(view.id, { generation, why: because('RevisionRefused', messageOf(error)) });
      return clock.now() + retryMs;
    }
  }

  /**
   * Returns when an edited spec gets its revision. A revision pins its Secrets and labels, so it waits a fixed moment
   * for those of the same commit. Unlike the EditTimer's wait, later edits of Secrets or labels do not prolong this
   * one.
   */
  #openingTime(view: ChangeView, generation: number): number {
    const { settleMs, clock } = this.#dependencies;
    if (!settleMs || !view.newest()?.spec.uses?.length) return 0;
    const known = this.#specEdits.get(view.id);
    const specEdit = known?.generation === generation ? known : { generation, at: clock.now() };
    this.#specEdits.set(view.id, specEdit);
    return specEdit.at + oneApplyMs;
  }

  #renewIn({ id }: ChangeView, ms: number | undefined): number | undefined {
    if (ms === undefined) this.#renewals.delete(id);
    else this.#renewals.set(id, this.#dependencies.clock.now() + ms);
    return this.#renewals.get(id);
  }

  #renewalMs({ id, change }: ChangeView): number | undefined {
    if (!change || change.metadata.deletionTimestamp) return undefined;
    return parseChangeId(this.#dependencies.kinds, id).kind.renewalMs?.(change.spec);
  }

  async #resolve(view: ChangeView, kind: ChangeKind, change: Change): Promise<string> {
    const { cachedClient, driverFor, disconnectDrivers, signal } = this.#dependencies;
    const tools = { kind, driver: await driverFor(kind), content: cachedClient.store.content, signal };
    const earlier = await earlierRevisionsOf(view.rollouts.values(), tools.content);
    this.#resolving++;
    try {
      return (await resolveRevision(change, cachedClient.cache.clusters.members(), tools, earlier)).digest;
    } finally {
      // A driver may read every cluster here, but only a cluster's owner keeps a connection to it.
      if (--this.#resolving === 0) await disconnectDrivers?.();
    }
  }
}
