// A node that never becomes Ready must not leave an upgrade counted as moving.
import { expect, test } from 'vitest';
import { blueGreenRollbackStep } from '../../../../src/changes/upgrade/decide/pools/rollback.ts';
import { assembleSnapshot } from '../../../../src/nodes/scheduling/snapshot/snapshot.ts';
import { fleetOf, untilWebIsEvicted } from '../../../support/simulation/fleet/by-hand.ts';
import { minutes } from '../../../support/simulation/fleet/files.ts';

const newNodeOf = ({ state }) =>
  state.nodes.find(
    ({ metadata, status }) => metadata.labels.role === 'main' && status.nodeInfo.kubeletVersion === 'v1.34.2',
  );

function reportReady(cluster, status) {
  const lastTransitionTime = new Date(cluster.clock.now()).toISOString();
  newNodeOf(cluster).status.conditions = [{ type: 'Ready', status, lastTransitionTime }];
}

async function joinsUnready(world, cluster) {
  const fill = cluster.fill.bind(cluster);
  cluster.fill = (pool) => {
    fill(pool);
    if (pool.name === 'main') reportReady(cluster, 'False');
  };
  await world.runUntil(() => newNodeOf(cluster), 10_000);
}

async function failsDuringDrain(world, cluster) {
  await untilWebIsEvicted(world);
  cluster.change(() => reportReady(cluster, 'False'));
}

test.for([
  ['Rolling', [], joinsUnready],
  ['BlueGreen', ['main'], failsDuringDrain],
])('a %s upgrade stalls on an unready node, and goes on once it is Ready', async ([, blueGreenPools, untilUnready]) => {
  const { world, operator } = await fleetOf(['c0'], { blueGreenPools });
  const cluster = world.clusters.get('c0');
  const delivery = () => world.referee.of('upgrade/k8s').delivery('c0').status;
  await operator.edit('upgrade/k8s');
  await untilUnready(world, cluster);
  await world.run(minutes(1));
  expect(delivery().state).toBe('Working');

  await world.run(minutes(30));
  const message = `Node ${newNodeOf(cluster).metadata.name} is not Ready.`;
  expect(delivery()).toMatchObject({ state: 'Stalled', reason: 'AwaitingHealth', message });
  expect(world.process.controller.outlook()).toBe('stuck');

  cluster.change(() => reportReady(cluster, 'True'));
  await world.run(minutes(60));
  expect(delivery().state).toBe('Done');
});

test.for([
  [29, 'wait'],
  [30, 'stall'],
])('%i minutes into a rollback whose grown blue gets no nodes, it is time to %s', ([minute, expected]) => {
  const pool = (name) => ({ name, state: 'Ready', size: 3, nodes: { label: 'pool', value: name } });
  const step = blueGreenRollbackStep({
    operation: { phase: 'Returning', size: 2, since: 0 },
    settings: { provisionTimeoutMs: minutes(30) },
    blue: pool('blue'),
    green: pool('green'),
    snapshot: assembleSnapshot(() => []),
    now: minutes(minute),
  });
  expect(step).toMatchObject({ do: expected, why: { reason: 'GrowingPool' } });
});
