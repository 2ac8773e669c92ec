import type { ChangeKind } from '../../../changes/kind.ts';
import type { Cache } from '../../../engine/cache/cache.ts';
import type { ChangeView } from '../../../engine/cache/change-view.ts';
import { mayReadSecret, readsSecretsByCluster } from '../../../engine/edits/secret-keys.ts';
import { oneApplyMs } from '../../../engine/ordering/commits.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import { clusterType } from '../../../model/resources/cluster.ts';
import { fleetType } from '../../../model/resources/fleet.ts';
import { isA, type Stored } from '../../../model/resources/resource.ts';
import { rolloutType } from '../../../model/resources/rollout.ts';
import type { StoreEvent } from '../../../store/contract.ts';
import type { Clock } from '../../../system/time/clock.ts';
import { anyReadsLabels } from './pin.ts';

/** An input that never stops changing is rolled out after this many settling times. */
const maxPostponements = 10;

/**
 * Schedules the checks for edits of each change's Secrets and labels. A check waits until those have stopped changing,
 * because the Secrets, labels and spec of one commit arrive one by one and must be rolled out together.
 */
export class EditTimer {
  readonly #cache: Cache;
  readonly #kinds: readonly ChangeKind[];
  readonly #clock: Clock;
  readonly #settleMs: number;
  readonly #checks = new Map<ChangeId, { first: number; at: number }>();
  /** The labels and variables of each Cluster and Fleet, and each Cluster's fleet, as they were last seen. */
  readonly #labels = new Map<string, string>();
  #hasStarted = false;

  constructor(
    cache: Cache,
    { kinds, clock, settleMs = 0 }: { kinds: readonly ChangeKind[]; clock: Clock; settleMs?: number },
  ) {
    this.#cache = cache;
    this.#kinds = kinds;
    this.#clock = clock;
    this.#settleMs = settleMs;
  }

  /**
   * Schedules every change, since anything may have been edited while nothing drove. Call it once the cache is filled.
   */
  start(): ChangeId[] {
    this.#hasStarted = true;
    return this.#schedule(this.#cache.views(), this.#settleMs);
  }

  /** Returns the changes whose inputs the event may have edited. Call it after the cache has taken the event. */
  receive(event: StoreEvent): ChangeId[] {
    const hasJoined =
      event.type === 'put' && isA(clusterType, event.resource) && !this.#labels.has(keyOf(event.resource));
    const isRelabelled = event.type === 'put' && this.#noteLabels(event.resource);
    if (event.type === 'removed') this.#labels.delete(keyOf(event.resource));
    if (!this.#hasStarted) return [];
    const views = this.#cache.views();
    const waitMs = Math.max(this.#settleMs, oneApplyMs);
    if (event.type === 'secret')
      return this.#schedule(
        views.filter((view) => readsSecret(view, event.name)),
        waitMs,
      );
    if (isRelabelled) return this.#schedule(views.filter(anyReadsLabels), waitMs);
    if (hasJoined) return this.#schedule(views.filter(hasSecretsByCluster), waitMs);
    if (event.type !== 'put') return [];
    const { resource } = event;
    // A rollback may return to a revision whose Secret has been edited while no cluster read it.
    if (isA(rolloutType, resource) && resource.status?.state === 'RolledBack')
      return this.#schedule([this.#cache.view(resource.spec.change)], 0);
    const isNewSpec = ({ change }: ChangeView): boolean =>
      change?.metadata.uid === resource.metadata.uid &&
      change.status?.observedGeneration !== change.metadata.generation;
    return this.#schedule(views.filter(isNewSpec), 0);
  }

  /** Returns the time of the change's next check, if one is scheduled. */
  dueAt(id: ChangeId): number | undefined {
    return this.#checks.get(id)?.at;
  }

  /** Runs the check. It stays due if it fails, or if an event schedules it again meanwhile. */
  async check(id: ChangeId, work: () => Promise<void>): Promise<void> {
    const due = this.#checks.get(id);
    await work();
    if (this.#checks.get(id) === due) this.#checks.delete(id);
  }

  #schedule(views: readonly ChangeView[], waitMs: number): ChangeId[] {
    const now = this.#clock.now();
    const readers = views.filter(({ change }) =>
      this.#kinds.some(({ type, inputs }) => inputs && type.kind === change?.kind),
    );
    for (const { id } of readers) {
      const { first = now, at = now } = this.#checks.get(id) ?? {};
      this.#checks.set(id, { first, at: Math.max(at, Math.min(now + waitMs, first + maxPostponements * waitMs)) });
    }
    return readers.map(({ id }) => id);
  }

  /** Records the resource's labels and variables, and returns whether those of any cluster may have changed. */
  #noteLabels(resource: Stored): boolean {
    const isCluster = isA(clusterType, resource);
    const fleet = isCluster ? resource.spec.fleet : undefined;
    if (!isCluster && !isA(fleetType, resource)) return false;
    const before = this.#labels.get(keyOf(resource));
    const after = JSON.stringify([resource.metadata.labels, resource.spec.vars, fleet]);
    this.#labels.set(keyOf(resource), after);
    return before !== after && (before !== undefined || !isCluster);
  }
}

const keyOf = ({ kind, metadata }: Stored): string => `${kind}/${metadata.name}`;

const readsSecret = ({ rollouts }: ChangeView, name: string): boolean =>
  [...rollouts.values()].some(({ spec }) => mayReadSecret(spec, name));

const hasSecretsByCluster = ({ rollouts }: ChangeView): boolean =>
  [...rollouts.values()].some(({ spec }) => readsSecretsByCluster(spec));
