// Replicas of a hub, on simulated clusters and Leases. The referee checks at every request that a cluster has one owner.
import { expect, test } from 'vitest';
import { deleteResource } from '../../../src/operations/apply/delete.ts';
import { status } from '../../../src/operations/status/status.ts';
import { deployed } from '../../support/simulation/fleet/cluster.ts';
import { clusterFile, minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf } from '../../support/simulation/fleet/scripted.ts';

const leaseMs = 15_000;

/** Starts replicas, and installs addon/base on that many clusters. */
async function hubOf(replicas, clusters, fields = {}) {
  const names = Array.from({ length: clusters }, (_, index) => `c${index}`);
  const run = await fleetOf(names, { hub: { replicas, leaseMs }, ...fields });
  await run.simulation.run(leaseMs);
  await run.operator.edit('addon/base');
  await run.simulation.run(minutes(1));
  return run;
}

const ownersOf = ({ referee }) => referee.all('Cluster').map((each) => each.status.owner.replica.split('-')[0]);
const sharesOf = ({ hub }) => [...hub.replicas].map(({ replica }) => replica.clustersOwned);
const followerOf = ({ hub }) => [...hub.replicas].find((each) => each !== hub.leader);
const chartsOf = ({ clusters }) => [...clusters.values()].map(({ state }) => deployed(state, 'base').chart);

test('a new replica takes its share from the others, and no other cluster moves or is written to', async () => {
  const { simulation } = await hubOf(3, 12);
  const [before, writes] = [ownersOf(simulation), simulation.writes.cluster];
  expect(sharesOf(simulation)).toEqual([4, 4, 4]);
  simulation.hub.add();
  await simulation.run(leaseMs);
  expect(sharesOf(simulation)).toEqual([3, 3, 3, 3]);
  expect(ownersOf(simulation).filter((owner, index) => owner !== before[index])).toEqual(['r3', 'r3', 'r3']);
  const moves = await simulation.store.audit.list({ action: 'ClusterMoved', limit: 3 });
  expect(moves.map(({ reason }) => reason)).toEqual(Array(3).fill(expect.stringMatching(/to r3-1, to even out/)));
  expect(simulation.writes.cluster).toBe(writes);
});

test('a cluster in the middle of a drain stays with its owner until the drain has ended', async () => {
  const { simulation, operator } = await hubOf(1, 2, { blueGreenPools: ['main', 'edge'] });
  await operator.edit('upgrade/k8s');
  const isMidStep = (name) => simulation.referee.of('upgrade/k8s').subject.isMidStep(name);
  await simulation.runUntil(() => ['c0', 'c1'].every(isMidStep), 5000);
  simulation.hub.add();
  await simulation.run(leaseMs);
  expect([['c0', 'c1'].every(isMidStep), sharesOf(simulation)]).toEqual([true, [2, 0]]);
  await simulation.runUntil(() => sharesOf(simulation).includes(1));
  expect(sharesOf(simulation)).toEqual([1, 1]);
});

test.for(['the leader', 'another replica'])(
  'when %s is killed, its clusters are updated within two Leases',
  async (who) => {
    const { simulation, operator } = await hubOf(3, 6);
    const [victim, before] = [who === 'the leader' ? simulation.process : followerOf(simulation), ownersOf(simulation)];
    simulation.crash(victim, minutes(60));
    await operator.edit('addon/base');
    await simulation.run(leaseMs / 2);
    expect(chartsOf(simulation).filter((_, index) => before[index] === victim.name)).toEqual(['1.1.0', '1.1.0']);
    await simulation.run(1.5 * leaseMs);
    const moved = ownersOf(simulation).flatMap((owner, index) => (owner === before[index] ? [] : before[index]));
    expect([moved, sharesOf(simulation)]).toEqual([
      [victim.name, victim.name],
      [3, 3],
    ]);
    expect(new Set(chartsOf(simulation))).toEqual(new Set(['1.2.0']));
  },
);

