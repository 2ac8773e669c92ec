import type { DriverFor } from '../../changes/drivers.ts';
import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { Conflict } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';
import { followHoldOf, followVersions } from './follow.ts';
import { lacksRollouts } from './open.ts';

export interface VersionReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly kinds: readonly ChangeKind[];
  readonly driverFor: DriverFor;
  readonly signal: AbortSignal;
  onError(subject: string, error: unknown): void;
}

const pollIntervalMs = 10 * 60_000;

interface Poll {
  readonly generation: number | undefined;
  /** A rollout has held newer versions back since the poll began. */
  wasHeld: boolean;
}

/**
 * Polls the repositories of changes that follow versions. It has a queue of its own, so that a silent repository delays
 * no edit.
 */
export class VersionReconciler {
  readonly #options: VersionReconcilerOptions;
  readonly #lastPolls = new Map<ChangeId, Poll>();

  constructor(options: VersionReconcilerOptions) {
    this.#options = options;
  }

  /** Returns whether to poll ahead of the timer: at first, after an edit, and once a rollout has ended. */
  isDue(view: ChangeView): boolean {
    if (!this.#follows(view)) return false;
    const last = this.#lastPolls.get(view.id);
    if (!last || last.generation !== view.change?.metadata.generation) return true;
    const isHeld = followHoldOf(view) !== undefined;
    last.wasHeld ||= isHeld;
    return last.wasHeld && !isHeld;
  }

  async reconcile(view: ChangeView): Promise<number | undefined> {
    const { cachedClient, kinds, driverFor, clock, signal, onError } = this.#options;
    if (!this.#follows(view)) return void this.#lastPolls.delete(view.id);
    const { kind } = parseChangeId(kinds, view.id);
    const wasHeld = followHoldOf(view) !== undefined;
    this.#lastPolls.set(view.id, { generation: view.change?.metadata.generation, wasHeld });
    try {
      const tools = { kind, driver: await driverFor(kind), content: cachedClient.store.content };
      await followVersions(view, { ...this.#options, ...tools });
    } catch (error) {
      if (error instanceof Conflict || signal.aborted) throw error;
      onError(view.id, error);
    }
    return clock.now() + pollIntervalMs;
  }

  #follows(view: ChangeView): boolean {
    const { id, change } = view;
    if (!change || change.metadata.deletionTimestamp) return false;
    return parseChangeId(this.#options.kinds, id).kind.follows?.(change.spec) === true && !lacksRollouts(view);
  }
}
