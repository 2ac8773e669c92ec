// Whether `sluice run` has anything left to wait for.
import { expect, test } from 'vitest';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf, untilWebIsEvicted } from '../../support/simulation/fleet/scripted.ts';

test('cancelled work that a new revision will take over says what that waits for', async () => {
  const clusters = [{ name: 'c0', stage: 'all', region: 'east', hasWindows: true }];
  const { simulation, operator } = await fleetOf([], { clusters, startMinute: 78, exclusionMinute: 600 });
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(1));
  await operator.control('cancel', { change: 'upgrade/k8s' });
  await simulation.run(minutes(10));
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(1));
  const { status } = simulation.referee.of('upgrade/k8s').delivery('c0');
  expect(status).toMatchObject({ wanted: { revision: 1 }, reason: 'OutsideWindow', until: '2027-03-01T04:00:00.000Z' });
  expect(simulation.process.controller.outlook()).toBe('moving');
});

test('a failed cluster whose fix waits for a window keeps a run going', async () => {
  const clusters = [{ name: 'c0', stage: 'all', region: 'east', hasWindows: true }];
  const { simulation, operator } = await fleetOf([], { clusters, startMinute: 60, exclusionMinute: 600 });
  await operator.edit('upgrade/k8s', 'broken');
  await simulation.run(minutes(30));
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(1));
  const { state } = simulation.referee.of('upgrade/k8s').delivery('c0').status;
  expect([state, simulation.process.controller.outlook()]).toEqual(['Failed', 'moving']);
});

test('a cancelled upgrade that waits in vain for health stalls, and lets a run end', async () => {
  const { simulation, operator } = await fleetOf(['c0']);
  await operator.edit('upgrade/k8s', 'broken');
  await simulation.run(minutes(7));
  await operator.control('cancel', { change: 'upgrade/k8s' });
  await simulation.run(minutes(20));
  const { status } = simulation.referee.of('upgrade/k8s').delivery('c0');
  expect([status.state, status.reason, simulation.process.controller.outlook()]).toEqual([
    'Stalled',
    'AwaitingHealth',
    'stuck',
  ]);
});

test('an upgrade that stalls while its window is closed keeps a run going', async () => {
  const clusters = [{ name: 'c0', stage: 'all', region: 'east', hasWindows: true }];
  const fields = { clusters, onClose: 'Pause', blueGreenPools: ['main'], startMinute: 70, exclusionMinute: 600 };
  const { simulation, operator } = await fleetOf([], fields);
  await operator.edit('upgrade/k8s');
  await untilWebIsEvicted(simulation);
  simulation.clusters.get('c0').change(({ pods }) => Object.assign(pods.at(-1), { hasBrokenProxy: true }));
  await simulation.run(minutes(20));
  const { work } = simulation.referee.of('upgrade/k8s').delivery('c0').status;
  expect([work.progress, simulation.process.controller.outlook()]).toEqual(['Stalled', 'moving']);
});
