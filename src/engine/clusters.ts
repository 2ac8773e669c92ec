import { type Cluster, fleetNameOf, type Member, memberOf } from '../model/cluster.ts';
import type { Fleet } from '../model/fleet.ts';
import type { Reachability } from './standing.ts';

export interface KnownCluster {
  readonly resource: Cluster;
  readonly member: Member;
  readonly reachability: Reachability;
}

/** The registered clusters, with what they inherit from their fleets and whether they answer. */
export class Clusters {
  readonly #fleets = new Map<string, Fleet>();
  readonly #clusters = new Map<string, KnownCluster>();
  readonly #byIdentity = new Map<string, string>();
  readonly #identityOf = new Map<string, string>();
  /** For each cluster that this process has tried to reach, the UID and generation of the Cluster that it tried. */
  readonly #probed = new Map<string, string>();
  readonly #trustStored: boolean;

  constructor({ trustStored }: { trustStored: boolean }) {
    this.#trustStored = trustStored;
  }

  get(name: string): KnownCluster | undefined {
    return this.#clusters.get(name);
  }

  names(): string[] {
    return [...this.#clusters.keys()].sort();
  }

  fleets(): Fleet[] {
    return [...this.#fleets.values()];
  }

  members(): Member[] {
    return this.names().flatMap((name) => this.get(name)?.member ?? []);
  }

  /** Notes that `name` leads to the cluster with this kube-system UID, and gives the name that did so first. */
  claim(identity: string, name: string): string {
    const owner = this.#byIdentity.get(identity);
    if (owner !== undefined && this.#identityOf.get(owner) === identity) return owner;
    this.#byIdentity.set(identity, name);
    this.#identityOf.set(name, identity);
    return name;
  }

  set(name: string, resource: Cluster | undefined): void {
    if (!resource) {
      this.#clusters.delete(name);
      this.#probed.delete(name);
      this.#identityOf.delete(name);
      return;
    }
    const { identity, unreachable } = resource.status ?? {};
    if (identity && !this.#identityOf.has(name)) this.claim(identity, name);
    const isKnown = this.#trustStored || this.#probed.get(name) === versionOf(resource);
    this.#clusters.set(name, {
      resource,
      member: memberOf(resource, this.#fleets.get(fleetNameOf(resource))),
      reachability: isKnown ? (unreachable ? 'Unreachable' : 'Reachable') : 'Unknown',
    });
  }

  setFleet(name: string, fleet: Fleet | undefined): void {
    if (fleet) this.#fleets.set(name, fleet);
    else this.#fleets.delete(name);
    for (const [member, { resource }] of this.#clusters) {
      if (fleetNameOf(resource) === name) this.set(member, resource);
    }
  }

  /** The stored status of `probed` now says what this process saw. */
  markProbed(probed: Cluster): void {
    const { name } = probed.metadata;
    this.#probed.set(name, versionOf(probed));
    this.set(name, this.get(name)?.resource);
  }

  /** Something failed to reach the cluster, so the stored status no longer counts until it is probed again. */
  doubt(name: string): void {
    this.#probed.delete(name);
    this.set(name, this.get(name)?.resource);
  }
}

const versionOf = ({ metadata }: Cluster): string => `${metadata.uid}/${metadata.generation}`;
