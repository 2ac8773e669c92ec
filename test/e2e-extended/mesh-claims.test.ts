import { expect, test } from 'vitest';
import { serveDuringTest } from '../support/cli/replica.ts';
import { resource } from '../support/cli/workspace.ts';
import { app, meshedCluster, migrationWorkspace, newChart, rev } from '../support/mesh/migration.ts';

const context = 'ope-2';

const addon = (name, by) => resource('Addon', name, { clusterSelector: {}, helmCharts: [newChart({ by })] });

test('of an addon and a migration that name one release, one has it and the other writes nothing', async () => {
  const cluster = await meshedCluster(context);
  await cluster.namespace('shop', { [rev]: 'old' }, app('Deployment/web'));
  await expect.poll(() => cluster.proxies()).toEqual({ 'shop/web': 'old' });
  const space = migrationWorkspace({ [context]: undefined });
  const helm = async (...args) => JSON.parse((await cluster.helm([...args, '-o', 'json'])).stdout);
  const release = async () => ({
    versions: (await helm('history', 'istiod-new')).length,
    by: (await helm('get', 'values', 'istiod-new')).by,
  });
  const conflictOf = (change) =>
    expect.poll(async () => {
      const { rollouts } = await space.json(`status ${change}`);
      const clusters = rollouts.flatMap(({ stages }) => stages.flatMap((stage) => stage.clusters));
      return clusters.find(({ reason }) => reason === 'Conflict')?.message;
    });
  const migration = { to: { revision: 'new', helmCharts: [newChart({ by: 'migration' })] }, finalizeAfter: '1h' };

  space.writeMigration(migration, addon('first', 'first'));
  await space.expecting(0, 'apply -f fleet.yaml');
  await serveDuringTest(space);
  await conflictOf('mesh/istio').toContain('Release istio-system/istiod-new belongs to addon/first');
  await expect.poll(release).toEqual({ versions: 1, by: 'first' });
  expect(await cluster.proxies()).toEqual({ 'shop/web': 'old' });

  // The release is handed over as it is, so its history goes on.
  await space.expecting(0, 'delete addon first');
  await expect.poll(async () => (await space.conditions()).fleet?.code).toBe('MODERNIZATION_MODERNIZED');
  expect(await release()).toEqual({ versions: 2, by: 'migration' });

  space.writeMigration(migration, addon('second', 'second'));
  await space.expecting(0, 'apply -f fleet.yaml');
  await conflictOf('addon/second').toContain('Release istio-system/istiod-new belongs to mesh/istio');
  expect(await release()).toEqual({ versions: 2, by: 'migration' });

  // The finalized migration stays in the store, and the addon takes the release over.
  await space.expecting(0, 'complete mesh/istio');
  await expect.poll(release).toEqual({ versions: 3, by: 'second' });
  expect(await cluster.releases()).toEqual(['istiod-new']);
  expect(await cluster.proxies()).toEqual({ 'shop/web': 'new' });
});
