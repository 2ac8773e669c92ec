import { parseChangeId } from '../../../changes/kind.ts';
import { InvalidInput, messageOf } from '../../../model/reporting/errors.ts';
import type { StatusReport } from '../../../model/reporting/report.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import { durationArgument } from '../../../model/values/duration.ts';
import { apply } from '../../../operations/apply/apply.ts';
import { type RunOutcome, run } from '../../../operations/run/run.ts';
import { type Runtime, readCache, viewOf } from '../../../operations/runtime/runtime.ts';
import { applyRequestOf, type FileOptions } from '../../file-options.ts';
import { type ExitStatus, exitStatus, type Handler, type Invocation, variadic } from '../../invocation.ts';
import { LiveRegion } from '../../live-region.ts';
import { painterFor, plain, print, printFindings } from '../../output.ts';
import { atomically, missingState, withRuntime } from '../../runtime.ts';
import { eventLine } from '../read/history-view.ts';
import { briefStatusText } from '../read/status-view.ts';
import { appliedText, removalsText } from './apply-view.ts';
import { isWork, runText } from './run-view.ts';

type Options = FileOptions & { readonly timeout?: string; readonly parallel: number; readonly onlyApplied?: boolean };

const outcomes: Record<RunOutcome, { status: ExitStatus; message?: string }> = {
  done: { status: exitStatus.fine },
  failed: { status: exitStatus.failed, message: 'Stopped because of the failure shown above.' },
  waiting: {
    status: exitStatus.waiting,
    message: 'Stopped because rollouts are waiting, as shown above. Once that is resolved, continue with: sluice run',
  },
  timeout: { status: exitStatus.waiting, message: 'Stopped because --timeout has passed. To continue: sluice run' },
  interrupted: { status: exitStatus.interrupted, message: 'Interrupted. To continue: sluice run' },
};

export const runHandler: Handler<Options> = async (invocation) => {
  const { io, options } = invocation;
  const named = variadic(invocation);
  const { timeout, filename, set, prune, onlyApplied } = options;
  const timeoutMs = durationArgument('--timeout', timeout);
  if (!filename && (set || prune)) throw new InvalidInput('--set and --prune apply to files; name them with -f');
  if (!filename && onlyApplied) throw new InvalidInput('--only-applied applies to files; name them with -f');
  const stray = filename && named.find((each) => /\.(ya?ml|json)$/.test(each));
  if (stray)
    throw new InvalidInput(`"${stray}" does not name a change; give each file its own -f, or name their folder`);
  const missing = !filename && (await missingState(invocation));
  if (missing) throw new InvalidInput(missing);
  const live = new LiveRegion(io);
  const touched = new Set<string>();
  let applied: ChangeId[] = [];
  const { ending, report } = await withRuntime(invocation, { creates: true }, (runtime) => {
    for (const id of named) parseChangeId(runtime.kinds, id);
    const prepare = async (): Promise<void> => {
      applied = await applyFirst(runtime, invocation);
    };
    const selectChanges = async () => [
      ...new Set([...(await requireChanges(runtime, named)), ...(onlyApplied ? applied : [])]),
    ];
    return run(runtime, {
      timeoutMs,
      parallel: options.parallel,
      prepare: filename && prepare,
      selectChanges: named.length > 0 || onlyApplied ? selectChanges : undefined,
      onStart: (snapshot) => live.show(() => progressText(snapshot(), touched, live, invocation)),
      onEvent(event) {
        if (isWork(event)) touched.add(event.object);
        if (!live.isShown) live.write(eventLine(event));
      },
      onError: (subject, error) => live.write(`warning: ${subject}: ${plain(messageOf(error))}\n`),
    });
  }).finally(() => live.stop());
  await print(invocation, report, (_, paint) => runText(report, touched, paint, Date.now()));
  printFindings(io, report.findings);
  const { status, message } = outcomes[ending];
  if (message) io.stderr.write(`${message}\n`);
  return status;
};

async function requireChanges(runtime: Runtime, ids: readonly ChangeId[]): Promise<ChangeId[]> {
  const cache = await readCache(runtime, 'none');
  return ids.map((id) => viewOf(runtime, cache, id).id);
}

/** Applies the files. Returns the changes that they have, and those that were pruned. */
async function applyFirst(runtime: Runtime, invocation: Invocation<Options>): Promise<ChangeId[]> {
  const request = await applyRequestOf(invocation);
  const { resources, findings, removals } = await atomically(runtime, () => apply(runtime, request));
  invocation.io.stderr.write(
    appliedText(resources.filter(({ result }) => result !== 'unchanged')) + removalsText(removals),
  );
  printFindings(invocation.io, findings);
  return resources.flatMap(({ kind, name }) =>
    runtime.kinds.filter(({ type }) => type.kind === kind).map(({ prefix }) => `${prefix}/${name}`),
  );
}

function progressText(
  report: StatusReport,
  touched: ReadonlySet<string>,
  live: LiveRegion,
  { io }: Invocation,
): string {
  const paint = painterFor(io.stderr, io.env);
  const whole = runText(report, touched, paint, Date.now());
  return whole.split('\n').length <= live.height ? whole : briefStatusText(report, paint, Date.now());
}
