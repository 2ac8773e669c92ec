import { type DeliveryStatus, type DeliveryTarget, deliveryType, newDelivery } from '../../model/resources/delivery.ts';
import { isA } from '../../model/resources/resource.ts';
import { type Rollout, rolloutType, type StageRecord } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Cache } from '../cache/cache.ts';
import type { ChangeView, DeliveryContext } from '../cache/change-view.ts';
import { DryRunCache } from '../cache/dry-run-cache.ts';
import { directiveFor } from '../delivery/choose-directive.ts';
import type { Precheck } from '../delivery/directive.ts';
import { heldRemovals, isRelabelled, reviewRemoval } from '../delivery/relabelling.ts';
import { getsFreeSlot, nextForSlots } from '../delivery/slots.ts';
import { statusForEdit } from '../edits/record.ts';
import type { KindDefinition } from '../kind/definition.ts';
import { recordDecision } from '../records/decision.ts';
import { recordPrecheck } from '../records/precheck.ts';
import { recordAdmission, recordWait, type StatusUpdate } from '../records/status.ts';
import { advanceRollout } from '../rollout/advance.ts';
import type { DeliveryFacts } from '../state/delivery-facts.ts';
import { outlookOf } from '../status/outlook.ts';
import { type Assumptions, asAssumed, assumedDecision, horizonMs, type Period, withoutChecks } from './assumptions.ts';
import { Agenda } from './timers.ts';

/**
 * Runs the engine ahead on a virtual clock. Every cluster's work succeeds, every gate passes, every approval is
 * given at once, and a process drives throughout. What is paused, halted or unreachable stays so, and has no times.
 */
export class Forecast {
  readonly #cache: Cache;
  readonly #now: number;
  readonly #draft: DryRunCache;
  readonly #views = new Map<string, ChangeView>();
  readonly #assumptions: Assumptions;
  readonly #periods = new Map<string, Period>();
  #isFinal = false;

  constructor(cache: Cache, kinds: readonly KindDefinition[], now: number, assumptions: Assumptions) {
    this.#cache = cache;
    this.#now = now;
    this.#assumptions = assumptions;
    const shared = cache.resources().filter((each) => !isA(rolloutType, each) && !isA(deliveryType, each));
    this.#draft = new DryRunCache(kinds.map(withoutChecks), shared);
  }

  /** As they will be once nothing more happens. */
  stages({ spec, metadata }: Rollout): readonly StageRecord[] {
    return this.#played(spec.change).rollouts.get(metadata.name)?.status?.stages ?? [];
  }

  /** When a cluster works on a pass of a revision, or on taking the revision back. */
  work(change: string, cluster: string, revision: number, pass: number): Period | undefined {
    this.#played(change);
    return this.#periods.get([change, cluster, revision, pass].join());
  }

  /** The relabelled clusters whose removal will wait for approval. */
  heldRemovals(change: string): string[] {
    return heldRemovals(this.#played(change));
  }

  /**
   * Plays every change at once, pausing often for a caller that has other things to do. The world may move on
   * afterwards; a change that it gains has no times.
   */
  *playAll(): Generator<void> {
    for (const { id } of this.#cache.views()) {
      yield* this.#playing(id);
      yield;
    }
    this.#isFinal = true;
  }

  /** A change is played when it is first asked about, and not at all if nothing is left of it to do. */
  #played(change: string): ChangeView {
    if (!this.#isFinal && !this.#views.has(change)) for (const _ of this.#playing(change));
    return this.#views.get(change) ?? this.#cache.view(change);
  }

  *#playing(change: string): Generator<void> {
    const real = this.#cache.view(change);
    if (this.#views.has(change)) return;
    if (this.#isOver(real)) return void this.#views.set(change, real);
    const company = this.#companyOf(real);
    for (const each of company.flatMap(({ rollouts, deliveries }) => [...rollouts.values(), ...deliveries.values()]))
      yield this.#draft.save(asAssumed(each, this.#cache, this.#now));
    const views = company.map(({ id }) => this.#draft.cache.view(id));
    for (const view of views) this.#views.set(view.id, view);
    yield* this.#play(views, this.#now);
  }

  #isOver(view: ChangeView): boolean {
    return view.allScopeStates().every((scopeState) => outlookOf(scopeState, this.#now) === 'done');
  }

  /** The changes that can hold one another up, and so have to be played together. */
  #companyOf({ id }: ChangeView): ChangeView[] {
    const views = this.#cache.views();
    const locking = views
      .filter((view) => view.scopeStates().some(({ scope }) => scope.locksNodes))
      .map((view) => view.id);
    const company = new Set([id]);
    for (const member of company) {
      for (const other of this.#cache.relations().related(member)) company.add(other);
      if (locking.includes(member)) for (const other of locking) company.add(other);
    }
    return views.filter((view) => company.has(view.id));
  }

  *#play(views: readonly ChangeView[], start: number): Generator<void> {
    const agendas = new Map<ChangeView, Agenda>();
    for (const view of views) yield void agendas.set(view, this.#agendaOf(view, start));
    const next = (): number => Math.min(...[...agendas.values()].map((agenda) => agenda.next()));
    for (let now = start; now < start + horizonMs; now = next()) {
      this.#draft.cache.setTime(now);
      for (const [view, agenda] of agendas) yield* this.#turns(view, agenda.take(now), now, agenda);
      while (yield* this.#moveAny(agendas, now));
    }
  }

  /** Moves the first change that can move, and says whether there was one. */
  *#moveAny(agendas: ReadonlyMap<ChangeView, Agenda>, now: number): Generator<void, boolean> {
    for (const [view, agenda] of agendas) {
      if (this.#advance(view, now, agenda)) return true;
      if (yield* this.#turns(view, this.#due(view, now, agenda), now, agenda)) return true;
    }
    return false;
  }

  /** Says whether anything changed. */
  *#turns(view: ChangeView, clusters: Iterable<string>, now: number, agenda: Agenda): Generator<void, boolean> {
    let hasChanged = false;
    for (const cluster of clusters) {
      hasChanged = this.#turn(view, cluster, now, agenda) || hasChanged;
      yield;
    }
    return hasChanged;
  }

  /** Starts with the work that is under way, and the clusters that have been relabelled. */
  #agendaOf(view: ChangeView, start: number): Agenda {
    const agenda = new Agenda();
    for (const [cluster, { status }] of view.deliveries) {
      if (status?.vetting?.state === 'Announced') agenda.add(start, cluster);
      if (status?.work?.progress !== 'Underway' || !status.work.slot || !status.wanted) continue;
      this.#begin(view, cluster, targetOfWork(status) ?? status.wanted, {
        began: Date.parse(status.work.start),
        now: start,
      });
      agenda.add(start, cluster);
    }
    for (const scopeState of view.scopeStates()) {
      const relabelled = scopeState
        .clustersIn(...scopeState.scope.stages)
        .where((each) => isRelabelled(scopeState, each));
      for (const cluster of [...relabelled].sort()) agenda.add(start, cluster);
    }
    return agenda;
  }

  /** Says whether a status changed. */
  #advance(view: ChangeView, now: number, agenda: Agenda): boolean {
    return view.allScopeStates().some((scopeState) =>
      scopeState.history.rollouts.some((rollout) => {
        const { status, wakeAt } = advanceRollout(scopeState, rollout, now);
        if (wakeAt !== undefined) agenda.add(wakeAt);
        if (sameJson(status, rollout.status)) return false;
        this.#draft.save({ ...rollout, status });
        return true;
      }),
    );
  }

  /** Looks at cohorts, and at single clusters only to move them, so that a wait costs the same in any size of fleet. */
  #due(view: ChangeView, now: number, agenda: Agenda): string[] {
    return view.placements().flatMap((placement) => [
      ...placement.scopeState.clustersIn(placement.stage).where((facts) => {
        const directive = directiveFor(placement, facts, now);
        const until = 'notice' in directive ? directive.notice?.why?.until : undefined;
        if (until && Date.parse(until) > now) agenda.add(Date.parse(until));
        if (directive.do === 'vet') return hasNews(directive, facts);
        return directive.do === 'admit'
          ? !directive.needsSlot
          : directive.do === 'rest' && directive.skip !== undefined;
      }),
      ...nextForSlots(placement, now),
    ]);
  }

