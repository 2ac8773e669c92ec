import { describe, expect, test } from 'vitest';
import { resource } from '../../../support/cli/workspace.ts';
import { deliveredFleet, resizedCluster, statesOf, valuesOf } from '../../../support/simulation/input-edits.ts';

describe('an edited label', () => {
  test('of a Fleet goes stage by stage, and of one cluster at once', async () => {
    const fleet = (size) => resource('Fleet', 'default', {}, { labels: { size } });
    const simulation = await deliveredFleet({ resources: [fleet('s')] });
    await simulation.apply(fleet('m'));
    await simulation.run('30m');
    expect(valuesOf(simulation, 'size')).toBe('m s s');
    await simulation.run('3h');
    await simulation.apply(resizedCluster(simulation, 'ope-1', 'xl'));
    await simulation.run('2m');
    expect(valuesOf(simulation, 'size')).toBe('m m xl');
  });

  test('that fails is taken back, and holds the same edit of later stages', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply(...['dev-1', 'ope-1'].map((name) => resizedCluster(simulation, name, 'broken')));
    await simulation.run('3h');
    expect(simulation.configs('size')).toEqual({ 'dev-1': '', 'int-1': '', 'ope-1': '' });
    expect(await simulation.rollout()).toMatchObject({ state: 'Halted', summary: 'edit of label size' });
  });

  test('of one cluster does not wait for that of another', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply(resizedCluster(simulation, 'dev-1', 'm'));
    await simulation.run('5m');
    await simulation.apply(resizedCluster(simulation, 'ope-1', 'l'));
    await simulation.run('2m');
    expect(simulation.configs('size')).toEqual({ 'dev-1': 'm', 'int-1': '', 'ope-1': 'l' });
  });

  test('that nothing reads makes no rollout', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply(simulation.cluster('ope-1', { labels: { owner: 'payments' } }));
    await simulation.run('5m');
    expect(await statesOf(simulation)).toEqual(['1 Done']);
  });
});
