import { because, type Reason } from '../../model/reporting/reason.ts';
import { type Change, type ChangeId, changeId, convertedAnnotation } from '../../model/resources/change.ts';
import { type Cluster, clusterType } from '../../model/resources/cluster.ts';
import { type Delivery, type DeliverySpec, deliveryType } from '../../model/resources/delivery.ts';
import { fleetType } from '../../model/resources/fleet.ts';
import { maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { notifierType } from '../../model/resources/notifier.ts';
import { type Pause, pauseAllName, pauseType } from '../../model/resources/pause.ts';
import { isA, type ResourceType, type Stored } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import { type Sequence, type SequenceSpec, sequenceType, singleStage } from '../../model/resources/sequence.ts';
import { killSwitch } from '../../model/resources/switches.ts';
import { ClusterLocks } from '../clusters/locks.ts';
import { fingerprintOf, type KindDefinition } from '../kind/definition.ts';
import type { Scope } from '../kind/scope.ts';
import { Relations } from '../ordering/dependency-graph.ts';
import { Clusters } from '../state/clusters.ts';
import { ChangeView } from './change-view.ts';

export const coreTypes: readonly ResourceType[] = [
  maintenancePolicyType,
  fleetType,
  clusterType,
  sequenceType,
  pauseType,
  notifierType,
  rolloutType,
  deliveryType,
];

export interface CacheOptions {
  /** Readers take stored reachability and health as they are. The process that drives must see them for itself. */
  readonly trustStored: boolean;
  /** How long the objects of one commit may take to arrive. Default none. */
  readonly settleMs?: number;
  /** Called when the rules may have something new to say about a change. */
  onChange?(view: ChangeView): void;
}

const rememberedRemovals = 10_000;

/** The stored state in memory. It is fed resources, in any order, and does no I/O. */
export class Cache {
  readonly clusters: Clusters;
  readonly #kinds: readonly KindDefinition[];
  readonly #options: CacheOptions;
  readonly #resources = new Map<string, Stored>();
  /** UIDs. A watch and the reply to a write can overtake each other, and must not bring a resource back. */
  readonly #removed = new Set<string>();
  readonly #sequences = new Map<string, Sequence>();
  readonly #pauses = new Map<string, Pause>();
  readonly #views = new Map<ChangeId, ChangeView>();
  readonly #locks = new ClusterLocks();
  #sorted: readonly ChangeView[] = [];
  #byAge: readonly ChangeView[] | undefined;
  #relations: Relations | undefined;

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

  /** Of the changes that exist, oldest first. */
  viewsByAge(): readonly ChangeView[] {
    const createdAt = ({ change }: ChangeView): number => Date.parse(change?.metadata.creationTimestamp ?? '');
    this.#byAge ??= this.views()
      .filter(({ change }) => change)
      .sort((a, b) => createdAt(a) - createdAt(b));
    return this.#byAge;
  }

  view(id: ChangeId): ChangeView {
    const view =
      this.#views.get(id) ??
      new ChangeView(id, {
        clusters: this.clusters,
        trustStored: this.#options.trustStored,
        pauseAll: () => this.pauseAll(),
        layout: (change) => this.#layout(change),
        settleMs: this.#options.settleMs ?? 0,
        locks: this.#locks,
        relations: () => this.relations(),
        other: (other) => this.#views.get(other),
        onChange: (changed, cluster) =>
          this.#tell([changed, ...this.#around(changed)], (each) => each.reconsider(cluster)),
        onLockChange: (cluster) =>
          this.#tell(
            [...this.#views.values()].filter((each) => each.isAffectedByLocks(cluster)),
            (each) => each.reconsider(cluster),
          ),
        killSwitch: (change) => this.killSwitchOf(change),
        fingerprint: (change) => {
          const kind = this.#kindOf(change);
          return kind && fingerprintOf(kind, change);
        },
      });
    this.#views.set(id, view);
    return view;
  }

  relations(): Relations {
    const relatedOf = (change: Change) => ({
      spec: change.spec,
      claims: this.#kindOf(change)?.type.claims?.(change.spec) ?? [],
      isConverted: change.metadata.annotations?.[convertedAnnotation] !== undefined,
    });
    this.#relations ??= new Relations(
      new Map([...this.#views].map(([id, { change }]) => [id, change && relatedOf(change)])),
    );
    return this.#relations;
  }

  /** Pauses that end by `now` are over. */
  setTime(now: number): void {
    for (const cluster of this.clusters.setTime(now)) this.reconsider(cluster);
  }

  get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Stored<Spec, Status> | undefined {
    const resource = this.#resources.get(`${type.kind}/${name}`);
    return resource && isA(type, resource) ? resource : undefined;
  }

  pauseAll(): Reason | undefined {
    const [pause] = this.#pauses.values();
    const cause = pause?.spec.reason ? ` (${pause.spec.reason})` : '';
    const remedy =
      pause?.metadata.name === pauseAllName ? 'sluice resume --all' : `delete Pause/${pause?.metadata.name}`;
    return pause && because('AllPaused', `Everything is paused${cause}. To go on: ${remedy}`);
  }

  resources(): Stored[] {
    return [...this.#resources.values()];
  }

  /** Ignores a version that is not newer than the one it has, and says whether it took this one. */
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

  /** Call after telling `clusters` something about one of them. */
  reconsider(cluster: string): void {
    this.#tell(this.#views.values(), (view) => view.reconsider(cluster));
  }

  #index(resource: Stored, exists: boolean): void {
    const { name } = resource.metadata;
    const ifExists = <Value>(value: Value): Value | undefined => (exists ? value : undefined);
    const everyView = this.#views.values();
    if (isA(deliveryType, resource)) {
      this.#setDelivery(resource.spec, ifExists(resource));
    } else if (isA(rolloutType, resource)) {
      const view = this.view(resource.spec.change);
      this.#edit(view, () => view.setRollout(name, ifExists(resource)));
    } else if (isA(clusterType, resource)) {
      this.#setCluster(name, ifExists(resource));
    } else if (isA(fleetType, resource)) {
      this.clusters.setFleet(name, ifExists(resource));
      this.#tell(everyView, (view) => view.invalidate());
    } else if (isA(maintenancePolicyType, resource)) {
      this.clusters.setPolicy(name, ifExists(resource.spec));
      this.#tell(everyView, (view) => view.invalidate());
    } else if (isA(sequenceType, resource)) {
      setOrDelete(this.#sequences, name, ifExists(resource));
      for (const view of this.views().filter(({ change }) => change?.spec.sequence === name))
        this.#edit(view, () => view.invalidate());
    } else if (isA(pauseType, resource)) {
      setOrDelete(this.#pauses, name, ifExists(resource));
      this.#tell(everyView, () => {});
    }
    const kind = this.#kinds.find(({ type }) => isA(type, resource));
    if (kind) this.#setChange(this.view(changeId(kind.prefix, resource)), ifExists(resource as Change));
  }

  #setDelivery({ change, cluster }: DeliverySpec, delivery: Delivery | undefined): void {
    const view = this.view(change);
    this.#tell([view], () => view.setDelivery(cluster, delivery));
    this.#tell(this.#around(view), (other) => other.reconsider(cluster));
  }

  #setCluster(name: string, cluster: Cluster | undefined): void {
    const identity = this.clusters.get(name)?.resource.status?.identity;
    this.clusters.set(name, cluster);
    // What was held of a cluster that has been rebuilt went with it.
    if (identity !== cluster?.status?.identity) for (const view of this.#views.values()) view.reserve(name);
    this.reconsider(name);
  }

  #setChange(view: ChangeView, change: Change | undefined): void {
    this.#edit(view, () => {
      view.setChange(change);
      this.#relations = undefined;
      this.#byAge = undefined;
    });
  }

  #around({ id }: ChangeView): ChangeView[] {
    return this.relations()
      .related(id)
      .flatMap((other) => this.#views.get(other) ?? []);
  }

  /** What could move every cluster of a change could move them under the changes related to it, too. */
  #edit(view: ChangeView, update: () => void): void {
    const [before, { epoch }] = [this.#around(view), view];
    this.#tell([view], update);
    this.#tell(new Set([...before, ...this.#around(view)]), (other) => view.epoch === epoch || other.invalidate());
  }

  #tell(views: Iterable<ChangeView>, update: (view: ChangeView) => void): void {
    for (const view of views) {
      update(view);
      this.#options.onChange?.(view);
    }
  }

  #kindOf({ kind }: Change): KindDefinition | undefined {
    return this.#kinds.find(({ type }) => type.kind === kind);
  }

  killSwitchOf(change: Change): string {
    return killSwitch(this.#kindOf(change)?.type.plural ?? '', change.metadata.name);
  }

  /** One commit may remove a change and its Sequence together. */
  sequenceOf({ metadata, spec, status }: Change): SequenceSpec | undefined {
    if (spec.sequence === undefined) return singleStage;
    return this.#sequences.get(spec.sequence)?.spec ?? (metadata.deletionTimestamp ? status?.lastSequence : undefined);
  }

  #layout(change: Change): Scope[] | undefined {
    const sequence = this.sequenceOf(change);
    return sequence && this.#kindOf(change)?.layout(change.spec, { sequence, fleets: this.clusters.fleets() });
  }
}

const keyOf = ({ kind, metadata }: Stored): string => `${kind}/${metadata.name}`;

function setOrDelete<Value>(map: Map<string, Value>, key: string, value: Value | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
