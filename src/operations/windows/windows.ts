import { z } from 'zod';
import { Calendar } from '../../calendar/calendar.ts';
import { type ProjectionTarget, project } from '../../calendar/projections/index.ts';
import { take } from '../../calendar/spans.ts';
import { Zone } from '../../calendar/zone.ts';
import type { LoadedBundle } from '../../load/bundle.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { finding } from '../../model/reporting/reason.ts';
import {
  defaultTimeZone,
  type MaintenancePolicySpec,
  maintenancePolicyType,
  moment,
} from '../../model/resources/maintenance-policy.ts';
import { timestamp, toTimestamp } from '../../model/resources/resource.ts';
import { assumeDecrypted } from '../apply/undecrypted.ts';
import { validateBundle } from '../apply/validate.ts';
import { notFound } from '../runtime/lookup.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { opening, openingsOf } from './openings.ts';

export interface WindowsRequest {
  readonly policy: string;
  /** The policies of this bundle take precedence over the stored ones. */
  readonly bundle?: LoadedBundle;
  /** A date in the policy's time zone, or an RFC 3339 time. The default is now. */
  readonly from?: string;
}

export const openingsReport = z.object({
  timeZone: z.string(),
  items: z.array(opening),
});
export type OpeningsReport = z.infer<typeof openingsReport>;

export const projectionReport = z.object({
  projection: z.unknown().optional(),
  validUntil: timestamp.optional(),
  findings: z.array(finding),
});
export type ProjectionReport = z.infer<typeof projectionReport>;

export async function listOpenings(runtime: Runtime, request: WindowsRequest, count: number): Promise<OpeningsReport> {
  const { spec, from } = await resolve(runtime, request);
  const items = [...take(openingsOf(new Calendar(spec), from), count)];
  return { timeZone: spec.timeZone ?? defaultTimeZone, items };
}

export async function projectPolicy(
  runtime: Runtime,
  request: WindowsRequest,
  to: ProjectionTarget,
): Promise<ProjectionReport> {
  const { spec, from } = await resolve(runtime, request);
  const { form, validUntil, findings } = project(spec, to, from);
  return {
    projection: form,
    validUntil: validUntil === undefined ? undefined : toTimestamp(validUntil),
    findings: [...findings],
  };
}

async function resolve(
  runtime: Runtime,
  { policy, bundle, from }: WindowsRequest,
): Promise<{ spec: MaintenancePolicySpec; from: number }> {
  const mistake = from === undefined ? undefined : moment.safeParse(from).error?.issues[0];
  if (mistake) throw new InvalidInput(`--from ${mistake.message}`);
  const policies = bundle
    ? (await validateBundle(runtime, await assumeDecrypted(runtime, bundle))).set.all(maintenancePolicyType)
    : await runtime.store.list(maintenancePolicyType);
  const names = policies.map(({ metadata }) => metadata.name);
  const spec = policies[names.indexOf(policy)]?.spec;
  if (!spec) throw notFound(maintenancePolicyType.kind, policy, names);
  const zone = new Zone(spec.timeZone ?? defaultTimeZone);
  return { spec, from: from === undefined ? runtime.clock.now() : zone.spanOf(from).start };
}
