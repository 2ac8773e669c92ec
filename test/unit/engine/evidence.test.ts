// What the engine may conclude from what it last knew of a cluster.
import { expect, test } from 'vitest';
import { deleteResource } from '../../../src/operations/apply/delete.ts';
import { enableAddon } from '../../../src/operations/controls/cluster.ts';
import { controls } from '../../support/simulation/fleet/controls.ts';
import { Fault } from '../../support/simulation/fleet/faults/pending.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf } from '../../support/simulation/fleet/scripted.ts';

test('what is known of a cluster stays tied to its identity while a Cluster that was applied anew is unreachable', async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  await operator.edit('addon/base');
  await simulation.run(minutes(5));
  simulation.kill();
  await deleteResource(simulation.runtime, { kind: 'Cluster', name: 'c0' });
  await operator.applyAll();
  simulation.clusters.get('c0').networkFault = { kind: 'expired', since: simulation.clock.now(), onHit() {} };
  await simulation.run(minutes(1));
  expect(simulation.referee.of('addon/base').delivery('c0').status).toMatchObject({
    state: 'Unreachable',
    identity: 'c0',
  });
});

test('a stage does not pass on stored health while the news of a relapse cannot be stored', async () => {
  const { simulation, operator } = await fleetOf(['c0'], { stages: { all: { soak: '3m' } } });
  await operator.edit('addon/base');
  await simulation.run(minutes(2));
  const refuseDeliveries = () =>
    simulation.pendingFaults.set('store', 0, (proceed, { kind }) => {
      refuseDeliveries();
      if (kind === 'Delivery') throw new Fault('the disk is full');
      return proceed();
    });
  refuseDeliveries();
  simulation.clusters.get('c0').change(({ releases }) => Object.assign(releases.base.at(-1), { isHealthy: false }));
  await simulation.run(minutes(5));
  expect(simulation.referee.of('addon/base').rollout('all', 1).status.reason).toBe('NotObserved');
});

test('a stage waits for a cluster that has yet to get an addon back after its kill switch', async () => {
  const { simulation, operator } = await fleetOf(['c0', 'c1'], { stages: { all: { soak: '10m' } } });
  await operator.edit('addon/app');
  await simulation.run(minutes(3));
  await controls['kill switch']({ operator }, { cluster: 'c1', count: 0 });
  await simulation.run(minutes(1));
  await controls['pause a cluster']({ operator }, { cluster: 'c1' });
  await operator.attempt('enables', (runtime) => enableAddon(runtime, { cluster: 'c1', addon: 'app' }));
  await simulation.run(minutes(30));
  expect(simulation.referee.of('addon/app').rollout('all', 1).status.reason).toBe('ClustersUnavailable');
});
