// The real kinds of change on simulated clusters.
import { expect, onTestFinished, test } from 'vitest';
import { claimOf } from '../../../src/engine/occupancy.ts';
import { enableAddon } from '../../../src/operations/controls/cluster.ts';
import { deleteResource } from '../../../src/operations/delete.ts';
import { controls } from '../../support/simulation/fleet/controls.ts';
import { storeTrouble } from '../../support/simulation/fleet/faults/state.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { begin } from '../../support/simulation/fleet/play.ts';
import { Fault } from '../../support/simulation/fleet/traps.ts';

async function fleetOf(names, fields = {}) {
  const clusters = names.map((name) => ({ name, stage: 'all', region: 'east' }));
  const plain = { clusters, stages: { all: {} }, travel: {}, startMinute: 0, exclusionMinute: 0, maxActions: 4 };
  const run = await begin({ ...plain, blueGreenPools: [], ...fields });
  onTestFinished(() => run.world.close());
  await run.operator.applyAll();
  return run;
}

const breakBatch = ({ pods }) =>
  Object.assign(
    pods.find(({ app }) => app === 'batch'),
    { hasBrokenProxy: true },
  );

/** In steps that are shorter than a pod takes to start. */
const untilWebIsEvicted = (world) =>
  world.runUntil(() => world.trace.some((line) => line.includes('evict web')), 10_000);

test("a control plane is not upgraded while a mesh's own is starting after an upgrade", async () => {
  const { world, operator } = await fleetOf(['c0']);
  await operator.edit('mesh/istio');
  await world.run(minutes(15));
  await operator.edit('mesh/istio');
  await world.run(10_000);
  await operator.edit('upgrade/k8s');
  await world.run(minutes(2));
  const timeOf = (write) => world.trace.findLast((line) => line.includes(write)).slice(6, 11);
  expect([timeOf('helm istiod-new deployed'), timeOf('upgradeControlPlane')]).toEqual(['15:00', '15:40']);
});

test('the fix of a halted upgrade takes back the green pool that breaks a workload, and goes on', async () => {
  const travel = { 'upgrade/k8s': { onFailure: 'Halt' } };
  const { world, operator } = await fleetOf(['c0'], { blueGreenPools: ['main', 'edge'], travel });
  const { state } = world.clusters.get('c0');
  const pools = () => state.pools.map(({ logicalName, version }) => `${logicalName} ${version}`).sort();
  await operator.edit('upgrade/k8s', 'broken');
  await world.run(minutes(30));
  expect(world.referee.get('ClusterUpgrade', 'k8s').status.state).toBe('Halted');
  expect(pools()).toEqual(['edge 1.33.4', 'edge 1.34.3', 'main 1.33.4', 'main 1.34.3']);

  await operator.edit('upgrade/k8s');
  await world.run(minutes(60));
  expect(pools()).toEqual(['edge 1.34.4', 'main 1.34.4']);
  expect(state.pods.filter(({ isReady }) => !isReady)).toEqual([]);
});

test('a cluster whose calls hang keeps neither a slot nor a worker from the others', async () => {
  const { world, operator } = await fleetOf(['c0', 'c1', 'c2'], {
    stages: { all: { maxConcurrency: 1 } },
    maxActions: 1,
  });
  await world.run(0);
  world.clusters.get('c0').trouble = { kind: 'partition', since: world.clock.now(), onHit() {} };
  await operator.edit('addon/base');
  await world.run(minutes(5));
  expect([...world.clusters.values()].map(({ state }) => state.releases.base?.at(-1).isHealthy)).toEqual([
    undefined,
    true,
    true,
  ]);
});

test('an addon waits for a pool that is rolling, also after a new revision has taken the upgrade over', async () => {
  const { world, operator } = await fleetOf(['c0']);
  await operator.edit('addon/base');
  await operator.edit('upgrade/k8s');
  await world.run(minutes(7));
  await operator.edit('upgrade/k8s');
  await world.run(minutes(1));
  await operator.edit('addon/base');
  await world.run(minutes(1));
  const { pools, releases } = world.clusters.get('c0').state;
  expect([pools[0].state, releases.base.at(-1).chart]).toEqual(['Changing', '1.1.0']);
});

test('a cluster whose kill switch is released before it took effect waits for a slot like any other', async () => {
  const run = await fleetOf(['c0', 'c1'], { stages: { all: { maxConcurrency: 1 } } });
  const { world, operator } = run;
  const charts = () => [...world.clusters.values()].map(({ state }) => state.releases.base.at(-1).chart);
  await operator.edit('addon/base');
  await world.run(minutes(5));
  await operator.edit('addon/base');
  await world.run(0);
  expect(charts()).toEqual(['1.2.0', '1.1.0']);

  world.clusters.get('c1').trouble = { kind: 'slowness', onHit() {} };
  await controls['kill switch'](run, { cluster: 'c1', count: 1 });
  await world.run(0);
  world.clusters.get('c1').trouble = undefined;
  await operator.releaseAll();
  await world.run(30_000);
  expect(charts()).toEqual(['1.2.0', '1.1.0']);
  await world.run(minutes(1));
  expect(charts()).toEqual(['1.2.0', '1.2.0']);
});

