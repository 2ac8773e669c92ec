import { readResolved } from '../../changes/resolved-revision.ts';
import { Kubeconfig } from '../../kube/auth/kubeconfig.ts';
import type { Code } from '../../model/reporting/codes.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { type Cluster, clusterType, type FleetMember } from '../../model/resources/cluster.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import { type Credential, readCredential } from '../../model/resources/registration.ts';
import { isA } from '../../model/resources/resource.ts';
import { deregisterAnnotation } from '../../model/resources/switches.ts';
import { digestOfJson, sameJson } from '../../model/values/digest.ts';
import { kubeconfigOf, replaceCredential } from '../../onboarding/credential.ts';
import type { Onboarder, Onboarding } from '../../onboarding/onboarder.ts';
import type { StoreEvent } from '../../store/contract.ts';
import { backoff, type Clock } from '../../system/time/clock.ts';
import { NoOwner, type Worker } from '../../worker/contract.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';

export interface CredentialReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  ownerOf(cluster: string): Pick<Worker, 'requestToken'>;
  readonly onboarder?: Onboarder;
  readonly signal: AbortSignal;
  /** Has the cluster probed again, because it has a new credential. */
  markUnconfirmed(cluster: string): void;
}

/**
 * How often a role is checked without any event. The rules that it needs can change in the cluster too, as when a role
 * that a chart binds grows.
 */
const roleCheckMs = 60 * 60_000;

const isDeregistering = ({ metadata }: Cluster): boolean => metadata.annotations?.[deregisterAnnotation] === 'true';

interface RoleCheck {
  readonly dueAt: number;
  /** This is set once the check has succeeded. `credential` is a digest of the one that was last seen or stored. */
  result?: { readonly findings: Finding[]; credential: string };
}

/**
 * Onboards the clusters that name a bootstrap secret, and keeps their roles in step for as long as that secret stays.
 * Renews every token that Sluice has issued, with that token itself.
 */
export class CredentialReconciler {
  readonly #options: CredentialReconcilerOptions;
  readonly #seen = new Map<string, string>();
  readonly #failures = new Map<string, number>();
  /**
   * The last check of each cluster's role. It reads what every change needs there, so it is kept until that may have
   * changed.
   */
  readonly #roleChecks = new Map<string, RoleCheck>();

  constructor(options: CredentialReconcilerOptions) {
    this.#options = options;
  }

