import type { ChangeView } from '../../engine/cache/change-view.ts';
import { changeRestartingApiServer } from '../../engine/clusters/planned-outage.ts';
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { recordDriverError } from '../../engine/records/status.ts';
import { MissingPermission, messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { because } from '../../model/reporting/reason.ts';
import { type DeliveryStatus, deliveryType } from '../../model/resources/delivery.ts';
import { sameJson } from '../../model/values/digest.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { Continuation, DeliveryClient, Instructions } from '../../worker/assignment.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import { deliveryKey } from '../runtime/delivery-key.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';
import { urgencyOfDelivery } from '../runtime/urgency.ts';
import { instructionsOf } from './assignments.ts';
import { driftEvents } from './drift-events.ts';
import { deliveryEvents } from './events.ts';
import type { RetryFilter } from './retry-filter.ts';
import type { UnchangedDeliveries } from './unchanged-deliveries.ts';

export interface DeliveryClientOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly unchangedDeliveries: UnchangedDeliveries;
  readonly retryFilter: RetryFilter;
  /** The keys of the Deliveries that wait for another change on their cluster. */
  readonly awaitingOthers: Set<string>;
  /** Has the cluster probed again, because a driver could not reach it. */
  markUnconfirmed(cluster: string): void;
}

/** Reads one Delivery from the cache and writes its status, for the reconciler and for its worker. */
export class CachedDeliveryClient implements DeliveryClient {
  readonly #view: ChangeView;
  readonly #cluster: string;
  readonly #key: string;
  readonly #options: DeliveryClientOptions;

  constructor(view: ChangeView, cluster: string, options: DeliveryClientOptions) {
    this.#view = view;
    this.#cluster = cluster;
    this.#key = deliveryKey(view.id, cluster);
    this.#options = options;
  }

  /** Asks the engine about the cluster. Returns undefined if it is not registered, or is in no stage of the change. */
  context(): DeliveryContext | undefined {
    return this.#view.deliveryContext(this.#cluster, this.#options.clock.now());
  }

  instructions(): Instructions | undefined {
    const context = this.context();
    return context && instructionsOf(this.#view, context, this.#options.clock.now());
  }

  isUrgent(): boolean {
    return urgencyOfDelivery(this.#view, this.#cluster) !== undefined;
  }

  async save(status: DeliveryStatus, context = this.context()): Promise<void> {
    const { cachedClient, recorder, retryFilter, clock } = this.#options;
    const delivery = this.#view.deliveries.get(this.#cluster);
    if (!delivery || !context) return;
    const withPresentation = this.#view.withPresentation(context, status, clock.now());
    this.#view.reserve(this.#cluster, withPresentation);
    try {
      if (!(await cachedClient.setStatus(deliveryType, delivery, withPresentation))) return;
    } catch (error) {
      // The cluster's stage must not pass on the good health that is still stored.
      if (delivery.status?.work?.health === 'Healthy' && withPresentation.work?.health !== 'Healthy')
        this.#view.markUnconfirmed(this.#cluster);
      throw error;
    }
    const isRepeat = retryFilter.isRepeat(this.#key, context.status, withPresentation);
    await recorder.record(...driftEvents(context, withPresentation));
    if (isRepeat) return;
    await recorder.record(...deliveryEvents(context, withPresentation, this.#view.kind?.reporter));
  }

  async saveOrEnd(status: DeliveryStatus, context = this.context()): Promise<Continuation> {
    if (!context) return 'again';
    if (sameJson(this.#view.withPresentation(context, status, this.#options.clock.now()), context.status)) {
      this.#view.markClean(context);
      return 'end';
    }
    await this.save(status, context);
    return 'again';
  }

  amend(change: (status: DeliveryStatus) => DeliveryStatus): Promise<void> {
    return retryOnConflict(async () => {
      await this.#options.cachedClient.settle();
      const context = this.context();
      if (context) await this.save(change(context.status), context);
    });
  }

  confirm(): void {
    this.#view.confirm(this.#cluster);
  }

  confirmReread(soakEnds: readonly string[] | undefined): void {
    this.#view.confirmReread(this.#cluster, soakEnds);
  }

  discardObservation(): void {
    this.#options.unchangedDeliveries.forget(this.#key);
  }

  watchOtherChanges(isWanted: boolean): void {
    if (isWanted) this.#options.awaitingOthers.add(this.#key);
    else this.#options.awaitingOthers.delete(this.#key);
  }

  reportError(error: unknown): Promise<void> {
    const isUnreachable = error instanceof Unreachable;
    // The probe decides whether the cluster is unreachable. If the connection is lost twice in a row although the probe
    // has succeeded, the fault is narrower, and the work stalls.
    const isFirstLoss = isUnreachable && this.context()?.status.note?.reason !== 'ConnectionLost';
    const fault = error instanceof MissingPermission ? 'MissingPermission' : 'DriverError';
    const note = because(isUnreachable ? 'ConnectionLost' : fault, `${messageOf(error)}. Sluice keeps trying.`);
    if (isUnreachable) this.#options.markUnconfirmed(this.#cluster);
    // An API server that is stopping or starting refuses requests in many ways.
    const restarter = changeRestartingApiServer(this.#options.cachedClient.cache, this.#cluster);
    const isExpected = restarter !== undefined && (isUnreachable || restarter !== this.#view.id);
    return this.amend((status) => recordDriverError(status, note, { stalls: !isFirstLoss && !isExpected }));
  }
}
