import type { Decision } from '../../../engine/kind/decision.ts';
import type { TaintEffect } from '../../../model/kubernetes/schemas.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import type { DrainMemory, Eviction } from '../../../nodes/drain/decide/types.ts';
import type { ComparisonRequest, DeliveryRequest } from '../../driver.ts';
import type { TaintContent, TaintPolicySpec } from '../spec/schema.ts';
import type { TaintBaseline } from './health.ts';
import type { TaintIntent } from './policy-node.ts';
import type { ProbePod } from './probes.ts';

export type TaintStep = TaintEffect | 'Move' | 'Verify';

export interface TaintBatch {
  readonly nodes: readonly string[];
  readonly step: TaintStep;
  readonly startedAt: number;
  /** The step has changed something, and so is followed by a soak. */
  readonly hasActed?: boolean;
  readonly soakingSince?: number;
  readonly drain?: DrainMemory;
  /** The probes have given the right answers, and only have to be deleted. */
  readonly isVerified?: boolean;
}

/** The progress of one attempt at one target. What the policy has done to a node is recorded on that node. */
export interface TaintCheckpoint {
  /** Identifies the attempt, by the target's intent, revision and attempt number. */
  readonly run: string;
  readonly baseline?: TaintBaseline;
  readonly batch?: TaintBatch;
  readonly unhealthySince?: number;
  /** The cluster has finished this attempt before, so the nodes of any new batch have joined or drifted since. */
  readonly wasFinished?: boolean;
  readonly failure?: Reason;
  /** The reason why a write to a node was denied. The write is tried again at the reason's `until`. */
  readonly refusal?: Reason;
}

export type TaintAction =
  | { readonly verb: 'edit'; readonly nodes: readonly { name: string; intent: TaintIntent }[] }
  | { readonly verb: 'evict'; readonly evictions: readonly Eviction[] }
  | { readonly verb: 'probe'; readonly create: readonly ProbePod[] }
  | { readonly verb: 'unprobe'; readonly pods: readonly Eviction[] };

export type TaintRequest = DeliveryRequest<TaintPolicySpec, TaintContent, TaintCheckpoint>;
export type TaintComparisonRequest = ComparisonRequest<TaintPolicySpec, TaintContent, TaintCheckpoint>;
export type TaintDecision = Decision<TaintAction, TaintCheckpoint>;
