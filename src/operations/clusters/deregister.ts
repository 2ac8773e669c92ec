import { z } from 'zod';
import { Cache, coreTypes } from '../../engine/cache/cache.ts';
import { isInstalled } from '../../engine/state/delivery-facts.ts';
import { withDisplayedState } from '../../engine/status/delivery-state.ts';
import { hasStatus } from '../../kube/client/client.ts';
import { messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { type Cluster, clusterType, type FleetMember } from '../../model/resources/cluster.ts';
import { deliveryType, labelOfCluster } from '../../model/resources/delivery.ts';
import { readCredential } from '../../model/resources/registration.ts';
import { deregisterAnnotation } from '../../model/resources/switches.ts';
import { removeAccount } from '../../onboarding/account.ts';
import { defaultRef, storeCredential } from '../../onboarding/credential.ts';
import { deleteWithPending, updateControls } from '../../store/audited-controls.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { delay } from '../../system/time/delay.ts';
import type { DriveRequest } from '../run/drive.ts';
import { serve } from '../run/serve.ts';
import { openConnections } from '../runtime/connections.ts';
import { type Runtime, readCache, recorderOf, requireCluster } from '../runtime/runtime.ts';
import { refusePaused } from '../status/pauses.ts';

export interface DeregisterRequest extends Pick<DriveRequest, 'onEvent' | 'onError'> {
  readonly name: string;
  readonly keepAddons?: boolean;
  /** How long the withdrawal may take. */
  readonly timeoutMs: number;
  readonly reason?: string;
}

const leftover = z.object({ object: z.string(), parts: z.array(z.string()), message: z.string().optional() });
type Leftover = z.infer<typeof leftover>;

const deregisterReport = z.object({
  name: z.string(),
  withdrawn: z.array(z.string()),
  kept: z.array(z.string()).describe('Left running on request.'),
  leftBehind: z.array(leftover).describe('What should have gone, and may still be in the cluster.'),
});
export type DeregisterReport = z.infer<typeof deregisterReport>;

/**
 * Withdraws every change from a cluster, then removes Sluice's account, its credential and the Cluster. It can be
 * repeated.
 */
export async function deregister(runtime: Runtime, request: DeregisterRequest): Promise<DeregisterReport> {
  const { name, keepAddons, reason } = request;
  const cache = await readCache(runtime, labelOfCluster(name));
  requireCluster(cache, name);
  refusePaused(cache, name);
  const present = installedOn(cache, name, runtime.clock.now()).map(({ object }) => object);
  const stuck = keepAddons ? [] : await withdraw(runtime, request);
  // With `bootstrap` still set, the controller would onboard the cluster again once its credential is gone.
  await updateCluster(runtime, name, (cluster) => ({ ...cluster, spec: { ...cluster.spec, bootstrap: undefined } }));
  const member = cache.clusters.get(name)?.member;
  const leftBehind = [...stuck, ...(member ? await removeOwnAccount(runtime, member) : [])];
  await deleteClusterAndDeliveries(runtime, name);
  const left = leftBehind.length > 0 && `Left behind: ${leftBehind.map(({ object }) => object).join(', ')}.`;
  const note = [reason, keepAddons && 'Its addons were kept.', left].filter(Boolean).join(' ');
  await recorderOf(runtime).record({
    action: 'ClusterDeregistered',
    object: `cluster/${name}`,
    reason: note || undefined,
  });
  const withdrawn = present.filter((id) => !stuck.some(({ object }) => object === id));
  return { name, withdrawn: keepAddons ? [] : withdrawn, kept: keepAddons ? present : [], leftBehind };
}

/** Returns what Sluice has put on a cluster and not yet removed. */
function installedOn(cache: Cache, name: string, now: number): Leftover[] {
  const { status } = cache.get(clusterType, name) ?? {};
  const changes = cache.views().flatMap((view): Leftover[] => {
    const context = view.deliveryContext(name, now);
    const shown = context ? withDisplayedState(context) : view.deliveries.get(name)?.status;
    if (!shown || !isInstalled({ wanted: shown.wanted, progress: shown.work?.progress })) return [];
    return [{ object: view.id, parts: shown.units?.map((unit) => unit.name) ?? [], message: shown.message }];
  });
  const { karpenter, sveltos, findings } = status?.projected ?? {};
  const parts = [
    ...(karpenter ? ['disruption budgets of Karpenter NodePools'] : []),
    ...(sveltos ? ['activeWindow of the SveltosCluster'] : []),
  ];
  const message = findings?.[0]?.message ?? status?.unreachable?.message;
  return parts.length > 0 ? [...changes, { object: 'calendar projections', parts, message }] : changes;
}

/**
 * Withdraws every change, and returns what is left at the deadline. If no other process drives, this one drives the
 * cluster.
 */
async function withdraw(
  runtime: Runtime,
  { name, timeoutMs, onEvent, onError }: DeregisterRequest,
): Promise<Leftover[]> {
  const { store, kinds, clock } = runtime;
  await updateCluster(runtime, name, ({ metadata, ...cluster }) => ({
    ...cluster,
    metadata: { ...metadata, annotations: { ...metadata.annotations, [deregisterAnnotation]: 'true' } },
  }));
  const cache = new Cache(kinds, { trustStored: true });
  const left = (): Leftover[] => installedOn(cache, name, clock.now());
  const ending = new AbortController();
  const signal = AbortSignal.any([runtime.signal, ending.signal]);
  let isRead = false;
  await store.watch(
    [...coreTypes, ...kinds.map(({ type }) => type)],
    (event) => {
      if (event.type === 'put') cache.put(event.resource);
      if (event.type === 'removed') cache.remove(event.resource);
      if (isRead && left().length === 0) ending.abort();
    },
    signal,
  );
  isRead = true;
  if (left().length === 0) ending.abort();
  await Promise.all([
    untilUnowned({ ...runtime, signal }, () => cache.get(clusterType, name)).then(() =>
      serve({ ...runtime, signal }, { only: name, parallel: 16, onEvent, onError, onRole: () => {} }),
    ),
    delay(clock, timeoutMs, signal).then(() => ending.abort()),
  ]);
  runtime.signal.throwIfAborted();
  return left();
}

/** Waits while a replica owns the cluster, so that this process does not become the leader in place of a replica. */
async function untilUnowned({ store, clock, signal }: Runtime, cluster: () => Cluster | undefined): Promise<void> {
  const membership = store.membership?.({ signal, onError: () => {} });
  const isOwned = (owner = cluster()?.status?.owner): boolean =>
    !!owner && membership?.hasEnded(owner.replica) === false;
  while (!signal.aborted && isOwned()) await delay(clock, 500, signal);
}

/** Removes Sluice's account with that account's own credential. A connection that a user provided is left alone. */
async function removeOwnAccount(runtime: Runtime, cluster: FleetMember): Promise<Leftover[]> {
  const { store, signal } = runtime;
  // An apply may have replaced the connection since the cluster was registered, so the default Secret is tried too.
  const held =
    (await readCredential(store.secrets, cluster.connection)) ??
    (await readCredential(store.secrets, { secretRef: defaultRef(cluster.name) }));
  if (held?.registration.cluster !== cluster.name) return [];
  const { account, revoked } = held.registration;
  await storeCredential(store.secrets, { ...held, registration: { ...held.registration, revoked: true } });
  const connections = openConnections(runtime);
  const left: Leftover[] = [];
  try {
    await removeAccount(account, {
      client: (await connections.of({ ...cluster, connection: { secretRef: held.ref } })).client,
      signal,
    });
  } catch (error) {
    signal.throwIfAborted();
    // After an interrupted attempt, a refused credential shows that the attempt removed the account.
    const isShutOut = hasStatus(error, 403) || (error instanceof Unreachable && hasStatus(error.cause, 401));
    const message = `${messageOf(error)}. To remove it: kubectl delete clusterrole ${account}`;
    const parts = ['ClusterRole', 'ClusterRoleBinding', 'ServiceAccount', 'Namespace'].map(
      (kind) => `${kind} ${account}`,
    );
    if (!(revoked && isShutOut)) left.push({ object: "Sluice's account", parts, message });
  } finally {
    await connections.close();
  }
  await store.secrets.delete(held.ref.name);
  return left;
}

/** The Cluster is deleted first, since a controller would create its Deliveries again while it exists. */
async function deleteClusterAndDeliveries({ store }: Runtime, name: string): Promise<void> {
  await retryOnConflict(async () => {
    const cluster = await store.get(clusterType, name);
    if (cluster) await deleteWithPending(store, cluster);
    for (const delivery of await store.list(deliveryType, labelOfCluster(name)))
      await deleteWithPending(store, delivery);
  });
}

function updateCluster(runtime: Runtime, name: string, change: (cluster: Cluster) => Cluster): Promise<void> {
  return retryOnConflict(async () => {
    const cluster = await runtime.store.get(clusterType, name);
    if (cluster) await updateControls(runtime, cluster, change(cluster));
  });
}
