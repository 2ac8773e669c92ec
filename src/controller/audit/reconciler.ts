import { controlledTypes, hasUnauditedControls, pendingEventsOf, withAuditRecord } from '../../model/audit/controls.ts';
import { pauseType } from '../../model/resources/pause.ts';
import type { ResourceType, Stored } from '../../model/resources/resource.ts';
import { appendPending, eventsOfOtherTools, isResumed } from '../../store/audited-controls.ts';
import type { StoreEvent } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import { recordDeletedPauses } from './deleted-pauses.ts';

/** The key for finding the Pauses that were deleted by another tool. Any other key is `KIND:NAME`. */
const deletedPausesKey = 'deleted-pauses';

/** Copied events stay on their resource for this long, so that removing them does not delay what the control starts. */
const lingerMs = 45_000;

const keyOf = ({ kind, metadata }: Stored): string => `${kind}:${metadata.name}`;

/**
 * Completes the audit of controls. It copies the events that a resource carries to the audit log, in case the sender
 * died first, and records the controls that other tools have written to a hub.
 */
export class AuditReconciler {
  readonly #client: CachedClient;
  readonly #clock: Clock;
  readonly #enqueue: (key: string) => void;
  /** For each resource that carries events, the id of the last one that was copied, and when the first one was. */
  readonly #copied = new Map<string, { id?: string; at: number }>();
  /** The resources that were deleted while they carried events. */
  readonly #deleted = new Map<string, Stored>();

  constructor({ cachedClient, clock }: { cachedClient: CachedClient; clock: Clock }, enqueue: (key: string) => void) {
    this.#enqueue = enqueue;
    this.#client = cachedClient;
    this.#clock = clock;
  }

  /** Queues the search for the Pauses that were deleted while no controller ran. */
  start(): void {
    this.#enqueue(deletedPausesKey);
  }

  receive(event: StoreEvent): void {
    if (!('resource' in event)) return;
    const { resource } = event;
    const hasPending = pendingEventsOf(resource).length > 0;
    if (event.type === 'removed' && hasPending) this.#deleted.set(keyOf(resource), resource);
    if (hasPending || resource.kind === pauseType.kind || this.#hasUnaudited(resource)) this.#enqueue(keyOf(resource));
  }

  async reconcile(key: string): Promise<number | undefined> {
    const { store, cache } = this.#client;
    if (key === deletedPausesKey) return store.isHub ? void (await recordDeletedPauses(store, this.#clock)) : undefined;
    const deleted = this.#deleted.get(key);
    if (deleted) await appendPending(store, deleted);
    if (this.#deleted.get(key) === deleted) this.#deleted.delete(key);
    const [kind, name = ''] = key.split(':');
    const type = controlledTypes.find((each) => each.kind === kind);
    const resource = type && cache.get(type, name);
    const wakeAt = resource ? await this.#reconcileResource(type, resource) : void this.#copied.delete(key);
    // The search relies on the start of each Pause being in the log, and so comes after that has been copied.
    if (type === pauseType) this.#enqueue(deletedPausesKey);
    return wakeAt;
  }

  async #reconcileResource(type: ResourceType, resource: Stored): Promise<number | undefined> {
    const { store } = this.#client;
    if (type === pauseType && isResumed(resource)) return void (await this.#client.delete(type, resource));
    const copiedAt = await this.#copyPending(resource);
    if (!this.#hasUnaudited(resource)) {
      if (copiedAt === undefined) return undefined;
      if (this.#clock.now() < copiedAt + lingerMs) return copiedAt + lingerMs;
    }
    const audited = withAuditRecord(resource, await eventsOfOtherTools({ store, clock: this.#clock }, resource));
    await this.#client.update(type, audited);
    const newCopiedAt = await this.#copyPending(audited);
    return newCopiedAt && newCopiedAt + lingerMs;
  }

  /** Returns when the resource's events were copied, or undefined if it carries none. */
  async #copyPending(resource: Stored): Promise<number | undefined> {
    const [key, last] = [keyOf(resource), pendingEventsOf(resource).at(-1)];
    if (!last) return void this.#copied.delete(key);
    const known = this.#copied.get(key);
    if (known && known.id === last.id) return known.at;
    await appendPending(this.#client.store, resource);
    const at = known?.at ?? this.#clock.now();
    this.#copied.set(key, { id: last.id, at });
    return at;
  }

  #hasUnaudited(resource: Stored): boolean {
    return this.#client.store.isHub === true && hasUnauditedControls(resource);
  }
}
