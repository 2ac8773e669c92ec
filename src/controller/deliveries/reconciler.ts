import type { DeliveryRequest, Driver } from '../../changes/driver.ts';
import type { ChangeView, DeliveryContext } from '../../engine/cache/change-view.ts';
import { restarterOf } from '../../engine/clusters/planned-outage.ts';
import type { Admit, Directive, Precheck } from '../../engine/delivery/directive.ts';
import { reviewRemoval } from '../../engine/delivery/relabelling.ts';
import { getsFreeSlot } from '../../engine/delivery/slots.ts';
import { firstSnapshot } from '../../engine/edits/label-records.ts';
import type { Decision } from '../../engine/kind/decision.ts';
import { disruptionOf, recordDecision } from '../../engine/records/decision.ts';
import { recordPrecheck } from '../../engine/records/precheck.ts';
import {
  recordAdmission,
  recordDriverError,
  recordPreview,
  recordWait,
  releaseSlot,
} from '../../engine/records/status.ts';
import { MissingPermission, messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { because } from '../../model/reporting/reason.ts';
import type { ChangeSpec } from '../../model/resources/change.ts';
import type { Member } from '../../model/resources/cluster.ts';
import {
  type DeliveryStatus,
  type DeliveryTarget,
  type Disruption,
  deliveryType,
  type GateRecord,
  newDelivery,
} from '../../model/resources/delivery.ts';
import { sameJson } from '../../model/values/digest.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { Clock } from '../../system/clock.ts';
import { checkDueGates, type GateWork } from '../../worker/gate-checks.ts';
import type { Permits } from '../../worker/permits.ts';
import { anyReadsLabels } from '../revisions/inputs/pin.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import { deliveryEvents, type EventRecorder } from '../runtime/event-recorder.ts';
import { urgencyOfDelivery } from '../runtime/urgency.ts';
import { type DeliveryRequests, deliveryKey } from './requests.ts';
import type { Retries } from './retry-filter.ts';
import type { LastLooks } from './unchanged-deliveries.ts';

export interface DeliveryWork extends GateWork {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly jobs: DeliveryRequests;
  readonly lastLooks: LastLooks;
  readonly permits: Permits;
  readonly retries: Retries;
  readonly signal: AbortSignal;
  /** A driver keeps this for as long as it watches, so it must hold on to nothing of the turn. */
  wakerOf(key: string): () => void;
  /** Reads anew all that is being watched in a cluster, or throws. */
  readonly reread?: (cluster: Member) => Promise<void>;
  /** A driver could not reach the cluster. */
  doubt(cluster: string): void;
}

type Next = 'again' | 'end';

const soakEndsOf = ({ directive }: DeliveryContext) => (directive.do === 'drive' ? directive.soakEnds : undefined);

const owesAnswer = (context: DeliveryContext): boolean =>
  soakEndsOf(context)?.some((end) => !context.facts.answeredSince?.includes(end)) === true;

const targetOf = ({ directive }: DeliveryContext) => ('target' in directive ? directive.target : undefined);

/**
 * Whether a decision made in one situation holds in the other. A precheck or a preview stores no target, so only its
 * directive tells of a newer revision. And what was seen before a soak ended is no answer since.
 */
function asksTheSame(one: DeliveryContext, other: DeliveryContext): boolean {
  const essence = (each: DeliveryContext) => [each.directive.do, targetOf(each), soakEndsOf(each), each.status];
  return sameJson(essence(one), essence(other));
}

/**
 * One turn of one change on one cluster: follow the engine's directive, store the result, and repeat until there
 * is nothing more to do for now. The engine is asked again after every wait, so nothing acts on an old answer.
 */
export class DeliveryTurn {
  readonly #view: ChangeView;
  readonly #cluster: string;
  readonly #driver: Driver;
  readonly #work: DeliveryWork;
  readonly #key: string;
  /** The directive under which the driver last had nothing to do. */
  #quietUnder: Directive | undefined;
  #hasDeclined = false;
  /** Of the action that another change was in the way of. */
  #obstructed: Disruption | undefined;
  #hasReread = false;
  #wakeAt: number | undefined;

  constructor(view: ChangeView, cluster: string, driver: Driver, work: DeliveryWork) {
    this.#view = view;
    this.#cluster = cluster;
    this.#driver = driver;
    this.#work = work;
    this.#key = deliveryKey(view.id, cluster);
  }

  /** Resolves to the time of the next turn, if one is due without any event. */
  async take(): Promise<number | undefined> {
    try {
      do await this.#work.cachedClient.settle();
      while ((await this.#step()) === 'again');
      return this.#wakeAt;
    } catch (error) {
      this.#work.lastLooks.forget(this.#key);
      throw error;
    } finally {
      this.#work.permits.release(this.#key);
    }
  }

  #context(): DeliveryContext | undefined {
    return this.#view.deliveryContext(this.#cluster, this.#work.clock.now());
  }

  #tryTakePermit(): boolean {
    const isUrgent = urgencyOfDelivery(this.#view, this.#cluster) !== undefined;
    return this.#work.permits.tryTake(this.#key, { isUrgent });
  }

  async #step(): Promise<Next> {
    // The store has just been read back, so whatever a failed write may have taken is known again.
    this.#view.reserve(this.#cluster);
    const context = this.#context();
    if (!context)
      return this.#forget({ keepRecord: this.#work.cachedClient.cache.clusters.get(this.#cluster) !== undefined });
    const { directive, status } = context;
    const isSeen = this.#work.lastLooks.stands(this.#view, context);
    if (directive.do === 'forget') return this.#forget({ keepRecord: !context.placement.scopeState.history.current });
    if (context.facts.reachability === 'Unknown') return 'end';
    if (!this.#view.deliveries.has(this.#cluster)) {
      const labels = anyReadsLabels(this.#view) ? firstSnapshot(context.cluster.member.labels) : undefined;
      await this.#work.cachedClient.create(deliveryType, newDelivery(this.#view.id, this.#cluster, { labels }));
      return 'again';
    }
    const review = reviewRemoval(this.#view, context, this.#work.clock.now());
    if (review) {
      this.#wakeAt = review.wakeAt;
      return this.#conclude(context, review.status);
    }
    if (directive.do === 'admit') return this.#admit(context, directive);
    if (directive.do !== 'rest') {
      return isSeen || this.#isQuiet(context)
        ? this.#conclude(context, status)
        : this.#consult(context, directive.target);
    }
    this.#driver.forget(this.#key);
    const entry = recordWait(status, directive, this.#work.clock.now());
    this.#wakeAt = entry.wakeAt;
    return this.#conclude(context, entry.status);
  }

  /** Whether the driver would only repeat itself. An action that was declined is asked for again once it may be taken. */
  #isQuiet(context: DeliveryContext): boolean {
    const { directive, placement, facts } = context;
    if (owesAnswer(context)) return false;
    // The other change may have finished while the wait for it was being stored, and then no event is left to come.
    if (this.#obstructed && !this.#view.obstacleTo(this.#cluster, placement, facts, this.#obstructed)) return false;
    const essence = (each: Directive | undefined) => each && { ...each, notice: undefined, act: undefined };
    const mayActNow = directive.do === 'drive' && directive.act !== 'Never' && this.#hasDeclined;
    return !mayActNow && sameJson(essence(this.#quietUnder), essence(directive));
  }

  async #forget({ keepRecord }: { keepRecord: boolean }): Promise<Next> {
    this.#driver.forget(this.#key);
    this.#work.lastLooks.forget(this.#key);
    const delivery = this.#view.deliveries.get(this.#cluster);
    if (delivery && !keepRecord) await this.#work.cachedClient.delete(deliveryType, delivery);
    return 'end';
  }

  async #admit(context: DeliveryContext, directive: Admit): Promise<Next> {
    const { placement, status } = context;
    if (directive.needsSlot) {
      if (!getsFreeSlot(this.#cluster, placement, this.#work.clock.now()))
        return this.#conclude(context, releaseSlot(status));
      // With a permit in hand, a cluster is admitted only when its work can really begin.
      if (!this.#tryTakePermit()) return this.#conclude(context, status);
    }
    this.#quietUnder = undefined;
    this.#view.admitting.add(this.#cluster);
    try {
      await this.#save(context, recordAdmission(status, directive, placement, this.#work.clock.now()));
    } finally {
      this.#view.admitting.delete(this.#cluster);
    }
    return 'again';
  }

  async #consult(before: DeliveryContext, target: DeliveryTarget): Promise<Next> {
    const { jobs, lastLooks, clock, signal, wakerOf, reread } = this.#work;
    lastLooks.begin(this.#view, before);
    const request = (await jobs.build(this.#view, before, target, clock.now())) as DeliveryRequest<ChangeSpec>;
    const decision = await this.#guarded(async () => {
      if (owesAnswer(before)) await reread?.(request.cluster);
      const made = this.#driver.decide(
        request,
        await this.#driver.observe(request, wakerOf(this.#key), signal),
        clock.now(),
      );
      if (made.outcome === 'act') await this.#driver.requireMeans?.(request, signal);
      return made;
    });
    // The turn in which a cluster finishes only stores that. Its gates are due at once, and are checked in the next.
    const isGated = decision.outcome === 'done' ? request.finished : decision.gatedSince !== undefined;
    const hasGates = before.directive.do === 'drive' && before.directive.gates.length > 0;
    const gates = isGated && hasGates ? await checkDueGates(before, this.#work, decision.gatedSince) : undefined;
    const context = this.#context();
    const isCurrent = context !== undefined && asksTheSame(context, before);
    if (!isCurrent || decision.outcome !== 'done') lastLooks.forget(this.#key);
    return isCurrent ? this.#follow(context, request, decision, gates) : 'again';
  }

  /** Stores a decision, and takes its action if the engine allows it. */
  async #follow(
    context: DeliveryContext,
    request: DeliveryRequest<ChangeSpec>,
    decision: Decision,
    gates: GateRecord[] | undefined,
  ): Promise<Next> {
    const { clock, reread } = this.#work;
    const { directive } = context;
    this.#obstructed = undefined;
    if (directive.do === 'vet') return this.#vet(context, directive, decision);
    if (directive.do !== 'drive') {
      this.#quietUnder = directive;
      return this.#conclude(context, recordPreview(context.status, decision));
    }
    const { placement, facts } = context;
    const obstacle = this.#view.obstacleTo(this.#cluster, placement, facts, disruptionOf(decision));
    const rules = { drive: directive, scope: placement.scopeState.scope, now: clock.now(), gates, obstacle };
    const { status, act, wakeAt } = recordDecision(context.status, decision, rules);
    const isFailing = status.work?.progress === 'Failed' && context.status.work?.progress !== 'Failed';
    const isByWatches = decision.outcome === 'failed' || (decision.outcome === 'done' && decision.unhealthy);
    if (isFailing && isByWatches && reread && !this.#hasReread) {
      // Time may have run out only because the watches have gone silent.
      this.#hasReread = true;
      await this.#guarded(() => reread(request.cluster));
      return 'again';
    }
    if (act && !this.#tryTakePermit()) return 'end';
    this.#wakeAt = wakeAt;
    this.#quietUnder = act ? undefined : directive;
    this.#hasDeclined = decision.outcome === 'act' && !act && !status.work?.slot;
    if (decision.outcome === 'act' && obstacle) this.#obstructed = disruptionOf(decision);
    if (status.work?.health === 'Healthy') this.#view.confirm(this.#cluster);
    await this.#save(context, status);
    this.#view.noteAnswer(this.#cluster, directive.soakEnds);
    if (act) await this.#act({ ...request, checkpoint: status.checkpoint }, decision);
    return 'again';
  }

  async #vet(context: DeliveryContext, directive: Precheck, decision: Decision): Promise<Next> {
    const { status, wakeAt } = recordPrecheck(context, directive, decision, this.#work.clock.now());
    this.#quietUnder = directive;
    this.#wakeAt = wakeAt;
    // Only now, or the verdict from before a restart would count for a moment.
    await this.#save(context, status);
    this.#view.confirm(this.#cluster);
    return 'again';
  }

  async #act(request: DeliveryRequest<ChangeSpec>, decision: Decision): Promise<void> {
    if (decision.outcome !== 'act') return;
    this.#work.signal.throwIfAborted();
    const { signal } = this.#work;
    let noting = Promise.resolve();
    let isActing = true;
    const onWait: DeliveryRequest['onWait'] = (why) => {
      const note = (): Promise<void> => this.#amend((status) => ({ ...status, note: why ?? decision.why }));
      // The action must go on even if its note cannot be stored.
      if (isActing) noting = noting.then(note).catch(() => {});
    };
    const checkpoint = await this.#guarded(() =>
      this.#driver.act({ ...request, onWait }, decision.action, signal).finally(() => {
        isActing = false;
        return noting;
      }),
    );
    if (checkpoint !== undefined) await this.#amend((status) => ({ ...status, checkpoint }));
  }

  /** Runs a driver's method, and leaves a trace of what it throws before the queue tries again. */
  async #guarded<Result>(call: () => Promise<Result>): Promise<Result> {
    try {
      return await call();
    } catch (error) {
      this.#work.signal.throwIfAborted();
      const isUnreachable = error instanceof Unreachable;
      // The probe decides whether the cluster is unreachable. If it was so a moment ago, the fault is narrower.
      const isFirstDoubt = isUnreachable && this.#context()?.status.note?.reason !== 'ConnectionLost';
      const fault = error instanceof MissingPermission ? 'MissingPermission' : 'DriverError';
      const note = because(isUnreachable ? 'ConnectionLost' : fault, `${messageOf(error)}. Sluice keeps trying.`);
      if (isUnreachable) this.#work.doubt(this.#cluster);
      // An API server that is stopping or starting refuses requests in many ways.
      const restarter = restarterOf(this.#work.cachedClient.cache, this.#cluster);
      const isExpected = restarter !== undefined && (isUnreachable || restarter !== this.#view.id);
      await this.#amend((status) => recordDriverError(status, note, { stalls: !isFirstDoubt && !isExpected }));
      throw error;
    }
  }

  /** For what must not be lost to a control that was sent meanwhile. */
  #amend(change: (status: DeliveryStatus) => DeliveryStatus): Promise<void> {
    return retryOnConflict(async () => {
      await this.#work.cachedClient.settle();
      const context = this.#context();
      if (context) await this.#save(context, change(context.status));
    });
  }

  /** Stores `status` if it is news, and otherwise ends the turn. */
  async #conclude(context: DeliveryContext, status: DeliveryStatus): Promise<Next> {
    const presented = this.#view.presented(context, status, this.#work.clock.now());
    if (sameJson(presented, context.status)) {
      this.#view.handled(context);
      return 'end';
    }
    await this.#save(context, status);
    return 'again';
  }

  async #save(context: DeliveryContext, status: DeliveryStatus): Promise<void> {
    const { cachedClient, recorder, clock } = this.#work;
    const delivery = this.#view.deliveries.get(this.#cluster);
    const presented = this.#view.presented(context, status, clock.now());
    if (!delivery) return;
    this.#view.reserve(this.#cluster, presented);
    try {
      if (!(await cachedClient.setStatus(deliveryType, delivery, presented))) return;
    } catch (error) {
      // Its stage must not pass on the good health that is still stored.
      if (delivery.status?.work?.health === 'Healthy' && presented.work?.health !== 'Healthy')
        this.#view.doubt(this.#cluster);
      throw error;
    }
    if (this.#work.retries.isRepeat(this.#key, context.status, presented)) return;
    const { phases: passes } = context.placement.scopeState.scope;
    const isInPass =
      passes.length > 1 && !presented.work?.edit && presented.wanted?.intent === 'Deliver' && !presented.vetting;
    const subject = {
      object: this.#view.id,
      cluster: this.#cluster,
      pass: isInPass ? passes[presented.wanted?.pass ?? 0]?.name : undefined,
    };
    await recorder.record(...deliveryEvents(subject, context.status, presented));
  }
}
