import type { Driver, Job } from '../../changes/driver.ts';
import type { ChangeView, DeliveryContext } from '../../engine/cache/change-view.ts';
import { restarterOf } from '../../engine/clusters/planned-outage.ts';
import type { Admit, Directive, Vet } from '../../engine/delivery/directive.ts';
import { recordAdmission, recordPreview, recordRest, recordTrouble, setAside } from '../../engine/delivery/record.ts';
import { disruptionOf, recordDecision } from '../../engine/delivery/record-decision.ts';
import { recordVetting } from '../../engine/delivery/record-precheck.ts';
import { reviewRemoval } from '../../engine/delivery/removal.ts';
import { hasItsTurn } from '../../engine/delivery/slots.ts';
import { firstSnapshot } from '../../engine/edits/label-records.ts';
import type { Decision } from '../../engine/kind/decision.ts';
import { MissingPermission, messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { because } from '../../model/reporting/reason.ts';
import type { ChangeSpec } from '../../model/resources/change.ts';
import type { Member } from '../../model/resources/cluster.ts';
import {
  type DeliveryStatus,
  type Disruption,
  deliveryType,
  type GateRecord,
  newDelivery,
  type Target,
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
import type { LastLooks } from './last-looks.ts';
import { type Jobs, deliveryKey } from './requests.ts';
import type { Retries } from './retries.ts';

export interface DeliveryWork extends GateWork {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly jobs: Jobs;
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

const owesAnswer = (situation: DeliveryContext): boolean =>
  soakEndsOf(situation)?.some((end) => !situation.facts.answeredSince?.includes(end)) === true;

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

  #situation(): DeliveryContext | undefined {
    return this.#view.situation(this.#cluster, this.#work.clock.now());
  }

  #tryTakePermit(): boolean {
    const isUrgent = urgencyOfDelivery(this.#view, this.#cluster) !== undefined;
    return this.#work.permits.tryTake(this.#key, { isUrgent });
  }

  async #step(): Promise<Next> {
    // The store has just been read back, so whatever a failed write may have taken is known again.
    this.#view.stake(this.#cluster);
    const situation = this.#situation();
    if (!situation)
      return this.#forget({ keepRecord: this.#work.cachedClient.cache.clusters.get(this.#cluster) !== undefined });
    const { directive, status } = situation;
    const isSeen = this.#work.lastLooks.stands(this.#view, situation);
    if (directive.do === 'forget') return this.#forget({ keepRecord: !situation.place.scopeState.history.current });
    if (situation.facts.reachability === 'Unknown') return 'end';
    if (!this.#view.deliveries.has(this.#cluster)) {
      const labels = anyReadsLabels(this.#view) ? firstSnapshot(situation.cluster.member.labels) : undefined;
      await this.#work.cachedClient.create(deliveryType, newDelivery(this.#view.id, this.#cluster, { labels }));
      return 'again';
    }
    const review = reviewRemoval(this.#view, situation, this.#work.clock.now());
    if (review) {
      this.#wakeAt = review.wakeAt;
      return this.#conclude(situation, review.status);
    }
    if (directive.do === 'admit') return this.#admit(situation, directive);
    if (directive.do !== 'rest') {
      return isSeen || this.#isQuiet(situation)
        ? this.#conclude(situation, status)
        : this.#consult(situation, directive.target);
    }
    this.#driver.forget(this.#key);
    const entry = recordRest(status, directive, this.#work.clock.now());
    this.#wakeAt = entry.wakeAt;
    return this.#conclude(situation, entry.status);
  }

  /** Whether the driver would only repeat itself. An action that was declined is asked for again once it may be taken. */
  #isQuiet(situation: DeliveryContext): boolean {
    const { directive, place, facts } = situation;
    if (owesAnswer(situation)) return false;
    // The other change may have finished while the wait for it was being stored, and then no event is left to come.
    if (this.#obstructed && !this.#view.obstacleTo(this.#cluster, place, facts, this.#obstructed)) return false;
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

  async #admit(situation: DeliveryContext, directive: Admit): Promise<Next> {
    const { place, status } = situation;
    if (directive.needsSlot) {
      if (!hasItsTurn(this.#cluster, place, this.#work.clock.now())) return this.#conclude(situation, setAside(status));
      // With a permit in hand, a cluster is admitted only when its work can really begin.
      if (!this.#tryTakePermit()) return this.#conclude(situation, status);
    }
    this.#quietUnder = undefined;
    this.#view.reserved.add(this.#cluster);
    try {
      await this.#save(situation, recordAdmission(status, directive, place, this.#work.clock.now()));
    } finally {
      this.#view.reserved.delete(this.#cluster);
    }
    return 'again';
  }

  async #consult(before: DeliveryContext, target: Target): Promise<Next> {
    const { jobs, lastLooks, clock, signal, wakerOf, reread } = this.#work;
    lastLooks.begin(this.#view, before);
    const job = (await jobs.build(this.#view, before, target, clock.now())) as Job<ChangeSpec>;
    const decision = await this.#guarded(async () => {
      if (owesAnswer(before)) await reread?.(job.cluster);
      const made = this.#driver.decide(job, await this.#driver.observe(job, wakerOf(this.#key), signal), clock.now());
      if (made.outcome === 'act') await this.#driver.requireMeans?.(job, signal);
      return made;
    });
    // The turn in which a cluster finishes only stores that. Its gates are due at once, and are checked in the next.
    const isGated = decision.outcome === 'done' ? job.finished : decision.gatedSince !== undefined;
    const hasGates = before.directive.do === 'drive' && before.directive.gates.length > 0;
    const gates = isGated && hasGates ? await checkDueGates(before, this.#work, decision.gatedSince) : undefined;
    const situation = this.#situation();
    const isCurrent = situation !== undefined && asksTheSame(situation, before);
    if (!isCurrent || decision.outcome !== 'done') lastLooks.forget(this.#key);
    return isCurrent ? this.#follow(situation, job, decision, gates) : 'again';
  }

  /** Stores a decision, and takes its action if the engine allows it. */
  async #follow(
    situation: DeliveryContext,
    job: Job<ChangeSpec>,
    decision: Decision,
    gates: GateRecord[] | undefined,
  ): Promise<Next> {
    const { clock, reread } = this.#work;
    const { directive } = situation;
    this.#obstructed = undefined;
    if (directive.do === 'vet') return this.#vet(situation, directive, decision);
    if (directive.do !== 'drive') {
      this.#quietUnder = directive;
      return this.#conclude(situation, recordPreview(situation.status, decision));
    }
    const { place, facts } = situation;
    const obstacle = this.#view.obstacleTo(this.#cluster, place, facts, disruptionOf(decision));
    const context = { drive: directive, scope: place.scopeState.scope, now: clock.now(), gates, obstacle };
    const { status, act, wakeAt } = recordDecision(situation.status, decision, context);
    const isFailing = status.work?.progress === 'Failed' && situation.status.work?.progress !== 'Failed';
    const isByWatches = decision.outcome === 'failed' || (decision.outcome === 'done' && decision.unhealthy);
    if (isFailing && isByWatches && reread && !this.#hasReread) {
      // Time may have run out only because the watches have gone silent.
      this.#hasReread = true;
      await this.#guarded(() => reread(job.cluster));
      return 'again';
    }
    if (act && !this.#tryTakePermit()) return 'end';
    this.#wakeAt = wakeAt;
    this.#quietUnder = act ? undefined : directive;
    this.#hasDeclined = decision.outcome === 'act' && !act && !status.work?.slot;
    if (decision.outcome === 'act' && obstacle) this.#obstructed = disruptionOf(decision);
    if (status.work?.health === 'Healthy') this.#view.confirm(this.#cluster);
    await this.#save(situation, status);
    this.#view.noteAnswer(this.#cluster, directive.soakEnds);
    if (act) await this.#act({ ...job, checkpoint: status.checkpoint }, decision);
    return 'again';
  }

  async #vet(situation: DeliveryContext, directive: Vet, decision: Decision): Promise<Next> {
    const { status, wakeAt } = recordVetting(situation, directive, decision, this.#work.clock.now());
    this.#quietUnder = directive;
    this.#wakeAt = wakeAt;
    // Only now, or the verdict from before a restart would count for a moment.
    await this.#save(situation, status);
    this.#view.confirm(this.#cluster);
    return 'again';
  }

  async #act(job: Job<ChangeSpec>, decision: Decision): Promise<void> {
    if (decision.outcome !== 'act') return;
    this.#work.signal.throwIfAborted();
    const { signal } = this.#work;
    let noting = Promise.resolve();
    let isActing = true;
    const onWait: Job['onWait'] = (why) => {
      const note = (): Promise<void> => this.#amend((status) => ({ ...status, note: why ?? decision.why }));
      // The action must go on even if its note cannot be stored.
      if (isActing) noting = noting.then(note).catch(() => {});
    };
    const checkpoint = await this.#guarded(() =>
      this.#driver.act({ ...job, onWait }, decision.action, signal).finally(() => {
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
      const isFirstDoubt = isUnreachable && this.#situation()?.status.note?.reason !== 'ConnectionLost';
      const fault = error instanceof MissingPermission ? 'MissingPermission' : 'DriverError';
      const note = because(isUnreachable ? 'ConnectionLost' : fault, `${messageOf(error)}. Sluice keeps trying.`);
      if (isUnreachable) this.#work.doubt(this.#cluster);
      // An API server that is stopping or starting refuses requests in many ways.
      const restarter = restarterOf(this.#work.cachedClient.cache, this.#cluster);
      const isExpected = restarter !== undefined && (isUnreachable || restarter !== this.#view.id);
      await this.#amend((status) => recordTrouble(status, note, { stalls: !isFirstDoubt && !isExpected }));
      throw error;
    }
  }

  /** For what must not be lost to a control that was sent meanwhile. */
  #amend(change: (status: DeliveryStatus) => DeliveryStatus): Promise<void> {
    return retryOnConflict(async () => {
      await this.#work.cachedClient.settle();
      const situation = this.#situation();
      if (situation) await this.#save(situation, change(situation.status));
    });
  }

  /** Stores `status` if it is news, and otherwise ends the turn. */
  async #conclude(situation: DeliveryContext, status: DeliveryStatus): Promise<Next> {
    const presented = this.#view.presented(situation, status, this.#work.clock.now());
    if (sameJson(presented, situation.status)) {
      this.#view.handled(situation);
      return 'end';
    }
    await this.#save(situation, status);
    return 'again';
  }

  async #save(situation: DeliveryContext, status: DeliveryStatus): Promise<void> {
    const { cachedClient, recorder, clock } = this.#work;
    const delivery = this.#view.deliveries.get(this.#cluster);
    const presented = this.#view.presented(situation, status, clock.now());
    if (!delivery) return;
    this.#view.stake(this.#cluster, presented);
    try {
      if (!(await cachedClient.setStatus(deliveryType, delivery, presented))) return;
    } catch (error) {
      // Its stage must not pass on the good health that is still stored.
      if (delivery.status?.work?.health === 'Healthy' && presented.work?.health !== 'Healthy')
        this.#view.doubt(this.#cluster);
      throw error;
    }
    if (this.#work.retries.isRepeat(this.#key, situation.status, presented)) return;
    const { passes } = situation.place.scopeState.scope;
    const isInPass =
      passes.length > 1 && !presented.work?.edit && presented.wanted?.intent === 'Deliver' && !presented.vetting;
    const subject = {
      object: this.#view.id,
      cluster: this.#cluster,
      pass: isInPass ? passes[presented.wanted?.pass ?? 0]?.name : undefined,
    };
    await recorder.note(...deliveryEvents(subject, situation.status, presented));
  }
}
