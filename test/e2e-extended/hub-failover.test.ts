import { expect, test } from 'vitest';
import { renderKubeconfig } from '../../src/sandbox/files.ts';
import { addonWorkspace } from '../support/addon/addon.ts';
import { processesNaming } from '../support/cli/processes.ts';
import { stoppableAccess } from '../support/sandbox/hub.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';

const { hub, withHubKubeconfig, replica, replicaWithWebhook, renderFleet, expectApplied, until, untilHeld } =
  hubSuite();

test('a standby finishes what a killed leader was in the middle of, and nothing is done twice', async () => {
  const clusters = ['dev-1', 'int-1', 'ope-1'];
  const app = addonWorkspace({ clusters });
  app.writeAddon({ overrides: [{ selector: { matchLabels: { environment: 'Int' } }, values: { hold: true } }] });
  const leader = await replicaWithWebhook(app, ['--lease-duration=9s']);
  await expect.poll(leader.role).toBe('leader');
  await expectApplied(await renderFleet(app));
  await untilHeld(app, 'int-1');
  // A cluster that is in the middle of a step stays with its owner.
  const standby = await replica(app);
  await expect.poll(() => standby.gauge('sluice_clusters_owned')).toBe(1);
  expect((await app.expecting(1, 'run --hub account', withHubKubeconfig())).stderr).toContain(
    'a controller is already running on this hub',
  );
  expect(standby.roles()).toEqual(['standby']);
  const writesToDev = app.writes('dev-1');
  const steps = async () => {
    const { stdout } = await app.expecting(0, 'history addon/app --all --hub admin -o json', withHubKubeconfig());
    return JSON.parse(stdout).events.flatMap(({ action, cluster }) => (cluster ? `${action} ${cluster}` : []));
  };
  // A kill loses the steps that still wait for their batch.
  await expect.poll(steps).toContain('ClusterStarted int-1');

  await leader.end('SIGKILL');
  await app.releaseHook('int-1');
  await until('addon/app', 'condition=Ready');
  expect(standby.roles()).toEqual(['standby', 'leader']);
  expect(app.writes('dev-1')).toEqual(writesToDev);
  expect(await app.history('int-1')).toEqual([expect.stringMatching(/failed|superseded/), '1.0.0 deployed']);
  expect(await app.history('ope-1')).toEqual(['1.0.0 deployed']);
  for (const name of clusters) {
    expect(app.writes(name).filter(({ objectRef }) => objectRef.resource === 'deployments')).toHaveLength(1);
  }
  await expect.poll(steps).toEqual(clusters.flatMap((name) => [`ClusterStarted ${name}`, `ClusterDone ${name}`]));
});

test('a leader cut off from the hub lets its helm write nothing more, and goes on when it is back', async () => {
  const app = addonWorkspace();
  app.writeAddon({ values: { hold: true } });
  await app.expecting(0, 'apply -f fleet --hub admin', withHubKubeconfig());
  const proxy = await stoppableAccess(hub.account);
  const kubeconfig = app.write('severable', renderKubeconfig([{ name: 'account', access: proxy.access }]));
  const leader = await replica(app, ['--lease-duration=9s'], kubeconfig);
  await untilHeld(app, 'dev-1');
  const helmProcesses = () => processesNaming(`--values=${app.root}`);
  expect(await helmProcesses()).toHaveLength(1);
  const writes = app.writes('dev-1');

  await proxy.stop();
  await expect.poll(leader.role).toBe('standby');
  await expect.poll(helmProcesses).toEqual([]);
  expect(app.writes('dev-1')).toEqual(writes);
  expect(await app.history('dev-1')).toEqual(['1.0.0 pending-install']);

  await app.releaseHook('dev-1');
  await proxy.start();
  await until('addon/app', 'condition=Ready');
  expect(await app.tag('dev-1')).toBe('1.0.0');
});
