import { describe, expect, test } from 'vitest';
import { FleetCounters } from '../../../../src/operations/metrics/fleet-counters.ts';
import { collectMetrics } from '../../../../src/operations/metrics/metrics.ts';
import { attention } from '../../../../src/operations/overview/attention.ts';
import { plan } from '../../../../src/operations/plan/plan.ts';
import { tidy } from '../../../../src/operations/run/housekeeping.ts';
import { bundleOf } from '../../../support/inputs/bundles.ts';
import { deliveredFleet, resizedCluster, valuesOf, versionsOf } from '../../../support/simulation/input-edits.ts';
import { secret } from '../../../support/simulation/simulation.ts';

describe('the controls', () => {
  test('pause, resume, complete and roll back an edit', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply(secret('shared', 'a2'));
    await simulation.control('pause');
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    await simulation.control('resume');
    await simulation.run('5m');
    await simulation.control('complete');
    await simulation.run('5m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a1');
    await simulation.run('2h');
    await simulation.control('rollback');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('1h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    await expect(simulation.control('rollback')).rejects.toThrow('is already RolledBack');
  });

  test('skip a cluster for an edit alone, which it gets when it returns', async () => {
    const simulation = await deliveredFleet({ clusters: ['dev-1', 'dev-2', 'int-1', 'ope-1'] });
    simulation.clusters.get('dev-2').change({ reachable: false });
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a1 a1 a1');
    await simulation.control('skip', { cluster: 'dev-2' });
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a1 a2 a2');
    simulation.clusters.get('dev-2').change({ reachable: true });
    await simulation.run('1h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a2 a2');
  });

  test('pause a revision and an edit together, and roll back the one that is named', async () => {
    const simulation = await deliveredFleet();
    await simulation.edit({ version: 'v2' });
    await simulation.apply(secret('shared', 'a2'));
    expect((await simulation.control('pause')).rollouts.map(({ revision }) => revision)).toEqual([3, 2]);
    await simulation.control('resume');
    await simulation.run('4h');
    await simulation.control('rollback', { revision: 2 });
    await simulation.run('1h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a2 a2 a2']);
  });
});

test('a plan gives the times of an edit, and stores nothing', async () => {
  const simulation = await deliveredFleet();
  const before = await simulation.store.secrets.list();
  const { rollouts } = await plan(simulation.runtime, {
    bundle: await bundleOf(simulation.runtime, [secret('shared', 'a2')]),
    offline: true,
    assumeMs: 0,
  });
  const hoursUntil = ({ start }) => (Date.parse(start) - simulation.clock.now()) / 3_600_000;
  expect(rollouts[0]).toMatchObject({ revision: 2, summary: 'edit of Secret shared' });
  expect(rollouts[0].stages.map(hoursUntil)).toEqual([0, 1, 2]);
  expect(await simulation.store.secrets.list()).toEqual(before);
});

test('a state that has pinned nothing is pinned before `apply` overwrites what it runs', async () => {
  const simulation = await deliveredFleet();
  simulation.kill();
  const { store, referee } = simulation;
  for (const each of [...referee.all('Rollout'), ...referee.all('Delivery')]) {
    const { uses, secrets, labels, ...spec } = each.spec;
    await store.update({ ...each, spec });
  }
  for (const { name } of await store.secrets.list())
    if (!(name in simulation.secrets)) await store.secrets.delete(name);

  await simulation.apply(secret('shared', 'broken'), resizedCluster(simulation, 'ope-1', 'xl'));
  await simulation.run('3h');
  expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
  expect(simulation.clusters.get('ope-1').writes).toHaveLength(2);
});

test('housekeeping keeps the copy of a value for as long as a rollout pins it', async () => {
  const simulation = await deliveredFleet({ widget: { onSecretChange: 'Immediate' } });
  await simulation.apply(secret('shared', 'a2'));
  await simulation.run('2d');
  await tidy(simulation.runtime);
  const { secrets } = simulation.store;
  const copies = (await secrets.list()).filter(({ name }) => !(name in simulation.secrets));
  const values = await Promise.all(copies.map(async ({ name }) => (await secrets.get(name)).data.value));
  expect(values.sort()).toEqual(['a2', 'b1']);
});

test('a halted edit is counted by the metrics, and listed among what needs attention', async () => {
  const simulation = await deliveredFleet();
  await simulation.apply(secret('shared', 'broken'));
  await simulation.run('1h');
  expect(
    (await collectMetrics(simulation.runtime, new FleetCounters({ cache: simulation.controller.cache, onChange() {} })))
      .changes,
  ).toMatchObject([{ halted: 1 }]);
  expect((await attention(simulation.runtime)).items[0]).toMatchObject({
    need: 'Halted',
    revision: 2,
    clusters: ['dev-1'],
  });
});

test('old edits are deleted, and clusters keep their values', async () => {
  const simulation = await deliveredFleet({ stages: { dev: {}, int: {}, ope: {} } });
  await simulation.apply(secret('own', 'b2'), resizedCluster(simulation, 'ope-1', 'xl'));
  for (let count = 2; count <= 15; count++) {
    await simulation.run('10m');
    await simulation.apply(secret('shared', count === 3 ? 'broken' : `a${count}`));
  }
  await simulation.run('10m');
  expect(simulation.referee.all('Rollout')).toHaveLength(11);
  expect(simulation.clusters.get('ope-1').config).toEqual({ shared: 'a15', own: 'b2', size: 'xl' });
  expect(
    simulation.clusters
      .get('ope-1')
      .writes.flatMap(({ config }) => config?.own ?? [])
      .slice(1),
  ).not.toContain('b1');
});
