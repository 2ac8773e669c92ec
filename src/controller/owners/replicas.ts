import type { Membership } from '../../store/contract.ts';
import type { Owners } from './owners.ts';

/**
 * A replica may be disconnected for this fraction of a Lease's duration before its clusters are marked. A new leader
 * waits as long for the replicas to connect, so that it does not first take every cluster itself.
 */
const graceFraction = 1 / 5;

/** A replica that cannot reach the leader has given up its clusters within this many durations of a Lease. */
const givenUpAfter = 2;

export type ReplicaState = 'Connected' | 'Connecting' | 'Silent' | 'Ended';

/** What the leader knows of each replica, from its Lease and its connection. */
export class Replicas {
  readonly #owners: Owners;
  readonly #membership: Membership | undefined;
  /** The state of each replica at the last review. */
  readonly #states = new Map<string, ReplicaState>();
  /** When each replica was first missed, on the Leases' clock. */
  readonly #missedSince = new Map<string, number>();
  /** The replicas of the first review that have yet to tell this leader which clusters they hold. */
  #unheard: string[] | undefined;

  /** A store without `membership` has no replicas, so every replica that a Cluster names has ended. */
  constructor(owners: Owners, membership: Membership | undefined) {
    this.#owners = owners;
    this.#membership = membership;
  }

  get isAnyConnecting(): boolean {
    return [...this.#states.values()].includes('Connecting');
  }

  /** Whether no replica can still be connected to a cluster without this leader knowing. */
  get areAllHeard(): boolean {
    return this.#unheard?.length === 0;
  }

  stateOf(name: string): ReplicaState {
    const membership = this.#membership;
    if (!membership || membership.hasEnded(name)) return 'Ended';
    if (this.#owners.connected(name)) {
      this.#missedSince.delete(name);
      return 'Connected';
    }
    const since = this.#missedSince.get(name) ?? membership.clock.now();
    this.#missedSince.set(name, since);
    return membership.clock.now() - since < membership.durationMs * graceFraction ? 'Connecting' : 'Silent';
  }

  /** Makes the next review report a replica that has just connected, even if it was connected at the last one. */
  markConnecting(name: string): void {
    this.#states.set(name, 'Connecting');
  }

  /** Returns the replicas whose state has changed since the last review. `named` are those that Clusters name. */
  review(named: readonly string[]): Map<string, ReplicaState> {
    const names = new Set([...(this.#membership?.names() ?? []), ...this.#states.keys(), ...named]);
    const changed = new Map<string, ReplicaState>();
    for (const name of names) {
      const state = this.stateOf(name);
      if (this.#states.get(name) !== state) changed.set(name, state);
      this.#states.set(name, state);
    }
    this.#unheard = (this.#unheard ?? [...names]).filter((name) => this.#mayStillHoldClusters(name));
    return changed;
  }

  ended(): string[] {
    return [...this.#states].flatMap(([name, state]) => (state === 'Ended' ? name : []));
  }

  /** Deletes the Lease of a replica that has ended. */
  async remove(name: string): Promise<void> {
    await this.#membership?.remove(name);
    this.#states.delete(name);
    this.#missedSince.delete(name);
  }

  #mayStillHoldClusters(name: string): boolean {
    const [membership, since] = [this.#membership, this.#missedSince.get(name)];
    if (!membership || since === undefined || this.#states.get(name) === 'Ended') return false;
    return membership.clock.now() - since < membership.durationMs * givenUpAfter;
  }
}
