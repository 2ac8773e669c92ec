import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { durationArgument } from '../../model/duration.ts';
import { InvalidInput } from '../../model/errors.ts';
import { rfc3339 } from '../../model/resource.ts';
import { plan as makePlan } from '../../operations/plan.ts';
import { exitStatus, type Handler } from '../invocation.ts';
import { print, printFindings } from '../output.ts';
import { withRuntime } from '../runtime.ts';
import { planMarkdown, planText } from '../views/plan.ts';
import { applyRequestOf, type FileOptions } from './files.ts';

type Options = FileOptions & { readonly offline?: boolean; readonly now?: string; readonly assume?: string };

export const plan: Handler<Options> = async (invocation) => {
  const { io, options } = invocation;
  const { offline, now, assume, output } = options;
  if (now !== undefined && !rfc3339.safeParse(now).success) {
    throw new InvalidInput('--now must be a time with its offset, such as 2027-03-01T09:00:00Z');
  }
  const request = {
    ...applyRequestOf(invocation),
    offline,
    now: now === undefined ? undefined : Date.parse(now),
    assumeMs: durationArgument('--assume', assume),
  };
  // Not in the state directory, which a plan must not even create.
  const scratch = await mkdtemp(join(tmpdir(), 'sluice-plan-'));
  const report = await withRuntime(invocation, { creates: false }, (runtime) =>
    makePlan({ ...runtime, scratch }, request),
  ).finally(() => rm(scratch, { recursive: true, force: true }));
  await print(invocation, report, output === 'markdown' ? planMarkdown : planText);
  if (output === 'table') printFindings(io, report.findings);
  return report.findings.some(({ severity }) => severity === 'Blocker') ? exitStatus.failed : exitStatus.fine;
};