test('an upgrade that has marks to clean up waits for the node lock', async () => {
  const { world, operator } = await fleetOf(['c0'], { taintEffect: 'NoSchedule' });
  const cluster = world.clusters.get('c0');
  // As after a lost store.
  world.conduct.excuse('c0');
  cluster.editNode(cluster.state.nodes[0], { annotations: { 'sluice.dev/upgrade': 'leave' } });
  await operator.edit('taint/edge');
  await operator.edit('upgrade/k8s');
  await world.run(minutes(1));
  expect(world.referee.of('upgrade/k8s').delivery('c0').status.reason).toBe('NodeLocked');
  await world.run(minutes(10));
  expect(cluster.state.controlPlane.version).toBe('1.34.2');
});

test('work goes on when the change that it waits for finishes while that wait is being stored', async () => {
  const { world, operator } = await fleetOf(['c0']);
  await operator.edit('mesh/istio');
  await world.run(90_000);
  await operator.edit('addon/base');
  await world.run(70_000);
  // Its upgrade and the soak after the first wave both end in 40 seconds.
  await operator.edit('addon/base');
  await world.run(minutes(10));
  const steps = world.trace.flatMap((line) => /base c0 Done|ClusterBusy|restart web/.exec(line) ?? []);
  expect(steps.slice(-3)).toEqual(['ClusterBusy', 'base c0 Done', 'restart web']);
});

test('cancelled work that a new revision will take over says what that waits for', async () => {
  const clusters = [{ name: 'c0', stage: 'all', region: 'east', hasWindows: true }];
  const { world, operator } = await fleetOf([], { clusters, startMinute: 78, exclusionMinute: 600 });
  await operator.edit('upgrade/k8s');
  await world.run(minutes(1));
  await operator.control('cancel', { change: 'upgrade/k8s' });
  await world.run(minutes(10));
  await operator.edit('upgrade/k8s');
  await world.run(minutes(1));
  const { status } = world.referee.of('upgrade/k8s').delivery('c0');
  expect(status).toMatchObject({ wanted: { revision: 1 }, reason: 'OutsideWindow', until: '2027-03-01T04:00:00.000Z' });
  expect(world.process.controller.outlook()).toBe('moving');
});

test('a control that names a revision reaches the fleets that are at it, and no other', async () => {
  const clusters = ['east', 'west'].map((region) => ({ name: region, stage: 'all', region }));
  const { world, operator } = await fleetOf([], { clusters, travel: { 'mesh/istio': { onNewRevision: 'Queue' } } });
  await operator.edit('mesh/istio');
  await world.run(minutes(2));
  await operator.control('pause', { change: 'mesh/istio', scope: 'east' });
  await world.run(minutes(60));
  await operator.edit('mesh/istio');
  await world.run(0);
  const rollout = (scope, revision) => world.referee.of('mesh/istio').rollout(scope, revision);
  expect(rollout('east', 2).status.message).toContain('sluice cancel mesh/istio --revision 1');
  await operator.control('cancel', { change: 'mesh/istio', revision: 1 });
  expect([rollout('east', 1).spec.cancelled, rollout('west', 2).spec.cancelled]).toEqual([true, undefined]);
});

test('what is known of a cluster stays tied to its identity while a Cluster that was applied anew is unreachable', async () => {
  const { world, operator } = await fleetOf(['c0']);
  await operator.edit('addon/base');
  await world.run(minutes(5));
  world.kill();
  await deleteResource(world.runtime, { kind: 'Cluster', name: 'c0' });
  await operator.applyAll();
  world.clusters.get('c0').trouble = { kind: 'expired', since: world.clock.now(), onHit() {} };
  await world.run(minutes(1));
  expect(world.referee.of('addon/base').delivery('c0').status).toMatchObject({ state: 'Unreachable', identity: 'c0' });
});

test('the fix of an upgrade is delivered, even if a workload still ails once the pool before it is taken back', async () => {
  const travel = { 'upgrade/k8s': { onFailure: 'Halt' } };
  const { world, operator } = await fleetOf(['c0'], { blueGreenPools: ['main', 'edge'], travel });
  const cluster = world.clusters.get('c0');
  await operator.edit('upgrade/k8s', 'broken');
  await world.run(minutes(30));
  await operator.edit('upgrade/k8s');
  await world.runUntil(() => world.trace.some((line) => line.includes('deletePool')));
  cluster.change(breakBatch);
  await world.run(minutes(90));
  expect(cluster.state.pools.map(({ version }) => version)).toEqual(['1.34.4', '1.34.4']);
});

