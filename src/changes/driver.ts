import type { Impact } from '../calendar/calendar.ts';
import type { Decision } from '../engine/kind/decision.ts';
import type { Connections } from '../kube/connections.ts';
import type { Rule } from '../model/access/rbac.ts';
import type { Finding, Reason } from '../model/reporting/reason.ts';
import type { Difference } from '../model/reporting/report.ts';
import type { ChangeId, ChangeSpec } from '../model/resources/change.ts';
import type { Member } from '../model/resources/cluster.ts';
import type { DeliveryTarget } from '../model/resources/delivery.ts';
import type { Stored } from '../model/resources/resource.ts';
import type { SecretReader } from '../model/resources/secret.ts';
import type { ContentStore, SecretStore } from '../store/contract.ts';
import type { Clock } from '../system/clock.ts';

export interface DriverContext {
  readonly content: ContentStore;
  readonly secrets: SecretReader;
  readonly connections: Connections;
  readonly clock: Pick<Clock, 'now'>;
  /** A private folder for files that programs must read. It is emptied even after a crash. */
  readonly scratch: string;
  readonly env: NodeJS.ProcessEnv;
  /** Nothing may be contacted. Only `freeze`, which may then refuse, and `compare` are called. */
  readonly offline?: boolean;
  /**
   * Set for a plan whose specs come from someone who may only read. `secrets` then gives stand-ins. Such a spec must
   * not choose an address or a file, nor have the contents of a cluster's objects shown.
   */
  readonly sealed?: {
    /** What users have stored, whose addresses may be contacted with the credentials that are named there. */
    readonly stored: readonly Stored[];
    readonly secrets: Pick<SecretStore, 'get'>;
  };
}

/** What the parts of a driver are given for one call. */
export interface CallContext {
  readonly context: DriverContext;
  readonly signal: AbortSignal;
}

/** A change that selects a cluster as it is written now, whichever revision the cluster has. */
export interface Claimant<Spec = unknown, Content = unknown, Checkpoint = unknown> {
  readonly change: ChangeId;
  readonly spec: Spec;
  readonly checkpoint?: Checkpoint;
  /** What its newest revision froze, unless the cluster has that already. */
  upcoming(): Promise<Content | undefined>;
}

/** One change on one cluster. */
export interface DeliveryRequest<Spec = unknown, Content = unknown, Checkpoint = unknown> {
  /** Stable for as long as the change and the cluster are registered. */
  readonly id: string;
  readonly change: ChangeId;
  /** The change as it is now. Only the fields that say how it travels may be read from here. */
  readonly spec: Spec;
  /** With the labels that `content` is to be rendered from. An edit of those may still be on its way here. */
  readonly cluster: Member;
  /** Gives the Secrets that `content` is to be rendered from, at their pinned versions. */
  readonly secrets: SecretReader;
  readonly target: DeliveryTarget;
  /** Set if the work is to deliver an edit of those labels or Secrets, or to take one back. `target` stays as it was. */
  readonly edit?: DeliveryTarget;
  /** The name of `target.pass`. */
  readonly phase: string;
  /** What `target.revision` froze. A withdrawal has none, and neither has a Restore of the baseline. */
  readonly content?: Content;
  /** For a withdrawal or a Restore, what the revision being taken back froze. */
  readonly leaving?: Content;
  /** The driver has said `done` for this target, and has not acted since. */
  readonly finished: boolean;
  /** What the revision that was last finished here froze. */
  readonly applied?: Content;
  /** The revision to which a failure would roll the cluster back. */
  readonly lastGood?: number;
  /** The changes of this kind that want the cluster now, oldest first. This one is among them if it does. */
  readonly claimants: readonly Claimant<Spec, Content, Checkpoint>[];
  /** When this turn began. */
  readonly now: number;
  /** The cluster has yet to begin, and the decision only says whether it can: `done` if so, and `stalled` if not. */
  readonly precheck?: boolean;
  /** What would be a failure is to stall instead, and to go on when it is mended. */
  readonly stalls?: boolean;
  /** The revision has yet to pass the cluster's stage. */
  readonly onTrial: boolean;
  /** An action would be declined at a safe point, so no time limit of the work should run. */
  readonly held: boolean;
  /** The cluster was unreachable or paused until now. That time is not the revision's, so its time limits start anew. */
  readonly wasAway?: boolean;
  /** The `soak` of a decision that an operator has cut short. */
  readonly completed?: string;
  /** It outlives revisions, so it can say what Sluice has done to the cluster. It must hold no secret. */
  readonly checkpoint?: Checkpoint;
  /** Set for `act`. Shows what the action is waiting for, or with `undefined` that it goes on. */
  onWait?(why: Reason | undefined): void;
}

