import type { Change, ChangeId } from '../model/change.ts';
import type { Delivery, DeliveryStatus } from '../model/delivery.ts';
import { because, type Reason } from '../model/reason.ts';
import type { Rollout } from '../model/rollout.ts';
import { selects } from '../model/selector.ts';
import { Briefing } from './briefing.ts';
import type { Clusters, KnownCluster } from './clusters.ts';
import { type Directive, direct } from './direct.ts';
import type { Scope } from './layout.ts';
import { Ledger } from './ledger.ts';
import { present } from './present.ts';
import { type Standing, standingOf } from './standing.ts';
import { withDeliveryConditions } from './summary.ts';
import { type Place, Track } from './track.ts';

export interface ViewContext {
  readonly clusters: Clusters;
  readonly trustStored: boolean;
  pauseAll(): Reason | undefined;
  /** Undefined while something that the change refers to is missing. */
  layout(change: Change): Scope[] | undefined;
  fingerprint(change: Change): string | undefined;
  killSwitch(change: Change): string;
  onChange(view: ChangeView): void;
}

/** One cluster under one change, at one moment. */
export interface Situation {
  readonly cluster: KnownCluster;
  readonly place: Place;
  readonly standing: Standing;
  readonly directive: Directive;
  /** The stored status, or a blank one if there is none or it is about a cluster that has been rebuilt since. */
  readonly status: DeliveryStatus;
}

/** Everything stored about one change, indexed so that the rules can be asked about any one cluster at once. */
export class ChangeView {
  readonly id: ChangeId;
  readonly rollouts = new Map<string, Rollout>();
  /** By the name of their cluster. */
  readonly deliveries = new Map<string, Delivery>();
  /** Clusters whose admission is being stored. Each counts as holding a slot. */
  readonly reserved = new Set<string>();
  readonly #context: ViewContext;
  readonly #confirmed = new Set<string>();
  readonly #briefing = new Briefing();
  readonly #places = new Map<string, Place>();
  #change: Change | undefined;
  #fingerprint: string | undefined;
  #killSwitch = '';
  /** Built on first use after anything that could move every cluster. */
  #tracks: Track[] | undefined;

  constructor(id: ChangeId, context: ViewContext) {
    this.id = id;
    this.#context = context;
  }

  get change(): Change | undefined {
    return this.#change;
  }

