import { z } from 'zod';
import { timestamp, toTimestamp } from './resource.ts';

/** Why something waits or failed: a stable code, a sentence that says what would end it, and when, if known. */
export const reason = z.object({ reason: z.string(), message: z.string(), until: timestamp.optional() });
export type Reason = z.infer<typeof reason>;

/** For schemas that carry a reason inline when they have one. */
export const optionalReason = reason.partial().shape;

const longestMessage = 1000;

export function because(code: string, message: string, until?: number): Reason {
  return {
    reason: code,
    message: message.length > longestMessage ? `${message.slice(0, longestMessage)}…` : message,
    ...(until === undefined ? {} : { until: toTimestamp(until) }),
  };
}

/** Exactly the reason fields of `source`; spread over another value, it replaces that value's reason whole. */
export function reasonOf(source: Partial<Reason> | undefined): Partial<Reason> {
  return { reason: source?.reason, message: source?.message, until: source?.until };
}

export const finding = z.object({
  severity: z.enum(['Blocker', 'Warning', 'Info']),
  code: z.string(),
  cluster: z.string().optional(),
  object: z.string().optional(),
  message: z.string(),
});
export type Finding = z.infer<typeof finding>;
