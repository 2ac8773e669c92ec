import { hasStatus } from '../../../kube/client/client.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { toTimestamp } from '../../../model/resources/resource.ts';
import type { Clock } from '../../../system/time/clock.ts';
import { delay } from '../../../system/time/delay.ts';
import { Conflict, type HeldLock } from '../../contract.ts';
import type { Collection, PatchOperation } from '../collection.ts';

interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}
export type Lease = KubeObject<LeaseSpec>;

export interface LeaseOptions {
  readonly leases: Pick<Collection<Lease>, 'find' | 'list' | 'create' | 'patch' | 'delete'>;
  readonly durationMs: number;
  /** Every deadline is on this clock, which is never set. So no rule compares the clocks of two machines. */
  readonly steadyClock: Clock;
  /** This gives the times that a Lease shows to people. */
  readonly clock: Clock;
}

/**
 * These are fractions of a Lease's duration. The last third is a margin for requests under way and for clock drift.
 */
export const pollShare = 1 / 15;
const renewShare = 1 / 6;
const deadlineShare = 2 / 3;

export const durationMsOf = ({ spec }: Pick<Lease, 'spec'>): number => (spec?.leaseDurationSeconds ?? 0) * 1000;

const microTime = (clock: Clock): string => toTimestamp(clock.now()).replace('Z', '000Z');

/** Runs a request about Leases. One that hangs is aborted in time for another attempt. */
export async function withLeaseTimeout<Result>(
  { steadyClock, durationMs }: LeaseOptions,
  request: (signal: AbortSignal) => Promise<Result>,
  outer?: AbortSignal,
): Promise<Result> {
  outer?.throwIfAborted();
  const timeout = new AbortController();
  const abort = (): void => timeout.abort(outer?.reason ?? new Error('the hub did not answer in time'));
  const cancel = steadyClock.at(steadyClock.now() + durationMs * renewShare * 2, abort);
  outer?.addEventListener('abort', abort);
  return request(timeout.signal).finally(() => {
    cancel();
    outer?.removeEventListener('abort', abort);
  });
}

/** Takes a Lease that is `vacant`, or else creates it. Throws Conflict if another process was first. */
export async function takeLease(
  options: LeaseOptions,
  { holder, metadata, vacant }: { holder: string; metadata: Lease['metadata']; vacant?: Lease },
): Promise<HeldLock> {
  const { leases, durationMs, clock, steadyClock } = options;
  const spec = {
    holderIdentity: holder,
    leaseDurationSeconds: Math.ceil(durationMs / 1000),
    acquireTime: microTime(clock),
    renewTime: microTime(clock),
    leaseTransitions: (vacant?.spec?.leaseTransitions ?? 0) + 1,
  };
  const askedAt = steadyClock.now();
  const edits: PatchOperation[] = [
    { op: 'add', path: '/spec', value: spec },
    { op: 'add', path: '/metadata/annotations', value: { ...vacant?.metadata.annotations, ...metadata.annotations } },
  ];
  await (vacant ? leases.patch(vacant, edits) : leases.create({ metadata, spec }));
  return new HeldLease({ ...options, durationMs: durationMsOf({ spec }) }, { name: metadata.name, ...spec }, askedAt);
}

/**
 * Renews a Lease while this process holds it. The deadline counts from when a renewal was sent, since no other process
 * can have seen that renewal earlier.
 */
class HeldLease implements HeldLock {
  readonly #ended = new AbortController();
  readonly lost = this.#ended.signal;
  readonly #options: LeaseOptions;
  readonly #name: string;
  readonly #stillOurs: PatchOperation[];
  #deadline = Infinity;
  #cancelTimer = (): void => {};

  constructor(options: LeaseOptions, held: { name: string } & Required<LeaseSpec>, askedAt: number) {
    this.#options = options;
    this.#name = held.name;
    this.#stillOurs = [
      { op: 'test', path: '/spec/holderIdentity', value: held.holderIdentity },
      { op: 'test', path: '/spec/acquireTime', value: held.acquireTime },
    ];
    this.#extendFrom(askedAt);
    void this.#keepRenewing();
  }

  throwIfLost(): void {
    this.#endIfExpired();
    this.lost.throwIfAborted();
  }

  async release(): Promise<void> {
    this.#end('the lease was released');
    // If the hub does not answer, the lease runs out by itself.
    await this.#edit({ op: 'remove', path: '/spec/holderIdentity' }).catch(() => {});
  }

  async #keepRenewing(): Promise<void> {
    const { steadyClock, clock, durationMs } = this.#options;
    while (!this.lost.aborted) {
      try {
        await delay(steadyClock, durationMs * renewShare, this.lost);
        this.throwIfLost();
        const askedAt = steadyClock.now();
        await this.#edit({ op: 'add', path: '/spec/renewTime', value: microTime(clock) });
        this.throwIfLost();
        this.#extendFrom(askedAt);
      } catch (error) {
        // After any other failure the lease may still be ours, until the deadline says otherwise.
        if (error instanceof Conflict || hasStatus(error, 422)) this.#end('the lease was taken or deleted');
      }
    }
  }

  /** Patches the Lease if this process still holds it. */
  #edit(edit: PatchOperation): Promise<unknown> {
    return withLeaseTimeout(this.#options, (signal) =>
      this.#options.leases.patch({ metadata: { name: this.#name } }, [...this.#stillOurs, edit], { signal }),
    );
  }

  #extendFrom(askedAt: number): void {
    const { steadyClock, durationMs } = this.#options;
    this.#cancelTimer();
    this.#deadline = askedAt + durationMs * deadlineShare;
    this.#cancelTimer = steadyClock.at(this.#deadline, () => this.#endIfExpired());
  }

  #endIfExpired(): void {
    if (this.#options.steadyClock.now() >= this.#deadline) this.#end('the lease could not be renewed in time');
  }

  #end(why: string): void {
    this.#cancelTimer();
    this.#ended.abort(new Error(why));
  }
}