  /** Empty if the change is gone or cannot be laid out. */
  tracks(): readonly Track[] {
    if (!this.#tracks) {
      const scopes = (this.#change && this.#context.layout(this.#change)) ?? [];
      const surroundings = {
        pauseAll: () => this.#context.pauseAll(),
        calendar: (policy: string | undefined) => this.#context.clusters.calendar(policy),
        hasClusters: () => this.#context.clusters.size > 0,
        needsRevision: () => this.needsRevision(),
        rolloutIn: (scope: string, revision: number) =>
          this.#tracks?.find((track) => track.scope.name === scope)?.ledger.rollout(revision),
      };
      this.#tracks = scopes.map((scope) => new Track(this.id, scope, surroundings, this.reserved));
      this.#places.clear();
      this.#readRollouts();
      for (const cluster of this.#context.clusters.names()) this.reconsider(cluster);
    }
    return this.#tracks;
  }

  /** A rollout of the highest revision. */
  newest(): Rollout | undefined {
    return [...this.rollouts.values()].sort((a, b) => a.spec.revision - b.spec.revision).at(-1);
  }

  /** A number is never used twice while anything remembers it, even if its Rollout has been deleted. */
  nextRevision(): number {
    const remembered = [...this.deliveries.values()].map(
      ({ status }) => status?.wanted?.undoes ?? status?.wanted?.revision ?? 0,
    );
    const known = [this.newest()?.spec.revision ?? 0, this.#change?.status?.revision ?? 0];
    return remembered.reduce((most, each) => Math.max(most, each), Math.max(...known)) + 1;
  }

  /** Whether the change asks for something other than its newest revision delivers. */
  needsRevision(): boolean {
    return this.#change !== undefined && this.newest()?.spec.fingerprint !== this.#fingerprint;
  }

  situation(name: string, now: number): Situation | undefined {
    this.tracks();
    const place = this.#places.get(name);
    const cluster = this.#context.clusters.get(name);
    const standing = place?.track.roster(place.stage).cohortOf(name)?.standing;
    if (!place || !cluster || !standing) return undefined;
    const status = this.#deliveryOf(cluster)?.status ?? { state: 'Waiting' };
    return { cluster, place, standing, directive: direct(place, standing, now), status };
  }

  /** `status` with the state and reason that it would have once stored. */
  presented({ cluster, place }: Situation, status: DeliveryStatus, now: number): DeliveryStatus {
    const stored = this.deliveries.get(cluster.member.name);
    const standing = this.#standing(cluster, place, { spec: stored?.spec, status });
    const { identity, unreachable = cluster.problem } = cluster.resource.status ?? {};
    const shown = { ...present(status, direct(place, standing, now), place, unreachable), identity };
    return stored ? withDeliveryConditions(stored, shown, now) : shown;
  }

  /** The clusters that need handling because of what changed around them. */
  due(now: number): string[] {
    return this.tracks().flatMap((track) => this.#briefing.due(track, now));
  }

  handled({ cluster: { member }, place, directive }: Situation): void {
    const cohort = place.track.roster(place.stage).cohortOf(member.name);
    if (cohort) this.#briefing.handled(cohort, member.name, directive);
  }

  /** This process has seen the cluster healthy. */
  confirm(cluster: string): void {
    if (this.#confirmed.has(cluster)) return;
    this.#confirmed.add(cluster);
    this.reconsider(cluster);
    // Nothing is stored for this, so no event would tell the stage.
    this.#context.onChange(this);
  }

  setChange(change: Change | undefined): void {
    const [before, after] = [this.#change?.metadata, change?.metadata];
    if (before?.uid !== after?.uid || before?.generation !== after?.generation) this.invalidate();
    this.#change = change;
    this.#killSwitch = change ? this.#context.killSwitch(change) : '';
    this.#fingerprint = change && this.#context.fingerprint(change);
  }

  setRollout(name: string, rollout: Rollout | undefined): void {
    if (!rollout || !this.rollouts.has(name)) this.invalidate();
    if (rollout) this.rollouts.set(name, rollout);
    else this.rollouts.delete(name);
    this.#readRollouts();
  }

  setDelivery(cluster: string, delivery: Delivery | undefined): void {
    if (delivery) this.deliveries.set(cluster, delivery);
    else this.deliveries.delete(cluster);
    this.reconsider(cluster);
  }

  invalidate(): void {
    this.#tracks = undefined;
  }

  /** Files one cluster anew, after it or its Delivery has changed. */
  reconsider(name: string): void {
    const cluster = this.#context.clusters.get(name);
    if (cluster?.reachability !== 'Reachable') this.#confirmed.delete(name);
    if (!this.#tracks) return;
    const track = cluster && this.#tracks.find(({ scope }) => scope.includes(cluster.member));
    const stage = cluster && track?.scope.stages.find(({ selector }) => selects(selector, cluster.member));
    const before = this.#places.get(name);
    if (before && (before.track !== track || before.stage !== stage)) before.track.roster(before.stage).remove(name);
    if (!cluster || !track || !stage) return void this.#places.delete(name);
    const place = { track, stage };
    this.#places.set(name, place);
    const cohort = track.roster(stage).place(name, this.#standing(cluster, place, this.#deliveryOf(cluster)));
    if (cohort) this.#briefing.joined(cohort, name);
  }

  #deliveryOf({ member, resource }: KnownCluster): Partial<Delivery> | undefined {
    const delivery = this.deliveries.get(member.name);
    const [recorded, actual] = [delivery?.status?.identity, resource.status?.identity];
    return recorded && actual && recorded !== actual ? { spec: delivery?.spec } : delivery;
  }

  #standing(
    { member, reachability, resource }: KnownCluster,
    { track }: Place,
    delivery: Partial<Delivery> | undefined,
  ) {
    const selectedBy = track.ledger.rollouts
      .filter(({ spec }) => spec.clusterSelector && selects(spec.clusterSelector, member))
      .map(({ spec }) => spec.revision);
    const confirmed = this.#context.trustStored || this.#confirmed.has(member.name);
    const { paused, observeOnly, maintenancePolicy: policy } = member;
    const disabled = resource.metadata.annotations?.[this.#killSwitch] === 'false';
    const onboarding = policy !== undefined && !resource.status?.onboarded;
    return standingOf(delivery, {
      reachability,
      paused,
      observeOnly,
      disabled,
      policy,
      onboarding,
      selectedBy,
      confirmed,
    });
  }

  #readRollouts(): void {
    for (const track of this.#tracks ?? []) {
      const own = [...this.rollouts.values()].filter(({ spec }) => spec.scope === track.scope.name);
      track.ledger = new Ledger(track.scope, own);
    }
  }
}

/** What is wrong between a change and its sequence. Files are checked for this, but a hub takes objects one by one. */
export function layoutProblem(view: ChangeView): Reason | undefined {
  const { sequence, promoteThrough } = view.change?.spec ?? {};
  const tracks = view.tracks();
  if (tracks.length === 0) return because('SequenceNotFound', `Nothing moves until Sequence "${sequence}" exists.`);
  return tracks.some(({ scope }) => scope.stages.some(({ permitted }) => permitted))
    ? undefined
    : because(
        'StageNotFound',
        `Nothing moves until its sequence has the stage "${promoteThrough}" that promoteThrough names.`,
      );
}
