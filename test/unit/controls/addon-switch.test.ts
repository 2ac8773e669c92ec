import { expect, test } from 'vitest';
import { addons } from '../../../src/changes/addon/operations/report.ts';
import { pauseCluster, resumeCluster } from '../../../src/operations/controls/cluster.ts';
import { pauseAll } from '../../../src/operations/controls/send.ts';
import { listOffers } from '../../../src/operations/overview/available-controls.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOutsideWindow } from '../../support/simulation/fleet/switched-off.ts';

const atOnce = { now: true, reason: 'the shop needs it' };

async function switchedOff(fields) {
  const fleet = await fleetOutsideWindow(fields);
  expect(fleet.installed()).toBe('1.1.0');
  await fleet.disable();
  await fleet.simulation.run(minutes(1));
  expect(fleet.installed()).toBeUndefined();
  return fleet;
}

test.each([
  ['the next maintenance window', 600, '04:00'],
  ['the first maintenance window after an exclusion', 24, '04:04'],
])('both switches name beforehand %s, at which the addon then returns', async (words, exclusionMinute, time) => {
  const { simulation, disable, enable, installed } = await fleetOutsideWindow({ exclusionMinute });
  const named = {
    returnsAt: `2027-03-01T${time}:00.000Z`,
    warnings: [expect.stringContaining(`It waits for ${words}, at 2027-03-01T${time}:00Z.`)],
  };
  expect(await disable({ dryRun: true })).toMatchObject(named);
  await simulation.run(minutes(1));
  expect(installed()).toBe('1.1.0');
  await disable();
  await simulation.run(minutes(1));
  expect(await enable({ dryRun: true })).toMatchObject(named);
  await enable();
  await simulation.run(Date.parse(named.returnsAt) - simulation.clock.now() - 1000);
  expect(installed()).toBeUndefined();
  await simulation.run(minutes(1));
  expect(installed()).toBe('1.1.0');
});

test('inside a window, switching off names its end and the next one', async () => {
  const { simulation, disable } = await fleetOutsideWindow();
  await simulation.run(minutes(40));
  expect((await disable({ dryRun: true })).warnings).toEqual([
    expect.stringMatching(/after 2027-03-01T05:20:00Z, it does not come back at once.* at 2027-03-01T06:00:00Z/),
  ]);
  expect((await disable({ dryRun: true, cluster: 'dev' })).warnings).toEqual([]);
});

test('restoring now needs a reason, outlasts a crash and an apply, beats an exclusion, and works once', async () => {
  const { simulation, operator, enable, installed } = await switchedOff({ exclusionMinute: 24 });
  await expect(enable({ now: true, reason: ' ' })).rejects.toThrow('requires a reason');
  simulation.kill(minutes(2));
  expect((await enable(atOnce)).message).toContain('addon/base returns now during an exclusion, with revision 1');
  await operator.applyAll();
  await simulation.run(minutes(5));
  expect(installed()).toBe('1.1.0');
  const events = await simulation.store.audit.list({ limit: 1000 });
  expect(events.find(({ action }) => action === 'AddonEnabled').reason).toMatch(/^Restored now.* the shop needs it$/);

  // This switch is set as a file or kubectl would set it, which leaves the old request on the Cluster.
  const setSwitch = async (value) => {
    const cluster = simulation.referee.get('Cluster', 'ope');
    const annotations = { ...cluster.metadata.annotations, 'addons.sluice.dev/enable-base': value };
    await simulation.store.update({ ...cluster, metadata: { ...cluster.metadata, annotations } });
    await simulation.run(minutes(3));
  };
  await setSwitch('false');
  await setSwitch('true');
  expect(installed()).toBeUndefined();
});

test('an uninstalled addon that waits for its maintenance window has no health', async () => {
  const { simulation, enable } = await switchedOff();
  await enable();
  await simulation.run(minutes(1));
  const report = await addons(simulation.runtime, {});
  expect(report.addons.base.clusters.ope).toMatchObject({ state: 'Waiting', health: 'Unknown' });
});

test('an addon whose switch was cleared earlier can still be restored now', async () => {
  const { simulation, enable, installed } = await switchedOff();
  const restorable = async () => (await listOffers(simulation.runtime, { cluster: 'ope' })).restorable;
  expect(await restorable()).toEqual([]);
  await enable();
  await simulation.run(minutes(3));
  expect([installed(), await restorable()]).toEqual([undefined, ['addon/base']]);
  await enable(atOnce);
  await simulation.run(minutes(3));
  expect([installed(), await restorable()]).toEqual(['1.1.0', []]);
  expect((await enable(atOnce)).message).toContain('has not been withdrawn from this cluster, and stays');
});

test.each([
  ['has yet to reach the stage', { dev: { soak: '3h' }, ope: {} }, '1.1.0'],
  ['passed the stage without it', { dev: {}, ope: {} }, '1.2.0'],
  ['passed the stage without its approval', { dev: {}, ope: { approval: true } }, '1.1.0'],
])('the cluster gets back what it had, and not a revision that %s', async (_, stages, inWindow) => {
  const { simulation, operator, enable, installed } = await switchedOff({ stages: { ...stages, dev: {} } });
  simulation.fleet.stages = stages;
  await operator.applyAll();
  await operator.edit('addon/base');
  await simulation.run(minutes(10));
  await enable(atOnce);
  await simulation.run(minutes(10));
  expect(installed()).toBe('1.1.0');
  await simulation.run(minutes(30));
  expect(installed()).toBe(inWindow);
});

test('under a pause, both switches say that they wait, and do', async () => {
  const { simulation, disable, enable, installed } = await fleetOutsideWindow();
  const { runtime } = simulation;
  await pauseCluster(runtime, { cluster: 'ope' });
  const waits = 'The cluster is paused, so the switch waits until it is resumed.';
  expect((await disable({ dryRun: true })).warnings).toContain(waits);
  expect((await disable()).message).not.toContain('at once');
  await simulation.run(minutes(2));
  expect(installed()).toBe('1.1.0');
  expect((await resumeCluster(runtime, { cluster: 'ope', dryRun: true })).message).toContain(
    'addon/base is withdrawn.',
  );
  await resumeCluster(runtime, { cluster: 'ope' });
  await simulation.run(minutes(2));
  await pauseAll(runtime);
  expect(await enable(atOnce)).toMatchObject({
    message: expect.stringContaining('returns later'),
    warnings: ['Everything is paused, so the switch waits until that pause ends.'],
  });
  await simulation.run(minutes(2));
  expect(installed()).toBeUndefined();
});

test('the referee objects to an immediate return that nobody asked for', async () => {
  const { simulation, enable } = await switchedOff();
  await enable();
  const delivery = simulation.referee.all('Delivery').find(({ spec }) => spec.cluster === 'ope');
  const { wanted, work } = delivery.status;
  simulation.referee.writing(delivery, {
    ...delivery.status,
    wanted: { ...wanted, intent: 'Deliver' },
    work: { ...work, progress: 'Underway', returnsNow: true },
  });
  expect(simulation.referee.violations.map(({ rule }) => rule)).toEqual([
    'a change returns at once only on request, and once',
  ]);
});
