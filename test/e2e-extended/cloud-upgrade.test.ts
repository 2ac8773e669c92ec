import { afterAll, beforeAll, expect, test } from 'vitest';
import { cloudNames } from '../support/clouds/index.ts';
import { managedCluster, startManagedFleet } from '../support/clouds/managed-cluster.ts';
import { blueGreen, shapeOf } from '../support/nodes/upgrade.ts';

let fleet;
beforeAll(async () => {
  fleet = await startManagedFleet();
});
afterAll(() => fleet?.stop());

/** A pool's size and bounds, as each cloud keeps them. */
const scalingOf = {
  aks: ({ count, enableAutoScaling, minCount, maxCount }) => [count, enableAutoScaling, minCount, maxCount],
  gke: ({ autoscaling }) => [autoscaling?.enabled, autoscaling?.minNodeCount, autoscaling?.maxNodeCount],
  eks: ({ scalingConfig }) => scalingConfig,
};

test.for(cloudNames)('%s: a pool moves to green and back, reached by the identity in the cloud alone', async (name) => {
  const { cloud, app, space, nodes, upgradeTo, finalSoak } = await managedCluster(fleet, name);
  const state = async () => ({
    nodes: (await nodes()).map(shapeOf),
    pools: [...cloud.pools].map(([pool, fields]) => [pool, scalingOf[name](fields)]),
  });
  const original = await state();
  const blue = original.nodes.map((node) => node.name);
  upgradeTo({ nodePools: [blueGreen({ finalSoak: '1h' })] });
  const running = space.sluice('run -f fleet');
  await finalSoak(blue);

  const soaking = await state();
  const green = soaking.nodes.filter((node) => !blue.includes(node.name));
  expect(green.map(({ version }) => version.slice(0, 7))).toEqual(['v1.34.3', 'v1.34.3']);
  expect(soaking.nodes.filter(({ unschedulable }) => unschedulable).map((node) => node.name)).toEqual(blue);
  const [[, bounds]] = original.pools;
  expect(soaking.pools).toEqual([
    ['workers', expect.not.objectContaining(bounds)],
    [expect.stringMatching(/^workers-?\w{4}$/), bounds],
  ]);

  await space.expecting(0, 'rollback upgrade/kubernetes');
  expect((await running).exitCode).toBe(0);
  await expect.poll(state).toEqual(original);
  await expect.poll(() => app.serving().map((node) => blue.includes(node))).toEqual([true, true, true]);
  expect(app.least()).toBe(2);
});
