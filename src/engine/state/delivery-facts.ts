import type {
  Delivery,
  DeliverySpec,
  DeliveryStatus,
  DeliveryTarget,
  Removal,
  Vetting,
  Work,
} from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { ClusterPause } from '../../model/resources/switches.ts';
import type { Obstacle } from '../clusters/locks.ts';
import type { Stage } from '../kind/scope.ts';
import type { Neighbour } from '../ordering/dependencies.ts';
import type { RolloutHistory } from './rollout-history.ts';

/** Unknown until this process has tried to reach the cluster. */
export type Reachability = 'Reachable' | 'Unreachable' | 'Unknown';

/**
 * All that the rules know of one cluster under one change. It has no names, times or messages, so that a large
 * fleet has few different standings, and the rules run once per standing instead of once per cluster.
 */
export interface DeliveryFacts {
  readonly reachability: Reachability;
  /** It is unreachable only because a change is restarting its API server, so nobody need do anything. */
  readonly plannedOutage?: boolean;
  readonly paused: boolean;
  /** Of a paused cluster: why, and until when. Few are paused, so this makes few cohorts. */
  readonly pause?: ClusterPause;
  readonly observeOnly: boolean;
  /** Its kill switch for this change is off, or it is being deregistered. */
  readonly disabled: boolean;
  /** The name of its maintenance policy. */
  readonly policy?: string;
  /** Its addons have never all been healthy. Only set where it matters, which is under a policy. */
  readonly onboarding: boolean;
  /** The revisions whose selector matches the cluster. */
  readonly selectedBy: readonly number[];
  readonly wanted?: DeliveryTarget;
  readonly lastGood?: number;
  readonly progress?: Work['progress'];
  readonly refresh?: Work['refresh'];
  readonly slot: boolean;
  readonly exempt?: boolean;
  readonly safePoint: boolean;
  readonly soaking: boolean;
  readonly impact?: Work['impact'];
  readonly half?: Work['half'];
  readonly undoable?: boolean;
  readonly objects?: boolean;
  readonly vetting?: Pick<Vetting, 'revision' | 'state'>;
  readonly health: Work['health'];
  readonly drifted?: boolean;
  readonly unproven?: Work['unproven'];
  /** The ends of the soaks since which this process has read the cluster afresh. */
  readonly answeredSince?: readonly string[];
  readonly gating?: Work['gating'];
  readonly failure?: { readonly revision: number; readonly attempt: number; readonly stays?: boolean };
  readonly retries: number;
  readonly redeliver?: boolean;
  /** The revision that does not wait for this cluster. */
  readonly skipped?: number;
  readonly leftOut: boolean;
  /** Its labels no longer match. Settling, it has not been judged yet; Held, it needs approval. */
  readonly removal?: 'Settling' | 'Allowed' | 'Held';
  readonly dependencies?: readonly Neighbour[];
  /** Those on the cluster that depend on this change. */
  readonly dependents?: readonly Neighbour[];
  /** What keeps it from starting, or from taking its next step. */
  readonly obstacle?: Obstacle;
  /** The edits of Secrets and labels that concern it, oldest first. */
  readonly edits?: readonly EditFacts[];
  /** Set while its work is for an edit, and is not finished. */
  readonly editing?: { readonly revision: number; readonly progress: Work['progress'] };
  /** In the track of an edit: the standing that this one was derived from. */
  readonly whole?: DeliveryFacts;
}

type Controls = Pick<DeliveryFacts, 'failure' | 'retries' | 'skipped' | 'leftOut'>;

export interface EditFacts extends Controls, Pick<DeliveryFacts, 'wanted'> {
  readonly revision: number;
  /** The cluster lacks the edit, and would be rendered differently with it. */
  readonly affected: boolean;
}

/** The cluster's failure, and what has been done about it, under its revisions or under one edit. */
export function controlsOf(
  { skip, retries = 0 }: Pick<DeliverySpec, 'skip' | 'retries'> = {},
  { failure, skipped: timedOut }: Pick<DeliveryStatus, 'failure' | 'skipped'> = {},
): Controls {
  const skipped = Math.max(skip?.revision ?? 0, timedOut ?? 0) || undefined;
  return {
    failure: failure && { revision: failure.revision, attempt: failure.attempt, stays: failure.stays },
    retries,
    skipped,
    leftOut: skip?.leaveOut === true && skip.revision === skipped,
  };
}

/** What the Cluster itself adds. */
export type Circumstances = Pick<
  DeliveryFacts,
  | 'reachability'
  | 'plannedOutage'
  | 'paused'
  | 'pause'
  | 'observeOnly'
  | 'disabled'
  | 'policy'
  | 'onboarding'
  | 'selectedBy'
