import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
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