test("a mesh's new revision lets the wave that is restarting arrive, before anything else disrupts the cluster", async () => {
  const { world, operator } = await fleetOf(['c0']);
  await operator.edit('addon/base');
  await operator.edit('mesh/istio');
  await world.run(50_000);
  await operator.edit('addon/base');
  await operator.edit('mesh/istio');
  await world.run(minutes(2));
  const timeOf = (write) => world.trace.find((line) => line.includes(write)).slice(6, 11);
  expect(['restart api', 'helm istiod-new 1.2.0', 'helm base 1.2.0'].map(timeOf)).toEqual(['00:40', '01:20', '01:20']);
});

test('a failed cluster whose fix waits for a window keeps a run going', async () => {
  const clusters = [{ name: 'c0', stage: 'all', region: 'east', hasWindows: true }];
  const { world, operator } = await fleetOf([], { clusters, startMinute: 60, exclusionMinute: 600 });
  await operator.edit('upgrade/k8s', 'broken');
  await world.run(minutes(30));
  await operator.edit('upgrade/k8s');
  await world.run(minutes(1));
  const { state } = world.referee.of('upgrade/k8s').delivery('c0').status;
  expect([state, world.process.controller.outlook()]).toEqual(['Failed', 'moving']);
});

test('a cancelled upgrade that waits in vain for health stalls, and lets a run end', async () => {
  const { world, operator } = await fleetOf(['c0']);
  await operator.edit('upgrade/k8s', 'broken');
  await world.run(minutes(7));
  await operator.control('cancel', { change: 'upgrade/k8s' });
  await world.run(minutes(20));
  const { status } = world.referee.of('upgrade/k8s').delivery('c0');
  expect([status.state, status.reason, world.process.controller.outlook()]).toEqual([
    'Stalled',
    'AwaitingHealth',
    'stuck',
  ]);
});

test('a stage does not pass on stored health while the news of a relapse cannot be stored', async () => {
  const { world, operator } = await fleetOf(['c0'], { stages: { all: { soak: '3m' } } });
  await operator.edit('addon/base');
  await world.run(minutes(2));
  const refuseDeliveries = () =>
    world.traps.set('store', 0, (proceed, { kind }) => {
      refuseDeliveries();
      if (kind === 'Delivery') throw new Fault('the disk is full');
      return proceed();
    });
  refuseDeliveries();
  world.clusters.get('c0').change(({ releases }) => Object.assign(releases.base.at(-1), { isHealthy: false }));
  await world.run(minutes(5));
  expect(world.referee.of('addon/base').rollout('all', 1).status.reason).toBe('NotObserved');
});

test('a retry of a taint policy is not excused the harm of its first attempt', async () => {
  const { world, operator } = await fleetOf(['c0'], {
    taintEffect: 'NoSchedule',
    travel: { 'taint/edge': { onFailure: 'Halt' } },
  });
  await operator.edit('taint/edge', 'broken');
  await world.run(minutes(15));
  await operator.control('retry', { change: 'taint/edge' });
  await world.run(minutes(30));
  expect(world.trace.filter((line) => line.includes('NoSchedule') && !line.includes('PreferNoSchedule'))).toEqual([]);
  expect(world.referee.of('taint/edge').delivery('c0').status).toMatchObject({
    wanted: { attempt: 1 },
    reason: 'SystemDaemonSetUnhealthy',
  });
});

test('a retry of an upgrade is not excused the harm of its first attempt', async () => {
  const { world, operator } = await fleetOf(['c0'], { travel: { 'upgrade/k8s': { onFailure: 'Halt' } } });
  const { state } = world.clusters.get('c0');
  await operator.edit('upgrade/k8s');
  await world.runUntil(() => world.trace.some((line) => line.includes('upgradeControlPlane')));
  world.clusters.get('c0').change(breakBatch);
  await world.run(minutes(30));
  await operator.control('retry', { change: 'upgrade/k8s' });
  await world.run(minutes(60));
  expect(state.pools.map(({ version }) => version)).toEqual(['1.33.4', '1.33.4']);
  expect(world.referee.of('upgrade/k8s').delivery('c0').status).toMatchObject({
    wanted: { attempt: 1 },
    reason: 'WorkloadUnhealthy',
  });
});

