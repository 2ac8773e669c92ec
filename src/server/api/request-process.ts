import { join } from 'node:path';
import pLimit from 'p-limit';
import type { PlanReport } from '../../model/reporting/report.ts';
import { formatDuration } from '../../model/values/duration.ts';
import { type OutdatedReport, outdated, outdatedRequest } from '../../operations/outdated/outdated.ts';
import { type DiffReport, diffRequest, diffSealed } from '../../operations/plan/diff.ts';
import { previewResumption, type ResumptionReport } from '../../operations/plan/resumption.ts';
import { planSealed, sealedPlanRequest } from '../../operations/plan/sealed.ts';
import { refuseSwitches } from '../../operations/runtime/access.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import { inScratchFolder } from '../../system/files/state-directory.ts';
import { packageRoot } from '../../system/process/package.ts';
import { type ProgramOptions, runProgram } from '../../system/process/programs.ts';
import { type Failure, HttpError } from './errors.ts';
import { limits } from './limits.ts';
import { parseRawBody, validatorOf } from './validation.ts';

/**
 * These operations copy the whole fleet, and a plan evaluates expressions that its sender wrote. Either could block the
 * driving process, including the renewal of its lease. So each runs in a process of its own, which can be killed.
 */
interface Results {
  plan: PlanReport;
  diff: DiffReport;
  resumption: ResumptionReport;
  outdated: OutdatedReport;
}

type Name = keyof Results;

/** The input of a plan is the request's body, that of a resumption the cluster's name, and that of the others their query. */
export type RequestRunner = <Of extends Name>(runtime: Runtime, name: Of, input: Uint8Array) => Promise<Results[Of]>;

const byName: { [Of in Name]: (runtime: Runtime, input: Uint8Array) => Promise<Results[Of]> } = {
  async plan(runtime, input) {
    const body = parseRawBody(input);
    refuseSwitches(runtime, body);
    const checked = validatorOf(sealedPlanRequest)(body);
    if ('error' in checked) throw checked.error;
    return planSealed(runtime, checked.value);
  },
  diff: (runtime, input) => diffSealed(runtime, diffRequest.parse(parseRawBody(input))),
  resumption: (runtime, input) => previewResumption(runtime, new TextDecoder().decode(input)),
  outdated: (runtime, input) => outdated(runtime, outdatedRequest.parse(parseRawBody(input))),
};

export const inThisProcess: RequestRunner = (runtime, name, input) => byName[name](runtime, input);

/** Where the state is, in the form of the command line's global flags. */
export interface StateLocation {
  readonly state: string;
  readonly hub?: string;
  readonly kubeconfig: string;
}

/** What src/cli/request-process.ts reads from the first line of its standard input. The rest is the input. */
export interface ProcessRequest extends Pick<Runtime, 'actor' | 'grant'> {
  readonly location: StateLocation;
  readonly name: Name;
  readonly helmMebibytes: number;
}

export type ProcessAnswer<Result = unknown> = { result: Result } | { failure: Failure };

/** Runs the process with a temporary folder of its own, since it cannot remove its files if it dies at its limit. */
async function runProcess(scratch: string, options: ProgramOptions & { mebibytes: number }) {
  const args = [
    ...process.execArgv,
    // The memory limit also covers buffers. V8 gets a lower one, so that it collects garbage in time.
    `--max-old-space-size=${Math.floor(options.mebibytes * 0.75)}`,
    join(packageRoot, 'dist', 'request-process.js'),
  ];
  return inScratchFolder(scratch, 'request', (folder) =>
    runProgram(process.execPath, args, { ...options, env: { ...options.env, TMPDIR: folder } }),
  );
}

/**
 * These are the messages of V8, a Buffer and C++. Where Node leaves an allocation unchecked, it dies of a silent
 * SIGSEGV.
 */
const outOfMemory = /out of memory|allocation failed|Fatal process OOM|bad_alloc/i;

/** Returns the memory for the one helm process that a request runs at a time, in addition to the request's own. */
export const helmShareOf = (mebibytes: number): number => Math.floor(mebibytes / 2);

export function inOwnProcess(location: StateLocation, mebibytes: number = limits.planMebibytes): RequestRunner {
  // An operator's preview does not wait behind the plans of viewers.
  const plans = pLimit(limits.plansAtOnce);
  const queues = { plan: plans, diff: plans, outdated: plans, resumption: pLimit(limits.resumptionsAtOnce) };
  const helmMebibytes = helmShareOf(mebibytes);
  return async <Of extends Name>({ actor, grant, scratch, env, signal }: Runtime, name: Of, input: Uint8Array) => {
    if (queues[name].pendingCount >= limits.plansWaiting)
      throw new HttpError(
        'TooManyRequests',
        `the server is busy, with ${limits.plansWaiting} such requests waiting already; try again later`,
      );
    const firstLine = `${JSON.stringify({ location, actor, grant, name, helmMebibytes } satisfies ProcessRequest)}\n`;
    const run = { env, timeoutMs: limits.planMs, graceMs: 5000, mebibytes, signal };
    const ended = await queues[name](() =>
      runProcess(scratch, { ...run, input: Buffer.concat([Buffer.from(firstLine), input]) }),
    );
    const { failed, timedOut, stdout, stderr } = ended;
    if (timedOut)
      throw new HttpError('Unavailable', `the request did not finish within ${formatDuration(limits.planMs)}`);
    if (failed && (outOfMemory.test(stderr) || ended.signal === 'SIGSEGV'))
      throw new HttpError(
        'TooLarge',
        `the request needs more than the ${mebibytes} MiB of memory that this server allows; raise --plan-memory of sluice serve, or run the command with --state or --hub`,
      );
    if (failed) throw new Error(`the process for the ${name} request failed: ${stderr.slice(-2000)}`);
    const answer: ProcessAnswer<Results[Of]> = JSON.parse(stdout);
    if ('result' in answer) return answer.result;
    throw new HttpError(answer.failure.code, answer.failure.message, answer.failure.problems);
  };
}
