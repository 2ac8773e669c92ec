import type { Reason } from '../../model/reporting/reason.ts';
import type { Change, ChangeId } from '../../model/resources/change.ts';
import type { Delivery, DeliveryStatus, Disruption } from '../../model/resources/delivery.ts';
import { cycleFrom, type Prerequisite } from '../../model/resources/order.ts';
import { isEdit, type Rollout } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';
import { type ClusterLocks, locksHeldBy, type Obstacle } from '../clusters/locks.ts';
import { directiveFor } from '../delivery/choose-directive.ts';
import type { Directive } from '../delivery/directive.ts';
import { rolloutDirective } from '../delivery/rollout-directive.ts';
import { editStatesOf } from '../edits/edit-state.ts';
import { statusForEdit, withWorkFinished } from '../edits/record.ts';
import type { Scope } from '../kind/scope.ts';
import type { Relations } from '../ordering/dependency-graph.ts';
import { type ScopesSummary, summarizeScopes } from '../policies/entry.ts';
import type { Clusters, KnownCluster } from '../state/clusters.ts';
import { type DeliveryFacts, isAtWork } from '../state/delivery-facts.ts';
import { RolloutHistory } from '../state/rollout-history.ts';
import { type Placement, type ScopeEnvironment, ScopeState } from '../state/scope-state.ts';
import { withDeliveryConditions } from '../status/conditions.ts';
import { withDisplayedState } from '../status/delivery-state.ts';
import { DirtySet } from './dirty-set.ts';
import { deliveryOf, factsWithOtherChanges, placeOf } from './placement.ts';

export interface ViewEnvironment {
  readonly clusters: Clusters;
  readonly trustStored: boolean;
  pauseAll(): Reason | undefined;
  /** Undefined while something that the change refers to is missing. */
  layout(change: Change): Scope[] | undefined;
  fingerprint(change: Change): string | undefined;
  killSwitch(change: Change): string;
  readonly settleMs: number;
  readonly locks: ClusterLocks;
  onLockChange(cluster: string): void;
  relations(): Relations;
  /** Undefined for a change that nothing is known of. */
  other(id: ChangeId): ChangeView | undefined;
  /** Something about the cluster has changed that no stored resource tells of. */
  onChange(view: ChangeView, cluster: string): void;
}

/** One cluster under one change, at one moment. */
export interface DeliveryContext {
  readonly cluster: KnownCluster;
  readonly placement: Placement;
  readonly facts: DeliveryFacts;
  readonly directive: Directive;
  /** The stored status, or a blank one if there is none or it is about a cluster that has been rebuilt since. */
  readonly status: DeliveryStatus;
}

/** A cluster's situation as one track sees it, without what the change's other tracks ask of the cluster. */
export function contextForRollout(scopeState: ScopeState, whole: DeliveryContext, now: number): DeliveryContext {
  if (!scopeState.edit && !whole.facts.edits) return whole;
  const placement = { scopeState, stage: whole.placement.stage };
  const facts = scopeState.seen(whole.facts);
  const own = whole.facts.editing ? withWorkFinished(whole.status) : whole.status;
  const status = scopeState.edit ? statusForEdit(scopeState.edit.spec.revision, whole.status) : own;
  return { cluster: whole.cluster, placement, facts, status, directive: rolloutDirective(placement, facts, now) };
}

/** The stored status of a cluster's Delivery, as one track sees it. */
export function deliveryStatusIn(
  view: ChangeView,
  scopeState: ScopeState | undefined,
  cluster = '',
): DeliveryStatus | undefined {
  const status = view.deliveries.get(cluster)?.status;
  return status && statusForEdit(scopeState?.edit?.spec.revision, status);
}

/** Everything stored about one change, indexed so that the rules can be asked about any one cluster at once. */
export class ChangeView {
  readonly id: ChangeId;
  readonly rollouts = new Map<string, Rollout>();
  /** By the name of their cluster. */
  readonly deliveries = new Map<string, Delivery>();
  /** Clusters whose admission is being stored. Each counts as holding a slot. */
  readonly admitting = new Set<string>();
  /** When each relabelled cluster was allowed to lose the change. */
  readonly removals = new Map<string, number>();
  /** Grows whenever its clusters have to be filed anew. */
  epoch = 0;
  /** The annotation that switches it off on a cluster. */
  killSwitch = '';
  readonly environment: ViewEnvironment;
  /** The clusters that this process has seen healthy. */
  readonly confirmed = new Set<string>();
  /** By cluster: the ends of the soaks since which this process has read it afresh. */
  readonly answers = new Map<string, readonly string[]>();
  readonly #briefing = new DirtySet();
  readonly #places = new Map<string, Placement>();
  /** By revision. Kept until a cluster is filed or a Rollout is written. */
  readonly #scopesSummaries = new Map<number, ScopesSummary>();
  #newest: Rollout | undefined;
  #change: Change | undefined;
  #fingerprint: string | undefined;
  /** Built on first use after anything that could move every cluster. */
  #scopeStates: ScopeState[] | undefined;
  /** Whether the clusters have been filed in the tracks. Other changes read the tracks without that. */
  #isFiled = false;

