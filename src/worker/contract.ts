// What passes between the leader, which sees the whole fleet and stores every decision, and a worker, which reaches the
// clusters that it owns. The two may be different processes, so every argument and result is plain JSON.

import type { KarpenterBudget } from '../calendar/projections/karpenter.ts';
import type { ActiveWindow } from '../calendar/projections/sveltos.ts';
import type { Claimant, DeliveryRequest, ScopeUsage } from '../changes/driver.ts';
import type { Decision } from '../engine/kind/decision.ts';
import type { FailedContainer, FailedContainerRecord } from '../model/kubernetes/failed-container.ts';
import type { Finding, Reason } from '../model/reporting/reason.ts';
import type { AuditEntry } from '../model/reporting/report.ts';
import type { FleetMember, SveltosReference } from '../model/resources/cluster.ts';
import type { Gate, GateOutcome } from '../model/resources/gate.ts';
import type { MaintenancePolicySpec } from '../model/resources/maintenance-policy.ts';
import type { Registration } from '../model/resources/registration.ts';
import type { SecretVersions } from './pinned-reader.ts';

/** No worker answers for the cluster at the moment. This says nothing about the cluster or the change. */
export class NoOwner extends Error {}

export const disconnected = (): NoOwner => new NoOwner('the connection between the leader and the worker has closed');

/** The calls that the leader makes to a cluster's owner. Each throws NoOwner once their connection has closed. */
export interface Worker {
  /** Reaches the cluster and returns its kube-system UID. What it throws is why the cluster is unreachable. */
  probe(call: About): Promise<string>;
  /** See `Connections.renewCredential`. */
  renewCredential(call: About): Promise<string | undefined>;
  /** Requests a new token for Sluice's ServiceAccount, with the present one. */
  requestToken(call: About & Pick<Registration, 'account' | 'tokenLifetime'>): Promise<IssuedToken>;
  /** Returns the version that the cluster's API server reports. */
  readVersion(call: About): Promise<string | undefined>;
  /** Reads anew all that is being watched in the cluster. */
  reread(call: About): Promise<void>;
  /**
   * Has the driver observe the cluster and decide. The decision's action may hold secrets, so the worker keeps it until
   * `act` or `discardAction`.
   */
  decide(request: RequestData): Promise<Decision<undefined>>;
  /** Takes the action of the last decision, which the leader has stored. Returns the driver's newer checkpoint. */
  act(call: About & { id: string; checkpoint: unknown }): Promise<unknown>;
  discardAction(id: string): void;
  /** Checks one gate. `id` is the same for every call about one check. */
  checkGate(call: About & { gate: Gate; id: string }): Promise<GateOutcome>;
  /** Reads the logs of a few of the containers, and stores them as Secrets. */
  storeLogs(request: RequestData, containers: readonly FailedContainer[]): Promise<FailedContainerRecord[]>;
  /** Writes the cluster's maintenance windows to one target of `projectTo`, such as its cloud or Sveltos. */
  project(call: About & ProjectionWrite): Promise<ProjectionResult>;
  /** Stops the watches that `decide` started for a Delivery. */
  forget(id: string): void;
  /** Drops a revision's content from memory. */
  evictContent(digest: string): void;
  /** Waits for the calls about a cluster that are under way, and then closes all that is open toward it. */
  release(cluster: string): Promise<void>;
}

/** The calls that a worker makes to the leader. `id` is that of a Delivery's request. */
export interface Leader {
  /** Reports that a watch has seen something which may change the driver's decision. */
  wake(id: string): void;
  /** See `DeliveryRequest.onWait`. */
  reportWait(call: { id: string; why: Reason | undefined }): void;
  /** See `DeliveryRequest.onFailedContainers`. */
  reportFailedContainers(id: string, containers: readonly FailedContainer[]): Promise<void>;
  /** See `DeliveryRequest.sumOverScope`. */
  sumOverScope(id: string, usage: ScopeUsage): Promise<ScopeUsage['amounts']>;
  /** Returns whether the cluster's calendar may be written now. */
  mayProject(cluster: string): Promise<boolean>;
  record(entry: AuditEntry): Promise<void>;
}

/** What a worker tells a leader when they connect. */
export interface Greeting {
  /** The name of the replica's Lease. A process that works alone has none: the leader's lock covers its clusters. */
  readonly name: string | undefined;
  /** How many clusters the worker writes to at once, over all changes. */
  readonly parallel: number;
  /** The clusters, and the Deliveries, that the worker still watches for an earlier leader. */
  readonly clusters: readonly string[];
  readonly deliveries: readonly string[];
}

export interface WorkerConnection extends Greeting {
  readonly worker: Worker;
  readonly closed: AbortSignal;
  /** Ends the connection. The worker keeps its watches, and runs the actions that it has begun to their end. */
  close(): void;
}

interface About {
  readonly cluster: FleetMember;
}

export type IssuedToken = { token: string } & Pick<Registration, 'renews' | 'expires'>;

export type ProjectionWrite =
  | { to: 'karpenter'; budgets: readonly KarpenterBudget[] }
  | { to: 'sveltos'; reference: SveltosReference; window: ActiveWindow | undefined }
  | { to: 'provider'; policy: MaintenancePolicySpec; now: number };

export interface ProjectionResult {
  /** The objects are now as wanted. */
  readonly isInSync: boolean;
  readonly findings: readonly Finding[];
  /** When the provider's form has to be made anew, or a SveltosCluster looked at again. */
  readonly validUntil?: number;
}

/** A DeliveryRequest in which digests stand for content, and pinned versions for Secrets. */
export interface RequestData
  extends Omit<DeliveryRequest, 'content' | 'leaving' | 'applied' | 'secrets' | keyof Claimants | Callbacks>,
    Claimants {
  readonly digests: { readonly content?: string; readonly leaving?: string; readonly applied?: string };
  /** Without this, Secrets are read as they are now. */
  readonly pins?: SecretVersions;
}

type Callbacks = 'onWait' | 'onFailedContainers' | 'sumOverScope';

interface Claimants {
  readonly claimants: readonly ClaimantData[];
  readonly releaseClaimants: readonly ReleaseClaimantData[];
}

type ClaimantData = Omit<Claimant, 'upcoming'> & { readonly upcomingDigest?: string };

type ReleaseClaimantData = Omit<DeliveryRequest['releaseClaimants'][number], 'upcomingReleases'> &
  Pick<ClaimantData, 'upcomingDigest'>;
