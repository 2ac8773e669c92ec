import { alwaysOpen, Calendar } from '../../calendar/calendar.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import { formatPath } from '../../model/reporting/wording.ts';
import { type Cluster, type FleetMember, fleetNameOf, memberOf, whyUnowned } from '../../model/resources/cluster.ts';
import { defaultFleet, type Fleet } from '../../model/resources/fleet.ts';
import type { MaintenancePolicySpec } from '../../model/resources/maintenance-policy.ts';
import { pauseOf } from '../../model/resources/switches.ts';
import { levelProblems } from '../../model/validation/consistency.ts';
import type { Reachability } from './delivery-facts.ts';

export interface KnownCluster {
  readonly resource: Cluster;
  readonly member: FleetMember;
  readonly reachability: Reachability;
  /** The cluster is unreachable only because a change is restarting its API server. */
  readonly plannedOutage?: boolean;
  /** The cluster's Fleet or policy is missing, or its labels break its fleet's levels. It gets nothing meanwhile. */
  readonly problem?: Reason;
}

/** The registered clusters, with what they inherit from their fleets and whether they answer. */
export class Clusters {
  readonly #fleets = new Map<string, Fleet>();
  readonly #calendars = new Map<string, Calendar>();
  readonly #clusters = new Map<string, KnownCluster>();
  readonly #byIdentity = new Map<string, string>();
  readonly #identityOf = new Map<string, string>();
  /** For each cluster that this process has tried to reach, the version of the Cluster that it tried. */
  readonly #probed = new Map<string, string>();
  readonly #unknown = new Set<string>();
  readonly #pauseEnds = new Map<string, number>();
  readonly #trustStored: boolean;
  #now = 0;

  constructor({ trustStored }: { trustStored: boolean }) {
    this.#trustStored = trustStored;
  }

  get size(): number {
    return this.#clusters.size;
  }

  get(name: string): KnownCluster | undefined {
    return this.#clusters.get(name);
  }

  names(): string[] {
    return [...this.#clusters.keys()].sort();
  }

  hasUnknown(): boolean {
    return this.#unknown.size > 0;
  }

  fleets(): Fleet[] {
    return [...this.#fleets.values()];
  }

  members(): FleetMember[] {
    return this.names().flatMap((name) => this.get(name)?.member ?? []);
  }

  /** Records that `name` leads to the cluster with this kube-system UID. Returns the first name that led there. */
  claim(identity: string, name: string): string {
    const owner = this.#byIdentity.get(identity);
    if (owner !== undefined && this.#identityOf.get(owner) === identity) return owner;
    this.#byIdentity.set(identity, name);
    this.#identityOf.set(name, identity);
    return name;
  }

  set(name: string, resource: Cluster | undefined): void {
    this.#unknown.delete(name);
    this.#pauseEnds.delete(name);
    if (!resource) {
      this.#clusters.delete(name);
      this.#probed.delete(name);
      this.#identityOf.delete(name);
      return;
    }
    const { identity, unreachable, plannedOutageUntil } = resource.status ?? {};
    if (identity && !this.#identityOf.has(name)) this.claim(identity, name);
    const fleet = this.#fleets.get(fleetNameOf(resource));
    const member = memberOf(resource, fleet, this.#now);
    const until = pauseOf(resource.metadata)?.until;
    if (until !== undefined) this.#pauseEnds.set(name, until);
    const problem = this.#problemOf(resource, fleet, member);
    const isSeen = this.#trustStored || this.#probed.get(name) === versionOf({ resource, problem });
    const isKnown = isSeen && (problem !== undefined || !whyUnowned(resource.status));
    const reachability = isKnown ? (unreachable || problem ? 'Unreachable' : 'Reachable') : 'Unknown';
    if (!isKnown) this.#unknown.add(name);
    const plannedOutage = (reachability === 'Unreachable' && !problem && plannedOutageUntil !== undefined) || undefined;
    this.#clusters.set(name, { resource, member, reachability, plannedOutage, problem });
  }

  /** Sets the time by which pauses expire. Returns the clusters whose pause has ended or begun because of that. */
  setTime(now: number): string[] {
    const affected = [...this.#pauseEnds].filter(([, until]) => until <= now !== until <= this.#now);
    this.#now = now;
    for (const [name] of affected) this.set(name, this.get(name)?.resource);
    return affected.map(([name]) => name);
  }

  setFleet(name: string, fleet: Fleet | undefined): void {
    if (fleet) this.#fleets.set(name, fleet);
    else this.#fleets.delete(name);
    for (const [member, { resource }] of this.#clusters) {
      if (fleetNameOf(resource) === name) this.set(member, resource);
    }
  }

  setPolicy(name: string, spec: MaintenancePolicySpec | undefined): void {
    if (spec) this.#calendars.set(name, new Calendar(spec));
    else this.#calendars.delete(name);
    for (const { resource, member } of this.#clusters.values()) {
      if (member.maintenancePolicy === name) this.set(member.name, resource);
    }
  }

  calendar(policy: string | undefined): Calendar | undefined {
    return policy === undefined ? alwaysOpen : this.#calendars.get(policy);
  }

  /**
   * Returns what is wrong with a Cluster. Files are checked for the same when they are applied, but a hub takes objects
   * one by one, and a cluster must not start in a wrong stage.
   */
  #problemOf(cluster: Cluster, fleet: Fleet | undefined, { maintenancePolicy }: FleetMember): Reason | undefined {
    if (!fleet && fleetNameOf(cluster) !== defaultFleet) {
      return because(
        'FleetNotFound',
        `Fleet "${fleetNameOf(cluster)}" does not exist. Sluice changes nothing on this cluster until you apply that Fleet.`,
      );
    }
    if (!this.calendar(maintenancePolicy)) {
      return because(
        'PolicyNotFound',
        `MaintenancePolicy "${maintenancePolicy}" does not exist. Sluice changes nothing on this cluster until you apply that policy.`,
      );
    }
    const [level] = levelProblems(cluster, fleet);
    return (
      level &&
      because(
        'InvalidLabels',
        `Sluice changes nothing on this cluster until its labels are corrected: ${formatPath(level.path)} ${level.message}.`,
      )
    );
  }

  /** Records that the stored status of `probed` now says what this process has seen. */
  markProbed(probed: KnownCluster): void {
    const { name } = probed.member;
    this.#probed.set(name, versionOf(probed));
    this.set(name, this.get(name)?.resource);
  }

  /**
   * Stops counting the cluster's stored reachability until it is probed again. Call it when a request to it has failed.
   */
  markUnconfirmed(name: string): void {
    this.#probed.delete(name);
    this.set(name, this.get(name)?.resource);
  }
}

const versionOf = ({ resource: { metadata }, problem }: Pick<KnownCluster, 'resource' | 'problem'>): string =>
  [metadata.uid, metadata.generation, problem?.message].join();
