import { expect, test } from 'vitest';
import { resolvedChartOf } from '../../../src/helm/release/versions/ranges.ts';
import { versionsWorkspace } from '../../support/addon/versions.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { clientPrograms } from '../../support/sandbox/programs.ts';
import { chartRepository } from '../../support/servers/chart-servers.ts';
import { chartRegistry } from '../../support/servers/registry.ts';

const { helm3, helm4 } = await whileInstalling(clientPrograms);

test.each([
  ['an HTTP repository', chartRepository, {}, helm3],
  ['an OCI registry', chartRegistry, { plainHTTP: true }, helm4],
])('a range in %s keeps its version until the range is edited', async (_, start, fields, helm) => {
  const app = versionsWorkspace(helm, await start(), fields);
  await app.publish('1.0.0+build.1');
  app.writeAddon({ chartVersion: '^1.0.0' });
  await app.expecting(0, 'apply -f fleet.yaml');
  await app.publish('1.1.0');

  app.writeAddon({ chartVersion: '^1.0.0', values: { replicas: 2 } });
  const { stdout } = await app.expecting(0, 'plan -f fleet.yaml -o json');
  expect(JSON.parse(stdout).rollouts.at(-1)).toMatchObject({ revision: 2, summary: 'app-1.0.0+build.1' });
  await app.expecting(0, 'apply -f fleet.yaml');
  app.writeAddon({ chartVersion: '>=1.0.0, <2.0.0', values: { replicas: 2 } });
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(await app.revisions()).toEqual(['app-1.0.0+build.1', 'app-1.0.0+build.1', 'app-1.1.0']);
});

test("a range keeps its version when a cluster's values file is edited", async () => {
  const app = versionsWorkspace(helm4, await chartRepository());
  app.writeAddon({ chartVersion: '^1.0.0', valuesFiles: [{ path: 'own/${{ cluster.name }}.yaml', optional: true }] });
  for (const replicas of [0, 1]) {
    await app.publish(`1.${replicas}.0`);
    app.write('own/ope-1.yaml', { replicas });
    await app.expecting(0, 'apply -f fleet.yaml');
  }
  expect(await app.revisions()).toEqual(['app-1.0.0', 'app-1.0.0']);
});

test("editing one of a release's ranges leaves the others at their versions", async () => {
  const repository = await chartRepository();
  const app = versionsWorkspace(helm4, repository);
  const overrides = [{ selector: { matchLabels: { environment: 'Ope' } }, chartVersion: '~1.0.0' }];
  await app.publish('1.0.0');
  app.writeAddon({ chartVersion: '^1.0.0', overrides });
  await app.expecting(0, 'apply -f fleet.yaml');
  for (const version of ['1.0.1', '2.0.0']) await app.publish(version);

  repository.served.length = 0;
  app.writeAddon({ chartVersion: '^2.0.0', overrides });
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(repository.served.filter((path) => path.endsWith('.tgz'))).toEqual(['/charts/app-2.0.0.tgz']);
});

test('a range keeps its version in another repository, and an edit of values needs no repository', async () => {
  const [first, mirror] = [await chartRepository(), await chartRepository()];
  const app = versionsWorkspace(helm4, first);
  await app.publish('1.0.0');
  for (const version of ['1.0.0', '1.1.0']) await versionsWorkspace(helm4, mirror).publish(version);
  app.writeAddon({ chartVersion: '^1.0.0' });
  await app.expecting(0, 'apply -f fleet.yaml');

  app.writeAddon({ chartVersion: '^1.0.0', repositoryURL: mirror.url });
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(mirror.served).toContain('/charts/app-1.0.0.tgz');
  await mirror.stop();
  app.writeAddon({ chartVersion: '^1.0.0', repositoryURL: mirror.url, values: { replicas: 2 } });
  await app.expecting(0, 'apply -f fleet.yaml');
  expect(await app.revisions()).toEqual(['app-1.0.0', 'app-1.0.0', 'app-1.0.0']);
});

test.each([
  ['>=1.0.0, <2.0.0', '1.1.0'],
  ['^2.0.0', undefined],
])('under the range %s, a stored revision that names no range gives the version %s', (chartVersion, version) => {
  const chart = { name: 'app', version: '1.1.0', archive: 'sha256:0', content: 'sha256:1', hasDefinitions: false };
  const stored = { name: 'app', namespace: 'app', chart, overrides: [], valuesFrom: [] };
  const spec = { releaseName: 'app', releaseNamespace: 'app', chartName: 'stable/app', chartVersion };
  expect(resolvedChartOf(spec, [stored])?.version).toBe(version);
});
