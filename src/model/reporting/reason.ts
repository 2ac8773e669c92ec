import { z } from 'zod';
import { timestamp, toTimestamp } from '../resources/resource.ts';
import type { Code } from './codes.ts';

/** Any text is accepted, since a later release may have stored it. Only the type keeps new codes to the catalogue. */
const code = z.string() as z.ZodType as z.ZodType<Code, Code>;

/** Why something waits or failed: a stable code, a sentence that says what would end it, and when, if known. */
export const reason = z.object({ reason: code, message: z.string(), until: timestamp.optional() });
export type Reason = z.infer<typeof reason>;

/** The fields of a reason, for schemas that carry one inline when they have it. */
export const optionalReason = reason.partial().shape;

const longestMessage = 1000;

/** Makes a Reason. A long message is cut, and `until` is in milliseconds since the epoch. */
export function because(reason: Code, message: string, until?: number): Reason {
  return {
    reason,
    message: message.length > longestMessage ? `${message.slice(0, longestMessage)}…` : message,
    ...(until === undefined ? {} : { until: toTimestamp(until) }),
  };
}

/** Returns exactly the reason fields of `source`. Spread over another value, they replace that value's whole reason. */
export function reasonOf(source: Partial<Reason> | undefined): Partial<Reason> {
  return { reason: source?.reason, message: source?.message, until: source?.until };
}

export const finding = z.object({
  severity: z.enum(['Blocker', 'Warning', 'Info']),
  code,
  cluster: z.string().optional(),
  object: z.string().optional(),
  message: z.string(),
});
export type Finding = z.infer<typeof finding>;

export const warning = (code: Code, object: string, message: string): Finding => ({
  severity: 'Warning',
  code,
  object,
  message,
});

type Acknowledging = { readonly acknowledge?: readonly string[] };

export const acknowledges = ({ acknowledge = [] }: Acknowledging, code: Code): boolean => acknowledge.includes(code);

/** Turns each Blocker that the change acknowledges into a Warning, so that it is still shown. */
export const withAcknowledgements = <Item extends Finding>(findings: readonly Item[], spec: Acknowledging): Item[] =>
  findings.map((each) =>
    each.severity === 'Blocker' && acknowledges(spec, each.code) ? { ...each, severity: 'Warning' } : each,
  );
