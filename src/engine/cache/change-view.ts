import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Change, ChangeId } from '../../model/resources/change.ts';
import type { Delivery, DeliveryStatus } from '../../model/resources/delivery.ts';
import { cycleFrom, type Prerequisite } from '../../model/resources/order.ts';
import { isEdit, type Rollout } from '../../model/resources/rollout.ts';
import { killSwitch } from '../../model/resources/switches.ts';
import { sameJson } from '../../model/values/digest.ts';
import { type ClusterLocks, type LockRequest, locksHeldBy, obstacleTo } from '../clusters/locks.ts';
import { directiveFor } from '../delivery/choose-directive.ts';
import type { DeliveryContext } from '../delivery/context.ts';
import type { Directive } from '../delivery/directive.ts';
import { editStatesOf } from '../edits/edit-state.ts';
import { statusForEdit } from '../edits/record.ts';
import { fingerprintOf, type KindDefinition } from '../kind/definition.ts';
import type { Scope } from '../kind/scope.ts';
import type { DependencyGraph } from '../ordering/dependency-graph.ts';
import type { KubernetesRoles } from '../ordering/kubernetes/cluster-order.ts';
import type { Clusters, KnownCluster } from '../state/clusters.ts';
import { type DeliveryFacts, hasUnfinishedWork } from '../state/delivery-facts.ts';
import { RolloutHistory } from '../state/rollout-history.ts';
import { type Placement, type ScopeEnvironment, ScopeState } from '../state/scope-state.ts';
import { withDeliveryConditions } from '../status/conditions.ts';
import { withStoredState } from '../status/delivery-state.ts';
import { DirtySet } from './dirty-set.ts';
import { DueScopes } from './due-scopes.ts';
import { deliveryOf, factsWithOtherChanges, placementOf } from './facts.ts';
import { ScopesSummaries } from './scopes-summaries.ts';

/** What a ChangeView needs from the cache that holds it. */
export interface ViewEnvironment {
  readonly clusters: Clusters;
  readonly trustStored: boolean;
  pauseAll(): Reason | undefined;
  partialCommit(): Reason | undefined;
  /** Returns the change's scopes, or undefined while its Sequence is missing or a pattern is invalid. */
  layout(change: Change): Scope[] | undefined;
  invalidPattern(change: Change): string | undefined;
  kindOf(change: Change): KindDefinition | undefined;
  readonly settleMs: number;
  readonly locks: ClusterLocks;
  onLockChange(cluster: string): void;
  dependencyGraph(): DependencyGraph;
  kubernetesRoles(): KubernetesRoles;
  /** Returns the view of another change, or undefined if nothing is known of that change. */
  other(id: ChangeId): ChangeView | undefined;
  /** Reports that something about the cluster has changed for which the store sends no event. */
  onChange(view: ChangeView, cluster: string): void;
}

/** Returns the stored status of a cluster's Delivery, as the rollout in `scopeState` sees it. */
export function deliveryStatusIn(
  view: ChangeView,
  scopeState: ScopeState | undefined,
  cluster = '',
): DeliveryStatus | undefined {
  const status = view.deliveries.get(cluster)?.status;
  return status && statusForEdit(scopeState?.edit?.spec.revision, status);
}

/**
 * Holds everything that is stored about one change. Its clusters are indexed by stage and cohort, so that asking the
 * rules about one cluster costs the same in any size of fleet.
 */
