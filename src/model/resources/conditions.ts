import { z } from 'zod';
import type { Reason } from '../reporting/reason.ts';
import { type Stored, timestamp, toTimestamp } from './resource.ts';

const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int(),
  lastTransitionTime: timestamp,
});

const observed = z.object({ observedGeneration: z.int().optional(), conditions: z.array(condition).optional() });
export type ConditionFields = z.infer<typeof observed>;

/** The part of every status that `kubectl wait`, Flux and Argo CD read. */
export const conditionFields = observed.shape;

export type Readiness = 'Ready' | 'Reconciling' | 'Stalled';

/**
 * Returns a resource's conditions. Ready is always among them. By convention, the other two are only while they are
 * true.
 */
export function conditionsFor(
  resource: Stored<unknown, ConditionFields>,
  readiness: Readiness,
  why: Reason,
  now: number,
): Required<ConditionFields> {
  const observedGeneration = resource.metadata.generation;
  const conditions = [...new Set(['Ready', readiness])].map((type) => {
    const status = type === readiness ? ('True' as const) : ('False' as const);
    const before = resource.status?.conditions?.find((each) => each.type === type && each.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? toTimestamp(now);
    return { type, status, reason: why.reason, message: why.message, observedGeneration, lastTransitionTime };
  });
  return { observedGeneration, conditions };
}
