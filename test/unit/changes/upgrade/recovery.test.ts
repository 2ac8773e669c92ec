// An upgrade that is fixed, retried or taken over, on simulated clusters.
import { expect, test } from 'vitest';
import { storeFaults } from '../../../support/simulation/fleet/faults/state.ts';
import { minutes } from '../../../support/simulation/fleet/files.ts';
import { breakBatch, fleetOf, untilWebIsEvicted } from '../../../support/simulation/fleet/scripted.ts';

test('the fix of a halted upgrade takes back the green pool that breaks a workload, and goes on', async () => {
  const travel = { 'upgrade/k8s': { onFailure: 'Halt' } };
  const { simulation, operator } = await fleetOf(['c0'], { blueGreenPools: ['main', 'edge'], travel });
  const { state } = simulation.clusters.get('c0');
  const pools = () => state.pools.map(({ logicalName, version }) => `${logicalName} ${version}`).sort();
  await operator.edit('upgrade/k8s', 'broken');
  await simulation.run(minutes(30));
  expect(simulation.referee.get('ClusterUpgrade', 'k8s').status.state).toBe('Halted');
  expect(pools()).toEqual(['edge 1.33.4', 'edge 1.34.3', 'main 1.33.4', 'main 1.34.3']);

  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(60));
  expect(pools()).toEqual(['edge 1.34.4', 'main 1.34.4']);
  expect(state.pods.filter(({ isReady }) => !isReady)).toEqual([]);
});

test('the fix of an upgrade is delivered, even if a workload still ails once the pool before it is taken back', async () => {
  const travel = { 'upgrade/k8s': { onFailure: 'Halt' } };
  const { simulation, operator } = await fleetOf(['c0'], { blueGreenPools: ['main', 'edge'], travel });
  const cluster = simulation.clusters.get('c0');
  await operator.edit('upgrade/k8s', 'broken');
  await simulation.run(minutes(30));
  await operator.edit('upgrade/k8s');
  await simulation.runUntil(() => simulation.trace.some((line) => line.includes('deletePool')));
  cluster.change(breakBatch);
  await simulation.run(minutes(90));
  expect(cluster.state.pools.map(({ version }) => version)).toEqual(['1.34.4', '1.34.4']);
});

test('a retry of an upgrade is not excused the harm of its first attempt', async () => {
  const { simulation, operator } = await fleetOf(['c0'], { travel: { 'upgrade/k8s': { onFailure: 'Halt' } } });
  const { state } = simulation.clusters.get('c0');
  await operator.edit('upgrade/k8s');
  await simulation.runUntil(() => simulation.trace.some((line) => line.includes('upgradeControlPlane')));
  simulation.clusters.get('c0').change(breakBatch);
  await simulation.run(minutes(30));
  await operator.control('retry', { change: 'upgrade/k8s' });
  await simulation.run(minutes(60));
  expect(state.pools.map(({ version }) => version)).toEqual(['1.33.4', '1.33.4']);
  expect(simulation.referee.of('upgrade/k8s').delivery('c0').status).toMatchObject({
    wanted: { attempt: 1 },
    reason: 'WorkloadUnhealthy',
  });
});

test('an upgrade whose records are lost while blue is being deleted leaves blue closed, and waits for it', async () => {
  const { simulation, operator } = await fleetOf(['c0'], { blueGreenPools: ['main'] });
  await operator.edit('upgrade/k8s');
  const [blue] = simulation.clusters.get('c0').state.pools;
  await untilWebIsEvicted(simulation);
  await simulation.runUntil(() => blue.state === 'Deleting', 10_000);
  expect(blue.state).toBe('Deleting');
  await storeFaults['a lost store']({ simulation, operator }, { struck() {} });
  const since = simulation.trace.length;
  await simulation.run(0);
  expect(simulation.referee.of('upgrade/k8s').delivery('c0').status.state).toBe('Working');
  await simulation.run(minutes(30));
  expect(simulation.trace.slice(since).filter((line) => line.includes('edit main-'))).toEqual([]);
  expect(simulation.referee.of('upgrade/k8s').delivery('c0').status.state).toBe('Done');
});

test("an upgrade's new revision waits for the replacements of the pods that the one before it evicted", async () => {
  const { simulation, operator } = await fleetOf(['c0'], { blueGreenPools: ['main'] });
  await operator.edit('upgrade/k8s');
  await untilWebIsEvicted(simulation);
  await operator.edit('upgrade/k8s');
  await simulation.run(1000);
  const { status } = simulation.referee.of('upgrade/k8s').delivery('c0');
  expect(status).toMatchObject({ wanted: { revision: 2 }, reason: 'Draining' });
});

async function whileGreenIsMade() {
  const run = await fleetOf(['c0'], { blueGreenPools: ['main'] });
  const { state } = run.simulation.clusters.get('c0');
  await run.operator.edit('upgrade/k8s');
  await run.simulation.runUntil(() => state.pools.some(({ replaces }) => replaces), 10_000);
  const main = () => state.pools.filter(({ logicalName }) => logicalName === 'main');
  expect(main().map(({ autoscaling }) => autoscaling)).toEqual([undefined, undefined]);
  return { ...run, main };
}

test.each([
  ['the store is lost', (run) => storeFaults['a lost store'](run, { struck() {} })],
  // An earlier release froze a pool without recording its bounds there.
  ['only the store has them', ({ main }) => delete main()[0].savedAutoscaling],
])("green gets blue's bounds if %s while green is being made", async (_, happen) => {
  const run = await whileGreenIsMade();
  await happen(run);
  await run.simulation.run(minutes(90));
  expect(run.main()).toMatchObject([{ version: '1.34.2', autoscaling: { min: 1, max: 4 } }]);
});

test('a pool that a lost upgrade left frozen gets its bounds back when it is rolled instead', async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  const [pool] = simulation.clusters.get('c0').state.pools;
  Object.assign(pool, { autoscaling: undefined, savedAutoscaling: { min: 2, max: 7 } });
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(90));
  expect(pool).toMatchObject({ version: '1.34.2', autoscaling: { min: 2, max: 7 }, savedAutoscaling: undefined });
});
