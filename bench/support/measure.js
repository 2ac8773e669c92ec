import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const seconds = (ms) => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;

export const mebibytes = (bytes) => `${Math.round(bytes / 2 ** 20).toLocaleString('en')} MiB`;

export const residentBytes = async (pid) =>
  1024 * Number((await execa('ps', ['-o', 'rss=', '-p', String(pid)])).stdout);

/** Prints a result, and fails the benchmark if it misses its target. */
export function report(line, isMet) {
  console.log(`${isMet ? 'ok    ' : 'MISSED'} ${line}`);
  if (!isMet) process.exitCode = 1;
}

export const reportAtMost = (most, ratio, line) =>
  report(`${line}: ${ratio.toFixed(1)} times (at most ${most})`, ratio <= most);

export const reportAtLeast = (least, ratio, line) =>
  report(`${line}: ${ratio.toFixed(1)} times as fast (at least ${least})`, ratio >= least);

export async function inTemporaryFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Polls until `holds` resolves to true. `what` names what is awaited, for the error when the time runs out. */
export async function until(what, holds, { intervalMs = 100, timeoutMs = 120_000 } = {}) {
  const deadline = performance.now() + timeoutMs;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what} after ${seconds(timeoutMs)}`);
    await sleep(intervalMs);
  }
}

/** Returns the samples of one metric in Prometheus's text format. */
export const samplesIn = (text, metric) =>
  [...text.matchAll(new RegExp(`^${metric}(?:{(.*)})? (\\S+)$`, 'gm'))].map(([, labels = '', value]) => ({
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, each]) => [name, each])),
    value: Number(value),
  }));
