import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../../src/model/reporting/errors.ts';
import { sandboxPaths } from '../../../src/sandbox/files.ts';
import { sandboxDown, sandboxUp } from '../../../src/sandbox/sandbox.ts';
import { simulateCloud } from './cloud.ts';
import { trialsIn } from './folder.ts';
import { isFalse, tableOf } from './table.ts';
import { ChartTrial, ownContext, plainContext } from './trial.ts';

/** Each trial has new clusters, so that no CRD, webhook or APIService of one chart is in the way of the next. */
async function inOwnSandbox(trial, { kubernetes, timeout, signal }) {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-charts-'));
  const ending = new AbortController();
  const cells = {};
  try {
    const { env } = process;
    await sandboxUp({
      env,
      signal,
      onProgress() {},
      stateDirectory: folder,
      clusters: 2,
      version: kubernetes,
      attached: true,
    });
    const sandbox = sandboxPaths(folder);
    for (const context of [ownContext, plainContext]) await simulateCloud(sandbox.kubeconfig, context, ending.signal);
    const helmProgram = env.SLUICE_HELM || join(sandbox.bin, 'helm');
    await new ChartTrial(trial, { folder, sandbox, helmProgram, timeoutSeconds: timeout, signal }).run(cells);
    return { ...trial, cells };
  } catch (error) {
    return { ...trial, cells, error: messageOf(error).replace(/\s+/g, ' ') };
  } finally {
    ending.abort();
    await sandboxDown(folder);
    await rm(folder, { recursive: true, force: true });
  }
}

/** Prints the table, and returns the exit status. After an abort, the table has the charts that were finished. */
export async function testCharts(folder, only, options) {
  const { trials, unreadable } = await trialsIn(folder, only);
  const finished = await pLimit(options.parallel).map(trials, async (trial) => {
    if (options.signal.aborted) return [];
    const start = Date.now();
    const result = await inOwnSandbox(trial, options);
    if (options.signal.aborted) return [];
    const marks = Object.values(result.cells).map(({ mark }) => mark);
    const seconds = Math.round((Date.now() - start) / 1000);
    console.error(
      `${trial.name} ${trial.from.version}, in ${seconds} s: ${[...marks, result.error ?? []].flat().join(', ')}`,
    );
    return [result];
  });
  const results = finished.flat();
  console.log([tableOf(results), ...unreadable.map((each) => `- ${each}`)].join('\n'));
  if (options.signal.aborted) return 130;
  if (results.some(isFalse)) return 1;
  return unreadable.length > 0 || results.some(({ error }) => error) ? 2 : 0;
}
