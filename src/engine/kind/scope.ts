// The shape that a kind gives its rollouts: scopes, each of which goes through its stages once for each phase.
import type { Impact } from '../../calendar/calendar.ts';
import type { FailurePolicy } from '../../model/resources/change.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import type { Fleet } from '../../model/resources/fleet.ts';
import type { Gate } from '../../model/resources/gate.ts';
import type { SequenceSpec } from '../../model/resources/sequence.ts';
import type { Amount } from '../../model/values/amount.ts';
import type { ScopePolicies } from './policies.ts';

/** A part of the fleet that a revision crosses by itself, as one Rollout. Most kinds have a single scope. */
export interface Scope extends ScopePolicies {
  readonly name: string;
  /** A cluster is in the first scope that includes it. */
  includes(cluster: FleetMember): boolean;
  readonly stages: readonly Stage[];
  readonly phases: readonly Phase[];
  /** The scopes that must have finished the same revision before this one starts. */
  readonly follows: readonly string[];
  /** With `Stall` nothing fails: the work waits for its fix, and then goes on at once, even outside a window. */
  readonly onFailure: FailurePolicy | 'Stall';
  readonly onNewRevision: 'Supersede' | 'Queue';
  readonly observeOnly: boolean;
  /** Decides which exclusions hold the work. With `impactPerStep`, it is only what a forecast assumes. */
  readonly impact: Impact;
  /** How long a forecast assumes one cluster's work to last, without its soaks, while there is no history. */
  readonly typicalMs?: number;
  /** Work that took less than this, without its soaks, found nothing to do or was cut short, so a forecast does not learn from it. */
  readonly leastMs?: number;
  /** How long a finished cluster may be unhealthy, before its stage has passed, without failing. */
  readonly maxLapseMs: number;
  readonly maxObservationGapMs: number;
}

export interface Stage {
  readonly name: string;
  /** A cluster is in the first stage that includes it. */
  includes(cluster: FleetMember): boolean;
  readonly soak: BusinessTime;
  readonly maxConcurrency: Amount;
  readonly maxFailures: Amount;
  readonly approval: boolean;
  readonly allowEmpty: boolean;
  readonly skipUnavailableAfterMs?: number;
  readonly gates: readonly Gate[];
  /** This is false for the stages after `promoteThrough`. */
  readonly permitted: boolean;
}

/**
 * One trip through all the stages, such as a migration's prepare, migrate or finalize. Every stage finishes a phase
 * before any stage starts the next. Stored resources and JSON output call a phase `pass`.
 */
export interface Phase {
  readonly name: string;
  /** How long the rollout waits after the previous phase has ended. */
  readonly delay?: BusinessTime;
  /**
   * How long a typical cluster's work spends in soaks of its own. A forecast adds this to the duration that it assumes,
   * until a driver has told it better.
   */
  readonly soaksMs?: number;
  /** In this phase a stage passes as soon as its clusters are done. */
  readonly withoutSoak?: boolean;
  /** Once this phase has started, the revision cannot be rolled back. */
  readonly irreversible?: boolean;
}

export interface BusinessTime {
  readonly businessDays: number;
  readonly ms: number;
}

/** What a kind is given, besides its spec, to lay out its scopes. */
export interface LayoutContext {
  readonly sequence: SequenceSpec;
  readonly fleets: readonly Fleet[];
}

/** One stage in one phase. */
export interface RolloutStep {
  readonly stage: Stage;
  readonly phase: Phase;
  readonly phaseIndex: number;
}

/** Lists the steps in the order in which a rollout takes them. */
export const stepsOf = (scope: Scope): RolloutStep[] =>
  scope.phases.flatMap((phase, phaseIndex) => scope.stages.map((stage) => ({ stage, phase, phaseIndex })));