export class ChangeView {
  readonly id: ChangeId;
  readonly rollouts = new Map<string, Rollout>();
  /** The change's Deliveries, by the name of their cluster. */
  readonly deliveries = new Map<string, Delivery>();
  /** The clusters whose admission is being stored. Each of them counts as holding a slot. */
  readonly admitting = new Set<string>();
  /** When each relabelled cluster was allowed to lose the change. */
  readonly removals = new Map<string, number>();
  /** This counter grows whenever all the clusters of the change have to be indexed again. */
  epoch = 0;
  /** The annotation of a Cluster that switches this change off there. */
  killSwitch = '';
  readonly environment: ViewEnvironment;
  /** The clusters that this process has seen healthy. */
  readonly confirmed = new Set<string>();
  /** For each cluster, the ends of the soaks since which this process has read the cluster without its watches. */
  readonly rereads = new Map<string, readonly string[]>();
  /** The names of the scopes whose clusters or Rollouts have changed since notifications were last collected. */
  readonly unreportedScopes = new Set<string>();
  readonly #dirtySet = new DirtySet();
  readonly #placements = new Map<string, Placement>();
  readonly #scopesSummaries = new ScopesSummaries(() => this.scopeStates());
  readonly dueScopes = new DueScopes(this.#scopesSummaries);
  #newest: Rollout | undefined;
  #change: Change | undefined;
  #fingerprint: string | undefined;
  /** The states are built on first use, and again after anything that could move every cluster. */
  #scopeStates: ScopeState[] | undefined;
  /** Whether the clusters have been sorted into cohorts. Other changes read the scopes' histories without that. */
  #isIndexed = false;

  constructor(id: ChangeId, context: ViewEnvironment) {
    this.id = id;
    this.environment = context;
  }

  get change(): Change | undefined {
    return this.#change;
  }

  get kind(): KindDefinition | undefined {
    return this.#change && this.environment.kindOf(this.#change);
  }

  /** Returns the state of each scope. The list is empty if the change is gone or cannot be laid out. */
  scopeStates(): readonly ScopeState[] {
    const scopeStates = this.scopeStatesWithoutClusters();
    if (!this.#isIndexed) {
      this.#isIndexed = true;
      this.#placements.clear();
      for (const cluster of this.environment.clusters.names()) this.reindex(cluster);
    }
    return scopeStates;
  }

  /**
   * Returns the states of the scopes and of their edits. Each scope comes after its edits, and those come newest first.
   */
  allScopeStates(): readonly ScopeState[] {
    return this.scopeStates().flatMap((scopeState) => [...scopeState.edits.toReversed(), scopeState]);
  }

  /** Returns the state in which a rollout is judged: that of its scope, or its own if it is an edit. */
  scopeStateOf({ spec }: Rollout): ScopeState | undefined {
    const scopeState = this.scopeStates().find(({ scope }) => scope.name === spec.scope);
    return spec.edit ? scopeState?.edits.find(({ edit }) => edit?.spec.revision === spec.revision) : scopeState;
  }

  /** Returns the scopes' states without indexing their clusters. The caller may read only `scope` and `history`. */
  scopeStatesWithoutClusters(): ScopeState[] {
    if (this.#scopeStates) return this.#scopeStates;
    const { clusters, settleMs, trustStored, layout, pauseAll, partialCommit, other } = this.environment;
    const environment: ScopeEnvironment = {
      pauseAll,
      partialCommit,
      settleMs,
      trustStored,
      promotion: () => (this.#change && this.kind?.promotion?.(this.#change)) ?? 'AnyRevision',
      claimAheadOf: (earlier) => this.environment.dependencyGraph().claimAheadOf(this.id, earlier),
      after: () => this.environment.dependencyGraph().after(this.id),
      calendar: (policy) => clusters.calendar(policy),
      hasClusters: () => clusters.size > 0,
      needsRevision: () => this.needsRevision(),
      refusal: () => this.refusal(),
      siblings: () => this.scopeStates(),
      scopesSummary: (revision) => this.#scopesSummaries.of(revision),
      relatedChange: (id) => {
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

  /** Returns the chain of `dependsOn` and `after` that leads from this change back to itself, if there is one. */
  cycle(): Prerequisite[] | undefined {
    return cycleFrom(this.id, (id) => this.environment.other(id)?.change?.spec);
  }

  /** Returns a Rollout of the highest revision, leaving edits out. */
  newest(): Rollout | undefined {
    this.#newest ??= [...this.rollouts.values()]
      .filter((each) => !isEdit(each))
      .sort((a, b) => a.spec.revision - b.spec.revision)
      .at(-1);
    return this.#newest;
  }

  /**
   * Returns the number for a new revision. No number is used twice while anything remembers it, even if its Rollout has
   * been deleted.
   */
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

  /**
   * Returns whether the change needs a new revision: it was edited, or a retry has asked for the same content again.
   */
  needsRevision(): boolean {
    const { fingerprint, again = false } = this.newest()?.spec ?? {};
    return this.#change !== undefined && (again || fingerprint !== this.#fingerprint);
  }

  /** Returns why the change's present spec has got no revision, as its status has it. */
  refusal(): Reason | undefined {
    const { status, metadata } = this.#change ?? {};
    const isRefused = status?.reason === 'RevisionRefused' && status.observedGeneration === metadata?.generation;
    return isRefused && this.needsRevision() ? because('RevisionRefused', status.message ?? '') : undefined;
  }

  deliveryContext(name: string, now: number): DeliveryContext | undefined {
    return this.#context(name, (placement, facts) => directiveFor(placement, facts, now));
  }

  /** Returns the contexts of many clusters, and runs the rules only once for each cohort among them. */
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
    const placement = this.#placements.get(name);
    const cluster = this.environment.clusters.get(name);
    const facts = placement?.scopeState.cohorts(placement.stage).cohortOf(name)?.facts;
    if (!placement || !cluster || !facts) return undefined;
    const status = deliveryOf(this, cluster)?.status ?? { state: 'Waiting' };
    return { cluster, placement, facts, directive: directiveOf(placement, facts), status };
  }

  /** Returns `status` with the state, reason and conditions that it would show once it is stored. */
  withPresentation({ cluster, placement }: DeliveryContext, status: DeliveryStatus, now: number): DeliveryStatus {
    const stored = this.deliveries.get(cluster.member.name);
    const facts = factsWithOtherChanges(this, cluster, placement, { spec: stored?.spec, status });
    const shown = withStoredState({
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
    return this.scopeStates().flatMap((scopeState) => scopeState.placements());
  }

  /**
   * Returns the clusters of a stage whose directive has changed since they were last reconciled, and marks them clean.
   */
  takeDirty(placement: Placement, now: number): string[] {
    return this.#dirtySet.takeDirty(placement, now);
  }

  markClean({ cluster: { member }, placement, directive }: DeliveryContext): void {
    const cohort = placement.scopeState.cohorts(placement.stage).cohortOf(member.name);
    if (cohort) this.#dirtySet.markClean(cohort, member.name, directive);
  }

  /**
   * Records that this process has seen the cluster's stored health or precheck result, which counts only from then on.
   */
  confirm(cluster: string): void {
    if (this.confirmed.has(cluster)) return;
    this.confirmed.add(cluster);
    this.reindex(cluster);
    // Nothing is stored for this, so no event of the store would wake the change.
    this.environment.onChange(this, cluster);
  }

  /**
   * Records that this process has read the cluster since these soaks ended. With `undefined`, no soak waits for that.
   */
  confirmReread(cluster: string, soakEnds: readonly string[] | undefined): void {
    if (sameJson(this.rereads.get(cluster), soakEnds)) return;
    if (soakEnds) this.rereads.set(cluster, soakEnds);
    else this.rereads.delete(cluster);
    this.reindex(cluster);
    this.environment.onChange(this, cluster);
  }

  /** Stops counting the cluster's stored health, which is known to be out of date. */
  markUnconfirmed(cluster: string): void {
    if (!this.confirmed.delete(cluster)) return;
    this.reindex(cluster);
    this.environment.onChange(this, cluster);
  }

  /** Returns what the other changes hold of the cluster, and what this change would take there. */
  lockRequest(cluster: string, { scopeState }: Placement, facts: DeliveryFacts): LockRequest {
    const { wanted } = facts.edits?.find(({ revision }) => revision === facts.editing?.revision) ?? facts;
    return {
      heldByOthers: this.environment.locks.heldByOthers(cluster, this.id),
      needsNodeLock: scopeState.scope.locksNodes === true,
      isUrgent: facts.disabled || wanted?.intent === 'Restore',
    };
  }

  /** Returns whether a change of the cluster's locks puts another obstacle in this change's way, or removes one. */
  isAffectedByLocks(cluster: string): boolean {
    const placement = this.#isIndexed ? this.#placements.get(cluster) : undefined;
    const facts = placement?.scopeState.cohorts(placement.stage).cohortOf(cluster)?.facts;
    if (!placement || !facts) return false;
    const disruption = hasUnfinishedWork(facts) ? this.deliveries.get(cluster)?.status?.work?.disruption : undefined;
    return !sameJson(facts.obstacle, obstacleTo(this.lockRequest(cluster, placement, facts), disruption));
  }

  /**
   * Takes the locks, and the share of the allowed removals, that `status` claims. Call it before storing the status, so
   * that nobody else takes the same during the write. Without `status`, it goes back to what is stored.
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
    const { kind } = this;
    this.killSwitch = change && kind ? killSwitch(kind.type.plural, change.metadata.name) : '';
    this.#fingerprint = change && kind && fingerprintOf(kind, change);
  }

  setRollout(name: string, rollout: Rollout | undefined): void {
    const before = this.rollouts.get(name);
    const indexedBy = (each: Rollout | undefined) =>
      each && [each.spec.scope, each.spec.uses, each.spec.secrets, each.spec.kubernetes];
    if (!rollout || !sameJson(indexedBy(before), indexedBy(rollout))) this.invalidate();
    if (rollout) this.rollouts.set(name, rollout);
    else this.rollouts.delete(name);
    this.#newest = undefined;
    const scopeState = this.#scopeStates?.find(({ scope }) => scope.name === rollout?.spec.scope);
    if (scopeState) this.#readRollouts(scopeState);
  }

  setDelivery(cluster: string, delivery: Delivery | undefined): void {
    if (delivery) this.deliveries.set(cluster, delivery);
    else this.deliveries.delete(cluster);
    this.reserve(cluster);
    this.reindex(cluster);
  }

  /** Discards the scopes' states, so that all clusters are indexed again on the next use. */
  invalidate(): void {
    this.epoch++;
    this.#scopeStates = undefined;
    this.#isIndexed = false;
    this.#scopesSummaries.clear();
    this.dueScopes.markAllDue();
  }

  /** Puts one cluster in the stage and cohort where it now belongs, after the cluster or its Delivery has changed. */
  reindex(name: string): void {
    const cluster = this.environment.clusters.get(name);
    if (cluster?.reachability !== 'Reachable') {
      this.confirmed.delete(name);
      this.rereads.delete(name);
    }
    if (!this.#isIndexed) return;
    this.#indexCluster(name, cluster);
  }

  /** Indexes again the clusters that lack a revision whose start depends on their version of Kubernetes. */
  reindexOrdered(): void {
    if (!this.#isIndexed) return;
    const ordered = this.placements().flatMap(({ scopeState, stage }) => [
      ...scopeState.clustersIn(stage).where(({ kubernetes }) => kubernetes !== undefined),
    ]);
    for (const name of ordered) this.reindex(name);
  }

  #indexCluster(name: string, cluster: KnownCluster | undefined): void {
    const [before, placement] = [this.#placements.get(name), cluster && placementOf(this, cluster)];
    for (const each of [before, placement]) if (each) this.#markChanged(each.scopeState);
    if (before && (before.scopeState !== placement?.scopeState || before.stage !== placement.stage))
      before.scopeState.cohorts(before.stage).remove(name);
    if (!cluster || !placement) return void this.#placements.delete(name);
    this.#placements.set(name, placement);
    const facts = factsWithOtherChanges(this, cluster, placement, deliveryOf(this, cluster));
    const cohort = placement.scopeState.cohorts(placement.stage).placement(name, facts);
    if (cohort) this.#dirtySet.markDirty(cohort, name);
  }

  #readRollouts(scopeState: ScopeState): void {
    const own = [...this.rollouts.values()].filter(({ spec }) => spec.scope === scopeState.scope.name);
    const [revisions, edits] = [own.filter((each) => !isEdit(each)), own.filter(isEdit)];
    scopeState.history = new RolloutHistory(scopeState.scope, revisions, { edits });
    scopeState.edits = editStatesOf(scopeState, edits);
    this.#markChanged(scopeState);
  }

  #markChanged(scopeState: ScopeState): void {
    this.#scopesSummaries.markOutdated(scopeState);
    this.dueScopes.markDue(scopeState);
    this.unreportedScopes.add(scopeState.scope.name);
  }
}