>;

const removalState = ({ since, verdict }: Removal, approved: string | undefined): DeliveryFacts['removal'] =>
  approved === since ? 'Allowed' : (verdict ?? 'Settling');

const verdictOf = (vetting: Vetting | undefined) => vetting && { revision: vetting.revision, state: vetting.state };

/**
 * Without the other changes on the cluster. `confirmed` says that this process has seen the health, or the vetting,
 * that is stored; until then it counts for nothing. No field is spread, which would take ten times as long.
 */
export function factsOf(
  delivery: Partial<Delivery> | undefined,
  { reachability, plannedOutage, paused, pause, observeOnly, disabled, policy, onboarding, selectedBy }: Circumstances,
  confirmed: boolean,
): DeliveryFacts {
  const { wanted, lastGood, work, removal, vetting } = delivery?.status ?? {};
  const { redeliver, approveRemoval } = delivery?.spec ?? {};
  const { failure, retries, skipped, leftOut } = controlsOf(delivery?.spec, delivery?.status);
  return {
    reachability,
    plannedOutage,
    paused,
    pause,
    observeOnly,
    disabled,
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
    answeredSince: undefined,
    gating: work?.gating,
    impact: work?.impact,
    half: work?.half,
    undoable: work?.undoable,
    objects: work?.objects,
    vetting: confirmed ? verdictOf(vetting) : undefined,
    failure,
    retries,
    redeliver,
    skipped,
    leftOut,
    removal: removal && removalState(removal, approveRemoval),
    dependencies: undefined,
    dependents: undefined,
    obstacle: undefined,
  };
}

export const isAvailable = ({ reachability, paused }: DeliveryFacts): boolean =>
  reachability !== 'Unreachable' && !paused;

/** It is unavailable for no other reason than a planned outage. */
export const returnsByItself = ({ plannedOutage, paused }: DeliveryFacts): boolean => plannedOutage === true && !paused;

/** It loses the change for a reason of its own, whatever becomes of any rollout. */
export const isLeaving = ({ disabled, removal }: DeliveryFacts): boolean => disabled || removal !== undefined;

export const isInFlight = ({ progress }: DeliveryFacts): boolean => progress === 'Underway' || progress === 'Stalled';

/** It has unfinished work, for its revision or for an edit. */
export const isAtWork = (facts: DeliveryFacts): boolean =>
  isInFlight(facts) || (facts.editing !== undefined && facts.editing.progress !== 'Failed');

/** Sluice has put something on the cluster, and has not taken it off again. */
export const isInstalled = ({ wanted, progress }: Pick<DeliveryFacts, 'wanted' | 'progress'>): boolean =>
  wanted !== undefined && !(wanted.intent === 'Withdraw' && progress === 'Finished');

/** A revision concerns the clusters that it selects, and those from which it withdraws an earlier one. */
export function isTargetedBy(facts: DeliveryFacts, revision: number): boolean {
  return facts.selectedBy.includes(revision) || facts.wanted?.revision === revision || isInstalled(facts);
}

/** Both counters only grow, so a retry of the rollout or of the one cluster always gives a new attempt. */
export const attemptAt = (history: RolloutHistory, revision: number, facts: DeliveryFacts): number =>
  (history.rollout(revision)?.spec.retries ?? 0) + facts.retries;

/** The revision that failed here, unless a retry has been asked for since. */
export function failedRevision(facts: DeliveryFacts, history: RolloutHistory): number | undefined {
  const { failure } = facts;
  return failure && failure.attempt === attemptAt(history, failure.revision, facts) ? failure.revision : undefined;
}

export function isSkipped(facts: DeliveryFacts, rollout: Rollout, stage: Stage): boolean {
  const { revision, completed } = rollout.spec;
  return facts.skipped === revision || completed?.some((each) => each.force && each.stage === stage.name) === true;
}

/** Whether the cluster has finished that pass of that revision, or has gone beyond it. */
export function hasReached(facts: DeliveryFacts, revision: number, pass: number): boolean {
  const { wanted, progress, selectedBy } = facts;
  if (!wanted || wanted.revision !== revision) return (wanted?.revision ?? 0) > revision;
  // A kill switch or a relabelling took the revision off, and has been undone since.
  if (wanted.intent === 'Withdraw' && selectedBy.includes(revision) && !isLeaving(facts)) return false;
  return wanted.pass > pass || (wanted.pass === pass && progress === 'Finished');
}