test('an upgrade whose records are lost while blue is being deleted leaves blue closed, and waits for it', async () => {
  const { world, operator } = await fleetOf(['c0'], { blueGreenPools: ['main'] });
  await operator.edit('upgrade/k8s');
  const [blue] = world.clusters.get('c0').state.pools;
  await untilWebIsEvicted(world);
  await world.runUntil(() => blue.state === 'Deleting', 10_000);
  expect(blue.state).toBe('Deleting');
  await storeTrouble['a lost store']({ world, operator }, { struck() {} });
  const since = world.trace.length;
  await world.run(0);
  expect(world.referee.of('upgrade/k8s').delivery('c0').status.state).toBe('Working');
  await world.run(minutes(30));
  expect(world.trace.slice(since).filter((line) => line.includes('edit main-'))).toEqual([]);
  expect(world.referee.of('upgrade/k8s').delivery('c0').status.state).toBe('Done');
});

test('a stage waits for a cluster that has yet to get an addon back after its kill switch', async () => {
  const { world, operator } = await fleetOf(['c0', 'c1'], { stages: { all: { soak: '10m' } } });
  await operator.edit('addon/app');
  await world.run(minutes(3));
  await controls['kill switch']({ operator }, { cluster: 'c1', count: 0 });
  await world.run(minutes(1));
  await controls['pause a cluster']({ operator }, { cluster: 'c1' });
  await operator.attempt('enables', (runtime) => enableAddon(runtime, { cluster: 'c1', addon: 'app' }));
  await world.run(minutes(30));
  expect(world.referee.of('addon/app').rollout('all', 1).status.reason).toBe('ClustersUnavailable');
});

test("an addon does not get ahead of a pool's roll when their cluster comes back", async () => {
  const { world, operator } = await fleetOf(['c0']);
  const cluster = world.clusters.get('c0');
  await operator.edit('addon/base');
  await operator.edit('upgrade/k8s');
  await world.runUntil(() => world.trace.some((line) => line.includes('upgradePool')));
  cluster.trouble = { kind: 'expired', since: world.clock.now(), onHit() {} };
  await operator.edit('addon/base');
  await world.run(10_000);
  const reasons = () => ['upgrade/k8s', 'addon/base'].map((id) => world.referee.of(id).delivery('c0').status.reason);
  expect(reasons()).toEqual(['Unreachable', 'Unreachable']);
  expect(claimOf(world.referee.of('upgrade/k8s').delivery('c0').status.work)?.disruption).toBe('Nodes');
  cluster.trouble = undefined;
  await world.run(30_000);
  expect(reasons()).toEqual(['RollingPool', 'ClusterBusy']);
});

test("a pool's roll keeps its slot while everything is paused", async () => {
  const { world, operator } = await fleetOf(['c0']);
  await operator.edit('upgrade/k8s');
  await world.runUntil(() => world.trace.some((line) => line.includes('upgradePool')));
  await controls['pause all']({ operator });
  await world.run(10_000);
  const { status } = world.referee.of('upgrade/k8s').delivery('c0');
  expect(status).toMatchObject({ reason: 'AllPaused', work: { slot: true } });
});

test("an upgrade's new revision waits for the replacements of the pods that the one before it evicted", async () => {
  const { world, operator } = await fleetOf(['c0'], { blueGreenPools: ['main'] });
  await operator.edit('upgrade/k8s');
  await untilWebIsEvicted(world);
  await operator.edit('upgrade/k8s');
  await world.run(1000);
  const { status } = world.referee.of('upgrade/k8s').delivery('c0');
  expect(status).toMatchObject({ wanted: { revision: 2 }, reason: 'Draining' });
});

test('a cancelled upgrade whose drain never ends stalls, and lets an addon pass', async () => {
  const { world, operator } = await fleetOf(['c0'], { blueGreenPools: ['main'] });
  await operator.edit('addon/base');
  await operator.edit('upgrade/k8s');
  await untilWebIsEvicted(world);
  world.clusters.get('c0').change(({ pods }) => Object.assign(pods.at(-1), { hasBrokenProxy: true }));
  await operator.control('cancel', { change: 'upgrade/k8s' });
  await operator.edit('addon/base');
  await world.run(minutes(30));
  const [upgrade, addon] = ['upgrade/k8s', 'addon/base'].map((id) => world.referee.of(id).delivery('c0').status);
  expect([upgrade.state, addon.state]).toEqual(['Stalled', 'Done']);
});

test('an upgrade that stalls while its window is closed keeps a run going', async () => {
  const clusters = [{ name: 'c0', stage: 'all', region: 'east', hasWindows: true }];
  const fields = { clusters, onClose: 'Pause', blueGreenPools: ['main'], startMinute: 70, exclusionMinute: 600 };
  const { world, operator } = await fleetOf([], fields);
  await operator.edit('upgrade/k8s');
  await untilWebIsEvicted(world);
  world.clusters.get('c0').change(({ pods }) => Object.assign(pods.at(-1), { hasBrokenProxy: true }));
  await world.run(minutes(20));
  const { work } = world.referee.of('upgrade/k8s').delivery('c0').status;
  expect([work.progress, world.process.controller.outlook()]).toEqual(['Stalled', 'moving']);
});
