// A node that never becomes Ready must not leave an upgrade counted as moving.
import { expect, test } from 'vitest';
import { blueGreenRollbackStep } from '../../../../src/changes/upgrade/decide/pools/rollback.ts';
import { assembleSnapshot } from '../../../../src/nodes/scheduling/snapshot/snapshot.ts';
import { minutes } from '../../../support/simulation/fleet/files.ts';
import { fleetOf, untilWebIsEvicted } from '../../../support/simulation/fleet/scripted.ts';

const newNodeOf = ({ state }) =>
  state.nodes.find(
    ({ metadata, status }) => metadata.labels.role === 'main' && status.nodeInfo.kubeletVersion === 'v1.34.2',
  );

function reportReady(cluster, status) {
  const lastTransitionTime = new Date(cluster.clock.now()).toISOString();
  newNodeOf(cluster).status.conditions = [{ type: 'Ready', status, lastTransitionTime }];
}

async function joinsUnready(simulation, cluster) {
  const fill = cluster.fill.bind(cluster);
  cluster.fill = (pool) => {
    fill(pool);
    if (pool.name === 'main') reportReady(cluster, 'False');
  };
  await simulation.runUntil(() => newNodeOf(cluster), 10_000);
}

async function failsDuringDrain(simulation, cluster) {
  await untilWebIsEvicted(simulation);
  cluster.change(() => reportReady(cluster, 'False'));
}

test.for([
  ['Rolling', [], joinsUnready],
  ['BlueGreen', ['main'], failsDuringDrain],
])('a %s upgrade stalls on an unready node, and goes on once it is Ready', async ([, blueGreenPools, untilUnready]) => {
  const { simulation, operator } = await fleetOf(['c0'], { blueGreenPools });
  const cluster = simulation.clusters.get('c0');
  const delivery = () => simulation.referee.of('upgrade/k8s').delivery('c0').status;
  await operator.edit('upgrade/k8s');
  await untilUnready(simulation, cluster);
  await simulation.run(minutes(1));
  expect(delivery().state).toBe('Working');

  await simulation.run(minutes(30));
  const message = `Node ${newNodeOf(cluster).metadata.name} is not Ready.`;
  expect(delivery()).toMatchObject({ state: 'Stalled', reason: 'AwaitingHealth', message });
  expect(simulation.process.controller.outlook()).toBe('stuck');

  cluster.change(() => reportReady(cluster, 'True'));
  await simulation.run(minutes(60));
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
