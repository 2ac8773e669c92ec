import type { Clock } from '../../../system/time/clock.ts';
import { delay } from '../../../system/time/delay.ts';
import type { HeldLock, Membership } from '../../contract.ts';
import { ignoreConflict } from '../../retry.ts';
import { addressAnnotation, leaderLeaseName } from './election.ts';
import { durationMsOf, type Lease, type LeaseOptions, pollShare, takeLease, withLeaseTimeout } from './lease.ts';

const replicaLabel = 'sluice.dev/replica';

export interface MembershipOptions extends LeaseOptions {
  readonly signal: AbortSignal;
  /** This is called with the first of each run of failed readings. */
  onError(error: unknown): void;
}

/** What this process has seen of one Lease. */
interface Sighting {
  /** This is unset while the Lease does not exist. */
  readonly lease: Lease | undefined;
  /** When the Lease was first seen as it is now. */
  readonly since: number;
  readonly durationMs: number;
  hasEnded: boolean;
}

/**
 * Reads the Leases of the leader and the replicas. Every replica does so all the time, so that a new leader knows at
 * once how long each Lease has gone without a renewal.
 */
export class LeaseMembership implements Membership {
  readonly durationMs: number;
  readonly clock: Clock;
  readonly #options: MembershipOptions;
  readonly #replicas = new Map<string, Sighting>();
  readonly #events = new EventTarget();
  #leader: Sighting | undefined;
  #ready: Promise<void> | undefined;

  constructor(options: MembershipOptions) {
    this.durationMs = options.durationMs;
    this.clock = options.steadyClock;
    this.#options = options;
  }

  join(name: string): Promise<HeldLock> {
    return takeLease(this.#options, { holder: name, metadata: { name, labels: { [replicaLabel]: 'true' } } });
  }

  ready(): Promise<void> {
    this.#ready ??= new Promise((resolve) => void this.#keepReading(resolve).then(resolve));
    return this.#ready;
  }

  onRead(listener: () => void, signal: AbortSignal): void {
    this.#events.addEventListener('read', listener, { signal });
  }

  names(): string[] {
    return [...this.#replicas.keys()];
  }

  hasEnded(name: string): boolean {
    void this.ready();
    if (!this.#replicas.has(name)) this.#replicas.set(name, this.#sightingOf(undefined, undefined));
    return this.#replicas.get(name)?.hasEnded === true;
  }

  leader(): ReturnType<Membership['leader']> {
    const { lease, since = 0 } = this.#leader ?? {};
    if (!lease?.spec?.holderIdentity) return undefined;
    const address = lease.metadata.annotations?.[addressAnnotation] || undefined;
    return { term: `${lease.spec.holderIdentity} ${lease.spec.acquireTime}`, address, renewedAt: since };
  }

  async remove(name: string): Promise<void> {
    await this.#options.leases.delete({ metadata: { name } }).catch(ignoreConflict);
    this.#replicas.delete(name);
  }

  async #keepReading(onRead: () => void): Promise<void> {
    const { signal, onError } = this.#options;
    let isFailing = false;
    while (!signal.aborted) {
      try {
        await this.#read();
        isFailing = false;
        onRead();
        this.#events.dispatchEvent(new Event('read'));
      } catch (error) {
        if (!isFailing && !signal.aborted) onError(error);
        isFailing = true;
      }
      await delay(this.clock, this.durationMs * pollShare, signal);
    }
  }

  async #read(): Promise<void> {
    const askedAt = this.clock.now();
    const all = await withLeaseTimeout(this.#options, (signal) => this.#options.leases.list({ signal }));
    const leader = all.find(({ metadata }) => metadata.name === leaderLeaseName);
    this.#leader = this.#sightingOf(leader, this.#leader);
    const listed = new Map(
      all.flatMap((each) => (each.metadata.labels?.[replicaLabel] ? [[each.metadata.name, each]] : [])),
    );
    for (const name of new Set([...this.#replicas.keys(), ...listed.keys()])) {
      const lease = listed.get(name);
      const sighting = this.#sightingOf(lease, this.#replicas.get(name));
      // The holder of a deleted Lease does not know of the deletion yet, so its duration must pass too.
      const isReleased = lease !== undefined && !lease.spec?.holderIdentity;
      sighting.hasEnded ||= isReleased || askedAt > sighting.since + sighting.durationMs;
      this.#replicas.set(name, sighting);
      if (!lease && askedAt > sighting.since + sighting.durationMs * forgottenAfter) this.#replicas.delete(name);
    }
  }

  #sightingOf(lease: Lease | undefined, before: Sighting | undefined): Sighting {
    if (before && before.lease?.metadata.resourceVersion === lease?.metadata.resourceVersion) return before;
    const durationMs = lease ? durationMsOf(lease) : (before?.durationMs ?? this.durationMs);
    return { lease, since: this.clock.now(), durationMs, hasEnded: before?.hasEnded ?? false };
  }
}

/** A deleted Lease is remembered for this many durations. If a Cluster still names it then, its wait begins anew. */
const forgottenAfter = 100;
