import type { ChangeId } from '../../model/resources/change.ts';
import type {
  Delivery,
  DeliverySpec,
  DeliveryStatus,
  DeliveryTarget,
  DeliveryWork,
  PrecheckRecord,
  Removal,
} from '../../model/resources/delivery.ts';
import { type BarrierState, barrierStateOf } from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { ClusterPause } from '../../model/resources/switches.ts';
import type { Obstacle } from '../clusters/locks.ts';
import type { Stage } from '../kind/scope.ts';
import type { KubernetesFacts } from '../ordering/kubernetes/waits.ts';
import type { RolloutHistory } from './rollout-history.ts';

/** A cluster's reachability is Unknown until its owner has tried to reach it for this leader, and while it has none. */
export type Reachability = 'Reachable' | 'Unreachable' | 'Unknown';

/**
 * All that the rules know of one cluster under one change. The facts hold no names, times or messages, so a large fleet
 * has few different sets of them, and the rules run once for each set instead of once for each cluster.
 */
export interface DeliveryFacts {
  readonly reachability: Reachability;
  /** The cluster is unreachable only because a change is restarting its API server, so nobody need do anything. */
  readonly plannedOutage?: boolean;
  readonly paused: boolean;
  /** Why the cluster is paused, and until when. Few clusters are paused, so this makes few cohorts. */
  readonly pause?: ClusterPause;
  readonly observeOnly: boolean;
  /** The cluster's kill switch has turned this change off, or the cluster is being deregistered. */
  readonly disabled: boolean;
  /** An operator has asked for the withdrawn change back at once, and it is not back yet. */
  readonly returnsNow?: boolean;
  /** The name of the cluster's MaintenancePolicy. */
  readonly policy?: string;
  /** The cluster has never had all that it needs. This is set only under a MaintenancePolicy, where it matters. */
  readonly onboarding: boolean;
  /** The revisions whose selector matches the cluster. */
  readonly selectedBy: readonly number[];
  readonly wanted?: DeliveryTarget;
  readonly lastGood?: number;
  readonly progress?: DeliveryWork['progress'];
  readonly refresh?: DeliveryWork['refresh'];
  readonly slot: boolean;
  readonly exempt?: boolean;
  readonly safePoint: boolean;
  readonly soaking: boolean;
  readonly impact?: DeliveryWork['impact'];
  readonly barrier?: BarrierState;
  readonly undoable?: boolean;
  readonly blocksFinalize?: boolean;
  readonly precheck?: Pick<PrecheckRecord, 'revision' | 'state'>;
  readonly health: DeliveryWork['health'];
  readonly drifted?: boolean;
  readonly unproven?: DeliveryWork['unproven'];
  /** The passed revision under which the cluster had just what it has now. */
  readonly sameAs?: number;
  /** The ends of the soaks since which this process has read the cluster without its watches. */
  readonly rereadSince?: readonly string[];
  readonly gating?: DeliveryWork['gating'];
  readonly failure?: { readonly revision: number; readonly attempt: number; readonly stays?: boolean };
  readonly retries: number;
  readonly redeliver?: boolean;
  /** The revision that does not wait for this cluster, because it was skipped. */
  readonly skipped?: number;
  readonly leftOut: boolean;
  /** The cluster's labels no longer match. `Settling` has not been judged yet, and `Held` needs an approval. */
  readonly removal?: 'Settling' | 'Allowed' | 'Held';
  readonly dependencies?: readonly RelatedChange[];
  /** The changes on the cluster that depend on this one. */
  readonly dependents?: readonly RelatedChange[];
  /** The other change that keeps the work from starting, or from taking its next step. */
  readonly obstacle?: Obstacle;
  /** What the order with upgrades of Kubernetes means for the revisions that the cluster lacks. */
  readonly kubernetes?: KubernetesFacts;
  /** The edits of Secrets and labels that concern the cluster, oldest first. */
  readonly edits?: readonly EditFacts[];
  /** This is set while the cluster has unfinished work for an edit. */
  readonly editing?: { readonly revision: number; readonly progress: DeliveryWork['progress'] };
  /** In the facts that an edit sees, these are the cluster's full facts, from which they were derived. */
  readonly whole?: DeliveryFacts;
}