  /**
   * Lists the clusters to reconcile after an event. A write of status alone lists none, since progress needs no new
   * permission.
   */
  concernedBy(event: StoreEvent): string[] {
    const { clusters } = this.#options.cachedClient.cache;
    const those = (test: (spec: Cluster['spec']) => unknown): string[] =>
      clusters.names().filter((name) => {
        const spec = clusters.get(name)?.resource.spec;
        return spec && test(spec);
      });
    const toCheckAgain = (names: string[]): string[] => {
      for (const name of names) this.#roleChecks.delete(name);
      return names;
    };
    if (event.type === 'secret')
      return [
        ...toCheckAgain(those(({ bootstrap }) => bootstrap?.secretRef.name === event.name)),
        ...those(({ connection }) => connection.secretRef?.name === event.name),
      ];
    if (event.type === 'content' || isA(deliveryType, event.resource)) return [];
    const { kind, metadata } = event.resource;
    const { name, uid, generation, labels, annotations } = metadata;
    const version = JSON.stringify([generation, labels, annotations]);
    if (event.type === 'put' && this.#seen.get(uid) === version) return [];
    if (event.type === 'put') this.#seen.set(uid, version);
    else this.#seen.delete(uid);
    return toCheckAgain(kind === clusterType.kind ? [name] : those(({ bootstrap }) => bootstrap));
  }

  /** Returns when to reconcile again. It does no I/O for a cluster that is reached through a kubeconfig context. */
  async reconcile(name: string): Promise<number | undefined> {
    const { cachedClient, clock, signal } = this.#options;
    const known = cachedClient.cache.clusters.get(name);
    if (!known || (!known.member.connection.secretRef && !known.resource.status?.credential))
      return void this.#failures.delete(name);
    const { resource, member } = known;
    const findings: Finding[] = [];
    const attempt = (code: Code, step: Promise<Finding[]>): Promise<boolean> =>
      step.then(
        (found) => findings.push(...found) >= 0,
        (error) => {
          signal.throwIfAborted();
          if (error instanceof NoOwner) throw error;
          findings.push({ severity: 'Blocker', code, message: `${messageOf(error)}. Sluice keeps trying.` });
          return false;
        },
      );
    const isOnboarded =
      known.problem !== undefined || (await attempt('OnboardingFailed', this.#checkRole(resource, member)));
    const isRenewed = await attempt('RenewalFailed', this.#renewIfDue(member));
    const registration = (await readCredential(cachedClient.store.secrets, member.connection))?.registration;
    await this.#record(name, registration?.expires, findings);

    const failures = isOnboarded && isRenewed ? 0 : (this.#failures.get(name) ?? 0) + 1;
    this.#failures.set(name, failures);
    if (failures > 0) return clock.now() + backoff(failures);
    if (!registration || registration.revoked) return undefined;
    const checksAt = this.#roleChecks.get(name)?.dueAt ?? clock.now() + roleCheckMs;
    return Math.min(Date.parse(registration.renews), resource.spec.bootstrap ? checksAt : Infinity);
  }

  async #checkRole(resource: Cluster, cluster: FleetMember): Promise<Finding[]> {
    const { cachedClient, clock, onboarder } = this.#options;
    if (!resource.spec.bootstrap) return [];
    const digestOfHeld = async () =>
      digestOfJson([await readCredential(cachedClient.store.secrets, cluster.connection)]);
    const { dueAt = 0, result } = this.#roleChecks.get(cluster.name) ?? {};
    if (result && clock.now() < dueAt && result.credential === (await digestOfHeld())) return result.findings;
    // The check is stored before it runs, so that an event which comes meanwhile discards it.
    const check: RoleCheck = { dueAt: clock.now() + roleCheckMs };
    this.#roleChecks.set(cluster.name, check);
    // Only a cluster's owner keeps a connection to it.
    const findings = await this.#bootstrap(resource, cluster).finally(() => onboarder?.release(cluster.name));
    check.result = { findings, credential: await digestOfHeld() };
    return findings;
  }

  async #bootstrap(resource: Cluster, cluster: FleetMember): Promise<Finding[]> {
    const {
      metadata,
      spec: { bootstrap, connection },
    } = resource;
    const { cachedClient, recorder, onboarder, signal } = this.#options;
    const { cache, store } = cachedClient;
    if (!bootstrap || !connection.secretRef || !onboarder || isDeregistering(resource)) return [];
    const { secretRef, ...settings } = bootstrap;
    const held = await readCredential(store.secrets, connection);
    const waiting = (message: string): Finding[] =>
      held ? [] : [{ severity: 'Info', code: 'AwaitingBootstrap', message }];
    if ((await store.secrets.get(secretRef.name))?.data[secretRef.key] === undefined)
      return waiting(
        `Waiting for Secret ${secretRef.name} to have the key "${secretRef.key}", which Sluice needs to create its ServiceAccount in this cluster.`,
      );
    if (cluster.paused || cluster.observeOnly || cache.pauseAll())
      return waiting('Sluice does not create its ServiceAccount while this cluster is paused or in Observe mode.');
    const onboarding: Onboarding = {
      cluster,
      ref: connection.secretRef,
      admin: { secretRef },
      // The Cluster is the only source of these settings, so a permission that is removed from it is revoked.
      settings: { allowEscalation: false, ...settings },
      cache,
      // An edited change gets its revision in a moment, which queues the cluster again.
      contents: {
        resolved: async (digest) => (await readResolved(store.content, digest)).content,
        edited: async () => undefined,
      },
      signal,
    };
    const proposal = await onboarder.propose(onboarding);
    // The cluster may have been deregistered while the proposal was made. Any such edit queues the cluster again.
    const current = await store.get(clusterType, cluster.name);
    if (current?.metadata.uid !== metadata.uid || !current.spec.bootstrap || isDeregistering(current)) return [];
    const { registration, changed } = await onboarder.onboard(onboarding, proposal);
    const isNew = held?.registration.identity !== registration.identity;
    const action = isNew ? 'ClusterRegistered' : 'AccountUpdated';
    if (changed)
      await recorder.record({
        action,
        object: `cluster/${cluster.name}`,
        reason: `Sluice connects as ServiceAccount ${registration.account}.`,
      });
    if (isNew) this.#options.markUnconfirmed(cluster.name);
    return proposal.findings;
  }

  /**
   * Renews the token when that is due. A TokenRequest stores nothing in the cluster, so this goes on during a pause.
   */
  async #renewIfDue(cluster: FleetMember): Promise<Finding[]> {
    const { cachedClient, recorder, ownerOf, clock } = this.#options;
    const { secrets } = cachedClient.store;
    const held = await readCredential(secrets, cluster.connection);
    if (!held || held.registration.revoked || clock.now() < Date.parse(held.registration.renews)) return [];
    const { account, tokenLifetime, expires } = held.registration;
    const renewing = ownerOf(cluster.name).requestToken({ cluster, account, tokenLifetime });
    const { token, ...times } = await renewing.catch((error) => {
      if (error instanceof NoOwner) throw error;
      const remedy = `once it has expired, get a new one with "sluice cluster register ${cluster.name}"`;
      throw new Error(
        `The token for ${cluster.name}, which expires at ${expires}, cannot be renewed (${remedy}): ${messageOf(error)}`,
      );
    });
    const route = Kubeconfig.selfContained(held.kubeconfig, `Secret ${held.ref.name}`).access().cluster;
    const renewed: Credential = {
      ...held,
      kubeconfig: kubeconfigOf(cluster.name, route, token),
      registration: { ...held.registration, ...times },
    };
    // `cluster register` or `deregister` may have replaced the credential meanwhile, and theirs is the one to keep.
    if (!(await replaceCredential(secrets, renewed, (stored) => sameJson(stored, held)))) return [];
    const { result } = this.#roleChecks.get(cluster.name) ?? {};
    if (result) result.credential = digestOfJson([renewed]);
    await recorder.record({
      action: 'TokenRenewed',
      object: `cluster/${cluster.name}`,
      reason: `The new token expires at ${times.expires}.`,
    });
    return [];
  }

  async #record(name: string, expires: string | undefined, findings: Finding[]): Promise<void> {
    const { cachedClient } = this.#options;
    const current = cachedClient.cache.get(clusterType, name);
    const noted = { expires, findings: findings.length > 0 ? findings.slice(0, 20) : undefined };
    const credential = sameJson(noted, {}) ? undefined : noted;
    if (current && !sameJson(current.status?.credential, credential))
      await cachedClient.setStatus(clusterType, current, { ...current.status, credential });
  }
}
