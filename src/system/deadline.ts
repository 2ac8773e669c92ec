import { formatDuration } from '../model/values/duration.ts';
import { responsiveness } from './responsiveness.ts';

/**
 * Calls back once this process has waited for `ms`. Time in which it was busy or stopped hardly counts, because a
 * timeout for that reason says nothing about whoever was to answer. Returns a function that cancels.
 */
export function startTimeout(ms: number, callback: () => void): () => void {
  const release = responsiveness.use();
  const end = responsiveness.readyMs() + ms;
  const check = (): void => {
    const leftMs = end - responsiveness.readyMs();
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

/** Runs `work`, which can ask for how long this process has stalled since. The other side may have given up meanwhile. */
export async function noticingStalls<Result>(work: (stalledMs: () => number) => Promise<Result>): Promise<Result> {
  const release = responsiveness.use();
  const before = responsiveness.stalledMs();
  try {
    return await work(() => responsiveness.stalledMs() - before);
  } finally {
    release();
  }
}

/**
 * Runs `work` with a signal that aborts after `timeoutMs`, as `startTimeout` counts it, or with `outer`. It rejects
 * at that moment even if `work` is slow to notice. Unlike AbortSignal.any, it leaves nothing attached to a
 * long-lived `outer`.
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
