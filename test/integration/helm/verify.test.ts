import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { cosignKey, cosignProgram, deadEndProxy } from '../../support/inputs/cosign.ts';
import { gpgKey } from '../../support/inputs/sops.ts';
import { clientPrograms } from '../../support/sandbox/programs.ts';
import { certificate } from '../../support/servers/api-server.ts';
import { chartRepository, packChart } from '../../support/servers/chart-servers.ts';
import { chartRegistry } from '../../support/servers/registry.ts';
import { webServer } from '../../support/servers/web-server.ts';

const { helm3, helm4 } = await whileInstalling(clientPrograms);
const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
const secretRef = { name: 'signers' };

async function workspaceWith(helm) {
  const { env } = await deadEndProxy();
  const space = workspace({ ...env, SLUICE_HELM: helm, SLUICE_COSIGN: await cosignProgram() });
  const writeChart = (version, description) => {
    space.write('app/Chart.yaml', { apiVersion: 'v2', name: 'app', version, description });
    return join(space.root, 'app');
  };
  return {
    ...space,
    pack: (version, description) => packChart(writeChart(version, description)),
    /** Returns an archive and its provenance file, as `helm package --sign` makes them. */
    async packSigned(version, { name, gpg }) {
      const keyring = space.write('secring.gpg', await gpg('--export-secret-keys'));
      const flags = ['--sign', `--key=${name}`, `--keyring=${keyring}`, `--destination=${space.root}`];
      await execa(helm, ['package', writeChart(version), ...flags]);
      const read = (ending) => readFileSync(join(space.root, `app-${version}.${ending}`));
      return [read('tgz'), { provenance: read('tgz.prov') }];
    },
    async apply(exitCode, chart, ...secrets) {
      const helmCharts = [
        { releaseName: 'app', releaseNamespace: 'app', chartName: 'app', chartVersion: '1.0.0', ...chart },
      ];
      space.write('fleet.yaml', ...secrets, resource('Addon', 'app', { clusterSelector: {}, helmCharts }));
      return (await space.expecting(exitCode, 'apply -f fleet.yaml')).stderr;
    },
    /** Returns all that the state holds. */
    async stored() {
      await space.expecting(0, 'export dump.json');
      const { resources, content, secrets } = JSON.parse(readFileSync(join(space.root, 'dump.json')));
      return { resources, content, secrets };
    },
  };
}

/** Returns a kubeconfig whose server refuses every request. */
async function unreachableKubeconfig() {
  const { url } = await webServer((_, response) => response.writeHead(401).end());
  return {
    clusters: [{ name: 'away', cluster: { server: url } }],
    users: [{ name: 'away', user: { token: 'none' } }],
    contexts: [{ name: 'away', context: { cluster: 'away', user: 'away' } }],
    'current-context': 'away',
  };
}

describe.each([
  ['Helm 3', helm3],
  ['Helm 4', helm4],
])('with %s', (_, helm) => {
  test('a chart is stored only while its tag leads to what a trusted cosign key has signed', async () => {
    const space = await workspaceWith(helm);
    const [login, tls] = [{ username: 'reader', password: 'correct horse' }, await certificate('registry')];
    const registry = await chartRegistry({ login, tls });
    const key = await cosignKey(space.root, { ca: tls.cert });
    const publish = async (version, description) =>
      `${registry.url.replace('oci://', '')}/app@${await registry.publish(version, await space.pack(version, description))}`;
    const unverified = { repositoryURL: registry.url, credentials: { secretRef: { name: 'login' } } };
    const chart = { ...unverified, verify: { cosign: { secretRef } } };
    const secrets = [secret('signers', { 'a.pub': key.publicKey }), secret('login', { ...login, 'ca.crt': tls.cert })];
    const first = await publish('1.0.0');

    // Adding verify to a chart that is already stored checks that chart too.
    await space.apply(0, unverified, ...secrets);
    expect(await space.apply(2, chart)).toContain(`${first} has no cosign signature by a key of Secret signers`);
    await key.sign(first, '3');
    await key.sign(await publish('2.0.0'), '2.6.0');
    await space.apply(0, { ...chart, overrides: [{ selector: {}, chartVersion: '^2.0.0' }] });

    const before = await space.stored();
    expect(Object.keys(before.content)).not.toEqual([]);
    const moved = await publish('1.0.0', 'replaced');
    expect(await space.apply(2, chart)).toContain(`${moved} has no cosign signature`);
    const pinned = { ...chart, chartVersion: '2.0.0', overrides: [{ selector: {}, chartVersion: '1.0.0' }] };
    expect(await space.apply(2, pinned)).toContain(`${moved} has no cosign signature`);
    expect(await space.stored()).toEqual(before);
  });

  test.each([
    ['repository', chartRepository, {}],
    ['registry', chartRegistry, { plainHTTP: true }],
  ])('a chart from a %s is stored only if a trusted key has signed its provenance', async (_, start, fields) => {
    const space = await workspaceWith(helm);
    const server = await start();
    const [trusted, other, stranger] = await Promise.all(
      ['trusted', 'other', 'stranger'].map((name) => gpgKey(space.root, { name })),
    );
    const keys = `Our keys:\n${await other.gpg('--export', '--armor')}\nAnd:\n${await trusted.gpg('--export', '--armor')}`;
    const apply = (exitCode, chartVersion) =>
      space.apply(
        exitCode,
        { repositoryURL: server.url, chartVersion, verify: { provenance: { secretRef } }, ...fields },
        secret('signers', { 'KEYS.asc': keys.replaceAll('\n', '\r\n') }),
      );
    await server.publish('1.0.0', ...(await space.packSigned('1.0.0', trusted)));
    await server.publish('2.0.0', await space.pack('2.0.0'));
    await server.publish('3.0.0', ...(await space.packSigned('3.0.0', stranger)));
    const [, { provenance }] = await space.packSigned('4.0.0', trusted);
    await server.publish('4.0.0', await space.pack('4.0.0', 'replaced'), { provenance });

    await apply(0, '1.0.0');
    const before = await space.stored();
    expect(await apply(2, '2.0.0')).toContain('it has no provenance file');
    expect(await apply(2, '3.0.0')).toContain('its provenance file is not signed by a key of');
    expect(await apply(2, '4.0.0')).toContain('its archive is not the one that its provenance file signs');
    expect(await space.stored()).toEqual(before);
  });
});

