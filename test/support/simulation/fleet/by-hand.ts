// The simulation's clusters and real kinds of change, for a test that plays one story in place of a generated one.
import { onTestFinished } from 'vitest';
import { begin } from './play.ts';

export async function fleetOf(names, fields = {}) {
  const clusters = names.map((name) => ({ name, stage: 'all', region: 'east' }));
  const plain = { clusters, stages: { all: {} }, travel: {}, startMinute: 0, exclusionMinute: 0, maxActions: 4 };
  const run = await begin({ ...plain, blueGreenPools: [], ...fields });
  onTestFinished(() => run.world.close());
  await run.operator.applyAll();
  return run;
}

export const breakBatch = ({ pods }) =>
  Object.assign(
    pods.find(({ app }) => app === 'batch'),
    { hasBrokenProxy: true },
  );

/** In steps that are shorter than a pod takes to start. */
export const untilWebIsEvicted = (world) =>
  world.runUntil(() => world.trace.some((line) => line.includes('evict web')), 10_000);
