import { because, type Reason } from '../../model/reporting/reason.ts';
import { type Change, type ChangeId, changeId } from '../../model/resources/change.ts';
import { type Cluster, clusterType } from '../../model/resources/cluster.ts';
import { type Delivery, type DeliverySpec, deliveryType } from '../../model/resources/delivery.ts';
import { fleetType } from '../../model/resources/fleet.ts';
import { maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { notifierType } from '../../model/resources/notifier.ts';
import { type Pause, pauseAllName, pauseType } from '../../model/resources/pause.ts';
import { isA, type ResourceType, type Stored } from '../../model/resources/resource.ts';
import { type Rollout, rolloutType } from '../../model/resources/rollout.ts';
import { type Sequence, type SequenceSpec, sequenceType, singleStage } from '../../model/resources/sequence.ts';
import { type Source, sourceType } from '../../model/resources/source.ts';
import { invalidPatternIn } from '../../model/validation/stored-patterns.ts';
import { shortId } from '../../model/values/commit.ts';
import { sameJson } from '../../model/values/digest.ts';
import { ClusterLocks } from '../clusters/locks.ts';
import type { KindDefinition } from '../kind/definition.ts';
import type { Scope } from '../kind/scope.ts';
import { DependencyGraph } from '../ordering/dependency-graph.ts';
import type { KubernetesRoles } from '../ordering/kubernetes/cluster-order.ts';
import { counterpartsOf, progressOf, rolesOf } from '../ordering/kubernetes/roles.ts';
import { Clusters } from '../state/clusters.ts';
import { ChangeView } from './change-view.ts';

export const coreTypes: readonly ResourceType[] = [
  maintenancePolicyType,
  fleetType,
  clusterType,
  sequenceType,
  pauseType,
  notifierType,
  sourceType,
  rolloutType,
  deliveryType,
];

export interface CacheOptions {
  /**
   * Set this in a process that only reads, which takes stored reachability and health as they are. The controller does
   * not: it counts them only once it has seen them for itself.
   */
  readonly trustStored: boolean;
  /** How long the objects of one commit may take to arrive. The default is no time at all. */
  readonly settleMs?: number;
  /** This is called whenever the rules may have something new to say about a change. */
  onChange?(view: ChangeView): void;
}

const rememberedRemovals = 10_000;

/**
 * Holds the stored resources in memory, indexed by change and by cluster, as an informer's cache does. Resources may be
 * put in any order. The cache does no I/O.
 */
export class Cache {
  readonly clusters: Clusters;
  readonly #kinds: readonly KindDefinition[];
  readonly #options: CacheOptions;
  readonly #resources = new Map<string, Stored>();
  /**
   * The UIDs of deleted resources. A watch event and the reply to a write can overtake each other, and the later one
   * must not bring a deleted resource back.
   */
  readonly #removed = new Set<string>();
  readonly #sequences = new Map<string, Sequence>();
  readonly #pauses = new Map<string, Pause>();
  readonly #sources = new Map<string, Source>();
  readonly #views = new Map<ChangeId, ChangeView>();
  readonly #locks = new ClusterLocks();
  #partialCommit: Reason | undefined;
  #sorted: readonly ChangeView[] = [];
  #byAge: readonly ChangeView[] | undefined;
  #dependencyGraph: DependencyGraph | undefined;
  #kubernetesRoles: KubernetesRoles | undefined;

  constructor(kinds: readonly KindDefinition[], options: CacheOptions) {
    this.#kinds = kinds;
    this.#options = options;
    this.clusters = new Clusters(options);
  }

  views(): readonly ChangeView[] {
    if (this.#sorted.length !== this.#views.size)
      this.#sorted = [...this.#views.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
    return this.#sorted;
  }

  /** Returns the views of the changes that exist, oldest first. */
  viewsByAge(): readonly ChangeView[] {
    const createdAt = ({ change }: ChangeView): number => Date.parse(change?.metadata.creationTimestamp ?? '');
    this.#byAge ??= this.views()
      .filter(({ change }) => change)
      .sort((a, b) => createdAt(a) - createdAt(b));
    return this.#byAge;
  }

  /** Returns the view of a change, and creates an empty one if nothing is known of that change yet. */
  view(id: ChangeId): ChangeView {
    const view =
      this.#views.get(id) ??
      new ChangeView(id, {
        clusters: this.clusters,
        trustStored: this.#options.trustStored,
        pauseAll: () => this.pauseAll(),
        partialCommit: () => this.#partialCommit,
        layout: (change) => this.#layout(change),
        settleMs: this.#options.settleMs ?? 0,
        locks: this.#locks,
        dependencyGraph: () => this.dependencyGraph(),
        kubernetesRoles: () => this.kubernetesRoles(),
        other: (other) => this.#views.get(other),
        onChange: (changed, cluster) =>
          this.#update([changed, ...this.#relatedViews(changed)], (each) => each.reindex(cluster)),
        onLockChange: (cluster) =>
          this.#update(
            [...this.#views.values()].filter((each) => each.isAffectedByLocks(cluster)),
            (each) => each.reindex(cluster),
          ),
        invalidPattern: (change) => this.#invalidPatternOf(change),
        kindOf: (change) => this.#kindOf(change),
      });
    this.#views.set(id, view);
    return view;
  }

  dependencyGraph(): DependencyGraph {
    const nodeOf = (change: Change) => ({
      spec: change.spec,
      claims: this.#kindOf(change)?.type.claims?.(change.spec) ?? [],
    });
    this.#dependencyGraph ??= new DependencyGraph(
      new Map([...this.#views].map(([id, { change }]) => [id, change && nodeOf(change)])),
    );
    return this.#dependencyGraph;
  }

  kubernetesRoles(): KubernetesRoles {
    this.#kubernetesRoles ??= rolesOf(this.views());
    return this.#kubernetesRoles;
  }

  /** Lists the changes that may wait for this one on a cluster, or that it may wait for, apart from locks. */
  relatedChanges(id: ChangeId): ChangeId[] {
    return [...new Set([...this.dependencyGraph().related(id), ...counterpartsOf(id, this.kubernetesRoles())])];
  }

  /** Tells the cache the time, which ends the pauses of clusters that have expired by `now`. */
  setTime(now: number): void {
    for (const cluster of this.clusters.setTime(now)) this.reindex(cluster);
  }

  get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Stored<Spec, Status> | undefined {
    const resource = this.#resources.get(`${type.kind}/${name}`);
    return resource && isA(type, resource) ? resource : undefined;
  }

  /** Returns why everything is paused, or undefined if no Pause exists. */
  pauseAll(): Reason | undefined {
    const [pause] = this.#pauses.values();
    const cause = pause?.spec.reason ? ` (${pause.spec.reason})` : '';
    const remedy =
      pause?.metadata.name === pauseAllName ? 'sluice resume --all' : `sluice delete pause ${pause?.metadata.name}`;
    return pause && because('AllPaused', `All changes are paused${cause}. To resume them: ${remedy}`);
  }

  /** Returns why no rollout may move, if a Source has stored only some of the resources of a commit. */
  partialCommit(): Reason | undefined {
    return this.#partialCommit;
  }

  sources(): Source[] {
    return [...this.#sources.values()].sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  }

  resources(): Stored[] {
    return [...this.#resources.values()];
  }

  /** Adds or replaces a resource, unless the cache has the same version or a newer one. Returns whether it took it. */
  put(resource: Stored): boolean {
    if (this.#removed.has(resource.metadata.uid)) return false;
    const known = this.#resources.get(keyOf(resource));
    if (known && BigInt(known.metadata.resourceVersion) >= BigInt(resource.metadata.resourceVersion)) return false;
    this.#resources.set(keyOf(resource), resource);
    this.#index(resource, true);
    return true;
  }

  remove(resource: Stored): boolean {
    const [oldest] = this.#removed.add(resource.metadata.uid);
    if (oldest && this.#removed.size > rememberedRemovals) this.#removed.delete(oldest);
    if (this.#resources.get(keyOf(resource))?.metadata.uid !== resource.metadata.uid) return false;
    this.#resources.delete(keyOf(resource));
    this.#index(resource, false);
    return true;
  }

  /** Indexes a cluster again under every change. Call it after changing what `clusters` knows of that cluster. */
  reindex(cluster: string): void {
    this.#update(this.#views.values(), (view) => view.reindex(cluster));
  }

  #index(resource: Stored, exists: boolean): void {
    const { name } = resource.metadata;
    const ifExists = <Value>(value: Value): Value | undefined => (exists ? value : undefined);
    const everyView = this.#views.values();
    if (isA(deliveryType, resource)) {
      this.#setDelivery(resource.spec, ifExists(resource));
    } else if (isA(rolloutType, resource)) {
      this.#setRollout(this.view(resource.spec.change), name, ifExists(resource));
    } else if (isA(clusterType, resource)) {
      this.#setCluster(name, ifExists(resource));
    } else if (isA(fleetType, resource)) {
      this.clusters.setFleet(name, ifExists(resource));
      this.#update(everyView, (view) => view.invalidate());
    } else if (isA(maintenancePolicyType, resource)) {
      this.clusters.setPolicy(name, ifExists(resource.spec));
      this.#update(everyView, (view) => view.invalidate());
    } else if (isA(sequenceType, resource)) {
      setOrDelete(this.#sequences, name, ifExists(resource));
      for (const view of this.views().filter(({ change }) => change?.spec.sequence === name))
        this.#updateWithRelated(view, () => view.invalidate());
    } else if (isA(pauseType, resource)) {
      setOrDelete(this.#pauses, name, ifExists(resource));
      this.#update(everyView, () => {});
    } else if (isA(sourceType, resource)) {
      this.#setSource(name, ifExists(resource));
    }
    const kind = this.#kinds.find(({ type }) => isA(type, resource));
    if (kind) this.#setChange(this.view(changeId(kind.prefix, resource)), ifExists(resource as Change));
  }

  #setSource(name: string, source: Source | undefined): void {
    setOrDelete(this.#sources, name, source);
    const before = this.#partialCommit;
    this.#partialCommit = this.sources().map(whyPartial).find(Boolean);
    if (before?.message !== this.#partialCommit?.message) this.#update(this.#views.values(), () => {});
  }

  #setRollout(view: ChangeView, name: string, rollout: Rollout | undefined): void {
    const before = view.rollouts.get(name);
    this.#updateWithRelated(view, () => {
      view.setRollout(name, rollout);
      if (!sameJson(before?.spec.kubernetes, rollout?.spec.kubernetes)) this.#kubernetesRoles = undefined;
    });
    const counterparts = counterpartsOf(view.id, this.kubernetesRoles()).map((id) => this.view(id));
    if (counterparts.length > 0 && !sameJson(progressOf(before), progressOf(rollout)))
      this.#update([view, ...counterparts], (each) => each.reindexOrdered());
  }

  #setDelivery({ change, cluster }: DeliverySpec, delivery: Delivery | undefined): void {
    const view = this.view(change);
    this.#update([view], () => view.setDelivery(cluster, delivery));
    this.#update(this.#relatedViews(view), (other) => other.reindex(cluster));
  }

  #setCluster(name: string, cluster: Cluster | undefined): void {
    const identity = this.clusters.get(name)?.resource.status?.identity;
    this.clusters.set(name, cluster);
    // The locks on a cluster that has been rebuilt ended with the old cluster.
    if (identity !== cluster?.status?.identity) for (const view of this.#views.values()) view.reserve(name);
    this.reindex(name);
  }

  #setChange(view: ChangeView, change: Change | undefined): void {
    this.#updateWithRelated(view, () => {
      view.setChange(change);
      this.#dependencyGraph = undefined;
      this.#byAge = undefined;
    });
  }

  #relatedViews({ id }: ChangeView): ChangeView[] {
    return this.relatedChanges(id).flatMap((other) => this.#views.get(other) ?? []);
  }

  /** Updates one change. If all its clusters must then be indexed again, so must those of the changes related to it. */
  #updateWithRelated(view: ChangeView, apply: () => void): void {
    const [before, { epoch }] = [this.#relatedViews(view), view];
    this.#update([view], apply);
    this.#update(new Set([...before, ...this.#relatedViews(view)]), (other) =>
      view.epoch === epoch ? other.dueScopes.markAllDue() : other.invalidate(),
    );
  }

  #update(views: Iterable<ChangeView>, apply: (view: ChangeView) => void): void {
    for (const view of views) {
      apply(view);
      this.#options.onChange?.(view);
    }
  }

  #kindOf({ kind }: Change): KindDefinition | undefined {
    return this.#kinds.find(({ type }) => type.kind === kind);
  }

  /**
   * Returns the Sequence that a change follows. One commit may delete a change together with its Sequence, so a deleted
   * change falls back on the copy in its status.
   */
  sequenceOf({ metadata, spec, status }: Change): SequenceSpec | undefined {
    if (spec.sequence === undefined) return singleStage;
    return this.#sequences.get(spec.sequence)?.spec ?? (metadata.deletionTimestamp ? status?.lastSequence : undefined);
  }

  /** Returns an invalid pattern in the change or its Sequence. A deleted change's own patterns no longer matter. */
  #invalidPatternOf(change: Change): string | undefined {
    const [kind, sequence] = [this.#kindOf(change), this.sequenceOf(change)];
    const inSequence = sequence && invalidPatternIn(sequenceType, sequence);
    if (inSequence) return `in Sequence ${change.spec.sequence}, ${inSequence}`;
    return kind && !change.metadata.deletionTimestamp ? invalidPatternIn(kind.type, change.spec) : undefined;
  }

  #layout(change: Change): Scope[] | undefined {
    const sequence = this.sequenceOf(change);
    // A selector that cannot be evaluated would select no cluster, and so withdraw the change from all of them.
    if (this.#invalidPatternOf(change)) return undefined;
    return sequence && this.#kindOf(change)?.layout(change.spec, { sequence, fleets: this.clusters.fleets() });
  }
}

const whyPartial = ({ metadata: { name }, status }: Source): Reason | undefined =>
  status?.applying &&
  because(
    'CommitPartlyApplied',
    `Source ${name} has applied only part of commit ${shortId(status.applying)}. Rollouts wait until it has applied a whole commit. To try now: sluice source sync ${name}`,
  );

const keyOf = ({ kind, metadata }: Stored): string => `${kind}/${metadata.name}`;

function setOrDelete<Value>(map: Map<string, Value>, key: string, value: Value | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
