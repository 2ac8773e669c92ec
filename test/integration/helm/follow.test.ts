import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { addonType } from '../../../src/changes/addon/spec/schema.ts';
import { changeKinds } from '../../../src/changes/index.ts';
import { drive } from '../../../src/operations/run/drive.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { versionsWorkspace } from '../../support/addon/versions.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { clientPrograms } from '../../support/sandbox/programs.ts';
import { certificate, reply } from '../../support/servers/api-server.ts';
import { chartRepository } from '../../support/servers/chart-servers.ts';
import { chartRegistry } from '../../support/servers/registry.ts';
import { webServer } from '../../support/servers/web-server.ts';
import { VirtualClock } from '../../support/simulation/clock.ts';

const { helm3, helm4 } = await whileInstalling(clientPrograms);
const [minute, day] = [60_000, 86_400_000];
const daysAgo = (days) => new Date(Date.now() - days * day).toISOString();

/** Runs a controller on the workspace's state, with a clock that starts `ahead` of the real one. */
async function controlling(app, { ahead = 0 }, whileRunning?) {
  const clock = new VirtualClock(new Date(Date.now() + ahead).toISOString());
  const store = await SqliteStore.open(join(app.root, '.sluice'), clock);
  onTestFinished(() => store.close());
  const runtime = {
    actor: 'test',
    store,
    clock,
    kinds: changeKinds,
    kubeconfigPaths: [],
    scratch: join(app.root, 'scratch'),
    env: { PATH: process.env.PATH, ...app.env },
    signal: new AbortController().signal,
  };
  const errors = [];
  await drive(runtime, { parallel: 1, onError: (_, error) => errors.push(error.message) }, async (controller) => {
    await controller.settled();
    await whileRunning?.(
      async (ms) => {
        for (const limit = clock.now() + ms; clock.tick(limit); ) await controller.settled();
      },
      { store, controller },
    );
  });
  return errors;
}

describe.each([
  ['Helm 3', helm3],
  ['Helm 4', helm4],
])('with %s', (_, helm) => {
  test('each version ages by itself, within the range as helm reads it', async () => {
    const app = versionsWorkspace(helm, await chartRepository());
    await app.publish('1.9.0', daysAgo(30));
    await app.publish('1.10.0', daysAgo(2));
    const chart = { chartVersion: '>=1.0, <2, !=1.12.0', follow: { minAge: '3d' } };
    app.writeAddon(chart);
    await app.expecting(0, 'apply -f fleet.yaml');
    await app.publish('1.11.0', daysAgo(0));
    for (const version of ['1.12.0', '1.13.0-rc.1', '2.0.0']) await app.publish(version, daysAgo(30));

    expect(await controlling(app, { ahead: 0 })).toEqual([]);
    expect(await app.revisions()).toEqual(['app-1.9.0']);
    await controlling(app, { ahead: 2 * day });
    expect(await app.revisions()).toEqual(['app-1.9.0', 'app-1.10.0']);
    await controlling(app, { ahead: 4 * day });
    expect((await app.expecting(0, 'apply -f fleet.yaml')).stdout).toContain('unchanged');
    app.writeAddon({ ...chart, values: { replicas: 2 } });
    await app.expecting(0, 'apply -f fleet.yaml');
    expect(await app.revisions()).toEqual(['app-1.9.0', 'app-1.10.0', 'app-1.11.0', 'app-1.11.0']);
  });
});

test('a running controller polls, writes nothing while there is nothing new, and outlasts an outage', async () => {
  const repository = await chartRepository();
  const app = versionsWorkspace(helm4, repository);
  await app.publish('1.1.0');
  app.writeAddon({ chartVersion: '^1.0.0', follow: {} });
  await app.expecting(0, 'apply -f fleet.yaml');
  const stored = async () => [await app.json('get addons'), await app.json('get rollouts'), await app.json('history')];

  const errors = await controlling(app, {}, async (pass) => {
    const before = await stored();
    await app.publish('1.0.5');
    repository.served.length = 0;
    await pass(25 * minute);
    expect(repository.served).toEqual(['/charts/index.yaml', '/charts/index.yaml']);
    expect(await stored()).toEqual(before);
    await app.publish('1.2.0');
    await pass(10 * minute);
    await repository.stop();
    await pass(10 * minute);
  });
  expect(await app.revisions()).toEqual(['app-1.1.0', 'app-1.2.0']);
  expect(errors).toEqual([expect.stringMatching(/^spec.helmCharts\[0\]: cannot list the versions of app in http/)]);
});

test('editing the stored Addon back to what apply resolved does not take a followed version back', async () => {
  const app = versionsWorkspace(helm4, await chartRepository());
  await app.publish('1.0.0');
  app.writeAddon({ chartVersion: '^1.0.0', follow: {} });
  await app.expecting(0, 'apply -f fleet.yaml');
  await app.publish('1.1.0');
  await controlling(app, {}, async (_, { store, controller }) => {
    for (const [index, values] of [{ replicas: 2 }, undefined].entries()) {
      const addon = await store.get(addonType, 'app');
      await store.update({ ...addon, spec: { ...addon.spec, helmCharts: [{ ...addon.spec.helmCharts[0], values }] } });
      await expect.poll(app.revisions).toHaveLength(3 + index);
      await controller.settled();
    }
  });
  expect(await app.revisions()).toEqual(['app-1.0.0', 'app-1.1.0', 'app-1.1.0', 'app-1.1.0']);
});

