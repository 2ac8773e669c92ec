import type { Impact } from '../calendar/calendar.ts';
import type { Decision } from '../engine/kind/decision.ts';
import type { VersionLimit } from '../engine/ordering/kubernetes/order.ts';
import type { HelmLimits } from '../helm/program/limits.ts';
import type { ComparisonFinding } from '../helm/release/compare/request.ts';
import type { ReadGitChart } from '../helm/release/context.ts';
import type { ReleaseClaimant } from '../helm/release/spec/request.ts';
import type { Connections } from '../kube/connections.ts';
import type { PolicyRule } from '../model/access/rbac.ts';
import type { FailedContainer } from '../model/kubernetes/failed-container.ts';
import type { Difference } from '../model/reporting/difference.ts';
import type { Finding, Reason } from '../model/reporting/reason.ts';
import type { ChangeId, ChangeSpec } from '../model/resources/change.ts';
import type { FleetMember } from '../model/resources/cluster.ts';
import type { DeliveryTarget } from '../model/resources/delivery.ts';
import type { Stored } from '../model/resources/resource.ts';
import type { SecretReader } from '../model/resources/secret.ts';
import type { ContentStore, SecretStore } from '../store/contract.ts';
import type { Clock } from '../system/time/clock.ts';
import type { PlanContext, RenderedContent } from './other-changes.ts';

/** What a driver is given once, when it is loaded. */
export interface DriverContext {
  readonly content: ContentStore;
  readonly secrets: SecretReader;
  readonly connections: Connections;
  readonly clock: Clock;
  /** A private folder for files that programs must read. It is emptied even after a crash. */
  readonly scratch: string;
  readonly env: NodeJS.ProcessEnv;
  /** The drivers of one process share these. */
  readonly helmLimits?: HelmLimits;
  readonly readGitChart?: ReadGitChart;
  /** When this is set, nothing may be contacted. Only `resolve`, which may then refuse, and `compare` are called. */
  readonly offline?: boolean;
  /** With `offline`, `compare` may still ask a cluster for its version and its APIs. */
  readonly readsCatalog?: boolean;
  /** `compare` renders every group of alike clusters, however many there are. */
  readonly comparesEveryGroup?: boolean;
  /**
   * This is set for a plan whose specs come from someone who may only read. `secrets` then gives stand-ins. Such a spec
   * must not choose an address or a file, nor have the contents of a cluster's objects shown.
   */
  readonly sealed?: {
    /** The resources that users have stored. Their addresses may be contacted with the credentials that they name. */
    readonly stored: readonly Stored[];
    readonly secrets: Pick<SecretStore, 'get'>;
  };
}

/** What the parts of a driver are given for one call. */
export interface CallContext {
  readonly context: DriverContext;
  readonly signal: AbortSignal;
}

/** A change whose present spec selects a cluster, whichever revision the cluster has. */
export interface Claimant<Spec = unknown, Content = unknown, Checkpoint = unknown> {
  readonly change: ChangeId;
  readonly spec: Spec;
  /** The change's checkpoint on that cluster. */
  readonly checkpoint?: Checkpoint;
  /** Returns the content of the change's newest revision, unless the cluster has that revision already. */
  upcoming(): Promise<Content | undefined>;
}

