import type { Calendar, Impact } from '../../calendar/calendar.ts';
import { selects } from '../../model/expressions/selector.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import { type ChangeSpec, type FailurePolicy, timeoutOf } from '../../model/resources/change.ts';
import type { Member } from '../../model/resources/cluster.ts';
import type { Fleet } from '../../model/resources/fleet.ts';
import type { Gate } from '../../model/resources/gate.ts';
import { type SequenceSpec, type StageSpec, soakOf } from '../../model/resources/sequence.ts';
import type { Amount } from '../../model/values/amount.ts';
import { parseDuration, splitBusinessDuration } from '../../model/values/duration.ts';

import type { Narrator } from '../status/reporter.ts';

export interface BusinessTime {
  readonly businessDays: number;
  readonly ms: number;
}

export interface Stage {
  readonly name: string;
  /** A cluster is in the first stage that includes it. */
  includes(cluster: Member): boolean;
  readonly soak: BusinessTime;
  readonly maxConcurrency: Amount;
  readonly maxFailures: Amount;
  readonly approval: boolean;
  readonly allowEmpty: boolean;
  readonly skipUnavailableAfterMs?: number;
  readonly gates: readonly Gate[];
  /** False for the stages after `promoteThrough`. */
  readonly permitted: boolean;
}

/** One trip through all the stages. Every stage finishes a pass before any starts the next. */
export interface Phase {
  readonly name: string;
  /** How long to wait after the pass before. */
  readonly hold?: BusinessTime;
  /** How long each cluster's work spends in soaks of its own, which a forecast adds to what it assumes. */
  readonly soaksMs?: number;
  /** Its stages pass as soon as their clusters are done. */
  readonly withoutSoak?: boolean;
  /** Once it has started, the revision cannot be rolled back. */
  readonly irreversible?: boolean;
}

/** For a scope that starts only when each of its clusters has been vetted, and that goes back as a whole. */
export interface Entry {
  /** Why it is not to start. Its clusters are vetted all the same. */
  readonly withheld?: Reason;
  /** It is rolled back if it has started, and starts anew once this is lifted. */
  readonly deferred?: boolean;
  /** It is scheduled once all scopes that are not deferred are fit. */
  readonly notice?: {
    /** Whose calendar `earliestStart` is given. */
    readonly policy?: string;
    earliestStart(given: number, calendar: Calendar): number;
    /** How long before its work each cluster is announced. */
    readonly announceMs: number;
  };
}

/** A part of the fleet that a revision crosses by itself, as one Rollout. */
export interface Scope {
  readonly name: string;
  /** A cluster is in the first scope that includes it. */
  includes(cluster: Member): boolean;
  readonly stages: readonly Stage[];
  readonly phases: readonly Phase[];
  readonly entry?: Entry;
  /** Scopes that must have finished the same revision first. */
  readonly follows: readonly string[];
  /** With `Stall` nothing fails: the work waits for its fix, and then goes on at once, even outside a window. */
  readonly onFailure: FailurePolicy | 'Stall';
  readonly onNewRevision: 'Supersede' | 'Queue';
  readonly observeOnly: boolean;
  /** Decides which exclusions apply. */
  readonly impact: Impact;
  /** Where decisions give their own impact, the least that they may. `impact` is then only what a forecast assumes. */
  readonly leastImpact?: Impact;
  /** How long a cluster's work is taken to last while there is no history. */
  readonly typicalMs?: number;
  /** Work that took less found nothing to do or was cut short, and says nothing about the next. */
  readonly leastMs?: number;
  /** A new cluster needs it to become ready, and so is given it outside a window too. */
  readonly onboards: boolean;
  /** It holds a cluster's node lock from its first write there until it is finished. */
  readonly locksNodes?: boolean;
  /** Every cluster of a stage does the first half of its work before any starts the second. */
  readonly inHalves?: boolean;
  /** Set if what it has finished stays, to the sentence that says so. Only `undoable` work can be taken back. */
  readonly permanent?: string;
  /** How long a finished cluster may be unhealthy before its stage has passed. */
  readonly maxLapseMs: number;
  readonly maxObservationGapMs: number;
  readonly narrator?: Narrator;
}

export interface LayoutContext {
  readonly sequence: SequenceSpec;
  readonly fleets: readonly Fleet[];
}

function stageOf(spec: StageSpec, sequence: SequenceSpec, { gates = [] }: ChangeSpec, permitted: boolean): Stage {
  return {
    name: spec.name,
    includes: (cluster) => selects(spec.selector ?? {}, cluster),
    soak: splitBusinessDuration(soakOf(spec, sequence)),
    maxConcurrency: spec.maxConcurrency ?? '100%',
    maxFailures: spec.maxFailures ?? 0,
    approval: spec.approval ?? false,
    allowEmpty: spec.allowEmpty ?? false,
    skipUnavailableAfterMs: spec.skipUnavailableAfter ? parseDuration(spec.skipUnavailableAfter) : undefined,
    gates: [...(spec.gates ?? []), ...gates],
    permitted,
  };
}

/** The usual layout: every cluster, once along the sequence. Kinds that need more start from it. */
export function wholeFleet(change: ChangeSpec, { sequence }: LayoutContext): Scope {
  const { promoteThrough } = change;
  // A limit that names no stage permits none.
  const limit = promoteThrough ? sequence.stages.findIndex(({ name }) => name === promoteThrough) : Infinity;
  return {
    name: 'all',
    includes: () => true,
    stages: sequence.stages.map((stage, index) => stageOf(stage, sequence, change, index <= limit)),
    phases: [{ name: 'deliver' }],
    follows: [],
    onFailure: change.onFailure ?? 'RollBackCluster',
    onNewRevision: change.onNewRevision ?? 'Supersede',
    observeOnly: change.mode === 'Observe',
    impact: 'Workloads',
    onboards: true,
    maxLapseMs: timeoutOf({ spec: change }),
    maxObservationGapMs: parseDuration(sequence.maxObservationGap ?? '5m'),
  };
}

/** One stage in one pass. */
export interface RolloutStep {
  readonly stage: Stage;
  readonly phase: Phase;
  readonly phaseIndex: number;
}

/** In the order in which a rollout takes them. */
export const stepsOf = (scope: Scope): RolloutStep[] =>
  scope.phases.flatMap((pass, phaseIndex) =>
    scope.stages.map((stage) => ({ stage, phase: pass, phaseIndex: phaseIndex })),
  );