test('a version without a time ages from when it was first seen, across restarts', async () => {
  const app = versionsWorkspace(helm4, await chartRepository());
  await app.publish('1.0.0');
  app.writeAddon({ chartVersion: '^1.0.0', follow: { minAge: '3d' } });
  await app.expecting(0, 'apply -f fleet.yaml');
  await app.publish('1.1.0', '0001-01-01T00:00:00Z');
  for (const days of [10, 12]) await controlling(app, { ahead: days * day });
  expect(await app.revisions()).toEqual(['app-1.0.0']);
  await controlling(app, { ahead: 13.5 * day });
  expect(await app.revisions()).toEqual(['app-1.0.0', 'app-1.1.0']);
  expect((await app.json('get addons')).items[0].status.firstSeen).toBeUndefined();
});

test('a private registry is followed with its login and its authority, by the time of each push', async () => {
  const [login, tls] = [{ username: 'reader', password: 'p4ss: "w0rd" é' }, await certificate('registry')];
  const app = versionsWorkspace(helm4, await chartRegistry({ login, tls }), {
    credentials: { secretRef: { name: 'login' } },
  });
  const write = (password) =>
    app.writeAddon(
      { chartVersion: '^1.0.0', follow: { minAge: '3d' } },
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'login' },
        stringData: { ...login, password, 'ca.crt': tls.cert },
      },
    );
  for (const version of ['1.0.0', '1.1.0+build.5']) await app.publish(version);
  write(login.password);
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(await app.revisions()).toEqual(['app-1.0.0']);

  write('w0rd-of-old');
  await app.expecting(0, 'apply -f fleet.yaml');
  const [error] = await controlling(app, { ahead: 4 * day });
  expect(error).toContain("the registry's token service refuses access with this login (401)");
  expect(error).not.toContain('w0rd');
  write(login.password);
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(await controlling(app, { ahead: 4 * day })).toEqual([]);
  expect(await app.revisions()).toEqual(['app-1.0.0', 'app-1.1.0+build.5']);
});

test('without credentials, a registry is followed with the login of helm registry login', async () => {
  const login = { username: 'reader', password: 'w0rd' };
  const registry = await chartRegistry({ login });
  const app = versionsWorkspace(helm3, registry, { plainHTTP: true });
  app.write('logins.json', JSON.stringify({ auths: { [new URL(registry.url).host]: { auth: btoa('reader:w0rd') } } }));
  await app.publish('1.0.0');
  app.writeAddon({ chartVersion: '^1.0.0', follow: {} });
  await app.expecting(0, 'apply -f fleet.yaml');
  await app.publish('1.1.0');
  expect(await controlling(app, {})).toEqual([]);
  expect(await app.revisions()).toEqual(['app-1.0.0', 'app-1.1.0']);
});

test("all pages of a registry's tags are read, and tags that are no versions are passed over", async () => {
  const manifests = [];
  const registry = await webServer(({ url }, response) => {
    if (url === '/v2/charts/app/tags/list') {
      response.setHeader('link', '</v2/charts/app/tags/list?last=1.0.0&n=1>; rel="next"');
      return reply(response, 200, { tags: ['1.0.0'] });
    }
    if (url.includes('?last=1.0.0')) return reply(response, 200, { tags: ['1.4.0', '1.5', 'latest', 'sha256-0a.sig'] });
    manifests.push(url);
    return reply(response, 404, {});
  });
  const app = versionsWorkspace(helm4, { url: `${registry.url.replace('http', 'oci')}/charts` }, { plainHTTP: true });
  app.writeAddon({ chartVersion: '^1.0.0', follow: { minAge: '1d' } });
  expect((await app.expecting(2, 'apply -f fleet.yaml')).stderr).toContain('cannot read when app 1.4.0 came out');
  expect(manifests).toEqual(['/v2/charts/app/manifests/1.4.0']);
});

test('plan shows the revision that follow would make, and adding or removing follow makes none by itself', async () => {
  const app = versionsWorkspace(helm4, await chartRepository());
  await app.publish('1.0.0');
  app.writeAddon({ chartVersion: '^1.0.0' });
  await app.expecting(0, 'apply -f fleet.yaml');
  await controlling(app, {});
  await app.publish('1.1.0');
  app.writeAddon({ chartVersion: '^1.0.0', follow: {} });
  const { stdout } = await app.expecting(0, 'plan -f fleet.yaml -o json');
  expect(JSON.parse(stdout).rollouts.at(-1)).toMatchObject({ revision: 2, summary: 'app-1.1.0' });
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(await app.revisions()).toEqual(['app-1.0.0']);

  await controlling(app, {});
  app.writeAddon({ chartVersion: '^1.0.0' });
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(await app.revisions()).toEqual(['app-1.0.0', 'app-1.1.0']);
});

test.each([
  [{ chartVersion: '1.4.0', follow: {} }, 'follow: needs a range in chartVersion, such as ^1.4.0'],
  [{ chartVersion: '^1.0.0', follow: { minAge: '3 days' } }, 'follow.minAge: must be a duration such as'],
  [{ chartVersion: '^3.0.0', follow: { minAge: '3d' } }, 'has no version of app in the range ^3.0.0'],
  [{ chartVersion: 'newest', follow: { minAge: '3d' } }, 'invalid version/constraint'],
])('%j is refused', async (chart, message) => {
  const app = versionsWorkspace(helm4, await chartRepository());
  await app.publish('1.4.0');
  app.writeAddon(chart);
  expect((await app.expecting(2, 'apply -f fleet.yaml')).stderr).toContain(message);
});
