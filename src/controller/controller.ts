import { EventEmitter, once, setMaxListeners } from 'node:events';
import { parseChangeId } from '../changes/kind.ts';
import { Cache, coreTypes } from '../engine/cache/cache.ts';
import type { ChangeView } from '../engine/cache/change-view.ts';
import { nextForSlots } from '../engine/delivery/slots.ts';
import type { ScopeState } from '../engine/state/scope-state.ts';
import { combineOutlooks, type Outlook, outlookOf } from '../engine/status/outlook.ts';
import { controllerActor } from '../model/audit/labels.ts';
import { MissingPermission, Unreachable } from '../model/reporting/errors.ts';
import type { ChangeId } from '../model/resources/change.ts';
import { clusterType } from '../model/resources/cluster.ts';
import { withPrerequisites } from '../model/resources/order.ts';
import { isA } from '../model/resources/resource.ts';
import type { StoreEvent } from '../store/contract.ts';
import { type Leader, NoOwner, type WorkerConnection } from '../worker/contract.ts';
import { AuditReconciler } from './audit/reconciler.ts';
import { migrateArtifacts } from './changes/migrate-artifacts.ts';
import { ProgressThrottle } from './changes/progress-throttle.ts';
import { reconcileChange } from './changes/reconciler.ts';
import { reconcileConnection } from './clusters/connections.ts';
import { ClusterReconciler } from './clusters/reconciler.ts';
import { CredentialReconciler } from './credentials/reconciler.ts';
import { outdatedContent } from './deliveries/assignments.ts';
import { DeliveryReconciler, type DeliveryReconcilerOptions } from './deliveries/reconciler.ts';
import { RetryFilter } from './deliveries/retry-filter.ts';
import { ScopeTotals } from './deliveries/scope-totals.ts';
import { UnchangedDeliveries } from './deliveries/unchanged-deliveries.ts';
import { NotificationReconciler } from './notifications/reconciler.ts';
import type { ControllerOptions } from './options.ts';
import { leaderOf } from './owners/leader.ts';
import { Owners } from './owners/owners.ts';
import { OwnerReconciler } from './owners/reconciler.ts';
import { ProjectionReconciler } from './projections/reconciler.ts';
import { EditTimer } from './revisions/inputs/edit-timer.ts';
import { migrateKubernetesTerms } from './revisions/kubernetes-terms.ts';
import { lacksRollouts } from './revisions/open.ts';
import { RevisionReconciler } from './revisions/reconciler.ts';
import { VersionReconciler } from './revisions/version-reconciler.ts';
import { CachedClient } from './runtime/cached-client.ts';
import { deliveryKey, parseDeliveryKey } from './runtime/delivery-key.ts';
import { EventRecorder } from './runtime/event-recorder.ts';
import { HeadStarts } from './runtime/head-starts.ts';
import { type QueueName, Triggers } from './runtime/triggers.ts';
import { type Urgency, urgencyOfChange, urgencyOfCluster, urgencyOfDelivery } from './runtime/urgency.ts';
import { WorkQueue, type WorkQueueOptions } from './runtime/work-queue.ts';

/** How many Deliveries each worker is asked to observe at once, beside those on which it acts. */
const observationsAtOnce = 128;

/**
 * Joins the store, the engine and the workers. Store events, workers' watches and timers put keys on one work queue for
 * each reconciler. The queues are separate so that a slow download or a silent cluster delays nothing else. The caller
 * must hold the store's lock.
 */
export class Controller {
  readonly cache: Cache;
  readonly notifications: NotificationReconciler;
  /** What a worker calls. Connect each worker to this, and pass its connection to `addWorker`. */
  readonly leader: Leader;
  readonly #options: ControllerOptions;
  readonly #owners: Owners;
  readonly #ownership: OwnerReconciler;
  readonly #unchangedDeliveries: UnchangedDeliveries;
  readonly #stopping = new AbortController();
  readonly #events = new EventEmitter();
  readonly #throttle = new ProgressThrottle();
  readonly #cachedClient: CachedClient;
  readonly #recorder: EventRecorder;
  readonly #audit: AuditReconciler;
  readonly #credentials: CredentialReconciler;
  readonly #deliveryOptions: DeliveryReconcilerOptions;
  readonly #queues: Record<QueueName, WorkQueue>;
  readonly #triggers: Triggers;
  readonly #revisions: RevisionReconciler;
  readonly #versions: VersionReconciler;
  readonly #editTimer: EditTimer;
  #heldEvents: StoreEvent[] | undefined;
  /** If this is set, no other change is worked on. */
  #changes: ReadonlySet<ChangeId> | undefined;

