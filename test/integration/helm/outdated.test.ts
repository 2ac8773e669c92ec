import { expect, test } from 'vitest';
import { versionsWorkspace } from '../../support/addon/versions.ts';
import { startReplica } from '../../support/cli/replica.ts';
import { resource } from '../../support/cli/workspace.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { clientPrograms } from '../../support/sandbox/programs.ts';
import { chartRepository } from '../../support/servers/chart-servers.ts';
import { chartRegistry } from '../../support/servers/registry.ts';

const { helm4 } = await whileInstalling(clientPrograms);

const rowsOf = (text) => text.split('\n').map((line) => line.split(/ {2,}/));

test.each([
  ['an HTTP repository', chartRepository, {}],
  ['an OCI registry', chartRegistry, { plainHTTP: true }],
])(
  'the newer versions in %s are listed for a range and for a pin, here and through a server',
  async (_, start, fields) => {
    const app = versionsWorkspace(helm4, await start(), fields);
    await app.publish('1.0.0');
    app.writeAddon({ chartVersion: '^1.0.0', overrides: [{ selector: {}, chartVersion: '1.0.0' }] });
    await app.expecting(0, 'apply -f fleet.yaml');
    expect((await app.expecting(0, 'outdated')).stdout).toContain('No chart has a newer version.');

    for (const version of ['1.9.0', '1.10.0', '2.0.0', '3.0.0-rc.1']) await app.publish(version);
    const { stdout } = await app.expecting(0, 'outdated addon/app');
    expect(rowsOf(stdout).slice(1, 3)).toEqual([
      ['app', 'app/app', '^1.0.0', '1.0.0', '1.10.0', '2.0.0', '-'],
      ['app', 'app/app', '1.0.0', '1.0.0', '1.0.0', '2.0.0', '-'],
    ]);

    const { token } = await app.json('token create reader --role viewer');
    const { url } = await startReplica(app, [], { env: app.env });
    const remote = await app.sluice(`outdated app --server ${url}`, { env: { SLUICE_TOKEN: token } });
    expect(remote.all).toBe(stdout);
  },
);

test('a repository that cannot be read is named, the others are still listed, and the command fails', async () => {
  const [repository, gone] = [await chartRepository(), await chartRepository()];
  const app = versionsWorkspace(helm4, repository);
  await app.publish('1.0.0', '2020-01-01T00:00:00Z');
  await versionsWorkspace(helm4, gone).publish('1.0.0');
  const chart = {
    releaseName: 'b',
    releaseNamespace: 'b',
    repositoryURL: gone.url,
    chartName: 'app',
    chartVersion: '1.0.0',
  };
  app.writeAddon(
    { chartVersion: '^1.0.0', follow: { minAge: '3d' } },
    resource('Addon', 'b', { clusterSelector: {}, helmCharts: [chart] }),
  );
  await app.expecting(0, 'apply -f fleet.yaml');
  await app.publish('1.1.0', '2100-01-01T00:00:00Z');
  await gone.stop();

  const { stdout, stderr } = await app.expecting(1, 'outdated');
  expect(stdout).toContain('1.1.0 reaches minAge at 2100-01-04T00:00:00Z');
  expect(stderr).toContain(`warning: addon/b: cannot list the versions of app in ${gone.url}`);
  expect((await app.expecting(2, 'outdated ap')).stderr).toContain('did you mean "addon/app"?');
});