test('a step of maxVersionStep is verified too, even if a revision without verify has stored it', async () => {
  const space = await workspaceWith(helm4);
  const [server, key] = [await chartRepository(), await gpgKey(space.root)];
  for (const version of ['1.0.0', '1.2.0']) server.publish(version, ...(await space.packSigned(version, key)));
  server.publish('1.1.0', await space.pack('1.1.0'));
  const away = [
    resource('Cluster', 'away', { connection: { secretRef: { name: 'away', key: 'config' } } }),
    secret('away', { config: JSON.stringify(await unreachableKubeconfig()) }),
    secret('signers', { 'KEYS.asc': String(await key.gpg('--export', '--armor')) }),
  ];
  const chart = { repositoryURL: server.url, maxVersionStep: 'Minor' };
  for (const chartVersion of ['1.0.0', '1.1.0']) await space.apply(0, { ...chart, chartVersion }, ...away);
  const verified = { ...chart, chartVersion: '1.2.0', verify: { provenance: { secretRef } } };
  expect(await space.apply(2, verified, ...away)).toMatch(/app 1\.1\.0 .*it has no provenance file/);
});

test.each(['2.0.0', '>=2.0.0, <3'])(
  'an index that offers an old signed chart for %s is refused',
  async (chartVersion) => {
    const space = await workspaceWith(helm4);
    const key = await gpgKey(space.root);
    const [archive, { provenance }] = await space.packSigned('1.0.0', key);
    const entries = { app: [{ apiVersion: 'v2', name: 'app', version: '2.0.0', urls: ['app-1.0.0.tgz'] }] };
    const files = {
      '/index.yaml': JSON.stringify({ apiVersion: 'v1', entries }),
      '/app-1.0.0.tgz': archive,
      '/app-1.0.0.tgz.prov': provenance,
    };
    const { url } = await webServer((request, response) => response.end(files[request.url]));
    const chart = { repositoryURL: url, chartVersion, verify: { provenance: { secretRef } } };
    const signers = secret('signers', { 'a.asc': String(await key.gpg('--export', '--armor')) });
    expect(await space.apply(2, chart, signers)).toContain(
      'the repository serves the signed chart app 1.0.0 in its place',
    );
  },
);

test.each([
  [{ verify: { cosign: { secretRef } } }, {}, 'verify.cosign: needs a repositoryURL that starts with oci://'],
  [{ verify: {} }, {}, 'verify: '],
  [{ verify: { provenance: { secretRef: { name: 'other' } } } }, {}, 'verify.provenance.secretRef.name: '],
  [{ verify: { provenance: { secretRef } } }, { key: 'a' }, 'Secret signers has no key whose name ends in .asc'],
  [{ verify: { provenance: { secretRef } } }, { 'a.asc': 'a' }, 'must be what gpg --export --armor writes'],
  [
    {
      verify: { provenance: { secretRef } },
      path: 'app',
      repositoryURL: undefined,
      chartName: undefined,
      chartVersion: undefined,
    },
    {},
    'verify: needs repositoryURL',
  ],
])('a mistake in verify is named (%#)', async (chart, keys, message) => {
  const space = await workspaceWith(helm4);
  const { url } = await chartRepository();
  expect(await space.apply(2, { repositoryURL: url, ...chart }, secret('signers', keys))).toContain(message);
});
