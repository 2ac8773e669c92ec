import type { Decision } from '../../engine/kind/decision.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { DrainMemory, Eviction } from '../../nodes/scheduling/drain/types.ts';
import type { Effect } from '../../nodes/scheduling/objects.ts';
import type { ComparisonRequest, DeliveryRequest } from '../driver.ts';
import type { Baseline } from './plan-health.ts';
import type { Intent } from './plan-node.ts';
import type { ProbePod } from './plan-probes.ts';
import type { TaintContent, TaintPolicySpec } from './schema.ts';

export type Step = Effect | 'Move' | 'Verify';

export interface Batch {
  readonly nodes: readonly string[];
  readonly step: Step;
  readonly startedAt: number;
  /** The step has changed something, and so is soaked. */
  readonly hasActed?: boolean;
  readonly soakingSince?: number;
  readonly drain?: DrainMemory;
  /** The probes have given the right answers, and only have to be deleted. */
  readonly isVerified?: boolean;
}

/** The progress of one attempt at one target. What the policy has done to a node is recorded on that node. */
export interface TaintCheckpoint {
  readonly run: string;
  readonly baseline?: Baseline;
  readonly batch?: Batch;
  readonly unhealthySince?: number;
  /** It was finished once, so the nodes at work have joined or drifted since. */
  readonly wasFinished?: boolean;
  readonly failure?: Reason;
  /** A write to a node was denied, and is tried again at its `until`. */
  readonly refusal?: Reason;
}

export type TaintAction =
  | { readonly verb: 'edit'; readonly nodes: readonly { name: string; intent: Intent }[] }
  | { readonly verb: 'evict'; readonly evictions: readonly Eviction[] }
  | { readonly verb: 'probe'; readonly create: readonly ProbePod[] }
  | { readonly verb: 'unprobe'; readonly pods: readonly Eviction[] };

export type TaintRequest = DeliveryRequest<TaintPolicySpec, TaintContent, TaintCheckpoint>;
export type TaintCase = ComparisonRequest<TaintPolicySpec, TaintContent, TaintCheckpoint>;
export type TaintDecision = Decision<TaintAction, TaintCheckpoint>;