/** All that a driver is told about one change on one cluster. */
export interface DeliveryRequest<Spec = unknown, Content = unknown, Checkpoint = unknown> {
  /** The id stays the same for as long as the change and the cluster are registered. */
  readonly id: string;
  readonly change: ChangeId;
  /**
   * The change as it is now. Read only rollout settings such as `timeout` from here: what to deliver is in `content`.
   */
  readonly spec: Spec;
  /**
   * The cluster, with the labels that `content` is to be rendered from. An edit of those may still be on its way here.
   */
  readonly cluster: FleetMember;
  /** Gives the Secrets that `content` is to be rendered from, at their pinned versions. */
  readonly secrets: SecretReader;
  readonly target: DeliveryTarget;
  /**
   * This is set if the work delivers an edit of labels or Secrets, or takes one back. `target` then stays as it was.
   */
  readonly edit?: DeliveryTarget;
  /** The name of the phase whose index is `target.pass`. */
  readonly phase: string;
  /** The resolved content of `target.revision`. A withdrawal has none, and neither has a Restore of the baseline. */
  readonly content?: Content;
  /** In a withdrawal or a Restore, this is the resolved content of the revision that is being taken back. */
  readonly leaving?: Content;
  /** The driver has said `done` for this target, and has not acted since. */
  readonly finished: boolean;
  /** The resolved content of the revision that was last finished on this cluster. */
  readonly applied?: Content;
  /** The revision to which a failure would roll the cluster back. */
  readonly lastGood?: number;
  /** The changes of this kind that want the cluster now, oldest first. This one is among them if it does. */
  readonly claimants: readonly Claimant<Spec, Content, Checkpoint>[];
  /** What the changes of every kind claim of the cluster's Helm releases, oldest first. Empty for a kind without releases. */
  readonly releaseClaimants: readonly ReleaseClaimant[];
  /** For an upgrade of Kubernetes, the limits of other changes that the engine keeps to. The driver need not check them. */
  readonly orderedLimits?: readonly VersionLimit[];
  /** For an upgrade of Kubernetes, a text that differs whenever another change has finished a revision on the cluster. */
  readonly othersApplied?: string;
  /** The time at which this request was made. */
  readonly now: number;
  /** The cluster has yet to begin, and the decision only says whether it can: `done` if so, and `stalled` if not. */
  readonly precheck?: boolean;
  /** What would be a failure must stall the work instead, so that it goes on once the cause is mended. */
  readonly stalls?: boolean;
  /** The revision has yet to pass the cluster's stage. */
  readonly onTrial: boolean;
  /** An action would now be declined at a safe point, so no time limit of the work should run. */
  readonly held: boolean;
  /** The cluster was unreachable or paused until now. That time is not the revision's, so its time limits start anew. */
  readonly wasAway?: boolean;
  /** The `soak` of a decision that an operator has cut short. */
  readonly completed?: string;
  /**
   * The driver's own record. It outlives revisions, so it can say what Sluice has done here. It must hold no secret.
   */
  readonly checkpoint?: Checkpoint;
  /**
   * This is set for `observe`. It reports this cluster's amounts, and returns the sums over the clusters of its scope,
   * whichever workers own them. When a sum crosses one of `limits`, the other clusters are observed again. A new leader
   * starts from nothing, but has every cluster prechecked again before its scope starts.
   */
  sumOverScope?(usage: ScopeUsage): Promise<ScopeUsage['amounts']>;
  /** This is set for `act`. Call it to show what the action is waiting for, and with `undefined` once it goes on. */
  onWait?(why: Reason | undefined): void;
  /**
   * This is set for `act`. Call it with the containers that the action has seen fail, while their pods still exist, to
   * have their logs stored. Each call replaces the one before.
   */
  onFailedContainers?(containers: readonly FailedContainer[]): Promise<void>;
}

/** What one cluster adds to the amounts that are limited for its whole scope. */
export interface ScopeUsage {
  readonly amounts: Readonly<Record<string, number>>;
  readonly limits: readonly { readonly amount: string; readonly max: number }[];
}

/** One cluster for `compare`. Without `wanted`, the revision withdraws the change from that cluster. */
export interface ComparisonRequest<Spec = unknown, Content = unknown, Checkpoint = unknown>
  extends Pick<
    DeliveryRequest<Spec, Content, Checkpoint>,
    'change' | 'spec' | 'cluster' | 'checkpoint' | 'claimants' | 'releaseClaimants' | 'orderedLimits'
  > {
  /** Without this, the Secrets are read as they are now. */
  readonly secrets?: SecretReader;
  readonly wanted?: Content;
  /** The content that Sluice last delivered to the cluster. */
  readonly applied?: Content;
  /** The version of Kubernetes that the cluster will have when it gets `wanted`, if that differs from today's. */
  readonly kubeVersion?: string;
  /** This is set in a plan that may contact the cluster. */
  readonly plan?: PlanContext;
  /** The cluster's scope is withheld, and will not start. */
  readonly withheld?: boolean;
  /** The cluster has this revision, and so changes only if its labels or Secrets have. */
  readonly finished: boolean;
}

/** One revision's content on one cluster. */
export interface PermissionsRequest<Spec = unknown, Content = unknown, Checkpoint = unknown>
  extends Pick<DeliveryRequest<Spec, Content, Checkpoint>, 'spec' | 'cluster' | 'checkpoint'> {
  readonly content: Content;
  /** Without this, the Secrets are read as they are now. */
  readonly secrets?: SecretReader;
}

export interface Resolved<Content = unknown> {
  readonly content: Content;
  readonly summary: string;
  /** What a change with `renewalMs` has resolved to. A pin that the newest revision lacks makes a new revision. */
  readonly pins?: readonly string[];
}

/** What a new revision takes over from the revisions before it. */
export interface EarlierRevisions<Content = unknown> {
  /** The number of the newest revision. */
  readonly revision: number;
  readonly newest: Content;
  /** Whatever was resolved for this content, such as the version of a range, stays so unless it has been edited. */
  readonly kept: Content;
  /** This is set if the revision of `kept` has halted or was cancelled. `lastDone` is the last one that went through. */
  readonly stopped?: { readonly lastDone?: Content };
  /** Every revision that is still stored, newest first. */
  readonly stored: readonly StoredRevision[];
  /** What `findUpdates` has found, if the new revision is for that. */
  readonly updates?: Updates['updates'];
}

export interface StoredRevision {
  readonly revision: number;
  /** The digest of its ResolvedRevision in the content store. */
  readonly digest: string;
  /** A revision has `Stopped` if it halted, or was cancelled or rolled back. Otherwise it may have `Passed` a stage. */
  readonly outcome: 'Passed' | 'Untried' | 'Stopped';
}

