import { expect, test } from 'vitest';
import { listOffers } from '../../../src/operations/overview/available-controls.ts';
import { matrix } from '../../../src/operations/overview/matrix.ts';
import { storedTimetable } from '../../../src/operations/overview/timetable.ts';
import { resource } from '../../support/cli/workspace.ts';
import { simulatedFleets } from '../../support/servers/sluice-api.ts';
import { simulateMesh } from '../../support/simulation/mesh.ts';

test('a change that has yet to reach a cluster leaves it healthy, unless it has nothing else', async () => {
  const simulation = await simulatedFleets();
  await simulation.down('0s');
  await simulation.apply(
    resource('Widget', 'next', { clusterSelector: {}, version: '1' }),
    simulation.cluster('ope-3'),
  );
  const { items } = await matrix(simulation.runtime, { offset: 2 });
  expect(items.map(({ name, health }) => [name, health])).toEqual([
    ['ope-2', 'Healthy'],
    ['ope-3', 'Unknown'],
  ]);
});

test('a control is offered only while it would have an effect', async () => {
  const simulation = await simulatedFleets();
  const offered = async () =>
    (await listOffers(simulation.runtime, {})).items.map(({ control, stage }) =>
      stage ? `${control} ${stage}` : control,
    );
  expect(await offered()).toEqual(['pause', 'expedite', 'cancel', 'rollback', 'complete dev', 'approve ope']);
  await simulation.control('approve');
  await simulation.control('cancel');
  await simulation.run();
  expect(await offered()).toEqual(['retry', 'rollback']);
  expect((await listOffers(simulation.runtime, { cluster: 'ope-1' })).items).toEqual([]);
});

test('stalled work has not ended in the timetable, and the soak after it can be ended by one control', async () => {
  const simulation = await simulateMesh({
    fleets: { retail: { clusters: { shop: {} } } },
    migration: { fleets: [{ name: 'retail', strategy: 'Automatic' }] },
  });
  const lane = async () => {
    const [{ stages }] = (await storedTimetable(simulation.runtime, {})).rollouts;
    return stages.find(({ name, pass }) => name === 'default' && pass === 'migrate').lanes[0];
  };
  simulation.clusters.get('shop').change({ isBroken: true });
  await simulation.run('20m');
  const stalled = await lane();
  expect(stalled.unfinished).toBe(true);
  expect(Date.parse(stalled.end)).toBe(simulation.clock.now());

  simulation.clusters.get('shop').change({ isBroken: false });
  await simulation.run('1h');
  expect((await lane()).unfinished).toBeUndefined();
  const { items } = await listOffers(simulation.runtime, {});
  expect(items.filter(({ control }) => control === 'complete')).toHaveLength(1);
});
