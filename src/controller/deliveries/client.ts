import type { ChangeView } from '../../engine/cache/change-view.ts';
import { changeRestartingApiServer } from '../../engine/clusters/planned-outage.ts';
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { recordDriverError } from '../../engine/records/status.ts';
import { isWorthStoring } from '../../engine/status/delivery-state.ts';
import { MissingPermission, messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { because } from '../../model/reporting/reason.ts';
import { type DeliveryStatus, deliveryType } from '../../model/resources/delivery.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import { deliveryKey } from '../runtime/delivery-key.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';
import { urgencyOfDelivery } from '../runtime/urgency.ts';
import { type Instructions, instructionsOf } from './assignments.ts';
import { driftEvents } from './drift-events.ts';
import { deliveryEvents } from './events.ts';
import type { RetryFilter } from './retry-filter.ts';
import type { UnchangedDeliveries } from './unchanged-deliveries.ts';

/** `again` means that something was stored or has changed, so the engine must be asked what comes next. */
export type Continuation = 'again' | 'end';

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

/** Reads one Delivery from the cache and writes its status. */
export class DeliveryClient {
  readonly #view: ChangeView;
  readonly #cluster: string;
  readonly #key: string;
  readonly #options: DeliveryClientOptions;
  /** The checkpoint that an action has returned, until a status with it is stored. */
  #unsaved: { checkpoint: unknown } | undefined;

  constructor(view: ChangeView, cluster: string, options: DeliveryClientOptions) {
    this.#view = view;
    this.#cluster = cluster;
    this.#key = deliveryKey(view.id, cluster);
    this.#options = options;
  }

  /** Asks the engine about the cluster. Returns undefined if it is not registered, or is in no stage of the change. */
  context(): DeliveryContext | undefined {
    const context = this.#view.deliveryContext(this.#cluster, this.#options.clock.now());
    return context && this.#unsaved ? { ...context, status: { ...context.status, ...this.#unsaved } } : context;
  }

  /**
   * Makes a checkpoint part of the status, without a write of its own: the decision that follows an action is stored a
   * moment later anyway. A crash meanwhile is like one just after the action. Call `flush` before letting go.
   */
  keepCheckpoint(checkpoint: unknown): void {
    this.#unsaved = { checkpoint };
  }

  async flush(): Promise<void> {
    if (this.#unsaved) await this.amend((status) => status);
  }

  /** Returns the instructions as they are now, or undefined if the driver is no longer needed. */
  instructions(): Instructions | undefined {
    const context = this.context();
    return context && instructionsOf(this.#view, context, this.#options.clock.now());
  }

  /** Returns whether the work is a rollback or follows a kill switch. */
  isUrgent(): boolean {
    return urgencyOfDelivery(this.#view, this.#cluster) !== undefined;
  }

  /** Stores a status. The locks that it takes count from the moment of the call, before the write has finished. */
  async save(status: DeliveryStatus, context = this.context()): Promise<void> {
    const { cachedClient, recorder, retryFilter, clock } = this.#options;
    const delivery = this.#view.deliveries.get(this.#cluster);
    if (!delivery || !context) return;
    const withPresentation = this.#view.withPresentation(context, status, clock.now());
    this.#view.reserve(this.#cluster, withPresentation);
    try {
      const isWritten = await cachedClient.setStatus(deliveryType, delivery, withPresentation);
      this.#unsaved = undefined;
      if (!isWritten) return;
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

  /** Stores a status if it differs from the stored one, and otherwise ends the reconciliation. */
  async saveOrEnd(status: DeliveryStatus, context = this.context()): Promise<Continuation> {
    if (!context) return 'again';
    if (!isWorthStoring(context.status, this.#view.withPresentation(context, status, this.#options.clock.now()))) {
      this.#view.markClean(context);
      return 'end';
    }
    await this.save(status, context);
    return 'again';
  }

  /** Changes the stored status, and tries again on a conflict, so that the change is not lost to a control. */
  amend(change: (status: DeliveryStatus) => DeliveryStatus): Promise<void> {
    return retryOnConflict(async () => {
      await this.#options.cachedClient.settle();
      const context = this.context();
      if (context) await this.save(change(context.status), context);
    });
  }

  /** Reports that the cluster's present owner has seen the health, or the precheck's result, that is being stored. */
  confirm(): void {
    this.#view.confirm(this.#cluster);
  }

  /** Reports that the cluster has been read since these soaks ended. */
  confirmReread(soakEnds: readonly string[] | undefined): void {
    this.#view.confirmReread(this.#cluster, soakEnds);
  }

  /** Reports that the last observation must not be reused, because it is outdated or found unfinished work. */
  discardObservation(): void {
    this.#options.unchangedDeliveries.forget(this.#key);
  }

  /** Asks to be woken whenever a Delivery of the cluster is written, or no longer to be. */
  watchOtherChanges(isWanted: boolean): void {
    if (isWanted) this.#options.awaitingOthers.add(this.#key);
    else this.#options.awaitingOthers.delete(this.#key);
  }

  /** Stores an error that the driver has thrown. */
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
