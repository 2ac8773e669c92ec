// Leader election on a hub.
import { delay } from '../../../system/time/delay.ts';
import { type HeldLock, LockHeld } from '../../contract.ts';
import { ignoreConflict } from '../../retry.ts';
import { durationMsOf, type Lease, type LeaseOptions, pollShare, takeLease, withLeaseTimeout } from './lease.ts';

export const leaderLeaseName = 'sluice';

/** On the leader's Lease, this says where the other replicas connect. It is empty if the leader takes no connections. */
export const addressAnnotation = 'sluice.dev/address';

/** Returns the leader. This compares the clocks of two machines, so the answer is only shown to people. */
export async function presentLeader({ leases, clock }: LeaseOptions): Promise<string | undefined> {
  const lease = await leases.find(leaderLeaseName);
  const isFresh = lease && Date.parse(lease.spec?.renewTime ?? '') + durationMsOf(lease) > clock.now();
  return (isFresh && lease.spec?.holderIdentity) || undefined;
}

export interface Candidacy {
  readonly signal?: AbortSignal;
  readonly address?: string;
  /** Returns whether any process has led this hub. If one has, a Lease that does not exist has been deleted. */
  hasHadLeader(): Promise<boolean>;
}

/** See `Store.lock`. */
export async function becomeLeader(options: LeaseOptions, holder: string, candidacy: Candidacy): Promise<HeldLock> {
  const metadata = { name: leaderLeaseName, annotations: { [addressAnnotation]: candidacy.address ?? '' } };
  for (;;) {
    const vacant = await untilVacant(options, candidacy);
    const lock = await takeLease(options, { holder, metadata, vacant }).catch(ignoreConflict);
    if (lock) return lock;
  }
}

/**
 * Waits until the Lease is released, or has not been renewed for its whole duration. Throws LockHeld if it is renewed.
 * The holder of a deleted Lease does not know of the deletion yet, so a duration must pass then too.
 */
async function untilVacant(
  options: LeaseOptions,
  { signal = new AbortController().signal, hasHadLeader }: Candidacy,
): Promise<Lease | undefined> {
  const { leases, steadyClock, durationMs } = options;
  const read = () => withLeaseTimeout(options, (bounded) => leases.find(leaderLeaseName, bounded), signal);
  let seen = await read();
  const mayBeHeld = seen ? seen.spec?.holderIdentity : await hasHadLeader();
  if (!mayBeHeld) return seen;
  const waitMs = seen ? durationMsOf(seen) : durationMs;
  let expiry = steadyClock.now() + waitMs;
  for (;;) {
    await delay(steadyClock, durationMs * pollShare, signal);
    const hasExpired = steadyClock.now() > expiry;
    const lease = await read();
    if (lease?.metadata.resourceVersion === seen?.metadata.resourceVersion) {
      if (hasExpired) return lease;
    } else if (lease) {
      return requireReleased(lease);
    } else {
      // The Lease may have been renewed just before it was deleted.
      seen = undefined;
      expiry = steadyClock.now() + waitMs;
    }
  }
}

function requireReleased(lease: Lease): Lease {
  const holder = lease.spec?.holderIdentity;
  if (!holder) return lease;
  throw new LockHeld(
    `a controller is already running on this hub (${holder}); status and the controls work while it runs`,
  );
}