test('a replica that is shut down hands its clusters over without waiting for its Lease', async () => {
  const { simulation } = await hubOf(2, 4);
  void followerOf(simulation).shutDown();
  await simulation.run(leaseMs / 5);
  expect(new Set(ownersOf(simulation))).toEqual(new Set([simulation.process.name]));
});

test('a replica that cannot reach the leader gives its clusters up, and gets a share again when it can', async () => {
  const { simulation } = await hubOf(2, 4);
  simulation.hub.silence(followerOf(simulation), 'peers', minutes(2));
  await simulation.run(minutes(1));
  expect(sharesOf(simulation)).toEqual([4, 0]);
  expect(simulation.trace.join()).toContain('has given up its clusters, because it cannot work for the leader');
  await simulation.run(minutes(2));
  expect(sharesOf(simulation)).toEqual([2, 2]);
});

test('a Cluster that is deleted and applied again waits for a replica that the new leader has not heard from', async () => {
  const { simulation, operator } = await hubOf(3, 3);
  const cutOff = followerOf(simulation);
  const name = `c${ownersOf(simulation).indexOf(cutOff.name)}`;
  simulation.hub.silence(cutOff, 'peers', minutes(2));
  await Promise.all([simulation.hub.leader.shutDown(), simulation.run(1000)]);
  await deleteResource(simulation.runtime, { kind: 'Cluster', name });
  simulation.writeRules.excuse(name);
  await operator.apply(name, [clusterFile(simulation.fleet.clusters.find((each) => each.name === name))]);
  await simulation.run(minutes(1));
  expect(ownersOf(simulation)).toEqual(Array(3).fill(simulation.hub.leader.name));
});

test('a cluster without an owner says so, and its stage does not soak until it has one again', async () => {
  const hub = { replicas: 2, leaseMs: minutes(30) };
  const { simulation, operator } = await fleetOf(['c0', 'c1'], { hub, stages: { all: { soak: '10m' } } });
  await simulation.run(minutes(10));
  await operator.edit('addon/base');
  await simulation.run(minutes(1));
  const shown = async () => {
    const [{ state, stages }] = (await status(simulation.runtime)).rollouts;
    return [state, ...stages[0].clusters.map((each) => each.reason ?? each.state).sort()];
  };
  simulation.crash(followerOf(simulation), minutes(90));
  await simulation.run(minutes(20));
  expect(await shown()).toEqual(['Progressing', 'Done', 'NoOwner']);
  await simulation.runUntil(() => sharesOf(simulation)[0] === 2);
  await simulation.run(minutes(8));
  expect(await shown()).toEqual(['Progressing', 'Done', 'Done']);
  await simulation.run(minutes(3));
  expect(await shown()).toEqual(['Done', 'Done', 'Done']);
});

test("a worker whose clock is an hour ahead keeps to the leader's time limits", async () => {
  const { simulation, operator } = await hubOf(2, 2);
  await operator.edit('addon/base');
  await simulation.run(1000);
  followerOf(simulation).skewMs = minutes(60);
  for (const cluster of simulation.clusters.values()) cluster.wake();
  await simulation.run(minutes(2));
  expect(chartsOf(simulation)).toEqual(['1.2.0', '1.2.0']);
});

test('an upgrade writes each Delivery six times at most, however many stages come before its own', async () => {
  const stage = { soak: '3m', maxConcurrency: 1 };
  const clusters = ['dev', 'int', 'ope', 'ope'].map((each, index) => ({
    name: `c${index}`,
    stage: each,
    region: 'east',
  }));
  const { simulation, operator } = await fleetOf([], { clusters, stages: { dev: stage, int: stage, ope: stage } });
  for (let edits = 0; edits < 2; edits++) {
    simulation.trace.length = 0;
    await operator.edit('addon/base');
    await simulation.run(minutes(20));
  }
  const reasons = simulation.trace
    .filter((line) => line.includes('Delivery addon/base c3'))
    .map((line) => /\] ?(\w*)/.exec(line)[1]);
  expect(reasons).toEqual(['EarlierStage', 'AwaitingSlot', 'Starting', 'RunningHelm', 'AwaitingHealth', '']);
});
