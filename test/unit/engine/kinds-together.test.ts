// Changes that share a cluster or a stage: slots, the node lock and disruption.
import { expect, test } from 'vitest';
import { locksHeldBy } from '../../../src/engine/clusters/locks.ts';
import { controls } from '../../support/simulation/fleet/controls.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf, untilWebIsEvicted } from '../../support/simulation/fleet/scripted.ts';

test("a control plane is not upgraded while a mesh's own is starting after an upgrade", async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  await operator.edit('mesh/istio');
  await simulation.run(minutes(15));
  await operator.edit('mesh/istio');
  await simulation.run(10_000);
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(2));
  const timeOf = (write) => simulation.trace.findLast((line) => line.includes(write)).slice(6, 11);
  expect([timeOf('helm istiod-new deployed'), timeOf('upgradeControlPlane')]).toEqual(['15:00', '15:40']);
});

test('a cluster whose calls hang keeps neither a slot nor a worker from the others', async () => {
  const { simulation, operator } = await fleetOf(['c0', 'c1', 'c2'], {
    stages: { all: { maxConcurrency: 1 } },
    parallel: 1,
  });
  await simulation.run(0);
  simulation.clusters.get('c0').networkFault = { kind: 'partition', since: simulation.clock.now(), onHit() {} };
  await operator.edit('addon/base');
  await simulation.run(minutes(5));
  expect([...simulation.clusters.values()].map(({ state }) => state.releases.base?.at(-1).isHealthy)).toEqual([
    undefined,
    true,
    true,
  ]);
});

test('an addon waits for a pool that is rolling, also after a new revision has taken the upgrade over', async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  await operator.edit('addon/base');
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(7));
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(1));
  await operator.edit('addon/base');
  await simulation.run(minutes(1));
  const { pools, releases } = simulation.clusters.get('c0').state;
  expect([pools[0].state, releases.base.at(-1).chart]).toEqual(['Changing', '1.1.0']);
});

test('a cluster whose kill switch is released before it took effect waits for a slot like any other', async () => {
  const run = await fleetOf(['c0', 'c1'], { stages: { all: { maxConcurrency: 1 } } });
  const { simulation, operator } = run;
  const charts = () => [...simulation.clusters.values()].map(({ state }) => state.releases.base.at(-1).chart);
  await operator.edit('addon/base');
  await simulation.run(minutes(5));
  await operator.edit('addon/base');
  await simulation.run(0);
  expect(charts()).toEqual(['1.2.0', '1.1.0']);

  simulation.clusters.get('c1').networkFault = { kind: 'slowness', onHit() {} };
  await controls['kill switch'](run, { cluster: 'c1', count: 1 });
  await simulation.run(0);
  simulation.clusters.get('c1').networkFault = undefined;
  await operator.releaseAll();
  await simulation.run(30_000);
  expect(charts()).toEqual(['1.2.0', '1.1.0']);
  await simulation.run(minutes(1));
  expect(charts()).toEqual(['1.2.0', '1.2.0']);
});

test('an upgrade that has marks to clean up waits for the node lock', async () => {
  const { simulation, operator } = await fleetOf(['c0'], { taintEffect: 'NoSchedule' });
  const cluster = simulation.clusters.get('c0');
  // As after a lost store.
  simulation.writeRules.excuse('c0');
  cluster.editNode(cluster.state.nodes[0], { annotations: { 'sluice.dev/upgrade': 'leave' } });
  await operator.edit('taint/edge');
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(1));
  expect(simulation.referee.of('upgrade/k8s').delivery('c0').status.reason).toBe('NodeLocked');
  await simulation.run(minutes(10));
  expect(cluster.state.controlPlane.version).toBe('1.34.2');
});

test('work goes on when the change that it waits for finishes while that wait is being stored', async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  await operator.edit('mesh/istio');
  await simulation.run(90_000);
  await operator.edit('addon/base');
  await simulation.run(70_000);
  // Its upgrade and the soak after the first wave both end in 40 seconds.
  await operator.edit('addon/base');
  await simulation.run(minutes(10));
  const steps = simulation.trace.flatMap((line) => /base c0 Done|ClusterBusy|restart web/.exec(line) ?? []);
  expect(steps.slice(-3)).toEqual(['ClusterBusy', 'base c0 Done', 'restart web']);
});

test("a mesh's new revision lets the wave that is restarting arrive, before anything else disrupts the cluster", async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  await operator.edit('addon/base');
  await operator.edit('mesh/istio');
  await simulation.run(50_000);
  await operator.edit('addon/base');
  await operator.edit('mesh/istio');
  await simulation.run(minutes(2));
  const timeOf = (write) => simulation.trace.find((line) => line.includes(write)).slice(6, 11);
  expect(['restart api', 'helm istiod-new 1.2.0', 'helm base 1.2.0'].map(timeOf)).toEqual(['00:40', '01:20', '01:20']);
});

test("an addon does not get ahead of a pool's roll when their cluster comes back", async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  const cluster = simulation.clusters.get('c0');
  await operator.edit('addon/base');
  await operator.edit('upgrade/k8s');
  await simulation.runUntil(() => simulation.trace.some((line) => line.includes('upgradePool')));
  cluster.networkFault = { kind: 'expired', since: simulation.clock.now(), onHit() {} };
  await operator.edit('addon/base');
  await simulation.run(10_000);
  const reasons = () =>
    ['upgrade/k8s', 'addon/base'].map((id) => simulation.referee.of(id).delivery('c0').status.reason);
  expect(reasons()).toEqual(['Unreachable', 'Unreachable']);
  expect(locksHeldBy(simulation.referee.of('upgrade/k8s').delivery('c0').status.work)?.disruption).toBe('Nodes');
  cluster.networkFault = undefined;
  await simulation.run(30_000);
  expect(reasons()).toEqual(['RollingPool', 'ClusterBusy']);
});

test("a pool's roll keeps its slot while everything is paused", async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  await operator.edit('upgrade/k8s');
  await simulation.runUntil(() => simulation.trace.some((line) => line.includes('upgradePool')));
  await controls['pause all']({ operator });
  await simulation.run(10_000);
  const { status } = simulation.referee.of('upgrade/k8s').delivery('c0');
  expect(status).toMatchObject({ reason: 'AllPaused', work: { slot: true } });
});

test('a cancelled upgrade whose drain never ends stalls, and lets an addon pass', async () => {
  const { simulation, operator } = await fleetOf(['c0'], { blueGreenPools: ['main'] });
  await operator.edit('addon/base');
  await operator.edit('upgrade/k8s');
  await untilWebIsEvicted(simulation);
  simulation.clusters.get('c0').change(({ pods }) => Object.assign(pods.at(-1), { hasBrokenProxy: true }));
  await operator.control('cancel', { change: 'upgrade/k8s' });
  await operator.edit('addon/base');
  await simulation.run(minutes(30));
  const [upgrade, addon] = ['upgrade/k8s', 'addon/base'].map((id) => simulation.referee.of(id).delivery('c0').status);
  expect([upgrade.state, addon.state]).toEqual(['Stalled', 'Done']);
});
