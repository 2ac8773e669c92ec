import { InvalidInput } from '../../../model/reporting/errors.ts';
import { rfc3339 } from '../../../model/resources/resource.ts';
import { durationArgument } from '../../../model/values/duration.ts';
import { withBackend } from '../../backends/backend.ts';
import { applyRequestOf, type FileOptions } from '../../file-options.ts';
import { failsOnBlocker, type Handler } from '../../invocation.ts';
import { print, printFindings } from '../../output.ts';
import { planMarkdown } from './plan-markdown.ts';
import { planText } from './plan-view.ts';

type Options = FileOptions & { readonly offline?: boolean; readonly now?: string; readonly assume?: string };

export const planHandler: Handler<Options> = async (invocation) => {
  const { io, options } = invocation;
  const { offline, now, assume, output } = options;
  if (now !== undefined && !rfc3339.safeParse(now).success) {
    throw new InvalidInput('--now must be a time with its offset, such as 2027-03-01T09:00:00Z');
  }
  const assumeMs = durationArgument('--assume', assume);
  const request = {
    ...(await applyRequestOf(invocation)),
    offline,
    now: now === undefined ? undefined : Date.parse(now),
    assumeMs,
  };
  const report = await withBackend(invocation, (backend) => backend.plan(request), { runsPrograms: true });
  await print(invocation, report, output === 'markdown' ? planMarkdown : planText);
  if (output === 'table') printFindings(io, report.findings);
  return failsOnBlocker(report.findings);
};
