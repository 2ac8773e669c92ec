import { EventEmitter, once } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { counted } from '../../model/reporting/wording.ts';
import { type Notification, type Notifier, type NotifierStatus, notifierType } from '../../model/resources/notifier.ts';
import { isA } from '../../model/resources/resource.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { type RolloutEvent, rolloutEventsOf } from '../../notifications/decide/events.ts';
import {
  afterDelivery,
  afterFailure,
  isNew,
  unrecordedEvents,
  whenOutboxEmpty,
  withEventsRecorded,
} from '../../notifications/decide/outbox.ts';
import { NotificationFailed, type NotificationSender } from '../../notifications/sender.ts';
import type { StoreEvent } from '../../store/contract.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { Clock } from '../../system/time/clock.ts';
import { delay } from '../../system/time/delay.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import { WorkQueue } from '../runtime/work-queue.ts';

export interface NotificationReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly sender: Pick<NotificationSender, 'send' | 'problemOf'>;
  onError(source: string, error: unknown): void;
}

const subjectOf = (name: string): string => `notifier/${name}`;

/**
 * Keeps each Notifier's outbox, and sends from it. A notification is stored before it is sent and removed once it is
 * accepted. Sending has a queue of its own, without a limit, so a receiver delays neither a rollout nor another receiver.
 */
export class NotificationReconciler {
  readonly #options: NotificationReconcilerOptions;
  readonly #queue: WorkQueue;
  readonly #events = new EventEmitter();
  /** A lock for each Notifier's status, which the reconcilers of all changes and the sending write one at a time. */
  readonly #writers = new Map<string, LimitFunction>();
  /** The Notifiers that may have missed an event: they are new to this process, or one could not be recorded. */
  readonly #behind = new Set<string>();

