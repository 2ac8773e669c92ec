import pLimit, { type LimitFunction } from 'p-limit';
import type { DeliveryRequest, Driver } from '../changes/driver.ts';
import type { DriverFor } from '../changes/drivers.ts';
import { type ChangeKind, parseChangeId } from '../changes/kind.ts';
import type { Decision } from '../engine/kind/decision.ts';
import type { FailedContainer, FailedContainerRecord } from '../model/kubernetes/failed-container.ts';
import type { ChangeSpec } from '../model/resources/change.ts';
import { earliest } from '../model/values/duration.ts';
import { type ContainerLogOptions, storeLogs } from './container-logs.ts';
import { type Leader, NoOwner, type RequestData } from './contract.ts';
import { RequestLoader } from './requests.ts';

export interface DeliveriesOptions extends ContainerLogOptions {
  readonly kinds: readonly ChangeKind[];
  readonly driverFor: DriverFor;
  readonly parallel: number;
}

/** Returns how many actions may run at once, with the reserve for rollbacks and kill switches. */
export const withUrgentReserve = (parallel: number): number => parallel + Math.ceil(parallel / 4);

interface DriverCall {
  readonly driver: Driver;
  readonly request: DeliveryRequest<ChangeSpec>;
}

/** Calls the drivers for the Deliveries of a worker's clusters. */
export class Deliveries {
  readonly requests: RequestLoader;
  readonly #options: DeliveriesOptions;
  readonly #wake: (id: string) => void;
  readonly #watched = new Map<string, { cluster: string; driver: Driver }>();
  readonly #watchedByCluster = new Map<string, Set<string>>();
  readonly #decidedActions = new Map<string, DriverCall & { action: unknown }>();
  /** The leader's permits keep below this limit, except that they do not count the actions of an earlier leader. */
  readonly #acting: LimitFunction;

  constructor(options: DeliveriesOptions, wake: (id: string) => void) {
    this.requests = new RequestLoader(options.store);
    this.#options = options;
    this.#wake = wake;
    this.#acting = pLimit(withUrgentReserve(options.parallel));
  }

  /** Lists the Deliveries whose drivers may have watches open, on one cluster or on all. */
  watched(cluster?: string): string[] {
    return [...(cluster === undefined ? this.#watched.keys() : (this.#watchedByCluster.get(cluster) ?? []))];
  }

  async decide(data: RequestData, leader: Leader): Promise<Decision<undefined>> {
    const { clock, signal } = this.#options;
    const [id, cluster] = [data.id, data.cluster.name];
    const { driver, request } = await this.#load(data);
    this.#decidedActions.delete(id);
    this.#watched.set(id, { cluster, driver });
    this.#watchedByCluster.set(cluster, (this.#watchedByCluster.get(cluster) ?? new Set<string>()).add(id));
    const sumOverScope: DeliveryRequest['sumOverScope'] = (usage) => leader.sumOverScope(id, usage);
    const observation = await driver.observe({ ...request, sumOverScope }, this.#wakerOf(id), signal);
    const decided = driver.decide(request, observation, clock.now());
    // JSON has no Infinity.
    const decision = { ...decided, wakeAt: earliest(decided.wakeAt) };
    if (decision.outcome !== 'act') return decision;
    await driver.checkCanAct?.(request, signal);
    this.#decidedActions.set(id, { driver, request, action: decision.action });
    return { ...decision, action: undefined };
  }

  async act(id: string, checkpoint: unknown, leader: Leader): Promise<unknown> {
    const { signal } = this.#options;
    const decided = this.#decidedActions.get(id);
    if (!decided) throw new NoOwner(`the cluster of ${id} has changed its owner since the decision`);
    this.#decidedActions.delete(id);
    const request: DeliveryRequest<ChangeSpec> = {
      ...decided.request,
      checkpoint,
      onWait: (why) => leader.reportWait({ id, why }),
      // The action must go on even if the leader has gone.
      onFailedContainers: (containers) => leader.reportFailedContainers(id, containers).catch(() => {}),
    };
    return this.#acting(() => {
      signal.throwIfAborted();
      return decided.driver.act(request, decided.action, signal);
    });
  }

  discardAction(id: string): void {
    this.#decidedActions.delete(id);
  }

  async storeLogs(data: RequestData, containers: readonly FailedContainer[]): Promise<FailedContainerRecord[]> {
    return storeLogs(containers, await this.#load(data), this.#options);
  }

  forget(id: string): void {
    const { cluster = '', driver } = this.#watched.get(id) ?? {};
    const ofCluster = this.#watchedByCluster.get(cluster);
    driver?.forget(id);
    if (ofCluster?.delete(id) && ofCluster.size === 0) this.#watchedByCluster.delete(cluster);
    this.#watched.delete(id);
    this.#decidedActions.delete(id);
  }

  /** A driver keeps this callback, so it is made where it can hold on to no request. */
  #wakerOf(id: string): () => void {
    return () => this.#wake(id);
  }

  async #load(data: RequestData): Promise<DriverCall> {
    const { kinds, driverFor } = this.#options;
    const driver = await driverFor(parseChangeId(kinds, data.change).kind);
    return { driver, request: (await this.requests.load(data)) as DeliveryRequest<ChangeSpec> };
  }
}