/** A cluster that a revision concerns. Without `wanted`, the revision withdraws the change from it. */
export interface ComparisonRequest<Spec = unknown, Content = unknown, Checkpoint = unknown>
  extends Pick<DeliveryRequest<Spec, Content, Checkpoint>, 'change' | 'spec' | 'cluster' | 'checkpoint' | 'claimants'> {
  /** Default the Secrets as they are now. */
  readonly secrets?: SecretReader;
  readonly wanted?: Content;
  /** What Sluice last gave it. */
  readonly applied?: Content;
  /** Its scope is not to start. */
  readonly withheld?: boolean;
  /** It has this revision, and so changes only if what it is rendered from has. */
  readonly finished: boolean;
}

/** One revision's content on one cluster. */
export interface PermissionsRequest<Spec = unknown, Content = unknown, Checkpoint = unknown>
  extends Pick<DeliveryRequest<Spec, Content, Checkpoint>, 'spec' | 'cluster' | 'checkpoint'> {
  readonly content: Content;
  /** Default the Secrets as they are now. */
  readonly secrets?: SecretReader;
}

export interface Resolved<Content = unknown> {
  readonly content: Content;
  readonly summary: string;
  /** For a change that is renewed: what it resolved to. One that the newest revision lacks makes a new revision. */
  readonly pins?: readonly string[];
}

export interface Comparison {
  /** With `creates`, the clusters lack the change altogether. */
  readonly differences: (Omit<Difference, 'change'> & { creates: boolean; impact?: Impact })[];
  /** Among them, what a rollback could not undo. */
  readonly findings: Finding[];
}

/**
 * Carries one kind of change out. The controller calls observe, decide and act in turn, and stores each decision
 * before its action. A process may die anywhere in between, so an action that is repeated must have its effect once.
 * Any method but `decide` throws Unreachable when the cluster is at fault; that is never held against the revision.
 */
export interface Driver<
  Spec extends ChangeSpec = ChangeSpec,
  Content = unknown,
  Observation = unknown,
  Action = unknown,
  Checkpoint = unknown,
> {
  /** Resolves, once per revision, all that could differ later. Content is JSON. Throws InvalidInput. */
  resolve(spec: Spec, signal: AbortSignal, clusters: readonly Member[]): Promise<Resolved<Content>>;
  /** Finds what would go wrong on these clusters, without writing to any. A Blocker keeps the revision from starting. */
  preflight(content: Content, clusters: readonly Member[], signal: AbortSignal): Promise<Finding[]>;
  /** Says what would differ from now, for each group of alike clusters. Reads only, and shows no secret. */
  compare(cases: readonly ComparisonRequest<Spec, Content, Checkpoint>[], signal: AbortSignal): Promise<Comparison>;
  /**
   * The RBAC rules that delivering, watching and taking back this content need on the cluster. It may read there,
   * but with a credential that lacks those very rules.
   */
  permissions(usage: PermissionsRequest<Spec, Content, Checkpoint>, signal: AbortSignal): Promise<Rule[]>;
  /** Reads only, and throws rather than guess. Until `forget`, it calls `wake` when the answer may have changed. */
  observe(
    request: DeliveryRequest<Spec, Content, Checkpoint>,
    wake: () => void,
    signal: AbortSignal,
  ): Promise<Observation>;
  /** Pure. */
  decide(
    request: DeliveryRequest<Spec, Content, Checkpoint>,
    observation: Observation,
    now: number,
  ): Decision<Action, Checkpoint>;
  /** Asked after a decision to act, before that is stored. What it throws stalls the cluster, and is no failure. */
  requireMeans?(request: DeliveryRequest<Spec, Content, Checkpoint>, signal: AbortSignal): Promise<void>;
  /** `job` has the decision's checkpoint. It may return a newer one, for what cannot be observed afterwards. */
  act(
    request: DeliveryRequest<Spec, Content, Checkpoint>,
    action: Action,
    signal: AbortSignal,
  ): Promise<Checkpoint | undefined>;
  /** Stops watching for a job. */
  forget(requestId: string): void;
}
