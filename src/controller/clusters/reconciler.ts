import { isOnboarded } from '../../engine/clusters/onboarding.ts';
import { changeRestartingApiServer, recordOutage } from '../../engine/clusters/planned-outage.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { because } from '../../model/reporting/reason.ts';
import { type Cluster, type ClusterStatus, clusterType, type FleetMember } from '../../model/resources/cluster.ts';
import { conditionsFor } from '../../model/resources/conditions.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { pauseOf } from '../../model/resources/switches.ts';
import { backoff, type Clock } from '../../system/time/clock.ts';
import { NoOwner } from '../../worker/contract.ts';
import type { Owners } from '../owners/owners.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';

export interface ClusterReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly owners: Owners;
  readonly signal: AbortSignal;
}

/**
 * Keeps each Cluster's identity and reachability up to date. A cluster that answers is not probed again until a driver
 * fails to reach it, which the driver's watches notice at once. One that does not answer is probed at growing
 * intervals.
 */
export class ClusterReconciler {
  readonly #options: ClusterReconcilerOptions;
  readonly #failures = new Map<string, number>();

  constructor(options: ClusterReconcilerOptions) {
    this.#options = options;
  }

  async reconcile(name: string): Promise<number | undefined> {
    const { cachedClient, recorder, clock, owners } = this.#options;
    const known = cachedClient.cache.clusters.get(name);
    if (!known || known.reachability === 'Reachable') return void this.#failures.delete(name);
    const { resource, member, problem } = known;
    const owner = owners.find(name);
    // The cluster is queued again when it has an owner.
    if (!owner && !problem) return undefined;
    const found = problem
      ? { ...resource.status, unreachable: problem, plannedOutageUntil: undefined }
      : await this.#probe(resource, member);
    const why = found.unreachable ?? because('Reachable', 'The API server is reachable.');
    const status = {
      ...found,
      ...conditionsFor(resource, found.unreachable ? 'Reconciling' : 'Ready', why, clock.now()),
    };
    const changed = await cachedClient.setStatus(clusterType, resource, status);
    if (problem || owners.find(name) === owner) cachedClient.cache.clusters.markProbed(known);
    cachedClient.cache.reindex(name);
    if (changed) await recorder.record(...reachabilityEvents(resource, status));
    const failures = status.unreachable && !problem ? (this.#failures.get(name) ?? 0) + 1 : 0;
    this.#failures.set(name, failures);
    return failures > 0 ? clock.now() + backoff(failures) : undefined;
  }

  /** Marks a cluster as onboarded for good, so that no later failure exempts it from its windows again. */
  async reconcileOnboarding(name: string): Promise<undefined> {
    const { cachedClient, recorder, clock } = this.#options;
    const cluster = cachedClient.cache.clusters.get(name)?.resource;
    if (!cluster || cluster.status?.onboarded || !isOnboarded(cachedClient.cache, name, clock.now())) return;
    await cachedClient.setStatus(clusterType, cluster, { ...cluster.status, onboarded: true });
    await recorder.record({ action: 'ClusterOnboarded', object: `cluster/${name}` });
  }

  /** Records since when a cluster is paused, and ends a pause that has expired. The annotations stay as they are. */
  async reconcilePause(name: string): Promise<number | undefined> {
    const { cachedClient, recorder, clock } = this.#options;
    cachedClient.cache.setTime(clock.now());
    const known = cachedClient.cache.clusters.get(name);
    if (!known) return undefined;
    const { resource, member } = known;
    const [pause, noted] = [pauseOf(resource.metadata), resource.status?.pausedSince];
    if (member.paused !== (noted !== undefined)) {
      const pausedSince = member.paused ? toTimestamp(clock.now()) : undefined;
      await cachedClient.setStatus(clusterType, resource, { ...resource.status, pausedSince });
      if (pause && !member.paused) await recorder.record({ action: 'PauseExpired', object: `cluster/${name}` });
    }
    return member.paused ? pause?.until : undefined;
  }

  async #probe({ status }: Cluster, member: FleetMember): Promise<ClusterStatus> {
    const { cachedClient, owners, signal, clock } = this.#options;
    try {
      const identity = await owners.require(member.name).worker.probe({ cluster: member });
      const first = cachedClient.cache.clusters.claim(identity, member.name);
      const onboarded = status?.identity === identity ? status.onboarded : undefined;
      const answering = { ...status, plannedOutageUntil: undefined };
      if (first === member.name) return { ...answering, identity, onboarded, unreachable: undefined };
      const message = `Clusters ${member.name} and ${first} connect to the same Kubernetes cluster. Correct the connection of ${member.name}, or delete one of the two.`;
      return { ...answering, unreachable: because('DuplicateCluster', message) };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof NoOwner) throw error;
      const restarter = changeRestartingApiServer(cachedClient.cache, member.name);
      return { ...status, ...recordOutage(status, messageOf(error), restarter, clock.now()) };
    }
  }
}

function reachabilityEvents({ metadata, status: before }: Cluster, after: ClusterStatus) {
  const subject = { object: `cluster/${metadata.name}` };
  if (after.unreachable) {
    const isKnown = before?.unreachable && before.plannedOutageUntil === after.plannedOutageUntil;
    const action = after.plannedOutageUntil ? 'ClusterRestarting' : 'ClusterUnreachable';
    return isKnown ? [] : [{ action, ...subject, reason: after.unreachable.message }];
  }
  if (before?.identity && before.identity !== after.identity) {
    return [
      {
        action: 'ClusterRebuilt',
        ...subject,
        reason: 'The UID of the kube-system namespace has changed, so Sluice treats this as a new cluster.',
      },
    ];
  }
  return before?.unreachable ? [{ action: 'ClusterReachable', ...subject }] : [];
}
