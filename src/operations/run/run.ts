import type { Controller } from '../../controller/controller.ts';
import type { Outlook } from '../../engine/status/outlook.ts';
import type { StatusReport } from '../../model/reporting/report.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { setAnnotation } from '../../model/resources/metadata.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { statusReportOf } from '../status/status.ts';
import { type DriveRequest, drive } from './drive.ts';

export interface RunRequest extends Omit<DriveRequest, 'readsSources'> {
  readonly timeoutMs?: number;
  /** `snapshot` returns the status at the moment it is called. */
  onStart?(snapshot: () => StatusReport): void;
}

export type RunOutcome = 'done' | 'failed' | 'waiting' | 'timeout' | 'interrupted';

/** How long a run waits for something that may clear by itself, such as a cluster that does not answer. */
const maxStuckMs = 15_000;

/** How long a run that has ended still tries to deliver its notifications. */
const notifyGraceMs = 5000;

/** Drives until nothing more will happen without a person. However it ends, the next run resumes from there. */
export function run(runtime: Runtime, request: RunRequest): Promise<{ ending: RunOutcome; report: StatusReport }> {
  const { clock } = runtime;
  const readsSources = request.only === undefined ? 'Once' : undefined;
  return drive(runtime, { ...request, readsSources }, async (controller, signal, changes) => {
    const { cache } = controller;
    const views = () => changes?.map((id) => cache.view(id)).filter(({ change }) => change);
    const snapshot = (): StatusReport => statusReportOf(cache, clock.now(), { only: views() });
    request.onStart?.(snapshot);
    const ending = await waitForOutcome(controller, { clock, signal, changes, timeoutMs: request.timeoutMs });
    const report = snapshot();
    if (ending !== 'interrupted') await controller.drain(notifyGraceMs, signal);
    // A halt is reported in place of a timeout, even if another change was still under way.
    const hasHalted = report.rollouts.some(({ state, reason }) => state === 'Halted' || reason === 'TooManyFailures');
    const owners = views()?.map(({ change }) => change?.metadata.annotations?.[setAnnotation]);
    const sources = cache.sources().filter(({ metadata }) => owners?.includes(metadata.name) ?? true);
    const isUnread = readsSources && sources.some(({ status }) => status?.state === 'Failing');
    const hasFailed = (ending === 'timeout' && hasHalted) || (ending !== 'interrupted' && isUnread);
    return { ending: hasFailed ? 'failed' : ending, report };
  });
}

function waitForOutcome(
  controller: Controller,
  {
    clock,
    signal,
    timeoutMs,
    changes,
  }: { clock: Clock; signal: AbortSignal; timeoutMs?: number; changes?: readonly ChangeId[] },
): Promise<RunOutcome> {
  const cleanUps: (() => void)[] = [];
  return new Promise<RunOutcome>((resolve) => {
    const stuckTimer = new StuckTimer(clock, () => check());
    const check = (): void => {
      const outlook = controller.outlook(changes);
      if (stuckTimer.endsOn(outlook, controller.idle))
        resolve(outlook === 'done' || outlook === 'failed' ? outlook : 'waiting');
    };
    if (signal.aborted) resolve('interrupted');
    signal.addEventListener('abort', () => resolve('interrupted'), { once: true });
    cleanUps.push(controller.onIdle(check), () => stuckTimer.reset());
    if (timeoutMs !== undefined) cleanUps.push(clock.at(clock.now() + timeoutMs, () => resolve('timeout')));
  }).finally(() => {
    for (const cleanUp of cleanUps) cleanUp();
  });
}

/** Measures how long the outlook has been "stuck". Retries during that time do not restart the timer. */
class StuckTimer {
  readonly #clock: Clock;
  readonly #onEnd: () => void;
  #wait: { until: number; cancel(): void } | undefined;

  constructor(clock: Clock, onEnd: () => void) {
    this.#clock = clock;
    this.#onEnd = onEnd;
  }

  endsOn(outlook: Outlook, isIdle: boolean): boolean {
    if (outlook === 'moving') {
      if (isIdle) this.reset();
      return false;
    }
    if (outlook !== 'stuck') return true;
    const until = this.#clock.now() + maxStuckMs;
    this.#wait ??= { until, cancel: this.#clock.at(until, this.#onEnd) };
    return this.#clock.now() >= this.#wait.until;
  }

  reset(): void {
    this.#wait?.cancel();
    this.#wait = undefined;
  }
}
