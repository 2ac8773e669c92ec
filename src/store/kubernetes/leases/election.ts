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

/** See `Store.lock`. */
export async function becomeLeader(
  options: LeaseOptions,
  holder: string,
  { signal = new AbortController().signal, address = '' }: { signal?: AbortSignal; address?: string } = {},
): Promise<HeldLock> {
  const metadata = { name: leaderLeaseName, annotations: { [addressAnnotation]: address } };
  for (;;) {
    const vacant = await untilVacant(options, signal);
    const lock = await takeLease(options, { holder, metadata, vacant }).catch(ignoreConflict);
    if (lock) return lock;
  }
}

/** Waits until the Lease is released, or has not been renewed for its whole duration. Throws LockHeld if it is renewed. */
async function untilVacant(options: LeaseOptions, signal: AbortSignal): Promise<Lease | undefined> {
  const { leases, steadyClock, durationMs } = options;
  const read = () => withLeaseTimeout(options, (bounded) => leases.find(leaderLeaseName, bounded), signal);
  const held = await read();
  if (!held?.spec?.holderIdentity) return held;
  const expiry = steadyClock.now() + durationMsOf(held);
  for (;;) {
    await delay(steadyClock, durationMs * pollShare, signal);
    const hasExpired = steadyClock.now() > expiry;
    const lease = await read();
    // The holder of a deleted Lease does not know of the deletion yet, so its duration must pass too.
    if (!lease || lease.metadata.resourceVersion === held.metadata.resourceVersion) {
      if (hasExpired) return lease;
      continue;
    }
    const holder = lease.spec?.holderIdentity;
    if (!holder) return lease;
    throw new LockHeld(
      `a controller is already running on this hub (${holder}); status and the controls work while it runs`,
    );
  }
}
