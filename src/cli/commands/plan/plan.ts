import { InvalidInput } from '../../../model/reporting/errors.ts';
import { rfc3339 } from '../../../model/resources/resource.ts';
import { durationArgument } from '../../../model/values/duration.ts';
import { withBackend } from '../../backends/backend.ts';
import { applyRequestOf, type FileOptions } from '../../file-options.ts';
import { failsOnBlocker, type Handler } from '../../invocation.ts';
import { printReview } from './print.ts';
import { reviewOfPlan } from './review.ts';

type Options = FileOptions & {
  readonly full?: boolean;
  readonly offline?: boolean;
  readonly now?: string;
  readonly assume?: string;
};

export const planHandler: Handler<Options> = async (invocation) => {
  const { full, offline, now, assume } = invocation.options;
  if (now !== undefined && !rfc3339.safeParse(now).success) {
    throw new InvalidInput('--now must be a time with its offset, such as 2027-03-01T09:00:00Z');
  }
  const assumeMs = durationArgument('--assume', assume);
  const request = {
    ...(await applyRequestOf(invocation)),
    full,
    offline,
    now: now === undefined ? undefined : Date.parse(now),
    assumeMs,
  };
  const report = await withBackend(invocation, (backend) => backend.plan(request), { runsPrograms: true });
  await printReview(invocation, 'plan', report, reviewOfPlan);
  return failsOnBlocker(report.findings);
};