/** What the rules of one change know of a dependency or a dependent on the same cluster. */
export interface RelatedChange {
  readonly change: ChangeId;
  readonly state: 'Missing' | 'Unselected' | 'Disabled' | 'Leaving' | 'Absent' | 'Working' | 'Ailing' | 'Ready';
  /** This is set while that change's newest revision is meant for the cluster, and has not reached it. */
  readonly lacks?: { readonly revision: number; readonly scope: string; readonly stage: string };
}

type FailureFacts = Pick<DeliveryFacts, 'failure' | 'retries' | 'skipped' | 'leftOut'>;

export interface EditFacts extends FailureFacts, Pick<DeliveryFacts, 'wanted'> {
  readonly revision: number;
  /** The cluster lacks the edit, and would be rendered differently with it. */
  readonly affected: boolean;
}

/** Returns the cluster's failure, retries and skip, under its revisions or under one edit. */
export function failureFactsOf(
  { skip, retries = 0 }: Pick<DeliverySpec, 'skip' | 'retries'> = {},
  { failure, skipped: timedOut }: Pick<DeliveryStatus, 'failure' | 'skipped'> = {},
): FailureFacts {
  const skipped = Math.max(skip?.revision ?? 0, timedOut ?? 0) || undefined;
  return {
    failure: failure && { revision: failure.revision, attempt: failure.attempt, stays: failure.stays },
    retries,
    skipped,
    leftOut: skip?.leaveOut === true && skip.revision === skipped,
  };
}

/** The facts that come from the Cluster, and not from its Delivery. */
export type ClusterFacts = Pick<
  DeliveryFacts,
  | 'reachability'
  | 'plannedOutage'
  | 'paused'
  | 'pause'
  | 'observeOnly'
  | 'disabled'
  | 'returnsNow'
  | 'policy'
  | 'onboarding'
  | 'selectedBy'
>;

const removalState = ({ since, verdict }: Removal, approved: string | undefined): DeliveryFacts['removal'] =>
  approved === since ? 'Allowed' : (verdict ?? 'Settling');

const precheckFactsOf = (vetting: PrecheckRecord | undefined) =>
  vetting && { revision: vetting.revision, state: vetting.state };

/**
 * Returns a cluster's facts, leaving out edits and other changes. Stored health and precheck results count only if they
 * are `confirmed`, which means that the cluster's present owner has seen them. No field is spread, since that takes ten times as long.
 */
export function factsOf(
  delivery: Partial<Delivery> | undefined,
  cluster: ClusterFacts,
  confirmed: boolean,
): DeliveryFacts {
  const { reachability, plannedOutage, paused, pause, observeOnly, disabled, policy, onboarding, selectedBy } = cluster;
  const { wanted, lastGood, passed, work, removal, vetting } = delivery?.status ?? {};
  const { redeliver, approveRemoval } = delivery?.spec ?? {};
  const { failure, retries, skipped, leftOut } = failureFactsOf(delivery?.spec, delivery?.status);
  return {
    reachability,
    plannedOutage,
    paused,
    pause,
    observeOnly,
    disabled,
    returnsNow: cluster.returnsNow,
    policy,
    onboarding,
    selectedBy,
    wanted,
    lastGood,
    progress: work?.progress,
    refresh: work?.refresh,
    slot: work?.slot ?? false,
    exempt: work?.exempt,
    safePoint: work?.safePoint ?? true,
    soaking: work?.soaking ?? false,
    health: !work || (work.health === 'Healthy' && !confirmed) ? 'Unknown' : work.health,
    drifted: work?.drifted,
    unproven: work?.unproven,
    sameAs: work?.progress === 'Finished' && work.digest === passed?.digest ? passed?.revision : undefined,
    rereadSince: undefined,
    gating: work?.gating,
    impact: work?.impact,
    barrier: barrierStateOf(work),
    undoable: work?.undoable,
    blocksFinalize: work?.objects,
    precheck: confirmed ? precheckFactsOf(vetting) : undefined,
    failure,
    retries,
    redeliver,
    skipped,
    leftOut,
    removal: removal && removalState(removal, approveRemoval),
    dependencies: undefined,
    dependents: undefined,
    obstacle: undefined,
    kubernetes: undefined,
  };
}

