import type { ChangeKind } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { reviewRemoval } from '../../engine/clusters/removals.ts';
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import type { Admit } from '../../engine/delivery/directive.ts';
import { recordAdmission } from '../../engine/delivery/record-admission.ts';
import { getsFreeSlot } from '../../engine/delivery/slots.ts';
import { firstSnapshot } from '../../engine/edits/label-records.ts';
import { recordWait, releaseSlot, type StatusUpdate } from '../../engine/records/status.ts';
import { deliveryType, newDelivery } from '../../model/resources/delivery.ts';
import { earliest } from '../../model/values/duration.ts';
import { NoOwner } from '../../worker/contract.ts';
import { anyReadsLabels } from '../revisions/inputs/pin.ts';
import { deliveryKey } from '../runtime/delivery-key.ts';
import type { HeadStarts } from '../runtime/head-starts.ts';
import { assignmentOf, instructionsOf } from './assignments.ts';
import { type Continuation, DeliveryClient, type DeliveryClientOptions } from './client.ts';
import { awaitsVersion, restsOnVersion, storeVersion, versionPollMs } from './kubernetes-version.ts';
import { DeliveryRunner, type RunnerOptions } from './runner.ts';

export interface DeliveryReconcilerOptions extends DeliveryClientOptions, RunnerOptions {
  readonly kinds: readonly ChangeKind[];
  readonly headStarts: HeadStarts;
}

/**
 * Does the part of reconciling a Delivery that needs the whole fleet: it creates and deletes the Delivery, admits the
 * cluster to a free slot, and limits removals. All that needs the cluster itself is handed to a DeliveryRunner as an
 * Assignment. It lives for one reconciliation.
 */
export class DeliveryReconciler {
  readonly #view: ChangeView;
  readonly #cluster: string;
  readonly #key: string;
  readonly #options: DeliveryReconcilerOptions;
  readonly #client: DeliveryClient;
  readonly #runner: DeliveryRunner;
  /** What the cluster was waiting for when its version was last read. */
  #versionReadFor: string | undefined;

  constructor(view: ChangeView, cluster: string, options: DeliveryReconcilerOptions) {
    this.#view = view;
    this.#cluster = cluster;
    this.#key = deliveryKey(view.id, cluster);
    this.#options = options;
    this.#client = new DeliveryClient(view, cluster, options);
    this.#runner = new DeliveryRunner(this.#key, this.#client, options);
  }

  /** Follows the engine's directives until nothing is left to do. Returns when to reconcile again without an event. */
  async reconcile(): Promise<number | undefined> {
    try {
      const isUrgent = this.#client.isUrgent();
      const follow = () => this.#followDirectives({ mayWait: !isUrgent }).finally(() => this.#client.flush());
      await (isUrgent ? this.#options.headStarts.give(follow) : follow());
      const context = this.#client.context();
      const pollAt = context && awaitsVersion(context) ? this.#options.clock.now() + versionPollMs : undefined;
      return earliest(this.#runner.wakeAt, pollAt);
    } catch (error) {
      this.#client.discardObservation();
      // The Delivery is woken again when the cluster's next owner has reached it.
      if (error instanceof NoOwner && !this.#options.owners.find(this.#cluster)) return undefined;
      throw error;
    } finally {
      this.#runner.end();
    }
  }

  /** An ordinary Delivery waits for urgent ones only once, so that a long rollback does not starve it. */
  async #followDirectives({ mayWait }: { mayWait: boolean }): Promise<void> {
    const { headStarts, cachedClient } = this.#options;
    let ahead: Promise<void>[] = [];
    do {
      if (mayWait && ahead.length === 0 && !this.#client.isUrgent()) {
        ahead = headStarts.running();
        await Promise.all(ahead);
      }
      await cachedClient.settle();
    } while ((await this.#followDirective()) === 'again');
  }

  async #followDirective(): Promise<Continuation> {
    const { cachedClient, unchangedDeliveries, clock } = this.#options;
    const { cache } = cachedClient;
    const view = this.#view;
    // The store has just been read back, so whatever locks a failed write may have taken are known again.
    view.reserve(this.#cluster);
    const context = this.#client.context();
    if (!context) return this.#forget({ keepDelivery: cache.clusters.get(this.#cluster) !== undefined });
    const { directive, status } = context;
    const isUnchanged = unchangedDeliveries.isUnchanged(view, context);
    if (directive.do === 'forget') return this.#forget({ keepDelivery: !context.placement.scopeState.history.current });
    if (context.facts.reachability === 'Unknown') return 'end';
    if (!view.deliveries.has(this.#cluster)) {
      const labels = anyReadsLabels(view) ? firstSnapshot(context.cluster.member) : undefined;
      await cachedClient.create(deliveryType, newDelivery(view.id, this.#cluster, { labels }));
      return 'again';
    }
    if (this.#needsVersion(context)) return this.#readVersion(context);
    const now = clock.now();
    const removal = reviewRemoval(view, context, now);
    if (removal) return this.#store(context, removal);
    if (directive.do === 'admit') return this.#admit(context, directive);
    if (directive.do === 'wait') {
      this.#runner.stopWatching();
      return this.#store(context, recordWait(status, directive, now));
    }
    const instructions = instructionsOf(view, context, now);
    if (!instructions || isUnchanged || this.#runner.isIdle(instructions))
      return this.#client.saveOrEnd(status, context);
    unchangedDeliveries.begin(view, context);
    return this.#runner.run(assignmentOf({ cache, kinds: this.#options.kinds, view, context, now }, instructions));
  }

  /** Returns whether the directive rests on a version that has not just been read for the same waits. */
  #needsVersion(context: DeliveryContext): boolean {
    return restsOnVersion(context) && this.#versionReadFor !== JSON.stringify(context.facts.kubernetes?.waits);
  }

  async #readVersion({ cluster, facts }: DeliveryContext): Promise<Continuation> {
    this.#versionReadFor = JSON.stringify(facts.kubernetes?.waits);
    const version = await this.#runner.readVersion(cluster.member);
    if (version) await storeVersion(this.#options.cachedClient, this.#cluster, version);
    return 'again';
  }

  #store(context: DeliveryContext, { status, wakeAt }: StatusUpdate): Promise<Continuation> {
    this.#runner.wakeAt = wakeAt;
    return this.#client.saveOrEnd(status, context);
  }

  async #admit(context: DeliveryContext, directive: Admit): Promise<Continuation> {
    const { placement, status } = context;
    const now = this.#options.clock.now();
    if (directive.needsSlot) {
      if (!getsFreeSlot(this.#cluster, placement, now)) return this.#client.saveOrEnd(releaseSlot(status), context);
      // The permit is taken first, so that a cluster is admitted only when its work can really begin.
      if (!this.#runner.tryTakePermit()) return this.#client.saveOrEnd(status, context);
    }
    this.#runner.reset();
    this.#view.admitting.add(this.#cluster);
    try {
      await this.#client.save(recordAdmission(status, directive, placement, now), context);
    } finally {
      this.#view.admitting.delete(this.#cluster);
    }
    return 'again';
  }

  async #forget({ keepDelivery }: { keepDelivery: boolean }): Promise<Continuation> {
    this.#runner.stopWatching();
    this.#client.discardObservation();
    const delivery = this.#view.deliveries.get(this.#cluster);
    if (delivery && !keepDelivery) await this.#options.cachedClient.delete(deliveryType, delivery);
    return 'end';
  }
}