  /** Follows the cluster's directives until nothing changes, and says whether anything did. */
  #turn(view: ChangeView, cluster: string, now: number, agenda: Agenda): boolean {
    for (let hasChanged = false; ; hasChanged = true) {
      const context = view.deliveryContext(cluster, now);
      const { status, wakeAt } =
        (context && (reviewRemoval(view, context, now) ?? this.#step(view, context, now))) ?? {};
      const isAtWork = status?.work?.progress !== 'Finished' || status.vetting !== undefined;
      if (wakeAt !== undefined && isAtWork) agenda.add(wakeAt, cluster);
      if (!status || sameJson(status, context?.status)) return hasChanged;
      this.#draft.save({
        ...(view.deliveries.get(cluster) ?? this.#draft.asNew(newDelivery(view.id, cluster))),
        status,
      });
    }
  }

  #step(view: ChangeView, context: DeliveryContext, now: number): StatusUpdate | undefined {
    const { directive, status, placement, cluster } = context;
    if (directive.do === 'rest') return recordWait(status, directive, now);
    if (directive.do === 'vet') {
      const isUnfit = status.vetting?.revision === directive.target.revision && status.vetting.state === 'Unfit';
      return isUnfit ? undefined : recordPrecheck(context, directive, { outcome: 'done', safePoint: true }, now);
    }
    if (directive.do === 'admit') {
      const hasRoom = !directive.needsSlot || getsFreeSlot(cluster.member.name, placement, now);
      return hasRoom ? { status: recordAdmission(status, directive, placement, now) } : undefined;
    }
    if (directive.do !== 'drive' || status.work?.progress !== 'Underway') return undefined;
    const { name } = cluster.member;
    const target = targetOfWork(status) ?? directive.target;
    const period = this.#periods.get(keyOf(view, name, target));
    const impact =
      this.#assumptions.impactOf?.(view.id, name) ?? status.work.impact ?? placement.scopeState.scope.impact;
    const assumed = assumedDecision(period, this.#assumptions.isAbsent(view.id, name), now);
    const decision = { ...assumed, impact, soaking: status.work.soaking };
    const entry = recordDecision(status, decision, {
      drive: directive,
      scope: placement.scopeState.scope,
      now,
      obstacle: view.obstacleTo(name, placement, context.facts),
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
    const { soaksMs = 0 } = (target.intent === 'Deliver' && view.scopeStates()[0]?.scope.phases[target.pass]) || {};
    const end = Math.max(now, began + soaksMs + this.#assumptions.durationOf(view.id));
    this.#periods.set(keyOf(view, cluster, target), { start: began, end });
  }
}

const targetOfWork = (status: DeliveryStatus): DeliveryTarget | undefined =>
  statusForEdit(status.work?.edit, status).wanted;

const keyOf = ({ id }: ChangeView, cluster: string, { undoes, revision, pass }: DeliveryTarget): string =>
  [id, cluster, undoes ?? revision, pass].join();

/** Whether vetting the cluster again would change its standing. */
const hasNews = ({ target, announce }: Precheck, { vetting }: DeliveryFacts): boolean =>
  vetting?.revision !== target.revision || (vetting.state === 'Fit' && announce !== undefined);
