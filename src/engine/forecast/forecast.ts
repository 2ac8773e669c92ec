import { type DeliveryStatus, type DeliveryTarget, deliveryType, newDelivery } from '../../model/resources/delivery.ts';
import { isA } from '../../model/resources/resource.ts';
import { type Rollout, rolloutType, type StageRecord } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Cache } from '../cache/cache.ts';
import type { ChangeView } from '../cache/change-view.ts';
import { DryRunCache } from '../cache/dry-run-cache.ts';
import { obstacleTo } from '../clusters/locks.ts';
import { heldRemovals, reviewRemoval } from '../clusters/removals.ts';
import { directiveFor } from '../delivery/choose-directive.ts';
import type { DeliveryContext } from '../delivery/context.ts';
import type { Drive, Precheck } from '../delivery/directive.ts';
import { recordAdmission } from '../delivery/record-admission.ts';
import { isRelabelled } from '../delivery/relabelling.ts';
import { getsFreeSlot, nextForSlots } from '../delivery/slots.ts';
import { statusForEdit } from '../edits/record.ts';
import type { KindDefinition } from '../kind/definition.ts';
import { announcementOf } from '../policies/schedule.ts';
import { recordDecision } from '../records/decision.ts';
import { precheckPassed, recordPrecheck } from '../records/precheck.ts';
import { recordWait, type StatusUpdate } from '../records/status.ts';
import { workRulesOf } from '../records/work-rules.ts';
import { advanceRollout } from '../rollout/advance.ts';
import type { DeliveryFacts } from '../state/delivery-facts.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { outlookOf } from '../status/outlook.ts';
import { AssumedWaits } from './assumed-waits.ts';
import { type Assumptions, asAssumed, assumedDecision, horizonMs, type Period, withoutChecks } from './assumptions.ts';
import { assumePath } from './kubernetes.ts';
import { Timers } from './timers.ts';

/**
 * Runs the engine ahead on a virtual clock. Every cluster's work succeeds, every gate passes, every approval is
 * given at once, and a process drives throughout. What is paused, halted or unreachable stays so, and has no times.
 */
export class Forecast {
  readonly #cache: Cache;
  readonly #now: number;
  readonly #dryRun: DryRunCache;
  readonly #views = new Map<string, ChangeView>();
  readonly #assumptions: Assumptions;
  readonly #waits: AssumedWaits;
  readonly #periods = new Map<string, Period>();
  /** The keys of the periods whose upgrade has stopped between two versions, to let another change go first. */
  readonly #interrupted = new Set<string>();
  #isFinal = false;

  constructor(cache: Cache, kinds: readonly KindDefinition[], now: number, assumptions: Assumptions) {
    this.#cache = cache;
    this.#now = now;
    this.#assumptions = assumptions;
    this.#waits = new AssumedWaits(assumptions.waits);
    const shared = cache.resources().filter((each) => !isA(rolloutType, each) && !isA(deliveryType, each));
    this.#dryRun = new DryRunCache(kinds.map(withoutChecks), shared);
  }

  /** Returns the rollout's stages as they will be once nothing more happens. */
  stages({ spec, metadata }: Rollout): readonly StageRecord[] {
    return this.#viewAtEnd(spec.change).rollouts.get(metadata.name)?.status?.stages ?? [];
  }

  /** Returns when a cluster works on one phase of a revision, or on taking the revision back. */
  work(change: string, cluster: string, revision: number, pass: number): Period | undefined {
    this.#viewAtEnd(change);
    return this.#periods.get([change, cluster, revision, pass].join());
  }