  constructor(options: NotificationReconcilerOptions) {
    this.#options = options;
    this.#queue = new WorkQueue({
      clock: options.clock,
      concurrency: Infinity,
      handle: (name) => this.#reconcile(name),
      onError: (name, error) => error instanceof NotificationFailed || options.onError(subjectOf(name), error),
      onIdle: () => this.#events.emit('idle'),
    });
  }

  /** Whether nothing is being sent. Retries may be due later. */
  get idle(): boolean {
    return this.#queue.idle;
  }

  start(): void {
    this.#queue.start();
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  /** Call this once the cache has the event. */
  receive(event: StoreEvent): void {
    if (event.type === 'secret') {
      for (const { metadata, spec } of this.#notifiers())
        if (notifierType.references?.(spec).some(({ name }) => name === event.name)) this.#queue.hurry(metadata.name);
    }
    if (!('resource' in event) || !isA(notifierType, event.resource)) return;
    const { name } = event.resource.metadata;
    if (!this.#find(name)) return void this.#writers.delete(name);
    if (!this.#writers.has(name) || isNew(event.resource)) this.#behind.add(name);
    if (!this.#writers.has(name)) this.#writers.set(name, pLimit(1));
    this.#queue.add(name);
  }

  /**
   * Stores the notifications that a change's news calls for. Call it before its rollouts are written again, so that no
   * status is replaced unreported, even if a process died. It waits for no receiver, writes only if there is something
   * new, and never rejects.
   */
  async collect(view: ChangeView): Promise<void> {
    if (this.#writers.size === 0) return;
    const scopes = new Set(view.scopeStates().map(({ scope }) => scope.name));
    const isNews = ({ spec: { scope } }: Rollout): boolean => view.unreportedScopes.has(scope) || !scopes.has(scope);
    const events = rolloutEventsOf(view, [...view.rollouts.values()].filter(isNews));
    view.unreportedScopes.clear();
    await this.#collectForAll(events);
    // What did not fit in an outbox, or could not be stored, is still news the next time.
    for (const { rollout } of this.#notifiers().flatMap((notifier) => unrecordedEvents(notifier, events)))
      view.unreportedScopes.add(rollout.spec.scope);
  }

  async #collectForAll(events: readonly RolloutEvent[]): Promise<void> {
    await Promise.all(
      [...this.#writers.keys()].map((name) =>
        this.#collect(name, events).catch((error) => {
          if (!this.#options.signal.aborted) this.#options.onError(subjectOf(name), error);
          this.#queue.add(name);
        }),
      ),
    );
  }

  /** Tries every receiver now, for up to `ms`. Call it in a process that is about to end. */
  async flush(ms: number, signal: AbortSignal): Promise<void> {
    if (this.#writers.size === 0) return;
    const { clock, onError } = this.#options;
    await this.#collectForAll(this.#allEvents());
    for (const name of this.#writers.keys()) this.#queue.hurry(name);
    const ending = new AbortController();
    const either = AbortSignal.any([signal, ending.signal]);
    await Promise.race([delay(clock, ms, either), this.#emptied(either)]).finally(() => ending.abort());
    for (const { metadata, status } of this.#notifiers().filter((each) => each.status?.pending)) {
      const left = `${counted(status?.pending ?? 0, 'notification')} not sent yet, and kept until the controller next runs`;
      onError(subjectOf(metadata.name), new Error(status?.state === 'Failing' ? `${left}. ${status.message}` : left));
    }
  }

  async settled(): Promise<void> {
    while (!this.idle) await once(this.#events, 'idle', { signal: this.#options.signal });
  }

  async #emptied(signal: AbortSignal): Promise<void> {
    try {
      while (!this.#queue.idle || this.#queue.retrying) await once(this.#events, 'idle', { signal });
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  #find(name: string): Notifier | undefined {
    return this.#options.cachedClient.cache.get(notifierType, name);
  }

  #notifiers(): Notifier[] {
    return [...this.#writers.keys()].flatMap((name) => this.#find(name) ?? []);
  }

  #allEvents(): RolloutEvent[] {
    return this.#options.cachedClient.cache.views().flatMap((view) => rolloutEventsOf(view));
  }

  async #collect(name: string, events: readonly RolloutEvent[]): Promise<void> {
    const { cache } = this.#options.cachedClient;
    const known = this.#find(name);
    if (!known) return;
    const unrecorded = unrecordedEvents(known, isNew(known) ? this.#allEvents() : events);
    if (unrecorded.length === 0 && !isNew(known)) return;
    await this.#amend(name, (notifier, now) => {
      const stored = cache.views().flatMap(({ rollouts }) => [...rollouts.values()]);
      return withEventsRecorded(notifier, unrecordedEvents(notifier, unrecorded), stored, now);
    }).finally(() => {
      const notifier = this.#find(name) ?? known;
      if (isNew(notifier) || unrecordedEvents(notifier, unrecorded).length > 0) this.#behind.add(name);
    });
    if (this.#find(name) !== known) this.#queue.add(name);
  }

  async #reconcile(name: string): Promise<undefined> {
    const { cachedClient, sender } = this.#options;
    await cachedClient.settle();
    // This finds the notifications that did not fit in the outbox, or could not be stored, when their change was
    // reconciled.
    if (!this.#find(name)?.status?.pending && this.#behind.delete(name)) await this.#collect(name, this.#allEvents());
    const notifier = this.#find(name);
    const [next] = notifier?.status?.outbox ?? [];
    if (!notifier) return;
    if (next) return void (await this.#send(notifier, next));
    const problem = await sender.problemOf(notifier.spec);
    await this.#amend(name, (current, now) => whenOutboxEmpty(current, problem, now));
  }

  async #send({ metadata: { name }, spec }: Notifier, notification: Notification): Promise<void> {
    const { sender, signal, onError } = this.#options;
    try {
      await sender.send(spec, notification, signal);
    } catch (error) {
      if (!(error instanceof NotificationFailed)) throw error;
      if (this.#find(name)?.status?.message !== error.message) onError(subjectOf(name), error);
      await this.#amend(name, (current, now) => afterFailure(current, notification, error.why, now));
      throw error;
    }
    await this.#amend(name, (current, now) => afterDelivery(current, notification, now));
    this.#queue.add(name);
  }

  async #amend(name: string, edit: (notifier: Notifier, now: number) => NotifierStatus): Promise<void> {
    const { cachedClient, clock } = this.#options;
    await this.#writers.get(name)?.(() =>
      retryOnConflict(async () => {
        await cachedClient.settle();
        const notifier = this.#find(name);
        if (notifier) await cachedClient.setStatus(notifierType, notifier, edit(notifier, clock.now()));
      }),
    );
  }
}
