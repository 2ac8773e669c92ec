import { setImmediate } from 'node:timers/promises';

const sliceMs = 10;

/** Takes every step of a long computation, and lets timers and I/O have their turn in between. */
export async function inSlices(steps: Iterable<unknown>, signal?: AbortSignal): Promise<void> {
  let sliceEnd = performance.now() + sliceMs;
  for (const _ of steps) {
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    signal?.throwIfAborted();
    sliceEnd = performance.now() + sliceMs;
  }
}