  /** Lists the relabelled clusters whose removal will wait for approval. */
  heldRemovals(change: string): string[] {
    return heldRemovals(this.#viewAtEnd(change));
  }

  /**
   * Plays every change now, and yields often for a caller that has other things to do. The real cache may change
   * afterwards; a change that it gains has no times.
   */
  *playAll(): Generator<void> {
    for (const { id } of this.#cache.views()) {
      yield* this.#playChange(id);
      yield;
    }
    this.#isFinal = true;
  }

  /**
   * Returns a change as it will end. It is played when first asked about, and not at all if it has nothing left to do.
   */
  #viewAtEnd(change: string): ChangeView {
    if (!this.#isFinal && !this.#views.has(change)) for (const _ of this.#playChange(change));
    return this.#views.get(change) ?? this.#cache.view(change);
  }

  *#playChange(change: string): Generator<void> {
    const real = this.#cache.view(change);
    if (this.#views.has(change)) return;
    if (this.#isOver(real)) return void this.#views.set(change, real);
    const interdependent = this.#interdependentWith(real);
    for (const each of interdependent.flatMap(({ rollouts, deliveries }) => [
      ...rollouts.values(),
      ...deliveries.values(),
    ]))
      yield this.#dryRun.save(asAssumed(each, this.#cache, this.#now));
    const views = interdependent.map(({ id }) => this.#dryRun.cache.view(id));
    for (const view of views) this.#views.set(view.id, view);
    yield* this.#play(views, this.#now);
  }

  #isOver(view: ChangeView): boolean {
    return view.allScopeStates().every((scopeState) => outlookOf(scopeState, this.#now) === 'done');
  }

  /** Lists the changes that can hold this one up or be held up by it, and so have to be played together with it. */
  #interdependentWith({ id }: ChangeView): ChangeView[] {
    const views = this.#cache.views();
    const locking = views
      .filter((view) => view.scopeStates().some(({ scope }) => scope.locksNodes))
      .map((view) => view.id);
    const interdependent = new Set([id]);
    for (const member of interdependent) {
      for (const other of [...this.#cache.relatedChanges(member), ...this.#waits.related(member)])
        interdependent.add(other);
      if (locking.includes(member)) for (const other of locking) interdependent.add(other);
    }
    return views.filter((view) => interdependent.has(view.id));
  }

  *#play(views: readonly ChangeView[], start: number): Generator<void> {
    const timersByChange = new Map<ChangeView, Timers>();
    for (const view of views) yield void timersByChange.set(view, this.#initialTimers(view, start));
    const next = (): number => Math.min(...[...timersByChange.values()].map((timers) => timers.next()));
    for (let now = start; now < start + horizonMs; now = next()) {
      this.#dryRun.cache.setTime(now);
      for (const [view, timers] of timersByChange) yield* this.#reconcileAll(view, timers.take(now), now, timers);
      while (yield* this.#moveAny(timersByChange, now));
    }
  }

  /** Moves the first change that can move. Returns whether there was one. */
  *#moveAny(timersByChange: ReadonlyMap<ChangeView, Timers>, now: number): Generator<void, boolean> {
    for (const [view, timers] of timersByChange) {
      for (const scopeState of view.dueScopes.among(view.scopeStates(), now)) {
        if (this.#advance(scopeState, now, timers)) return true;
        const clusters = this.#due(scopeState, now, timers);
        if (clusters.length === 0) view.dueScopes.markSettled(scopeState, now + 1);
        if (yield* this.#reconcileAll(view, clusters, now, timers)) return true;
      }
    }
    return false;
  }

  /** Returns whether any of the clusters changed. */
  *#reconcileAll(view: ChangeView, clusters: Iterable<string>, now: number, timers: Timers): Generator<void, boolean> {
    let hasChanged = false;
    for (const cluster of clusters) {
      hasChanged = this.#reconcile(view, cluster, now, timers) || hasChanged;
      yield;
    }
    return hasChanged;
  }

  /** Sets a timer for each cluster that is at work, has been announced, or has been relabelled. */
  #initialTimers(view: ChangeView, start: number): Timers {
    const timers = new Timers();
    for (const [cluster, { status }] of view.deliveries) {
      if (status?.vetting?.state === 'Announced') timers.add(start, cluster);
      if (status?.work?.progress !== 'Underway' || !status.work.slot || !status.wanted) continue;
      // Work that was under way when its cluster was set to Observe has no end in sight.
      if (this.#cache.clusters.get(cluster)?.member.observeOnly) continue;
      this.#begin(view, cluster, targetOfWork(status) ?? status.wanted, {
        began: Date.parse(status.work.start),
        now: start,
      });
      timers.add(start, cluster);
    }
    for (const scopeState of view.scopeStates()) {
      const relabelled = scopeState
        .clustersIn(...scopeState.scope.stages)
        .where((each) => isRelabelled(scopeState, each));
      for (const cluster of [...relabelled].sort()) timers.add(start, cluster);
    }
    return timers;
  }

  /** Advances one of the scope's rollouts or edits. Returns whether its status changed. */
  #advance(base: ScopeState, now: number, timers: Timers): boolean {
    return [...base.edits.toReversed(), base].some((scopeState) =>
      scopeState.history.rollouts.some((rollout) => {
        const { status, wakeAt } = advanceRollout(scopeState, rollout, now);
        if (wakeAt !== undefined) timers.add(wakeAt);
        if (sameJson(status, rollout.status)) return false;
        this.#dryRun.save({ ...rollout, status });
        return true;
      }),
    );
  }

  /**
   * Lists the clusters that can move now. It asks the rules about cohorts, so a wait costs the same in any size of
   * fleet.
   */
  #due(scopeState: ScopeState, now: number, timers: Timers): string[] {
    return scopeState.placements().flatMap((placement) => [
      ...placement.scopeState.clustersIn(placement.stage).where((facts) => {
        const directive = directiveFor(placement, facts, now);
        const until = 'notice' in directive ? directive.notice?.why?.until : undefined;
        if (until && Date.parse(until) > now) timers.add(Date.parse(until));
        if (directive.do === 'precheck') return isPrecheckDue(directive, facts);
        return directive.do === 'admit'
          ? !directive.needsSlot
          : directive.do === 'wait' && directive.skip !== undefined;
      }),
      ...nextForSlots(placement, now),
    ]);
  }

  /** Follows the cluster's directives until nothing changes. Returns whether anything did. */
  #reconcile(view: ChangeView, cluster: string, now: number, timers: Timers): boolean {
    for (let hasChanged = false; ; hasChanged = true) {
      const context = view.deliveryContext(cluster, now);
      const { status, wakeAt } =
        (context && (reviewRemoval(view, context, now) ?? this.#step(view, context, now))) ?? {};
      const needsTimer = status?.work?.progress !== 'Finished' || status.vetting !== undefined;
      if (wakeAt !== undefined && needsTimer) timers.add(wakeAt, cluster);
      if (!status || sameJson(status, context?.status)) return hasChanged;
      this.#dryRun.save({
        ...(view.deliveries.get(cluster) ?? this.#dryRun.asNew(newDelivery(view.id, cluster))),
        status,
      });
    }
  }

  #step(view: ChangeView, context: DeliveryContext, now: number): StatusUpdate | undefined {
    const { directive, status, placement, cluster } = context;
    if (directive.do === 'wait') return recordWait(status, directive, now);
    if (directive.do !== 'drive' && this.#waits.holds(this.#dryRun.cache, view.id, cluster.member.name))
      return undefined;
    if (directive.do === 'precheck') {
      const isUnfit = status.vetting?.revision === directive.target.revision && status.vetting.state === 'Unfit';
      const announcement = announcementOf(placement, context.facts, directive, now);
      return isUnfit ? undefined : recordPrecheck(status, precheckPassed, { directive, announcement, now });
    }
    if (directive.do === 'admit') {
      const hasRoom = !directive.needsSlot || getsFreeSlot(cluster.member.name, placement, now);
      return hasRoom ? { status: recordAdmission(status, directive, placement, now) } : undefined;
    }
    return directive.do === 'drive' ? this.#work(view, context, directive, now) : undefined;
  }

  #work(view: ChangeView, context: DeliveryContext, directive: Drive, now: number): StatusUpdate | undefined {
    const { status, placement, cluster } = context;
    if (status.work?.progress !== 'Underway') return undefined;
    const { name } = cluster.member;
    const target = targetOfWork(status) ?? directive.target;
    const key = keyOf(view, name, target);
    const begun = this.#interrupted.has(key) ? undefined : this.#periods.get(key);
    const hasEnded = begun !== undefined && now >= begun.end;
    const path = assumePath(this.#dryRun, view, context, hasEnded);
    const stops = hasEnded && path !== undefined && path.steps.length > 0;
    if (stops) this.#interrupted.add(key);
    const period = stops ? undefined : begun;
    const impact =
      this.#assumptions.impactOf?.(view.id, name) ?? status.work.impact ?? placement.scopeState.scope.impact;
    const assumed = assumedDecision(period, this.#assumptions.isAbsent(view.id, name), now);
    const digest = this.#assumptions.digestOf?.(view.id, name);
    const kubernetes = path && { ...path, isAtStep: !period };
    const decision = { ...assumed, impact, digest, kubernetes, soaking: status.work.soaking };
    const entry = recordDecision(status, decision, {
      drive: stops ? { ...directive, holdsKubernetes: true } : directive,
      rules: workRulesOf(placement.scopeState.scope),
      now,
      obstacle: obstacleTo(view.lockRequest(name, placement, context.facts)),
    });
    if (entry.act) this.#begin(view, name, target, { began: now, now });
    return entry;
  }

  #begin(
    view: ChangeView,
    cluster: string,
    target: DeliveryTarget,
    { began, now }: { began: number; now: number },
  ): void {
    const key = keyOf(view, cluster, target);
    const earlier = this.#interrupted.delete(key) ? this.#periods.get(key) : undefined;
    const soaksMs = earlier ? 0 : this.#soaksOf(view, cluster, target);
    const end = Math.max(
      now,
      began + soaksMs + (this.#assumptions.stepsOf?.(view.id, cluster) ?? 1) * this.#assumptions.durationOf(view.id),
    );
    this.#periods.set(key, { start: earlier?.start ?? began, end });
  }

  #soaksOf(view: ChangeView, cluster: string, { intent, pass }: DeliveryTarget): number {
    const typical = view.scopeStates()[0]?.scope.phases[pass]?.soaksMs;
    if (intent !== 'Deliver' || typical === undefined) return 0;
    const { plannedSoaksOf, soaksOf } = this.#assumptions;
    const begun = view.deliveries.get(cluster)?.status?.work?.soaksMs;
    return begun ?? plannedSoaksOf?.(view.id, cluster) ?? soaksOf?.(view.id, pass) ?? typical;
  }
}

const targetOfWork = (status: DeliveryStatus): DeliveryTarget | undefined =>
  statusForEdit(status.work?.edit, status).wanted;

const keyOf = ({ id }: ChangeView, cluster: string, { undoes, revision, pass }: DeliveryTarget): string =>
  [id, cluster, undoes ?? revision, pass].join();

/** Returns whether another precheck would change the cluster's facts. */
const isPrecheckDue = ({ target, announce }: Precheck, { precheck }: DeliveryFacts): boolean =>
  precheck?.revision !== target.revision || (precheck.state === 'Fit' && announce !== undefined);