  constructor(options: ControllerOptions) {
    const { store, clock, kinds } = options;
    const { signal } = this.#stopping;
    // Every request in flight listens to this signal.
    setMaxListeners(0, signal);
    this.#options = options;
    this.cache = new Cache(kinds, {
      trustStored: false,
      settleMs: options.settleMs,
      onChange: ({ id }) => this.#queues.changes.add(id),
    });
    this.#unchangedDeliveries = new UnchangedDeliveries(this.cache);
    const wake = (key: string): void => this.#wake(key);
    this.#triggers = new Triggers(this.cache, (queue, key) =>
      queue === 'deliveries' ? wake(key) : this.#queues[queue].add(key),
    );
    this.#cachedClient = new CachedClient(store, this.cache, signal, options.lock);
    this.#recorder = new EventRecorder(store.audit, clock, controllerActor, options.onEvent);
    const shared = { cachedClient: this.#cachedClient, recorder: this.#recorder, clock, signal };
    this.#audit = new AuditReconciler(shared, (key) => this.#queues.audit.add(key));
    this.#editTimer = new EditTimer(this.cache, options);
    this.#revisions = new RevisionReconciler({ ...options, ...shared, editTimer: this.#editTimer });
    this.#versions = new VersionReconciler({ ...options, ...shared });
    this.notifications = new NotificationReconciler({ ...shared, sender: options.sender, onError: options.onError });
    this.#owners = new Owners(this.cache);
    const withOwners = {
      ...shared,
      owners: this.#owners,
      ownerOf: (name: string) => this.#owners.require(name).worker,
    };
    const markUnconfirmed = (cluster: string): void => this.#triggers.markUnconfirmed(cluster);
    const clusters = new ClusterReconciler(withOwners);
    const projections = new ProjectionReconciler(withOwners);
    this.#credentials = new CredentialReconciler({ ...withOwners, onboarder: options.onboarder, markUnconfirmed });
    this.#ownership = new OwnerReconciler({
      ...withOwners,
      membership: options.membership,
      add: (queue, key) => this.#queues[queue].add(key),
      markUnconfirmed,
      isReconciling: (key) => this.#queues.deliveries.isHandling(key),
    });
    this.#deliveryOptions = {
      ...withOwners,
      kinds,
      unchangedDeliveries: this.#unchangedDeliveries,
      headStarts: new HeadStarts(clock),
      retryFilter: new RetryFilter(),
      scopeTotals: new ScopeTotals(wake),
      actions: new Map(),
      awaitingOthers: this.#triggers.awaitingOthers,
      markUnconfirmed,
    };
    this.leader = leaderOf({ ...this.#deliveryOptions, cache: this.cache, wake });
    const connectionOptions = { ...withOwners, cache: this.cache, markUnconfirmed };
    this.#queues = {
      owners: this.#queue(
        64,
        (name) => this.#ownership.reconcile(name),
        (name) => urgencyOfCluster(this.cache, name),
      ),
      shares: this.#queue(1, () => this.#ownership.rebalance()),
      clusters: this.#queue(
        256,
        (name) => clusters.reconcile(name).finally(() => this.#queues.projections.add(name)),
        (name) => urgencyOfCluster(this.cache, name),
      ),
      audit: this.#queue(4, (key) => this.#audit.reconcile(key)),
      connections: this.#queue(256, (name) => reconcileConnection(name, connectionOptions)),
      credentials: this.#queue(8, (name) => this.#credentials.reconcile(name)),
      projections: this.#queue(16, (name) => projections.reconcile(name)),
      pauses: this.#queue(16, (name) =>
        clusters.reconcilePause(name).finally(() => this.#queues.projections.add(name)),
      ),
      onboarding: this.#queue(16, (name) => clusters.reconcileOnboarding(name)),
      revisions: this.#queue(4, (id) => this.#reconcileRevisions(this.cache.view(id))),
      versions: this.#queue(2, (id) => this.#versions.reconcile(this.cache.view(id))),
      changes: this.#queue(
        16,
        (id) => this.#reconcileChange(this.cache.view(id)),
        (id) => urgencyOfChange(this.cache.view(id)),
      ),
      deliveries: this.#queue(
        () => this.#owners.all().reduce((sum, { parallel }) => sum + parallel + observationsAtOnce, 1),
        (key) => this.#reconcileDelivery(key),
        (key) => this.#urgencyOfDelivery(key),
      ),
    };
  }

  /**
   * Starts the controller. Resolves once the stored state has been read, before which nothing is decided. Given
   * `changes`, it works only on those and on the changes that they wait for.
   */
  async start(changes?: readonly ChangeId[]): Promise<void> {
    const { store, kinds } = this.#options;
    const types = [...coreTypes, ...kinds.map(({ type }) => type)];
    this.cache.setTime(this.#options.clock.now());
    await store.watch(types, (event) => this.#receive(event), this.#stopping.signal);
    this.#changes = changes && withPrerequisites(changes, (id) => this.cache.view(id).change?.spec);
    await migrateArtifacts(this.#cachedClient, kinds);
    await migrateKubernetesTerms(this.#cachedClient, kinds);
    for (const id of this.#editTimer.start()) this.#queues.revisions.add(id);
    this.#audit.start();
    this.#options.membership?.onRead(() => this.#ownership.reviewReplicas(), this.#stopping.signal);
    for (const queue of Object.values(this.#queues)) queue.start();
    if (this.#options.only === undefined) this.notifications.start();
  }

  /** Adds a worker, which is given its share of the clusters for as long as its connection is open. */
  addWorker(connection: WorkerConnection): void {
    if (this.#stopping.signal.aborted) connection.close();
    if (connection.closed.aborted) return;
    this.#owners.add(connection, (key) => this.#wake(key));
    this.#ownership.connect(connection);
    // A Delivery may have been deleted while the worker was not there to be told.
    for (const key of connection.deliveries) this.#wake(key);
  }

  /**
   * Stops the controller, which begins no write after this call, and disconnects its workers. Resolves when all that it
   * was running has ended.
   */
  async stop(): Promise<void> {
    this.#stopping.abort();
    for (const owner of this.#owners.all()) owner.close();
    await Promise.all([...Object.values(this.#queues), this.notifications].map((each) => each.stop()));
  }

  /** Begins no more work, and gives the receivers of notifications up to `ms` to take what they are owed. */
  drain(ms: number, signal: AbortSignal): Promise<void> {
    for (const queue of Object.values(this.#queues)) void queue.stop();
    return this.notifications.flush(ms, signal);
  }

  /** Whether nothing is being reconciled or waiting in a queue, except perhaps the probe of a cluster. */
  get idle(): boolean {
    return Object.values(this.#queues).every((queue) => queue.idle || queue === this.#queues.clusters);
  }

  /** Resolves when nothing at all is left to do until a timer fires or something changes. */
  async settled(): Promise<void> {
    while (!(this.idle && this.#queues.clusters.idle))
      await once(this.#events, 'idle', { signal: this.#stopping.signal });
  }

  /** Calls back whenever the controller may have become idle. Returns a function that ends that. */
  onIdle(listener: () => void): () => void {
    this.#events.on('idle', listener);
    return () => this.#events.off('idle', listener);
  }

  /** Calls back with each event of the store, once the cache has it. */
  onStoreEvent(listener: (event: StoreEvent) => void): void {
    this.#events.on('store', listener);
  }

  /**
   * Runs `work` while no reconciliation begins and no event of the store reaches the cache, so that the controller
   * sees the writes of `work` together. Work under way on clusters goes on. Calls must not overlap.
   */
  async suspendedFor<Result>(work: () => Promise<Result>): Promise<Result> {
    const held: StoreEvent[] = [];
    this.#heldEvents = held;
    const working = work().finally(() => {
      this.#heldEvents = this.#cachedClient.suspension = undefined;
      for (const event of held) this.#receive(event);
    });
    this.#cachedClient.suspension = working.catch(() => {});
    return working;
  }

  /** Returns what can be expected of `changes`, or else of all changes. */
  outlook(changes?: readonly ChangeId[]): Outlook {
    if (!this.idle || this.#queues.changes.retrying) return 'moving';
    if (Object.values(this.#queues).some((queue) => queue.retryingConflict)) return 'moving';
    const now = this.#options.clock.now();
    // A cluster that no change selects may still have a policy to be projected into it.
    if (this.cache.clusters.hasUnknown()) return 'moving';
    const views = this.cache.views().filter(({ id, change }) => change && this.#isInScope(id));
    const outlookOfAll = (some: readonly ChangeView[]) =>
      combineOutlooks(some.map((view) => this.#outlookOf(view, now)));
    if (!changes) return outlookOfAll(views);
    // A change that waits may be waiting for a prerequisite, which is worth more time only while that moves.
    const own = outlookOfAll(views.filter(({ id }) => changes.includes(id)));
    return own === 'waiting' && outlookOfAll(views) === 'moving' ? 'moving' : own;
  }

  #outlookOf(view: ChangeView, now: number): Outlook {
    const own = view.scopeStates().length === 0 ? 'waiting' : lacksRollouts(view) ? 'failed' : 'done';
    const isSettling = this.#options.only === undefined && (this.#editTimer.dueAt(view.id) ?? 0) > now;
    const ofScopes = view.allScopeStates().map((scopeState) => outlookOf(scopeState, now));
    return combineOutlooks([isSettling ? 'moving' : own, ...ofScopes]);
  }

  #queue(
    concurrency: WorkQueueOptions['concurrency'],
    reconcile: WorkQueueOptions['handle'],
    urgencyOf?: WorkQueueOptions['urgencyOf'],
  ): WorkQueue {
    return new WorkQueue({
      clock: this.#options.clock,
      concurrency,
      urgencyOf,
      handle: async (key) => {
        await this.#cachedClient.settle();
        return this.#isInScope(key) ? reconcile(key) : undefined;
      },
      // These are reported once, on their Cluster or Delivery, and not again at each retry.
      onError: (key, error) =>
        [Unreachable, MissingPermission, NoOwner].some((kind) => error instanceof kind) ||
        this.#options.onError(key, error),
      onIdle: () => this.#events.emit('idle'),
    });
  }

  #wake(key: string): void {
    this.#unchangedDeliveries.forget(key);
    this.#queues.deliveries.add(key);
  }

  #urgencyOfDelivery(key: string): Urgency | undefined {
    const { change, cluster } = parseDeliveryKey(key);
    return urgencyOfDelivery(this.cache.view(change), cluster);
  }

  /** Returns whether a key is to be worked on. It names a cluster, a change (with one slash) or a Delivery. */
  #isInScope(key: string): boolean {
    const { only } = this.#options;
    const parts = key.split('/');
    if (parts.length > 1 && this.#changes?.has(parts.slice(0, 2).join('/')) === false) return false;
    return only === undefined || parts.length === 2 || parts.at(-1) === only;
  }

  #receive(event: StoreEvent): void {
    if (this.#heldEvents) return void this.#heldEvents.push(event);
    if (event.type === 'put') this.cache.put(event.resource);
    if (event.type === 'removed') this.cache.remove(event.resource);
    this.notifications.receive(event);
    for (const digest of outdatedContent(this.cache, event))
      for (const { worker } of this.#owners.all()) worker.evictContent(digest);
    if ('resource' in event && isA(clusterType, event.resource)) this.#ownership.receive(event.resource.metadata.name);
    for (const name of this.#credentials.concernedBy(event)) this.#queues.credentials.add(name);
    for (const id of this.#editTimer.receive(event)) this.#queues.revisions.add(id);
    this.#audit.receive(event);
    this.#triggers.receive(event);
    this.#events.emit('store', event);
  }

  async #reconcileChange(view: ChangeView): Promise<number | undefined> {
    const { clock, kinds, only } = this.#options;
    if (only !== undefined) return void this.#queues.deliveries.add(deliveryKey(view.id, only));
    await this.notifications.collect(view);
    const obstacle = this.#revisions.obstacleOf(view);
    if (this.#revisions.isDue(view)) this.#queues.revisions.add(view.id);
    const { kind } = parseChangeId(kinds, view.id);
    const wakeAt = await reconcileChange(view, {
      cachedClient: this.#cachedClient,
      recorder: this.#recorder,
      clock,
      kind,
      obstacle,
      throttle: this.#throttle,
      wakeClusters: (scopeState) => this.#wakeClusters(view, scopeState),
    });
    if (this.#versions.isDue(view)) this.#queues.versions.add(view.id);
    return wakeAt;
  }

  #wakeClusters(view: ChangeView, scopeState: ScopeState): void {
    const { clock } = this.#options;
    for (const placement of scopeState.placements()) {
      // A Delivery that lacks nothing but a permit is woken when one comes free.
      const inLine = nextForSlots(placement, clock.now()).filter(
        (cluster) => !this.#owners.find(cluster)?.permits.isAwaitedBy(deliveryKey(view.id, cluster)),
      );
      for (const cluster of [...inLine, ...view.takeDirty(placement, clock.now())])
        this.#queues.deliveries.add(deliveryKey(view.id, cluster));
    }
  }

  async #reconcileRevisions(view: ChangeView): Promise<number | undefined> {
    if (this.#options.only !== undefined) return undefined;
    return this.#revisions.reconcile(view).finally(() => this.#queues.changes.add(view.id));
  }

  async #reconcileDelivery(key: string): Promise<number | undefined> {
    const { change, cluster } = parseDeliveryKey(key);
    const wakeAt = await new DeliveryReconciler(this.cache.view(change), cluster, this.#deliveryOptions).reconcile();
    if (!this.cache.clusters.get(cluster)?.resource.status?.onboarded) this.#queues.onboarding.add(cluster);
    return wakeAt;
  }
}
