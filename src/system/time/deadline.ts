import { formatDuration } from '../../model/values/duration.ts';
import { eventLoopMonitor } from './event-loop.ts';

/**
 * Calls back once this process has waited for `ms`. Time in which the process was busy or stopped hardly counts,
 * because a timeout for that reason says nothing about the other side. Returns a function that cancels.
 */
export function startTimeout(ms: number, callback: () => void): () => void {
  const release = eventLoopMonitor.measure();
  const end = eventLoopMonitor.readyMs() + ms;
  const check = (): void => {
    const leftMs = end - eventLoopMonitor.readyMs();
    if (leftMs > 0) timer = setTimeout(check, Math.max(leftMs, 10));
    else {
      release();
      callback();
    }
  };
  let timer = setTimeout(check, ms);
  return () => {
    clearTimeout(timer);
    release();
  };
}

/**
 * Runs `work`, and gives it a function that returns how long this process has been stalled since `work` began. A
 * request that failed across a stall may have failed only because the other side gave up waiting.
 */
export async function withStallTimer<Result>(work: (stalledMs: () => number) => Promise<Result>): Promise<Result> {
  const release = eventLoopMonitor.measure();
  const before = eventLoopMonitor.stalledMs();
  try {
    return await work(() => eventLoopMonitor.stalledMs() - before);
  } finally {
    release();
  }
}

/**
 * Runs `work` with a signal that aborts when `outer` does, or after `timeoutMs` as `startTimeout` counts it. The
 * promise rejects at that moment, even if `work` is slow to notice. Unlike AbortSignal.any, this leaves no listener on
 * a long-lived `outer`.
 */
export async function withDeadline<Result>(
  timeoutMs: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  const aborted = new Promise<never>((_, reject) => {
    controller.signal.addEventListener('abort', () => reject(controller.signal.reason));
  });
  const forward = (): void => controller.abort(outer?.reason);
  const cancel = startTimeout(timeoutMs, () =>
    controller.abort(new Error(`no answer within ${formatDuration(timeoutMs)}`)),
  );
  outer?.addEventListener('abort', forward);
  try {
    return await Promise.race([aborted, work(controller.signal)]);
  } finally {
    cancel();
    outer?.removeEventListener('abort', forward);
  }
}