export interface Updates {
  /** The newer versions that are due, under keys of the driver's choice. */
  readonly updates: Readonly<Record<string, string>>;
  /** When each version that has yet to age was first seen. It is stored, and given to the next call. */
  readonly firstSeen: Record<string, string>;
  /** Says what could not be read. The rest of the result still holds. */
  readonly error?: Error;
}

export interface Comparison {
  /** With `creates`, the clusters lack the change altogether. The forecast counts their work `steps` times. */
  readonly differences: (Omit<Difference, 'change'> & { creates: boolean; impact?: Impact; steps?: number })[];
  /** The findings include what a rollback could not undo. */
  readonly findings: ComparisonFinding[];
}

/**
 * Carries out one kind of change. A worker calls observe, decide and act in turn, and the leader stores each decision
 * before its action. A process may die anywhere in between, so an action that is repeated must have its effect once. Every method
 * but `decide` throws Unreachable when the cluster is at fault, which never counts against the revision.
 */
export interface Driver<
  Spec extends ChangeSpec = ChangeSpec,
  Content = unknown,
  Observation = unknown,
  Action = unknown,
  Checkpoint = unknown,
> {
  /**
   * Resolves, once for each revision, all that could differ later, such as version ranges. The content must be JSON.
   * Throws InvalidInput.
   */
  resolve(
    spec: Spec,
    signal: AbortSignal,
    clusters: readonly FleetMember[],
    earlier?: EarlierRevisions<Content>,
  ): Promise<Resolved<Content>>;
  /** Looks for newer versions of what the change follows. It is called only if the kind's `follows` is true. */
  findUpdates?(
    spec: Spec,
    earlier: EarlierRevisions<Content>,
    firstSeen: Updates['firstSeen'],
    signal: AbortSignal,
  ): Promise<Updates>;
  /**
   * Finds what would go wrong on these clusters, without writing to any. A Blocker keeps the revision from starting.
   */
  preflight(
    content: Content,
    clusters: readonly FleetMember[],
    signal: AbortSignal,
    asNew?: NewRevision<Content>,
  ): Promise<Finding[]>;
  /** Finds likely mistakes in a new revision that would not make it fail. Only a plan calls it, also offline. */
  lint?(content: Content, clusters: readonly FleetMember[], signal: AbortSignal, before?: Content): Promise<Finding[]>;
  /** Says what would differ from now, for each group of similar clusters. It stores nothing, and shows no secret. */
  compare(cases: readonly ComparisonRequest<Spec, Content, Checkpoint>[], signal: AbortSignal): Promise<Comparison>;
  /** Returns the objects that the content would put on the cluster, so that a plan can check other changes against them. */
  render?(content: Content, cluster: FleetMember, signal: AbortSignal): Promise<RenderedContent>;
  /**
   * Returns the RBAC rules that delivering, watching and taking back this content need on the cluster. It may read
   * there, but its credential may lack those very rules.
   */
  permissions(usage: PermissionsRequest<Spec, Content, Checkpoint>, signal: AbortSignal): Promise<PolicyRule[]>;
  /**
   * Reads the cluster, and throws rather than guess. Until `forget`, it calls `wake` when the answer may have changed.
   */
  observe(
    request: DeliveryRequest<Spec, Content, Checkpoint>,
    wake: () => void,
    signal: AbortSignal,
  ): Promise<Observation>;
  /** Decides what to do next. It must be pure. */
  decide(
    request: DeliveryRequest<Spec, Content, Checkpoint>,
    observation: Observation,
    now: number,
  ): Decision<Action, Checkpoint>;
  /**
   * Throws if an action could not be taken at all, as when a program is missing. It is called before the decision to
   * act is stored. The error stalls the cluster, and is no failure of the revision.
   */
  checkCanAct?(request: DeliveryRequest<Spec, Content, Checkpoint>, signal: AbortSignal): Promise<void>;
  /**
   * Takes the action. `request` has the decision's checkpoint. It may return a newer one, for what cannot be observed
   * later.
   */
  act(
    request: DeliveryRequest<Spec, Content, Checkpoint>,
    action: Action,
    signal: AbortSignal,
  ): Promise<Checkpoint | undefined>;
  /** Returns the secrets that the change has given to the cluster, which are masked in the logs of containers. */
  secretsOf?(request: DeliveryRequest<Spec, Content, Checkpoint>, signal: AbortSignal): Promise<string[]>;
  /** Stops the watches that `observe` started for a request. */
  forget(requestId: string): void;
}

/** What a preflight is told if the revision that it checks is new. */
export interface NewRevision<Content = unknown> {
  /** Every cluster that the revision selects. A plan checks only those that it can reach. */
  readonly selected: readonly FleetMember[];
  /** The content of the revision before. */
  readonly before?: Content;
}
