import { setImmediate } from 'node:timers/promises';

const sliceMs = 10;

/** Runs every step of a long computation, and yields to the event loop every 10 ms so that timers and I/O go on. */
export async function inSlices(steps: Iterable<unknown>, signal?: AbortSignal): Promise<void> {
  let sliceEnd = performance.now() + sliceMs;
  for (const _ of steps) {
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    signal?.throwIfAborted();
    sliceEnd = performance.now() + sliceMs;
  }
}