export const isAvailable = ({ reachability, paused }: DeliveryFacts): boolean =>
  reachability !== 'Unreachable' && !paused;

/** Returns whether a planned outage is the only reason why the cluster is unavailable. */
export const returnsByItself = ({ plannedOutage, paused }: DeliveryFacts): boolean => plannedOutage === true && !paused;

/**
 * Returns whether the cluster loses the change through its kill switch or its labels, whatever becomes of any rollout.
 */
export const isLeaving = ({ disabled, removal }: DeliveryFacts): boolean => disabled || removal !== undefined;

/**
 * Returns whether `target` brings back a change that an operator has asked for at once. A newer revision that follows
 * the one being installed does not.
 */
export const isImmediateReturn = (
  { returnsNow, wanted }: DeliveryFacts,
  { intent, revision }: Pick<DeliveryTarget, 'intent' | 'revision'>,
): boolean =>
  returnsNow === true && intent === 'Deliver' && (wanted?.intent === 'Withdraw' || wanted?.revision === revision);

/** Returns a change that this one depends on and whose kill switch is off on the cluster. */
export const disabledDependency = ({ dependencies }: DeliveryFacts): RelatedChange | undefined =>
  dependencies?.find(({ state }) => state === 'Disabled');

export const isInFlight = ({ progress }: DeliveryFacts): boolean => progress === 'Underway' || progress === 'Stalled';

/** Returns whether the cluster has unfinished work, for its revision or for an edit. */
export const hasUnfinishedWork = (facts: DeliveryFacts): boolean =>
  isInFlight(facts) || (facts.editing !== undefined && facts.editing.progress !== 'Failed');

/** Returns whether Sluice has put something on the cluster, and has not taken it off again. */
export const isInstalled = ({ wanted, progress }: Pick<DeliveryFacts, 'wanted' | 'progress'>): boolean =>
  wanted !== undefined && !(wanted.intent === 'Withdraw' && progress === 'Finished');

/**
 * Returns whether a revision concerns the cluster: it selects the cluster, or withdraws an earlier revision from it.
 */
export function isTargetedBy(facts: DeliveryFacts, revision: number): boolean {
  return facts.selectedBy.includes(revision) || facts.wanted?.revision === revision || isInstalled(facts);
}

/**
 * Returns the number of the attempt at a revision. Both counters only grow, so a retry of the rollout or of the one
 * cluster always gives a new number.
 */
export const attemptAt = (history: RolloutHistory, revision: number, facts: DeliveryFacts): number =>
  (history.rollout(revision)?.spec.retries ?? 0) + facts.retries;

/** Returns the revision that failed on the cluster, unless a retry has been asked for since. */
export function failedRevision(facts: DeliveryFacts, history: RolloutHistory): number | undefined {
  const { failure } = facts;
  return failure && failure.attempt === attemptAt(history, failure.revision, facts) ? failure.revision : undefined;
}

export function isSkipped(facts: DeliveryFacts, rollout: Rollout, stage: Stage): boolean {
  const { revision, completed } = rollout.spec;
  return facts.skipped === revision || completed?.some((each) => each.force && each.stage === stage.name) === true;
}

/** Returns whether the cluster has finished that phase of that revision, or has gone beyond it. */
export function hasReached(facts: DeliveryFacts, revision: number, pass: number): boolean {
  const { wanted, progress, selectedBy } = facts;
  if (!wanted || wanted.revision !== revision) return (wanted?.revision ?? 0) > revision;
  // A kill switch or a relabelling took the revision off, and has been undone since.
  if (wanted.intent === 'Withdraw' && selectedBy.includes(revision) && !isLeaving(facts)) return false;
  return wanted.pass > pass || (wanted.pass === pass && progress === 'Finished');
}

/** Returns whether a revision goes to the cluster, and the cluster has yet to finish its first phase. */
export const lacksRevision = (facts: DeliveryFacts, revision: number): boolean =>
  isTargetedBy(facts, revision) && !hasReached(facts, revision, 0);
