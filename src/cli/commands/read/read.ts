import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { AuditRequest } from '../../../operations/status/history.ts';
import { withBackend } from '../../backends/backend.ts';
import type { Handler, Invocation } from '../../invocation.ts';
import { print, printFindings } from '../../output.ts';
import { missingState } from '../../runtime.ts';
import { resourcesText } from './get-view.ts';
import { historyText } from './history-view.ts';
import { statusText, whyText } from './status-view.ts';
import { treeText } from './tree-view.ts';

/** Parses the arguments `addon policy` and `addon/policy` alike. */
export function kindAndName({ args: [first = '', second] }: Invocation): { kind: string; name?: string } {
  const [kind = '', ...rest] = first.split('/');
  if (rest.length > 0 && second !== undefined)
    throw new InvalidInput(`"${first} ${second}" has two names; write KIND NAME or KIND/NAME`);
  return { kind, name: rest.length > 0 ? rest.join('/') : second };
}

export const treeHandler: Handler<{ fleet?: string }> = async (invocation) => {
  const report = await withBackend(invocation, (backend) => backend.tree(invocation.options.fleet));
  await print(invocation, report, treeText);
};

function warnIfStale({ io, options }: Invocation, { stale }: { stale?: boolean }): void {
  if (stale && options.output === 'table')
    io.stderr.write('note: no controller is running, so states and health are as last seen, and may be out of date\n');
}

export const statusHandler: Handler<{ fleet?: string }> = async (invocation) => {
  const report = await withBackend(invocation, (backend) =>
    backend.status(invocation.args[0], invocation.options.fleet),
  );
  await print(invocation, report, (_, paint) => statusText(report, paint, Date.now()));
  if (invocation.options.output === 'table') printFindings(invocation.io, report.findings);
  if (report.rollouts.length > 0) warnIfStale(invocation, report);
  const missing = report.rollouts.length === 0 && (await missingState(invocation));
  if (missing) invocation.io.stderr.write(`warning: ${missing}\n`);
};

export const whyHandler: Handler = async (invocation) => {
  const report = await withBackend(invocation, (backend) => backend.why(invocation.args[0] ?? ''));
  await print(invocation, report, (_, paint) => whyText(report, paint, Date.now()));
  if (report.changes.length > 0) warnIfStale(invocation, report);
};

export const historyHandler: Handler<Omit<AuditRequest, 'change' | 'object'>> = async (invocation) => {
  const { cluster, actor, since, until, limit, all = cluster !== undefined } = invocation.options;
  const request = { change: invocation.args[0], cluster, actor, since, until, all, limit };
  const report = await withBackend(invocation, (backend) => backend.history(request));
  await print(invocation, report, (shown, paint) => historyText(shown, paint, request));
};

export const getHandler: Handler<{ selector?: string; fleet?: string }> = async (invocation) => {
  const { selector, fleet } = invocation.options;
  const request = { ...kindAndName(invocation), selector, fleet };
  const { kind, items } = await withBackend(invocation, (backend) => backend.getResources(request));
  const result = (request.name !== undefined && items[0]) || { apiVersion: 'v1', kind: 'List', items };
  if (items.length === 0 && invocation.options.output === 'table') invocation.io.stderr.write(`No ${kind} found.\n`);
  else await print(invocation, result, () => resourcesText(items));
};
