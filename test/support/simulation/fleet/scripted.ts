// These helpers let a test script its own events on the fleet simulation, in place of a generated scenario.
import { onTestFinished } from 'vitest';
import { begin } from './play.ts';

export async function fleetOf(names, fields = {}) {
  const clusters = names.map((name) => ({ name, stage: 'all', region: 'east' }));
  const plain = { clusters, stages: { all: {} }, travel: {}, startMinute: 0, exclusionMinute: 0, parallel: 4 };
  const run = await begin({ ...plain, blueGreenPools: [], ...fields });
  onTestFinished(() => run.simulation.close());
  await run.operator.applyAll();
  return run;
}

export const breakBatch = ({ pods }) =>
  Object.assign(
    pods.find(({ app }) => app === 'batch'),
    { hasBrokenProxy: true },
  );

/** Runs until a pod of `web` is evicted, in steps that are shorter than a pod takes to start. */
export const untilWebIsEvicted = (simulation) =>
  simulation.runUntil(() => simulation.trace.some((line) => line.includes('evict web')), 10_000);
