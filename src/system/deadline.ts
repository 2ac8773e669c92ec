import { formatDuration } from '../model/duration.ts';

/**
 * Runs `work` with a signal that aborts after `timeoutMs`, or with `outer`, and rejects at that moment even if
 * `work` is slow to notice. Unlike AbortSignal.any, it leaves nothing attached to a long-lived `outer`.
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
  const timer = setTimeout(
    () => controller.abort(new Error(`no answer within ${formatDuration(timeoutMs)}`)),
    timeoutMs,
  );
  outer?.addEventListener('abort', forward);
  try {
    return await Promise.race([aborted, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener('abort', forward);
  }
}