  constructor(id: ChangeId, context: ViewEnvironment) {
    this.id = id;
    this.environment = context;
  }

  get change(): Change | undefined {
    return this.#change;
  }

  /** Empty if the change is gone or cannot be laid out. */
  scopeStates(): readonly ScopeState[] {
    const scopeStates = this.scopeStatesWithoutClusters();
    if (!this.#isFiled) {
      this.#isFiled = true;
      this.#places.clear();
      for (const cluster of this.environment.clusters.names()) this.reconsider(cluster);
    }
    return scopeStates;
  }

  /** The track of each scope, after the tracks of its edits, the newest first. */
  allScopeStates(): readonly ScopeState[] {
    return this.scopeStates().flatMap((scopeState) => [...scopeState.edits.toReversed(), scopeState]);
  }

  /** The track that a rollout is judged in. */
  scopeStateOf({ spec }: Rollout): ScopeState | undefined {
    const scopeState = this.scopeStates().find(({ scope }) => scope.name === spec.scope);
    return spec.edit ? scopeState?.edits.find(({ edit }) => edit?.spec.revision === spec.revision) : scopeState;
  }

  /** The tracks, of which only the scopes and ledgers may be read. */
  scopeStatesWithoutClusters(): ScopeState[] {
    if (this.#scopeStates) return this.#scopeStates;
    const { clusters, settleMs, trustStored, layout, pauseAll, other } = this.environment;
    const environment: ScopeEnvironment = {
      pauseAll,
      settleMs,
      trustStored,
      isConverted: () => this.environment.relations().isConverted(this.id),
      lead: (earlier) => this.environment.relations().lead(this.id, earlier),
      after: () => this.environment.relations().after(this.id),
      calendar: (policy) => clusters.calendar(policy),
      hasClusters: () => clusters.size > 0,
      needsRevision: () => this.needsRevision(),
      siblings: () => this.scopeStates(),
      scopesSummary: (revision) => this.#scopesSummary(revision),
      neighbour: (id) => {
        const view = other(id);
        return {
          exists: !!view?.change,
          isEdited: !!view?.needsRevision(),
          scopeStates: view ? view.scopeStatesWithoutClusters() : [],
        };
      },
    };
    const scopes = (this.#change && layout(this.#change)) ?? [];
    this.#scopeStates = scopes.map((scope) => new ScopeState(this.id, scope, environment, this.admitting));
    for (const scopeState of this.#scopeStates) this.#readRollouts(scopeState);
    return this.#scopeStates;
  }

  #scopesSummary(revision: number): ScopesSummary {
    const trackWithIt = (scopeState: ScopeState) =>
      scopeState.edits.find(({ edit }) => edit?.spec.revision === revision) ?? scopeState;
    const scopesSummary =
      this.#scopesSummaries.get(revision) ?? summarizeScopes(this.scopeStates().map(trackWithIt), revision);
    this.#scopesSummaries.set(revision, scopesSummary);
    return scopesSummary;
  }

  /** The changes that lead from this one back to it, if any do. */
  cycle(): Prerequisite[] | undefined {
    return cycleFrom(this.id, (id) => this.environment.other(id)?.change?.spec);
  }

  /** A rollout of the highest revision, other than an edit. */
  newest(): Rollout | undefined {
    this.#newest ??= [...this.rollouts.values()]
      .filter((each) => !isEdit(each))
      .sort((a, b) => a.spec.revision - b.spec.revision)
      .at(-1);
    return this.#newest;
  }

  /** A number is never used twice while anything remembers it, even if its Rollout has been deleted. */
  nextRevision(): number {
    const remembered = [...this.deliveries.values()].map(({ status }) =>
      Math.max(status?.wanted?.undoes ?? status?.wanted?.revision ?? 0, status?.edits?.at(-1)?.revision ?? 0),
    );
    const known = [
      ...[...this.rollouts.values()].map(({ spec }) => spec.revision),
      this.#change?.status?.revision ?? 0,
    ];
    return remembered.reduce((most, each) => Math.max(most, each), Math.max(...known)) + 1;
  }

  /** Whether the change asks for something other than its newest revision delivers, or for that once more. */
  needsRevision(): boolean {
    const { fingerprint, again = false } = this.newest()?.spec ?? {};
    return this.#change !== undefined && (again || fingerprint !== this.#fingerprint);
  }

  deliveryContext(name: string, now: number): DeliveryContext | undefined {
    return this.#context(name, (placement, facts) => directiveFor(placement, facts, now));
  }

  /** The rules run once for all the clusters of a cohort. */
  deliveryContexts(names: readonly string[], now: number): DeliveryContext[] {
    const directives = new Map<DeliveryFacts, Directive>();
    const directiveOf = (placement: Placement, facts: DeliveryFacts): Directive => {
      const directive = directives.get(facts) ?? directiveFor(placement, facts, now);
      directives.set(facts, directive);
      return directive;
    };
    return names.flatMap((name) => this.#context(name, directiveOf) ?? []);
  }

  #context(
    name: string,
    directiveOf: (placement: Placement, facts: DeliveryFacts) => Directive,
  ): DeliveryContext | undefined {
    this.scopeStates();
    const placement = this.#places.get(name);
    const cluster = this.environment.clusters.get(name);
    const facts = placement?.scopeState.cohorts(placement.stage).cohortOf(name)?.facts;
    if (!placement || !cluster || !facts) return undefined;
    const status = deliveryOf(this, cluster)?.status ?? { state: 'Waiting' };
    return { cluster, placement, facts, directive: directiveOf(placement, facts), status };
  }

  /** `status` with the state and reason that it would have once stored. */
  presented({ cluster, placement }: DeliveryContext, status: DeliveryStatus, now: number): DeliveryStatus {
    const stored = this.deliveries.get(cluster.member.name);
    const facts = factsWithOtherChanges(this, cluster, placement, { spec: stored?.spec, status });
    const shown = withDisplayedState({
      cluster,
      placement,
      facts,
      directive: directiveFor(placement, facts, now),
      status,
    });
    shown.identity = cluster.resource.status?.identity ?? status.identity;
    return stored ? withDeliveryConditions(stored, shown, now) : shown;
  }

  placements(): Placement[] {
    return this.scopeStates().flatMap((scopeState) => scopeState.scope.stages.map((stage) => ({ scopeState, stage })));
  }

  /** The clusters that need handling because of what changed around them. */
  due(placement: Placement, now: number): string[] {
    return this.#briefing.due(placement, now);
  }

  handled({ cluster: { member }, placement, directive }: DeliveryContext): void {
    const cohort = placement.scopeState.cohorts(placement.stage).cohortOf(member.name);
    if (cohort) this.#briefing.handled(cohort, member.name, directive);
  }

  /** This process has seen the cluster healthy. */
  confirm(cluster: string): void {
    if (this.confirmed.has(cluster)) return;
    this.confirmed.add(cluster);
    this.reconsider(cluster);
    // Nothing is stored for this, so no event would tell the stage.
    this.environment.onChange(this, cluster);
  }

  /** This process has read the cluster afresh since these soaks ended. Without any, it is no longer asked to. */
  noteAnswer(cluster: string, soakEnds: readonly string[] | undefined): void {
    if (sameJson(this.answers.get(cluster), soakEnds)) return;
    if (soakEnds) this.answers.set(cluster, soakEnds);
    else this.answers.delete(cluster);
    this.reconsider(cluster);
    this.environment.onChange(this, cluster);
  }

  /** What is stored of the cluster's health is known to be out of date. */
  doubt(cluster: string): void {
    if (!this.confirmed.delete(cluster)) return;
    this.reconsider(cluster);
    this.environment.onChange(this, cluster);
  }

  /** What stands in the way of a step with that disruption. A rollback or a kill switch of workloads waits for none. */
  obstacleTo(
    cluster: string,
    { scopeState }: Placement,
    facts: DeliveryFacts,
    disruption?: Disruption,
  ): Obstacle | undefined {
    const { wanted: target } = facts.edits?.find(({ revision }) => revision === facts.editing?.revision) ?? facts;
    const isUrgent = disruption === 'Workloads' && (facts.disabled || target?.intent === 'Restore');
    const wanted = { nodeLock: scopeState.scope.locksNodes, disruption: isUrgent ? undefined : disruption };
    return this.environment.locks.obstacle(cluster, this.id, wanted);
  }

  /** Whether what other changes hold of the cluster has come to matter differently to this one. */
  isAffectedByLocks(cluster: string): boolean {
    const placement = this.#isFiled ? this.#places.get(cluster) : undefined;
    const facts = placement?.scopeState.cohorts(placement.stage).cohortOf(cluster)?.facts;
    if (!placement || !facts) return false;
    const disruption = isAtWork(facts) ? this.deliveries.get(cluster)?.status?.work?.disruption : undefined;
    return !sameJson(facts.obstacle, this.obstacleTo(cluster, placement, facts, disruption));
  }

  /**
   * Shows the other changes, and the other clusters, what `status` takes for itself. Call before storing it, so that
   * nobody else takes the same meanwhile. Without `status`, it is what is stored that counts again.
   */
  reserve(cluster: string, status = this.#storedStatus(cluster)): void {
    if (status?.removal?.verdict === 'Allowed') this.removals.set(cluster, Date.parse(status.removal.since));
    else this.removals.delete(cluster);
    if (this.environment.locks.set(cluster, this.id, locksHeldBy(status?.work))) this.environment.onLockChange(cluster);
  }

  #storedStatus(name: string): DeliveryStatus | undefined {
    const cluster = this.environment.clusters.get(name);
    return (cluster ? deliveryOf(this, cluster) : this.deliveries.get(name))?.status;
  }

  setChange(change: Change | undefined): void {
    const [before, after] = [this.#change?.metadata, change?.metadata];
    if (before?.uid !== after?.uid || before?.generation !== after?.generation) this.invalidate();
    this.#change = change;
    this.killSwitch = change ? this.environment.killSwitch(change) : '';
    this.#fingerprint = change && this.environment.fingerprint(change);
  }

  setRollout(name: string, rollout: Rollout | undefined): void {
    const before = this.rollouts.get(name);
    const filedBy = (each: Rollout | undefined) => each && [each.spec.scope, each.spec.uses, each.spec.secrets];
    if (!rollout || !sameJson(filedBy(before), filedBy(rollout))) this.invalidate();
    if (rollout) this.rollouts.set(name, rollout);
    else this.rollouts.delete(name);
    this.#newest = undefined;
    this.#scopesSummaries.clear();
    const scopeState = this.#scopeStates?.find(({ scope }) => scope.name === rollout?.spec.scope);
    if (scopeState) this.#readRollouts(scopeState);
  }

  setDelivery(cluster: string, delivery: Delivery | undefined): void {
    if (delivery) this.deliveries.set(cluster, delivery);
    else this.deliveries.delete(cluster);
    this.reserve(cluster);
    this.reconsider(cluster);
  }

  invalidate(): void {
    this.epoch++;
    this.#scopeStates = undefined;
    this.#isFiled = false;
    this.#scopesSummaries.clear();
  }

  /** Files one cluster anew, after it or its Delivery has changed. */
  reconsider(name: string): void {
    const cluster = this.environment.clusters.get(name);
    if (cluster?.reachability !== 'Reachable') {
      this.confirmed.delete(name);
      this.answers.delete(name);
    }
    if (!this.#isFiled) return;
    this.#file(name, cluster);
    this.#scopesSummaries.clear();
  }

  #file(name: string, cluster: KnownCluster | undefined): void {
    const [before, placement] = [this.#places.get(name), cluster && placeOf(this, cluster)];
    if (before && (before.scopeState !== placement?.scopeState || before.stage !== placement.stage))
      before.scopeState.cohorts(before.stage).remove(name);
    if (!cluster || !placement) return void this.#places.delete(name);
    this.#places.set(name, placement);
    const facts = factsWithOtherChanges(this, cluster, placement, deliveryOf(this, cluster));
    const cohort = placement.scopeState.cohorts(placement.stage).placement(name, facts);
    if (cohort) this.#briefing.joined(cohort, name);
  }

  #readRollouts(scopeState: ScopeState): void {
    const own = [...this.rollouts.values()].filter(({ spec }) => spec.scope === scopeState.scope.name);
    const [revisions, edits] = [own.filter((each) => !isEdit(each)), own.filter(isEdit)];
    scopeState.history = new RolloutHistory(scopeState.scope, revisions, { edits });
    scopeState.edits = editStatesOf(scopeState, edits);
  }
}
