import { expect, test } from 'vitest';
import { addonWorkspace } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster } from '../support/sandbox/fleet.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';

const { hub, withHubKubeconfig, replicaWithWebhook, renderFleet, expectApplied, until } = hubSuite();

const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();

test('a hub keeps the request to restore an addon now while no replica runs, and uses it once', async () => {
  const app = addonWorkspace();
  const exclusions = [{ name: 'freeze', from: inDays(-1), until: inDays(2) }];
  app.writeClusters(
    resource('MaintenancePolicy', 'frozen', { exclusions }),
    cluster('dev-1', { maintenancePolicy: 'frozen' }),
  );
  const sluice = (words) => app.expecting(0, `${words} --hub admin`, withHubKubeconfig());
  const untilDelivery = (field, value) =>
    expect
      .poll(async () => (await hub.json('get', 'deliveries.sluice.dev')).items[0].status[field], { interval: 500 })
      .toBe(value);
  const first = await replicaWithWebhook(app);
  await expectApplied(await renderFleet(app));
  await until('addon/app', 'condition=Ready');
  expect((await sluice('cluster disable-addon dev-1 app')).stderr).toContain('after an exclusion');
  await untilDelivery('state', 'Disabled');
  await sluice('cluster enable-addon dev-1 app');
  await untilDelivery('reason', 'InExclusion');
  expect(await app.history('dev-1')).toEqual([]);

  await first.end('SIGKILL');
  await sluice('cluster enable-addon dev-1 app --now --reason outage');
  await replicaWithWebhook(app);
  await untilDelivery('state', 'Done');
  expect(await app.history('dev-1')).toEqual(['1.0.0 deployed']);

  const annotate = (value) =>
    hub.kubectl(['annotate', '--overwrite', 'clusters.sluice.dev/dev-1', `addons.sluice.dev/enable-app=${value}`]);
  await annotate('false');
  await untilDelivery('state', 'Disabled');
  await annotate('true');
  await untilDelivery('reason', 'InExclusion');
  expect(await app.history('dev-1')).toEqual([]);
});
