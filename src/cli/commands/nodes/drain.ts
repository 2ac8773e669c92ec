import { InvalidInput } from '../../../model/reporting/errors.ts';
import { durationArgument } from '../../../model/values/duration.ts';
import { type DrainReport, type DrainRequest, drain } from '../../../operations/nodes/drain.ts';
import { type ExitStatus, exitStatus, type Handler, variadic } from '../../invocation.ts';
import { LiveRegion } from '../../live-region.ts';
import { plain, print, printFindings } from '../../output.ts';
import { withRuntime } from '../../runtime.ts';
import { DrainLog, drainText } from './drain-view.ts';

const actions = { stop: 'Stop', evict: 'Evict', delete: 'Delete' } as const;

interface Flags {
  readonly context?: string;
  readonly selector?: string;
  readonly podSelector?: string;
  readonly ignoreDaemonsets?: boolean;
  readonly deleteEmptydirData?: boolean;
  readonly force?: boolean;
  readonly disableEviction?: boolean;
  readonly gracePeriod?: number;
  readonly skipWaitForDeleteTimeout?: number;
  readonly timeout?: string;
  readonly afterTimeout: keyof typeof actions;
  readonly dryRun?: boolean;
}

/** As in kubectl, a timeout of zero means no timeout. */
function optionsOf(flags: Flags): DrainRequest['options'] {
  const timeoutMs = (flags.timeout !== '0' && durationArgument('--timeout', flags.timeout)) || undefined;
  if (!timeoutMs && flags.afterTimeout !== 'stop') throw new InvalidInput('--after-timeout needs a --timeout');
  return {
    ignoreDaemonSets: flags.ignoreDaemonsets,
    deleteEmptyDirData: flags.deleteEmptydirData,
    force: flags.force,
    disableEviction: flags.disableEviction,
    skipWaitForDeleteMs: 1000 * Math.max(flags.skipWaitForDeleteTimeout ?? 0, 0),
    timeoutMs,
    afterTimeout: actions[flags.afterTimeout],
  };
}

function statusOf({ nodes }: DrainReport): ExitStatus {
  if (nodes.some(({ state }) => state === 'Blocked')) return exitStatus.failed;
  return nodes.some(({ state }) => state === 'TimedOut') ? exitStatus.waiting : exitStatus.fine;
}

export const drainHandler: Handler<Flags> = async (invocation) => {
  const { io, options: flags } = invocation;
  const { context, selector, podSelector, gracePeriod = -1, dryRun } = flags;
  const live = new LiveRegion(io);
  const log = new DrainLog();
  const request: DrainRequest = {
    context,
    selector,
    podSelector,
    dryRun,
    names: variadic(invocation),
    options: optionsOf(flags),
    gracePeriodSeconds: gracePeriod < 0 ? undefined : gracePeriod,
    onFindings: (findings) => printFindings(io, findings),
    onPlan: (plan) => live.write(log.newLines(plan)),
    onOutage: (message) => live.write(`${plain(message)}; trying again\n`),
  };
  live.show(() => log.currentState());
  const report = await withRuntime(invocation, { creates: false }, (runtime) => drain(runtime, request)).finally(() =>
    live.stop(),
  );
  await print(invocation, report, () => drainText(report, { dryRun }));
  return statusOf(report);
};
