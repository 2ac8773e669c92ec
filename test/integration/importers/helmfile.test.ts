import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { helmfileWorkspace, localRelease } from '../../support/inputs/helmfile.ts';
import { webServer } from '../../support/servers/web-server.ts';

const namesOn = async (result, labels) => (await result.deliveredTo({ labels })).releases.map(({ name }) => name);

const chartsOf = ({ documents }) =>
  Object.fromEntries(
    documents.flatMap(({ metadata, spec }) => spec?.helmCharts?.map((each) => [metadata.name, each]) ?? []),
  );

/** Returns each refusal without the folder of its file. */
const refusals = ({ stderr }) =>
  Array.from(stderr.matchAll(/^not converted: (?:\S*\/)?(\S+: .*)/gm), ([, text]) => text);

describe('clusters', () => {
  const environments = {
    'helmfile.yaml.gotmpl': `environments:
  staging: { values: [{ debug: { enabled: true }, live: false }] }
  production: { values: [{ debug: { enabled: false }, live: true }] }
---
releases:
  - { name: web, namespace: shop, chart: ./chart, needs: [data/db] }
  - { name: db, namespace: data, chart: ./chart }
  - { name: debug, namespace: shop, chart: ./chart, condition: debug.enabled }
  - { name: backup, namespace: data, chart: ./chart, installed: {{ .Values.live }} }
`,
  };

  test('are those of every declared environment, each with the releases that are installed there', async () => {
    const result = await (await helmfileWorkspace(environments)).import();
    expect(result.status).toBe(0);
    expect(await namesOn(result, { environment: 'staging' })).toEqual(['db', 'debug', 'web']);
    expect(await namesOn(result, { environment: 'production' })).toEqual(['backup', 'db', 'web']);
    expect(result.named('Addon', 'web').spec.dependsOn).toEqual(['db']);
  });

  test('are those of -e, which must be declared', async () => {
    const space = await helmfileWorkspace(environments);
    const result = await space.import(['-e', 'staging', '-e', 'stagging', '--state-values-set', 'debug.enabled=false']);
    expect(Object.keys(chartsOf(result))).toEqual(['db', 'web']);
    expect(refusals(result)).toEqual(['helmfile.yaml.gotmpl:1: declares no environment stagging']);
  });

  test('are named after their files if there are several', async () => {
    const version = (number) => ({ releases: [localRelease({ chart: '../chart', values: [{ number }] })] });
    const space = await helmfileWorkspace({ 'clusters/dev.yaml': version(1), 'prod/helmfile.yaml': version(2) });
    const result = await space.import(['-f', space.path('clusters/dev.yaml'), '-f', space.path('prod')]);
    const valuesOn = async (environment) => (await result.deliveredTo({ labels: { environment } })).releases[0].values;
    expect([await valuesOn('dev'), await valuesOn('prod')]).toEqual([{ number: 1 }, { number: 2 }]);
    expect(Object.keys(chartsOf(result))).toEqual(['web']);
  });

  test('come from kubeContext', async () => {
    const arn = 'arn:aws:eks:eu-west-1:1:cluster/Prod';
    const releases = [
      localRelease({ needs: ['shop/db'] }),
      localRelease({ name: 'db' }),
      localRelease({ kubeContext: arn, needs: ['kind-dev/shop/db'] }),
    ];
    const space = await helmfileWorkspace({ 'helmfile.yaml': { helmDefaults: { kubeContext: 'kind-dev' }, releases } });
    const result = await space.import();
    const [dev, prod] = ['kind-dev', 'prod'].map((name) => result.named('Cluster', name));
    expect([dev.spec, prod.spec]).toEqual([{ connection: { context: 'kind-dev' } }, { connection: { context: arn } }]);
    expect(await namesOn(result, dev.metadata.labels)).toEqual(['db', 'web']);
    expect(await namesOn(result, prod.metadata.labels)).toEqual(['web']);
    expect(result.stderr).toContain('needs[0]: Left out, since dependsOn holds within one cluster');
  });
});

test('options come from the release, or else from helmDefaults', async () => {
  const helmDefaults = { wait: true, timeout: 600, historyMax: 3, createNamespace: false, force: true };
  const releases = [localRelease(), localRelease({ name: 'own', timeout: 90, force: false, createNamespace: true })];
  const result = await (await helmfileWorkspace({ 'helmfile.yaml': { helmDefaults, releases } })).import();
  const settings = ['web', 'own'].map((name) => [
    result.named('Addon', name).spec.timeout,
    chartsOf(result)[name].options,
  ]);
  expect(settings).toEqual([
    ['10m', { createNamespace: false, force: true, maxHistory: 3 }],
    ['1m30s', { maxHistory: 3 }],
  ]);
  expect(result.stderr).toMatch(/helmfile\.yaml:2: helmDefaults\.wait: Left out/);
});

test('charts keep their sources and logins, and no repository is contacted', async () => {
  const { url, requests } = await webServer((_, response) => response.end());
  const { host } = new URL(url);
  const commit = '0123456789abcdef0123456789abcdef01234567';
  const charts = {
    locked: { chart: 'acme/app', version: '^1.0.0' },
    registry: { chart: 'store/team/app', version: '2.0.0' },
    tagged: { chart: `oci://${host}/other/app:3.0.0` },
    git: { chart: `git::http://${host}/charts.git@charts/app?ref=v1.2.0` },
    commit: { chart: `git::http://${host}/charts.git@app?ref=${commit}` },
  };
  const space = await helmfileWorkspace(
    {
      'helmfile.yaml': {
        repositories: [
          { name: 'acme', url: `http://${host}/charts/`, username: 'robot', password: 'hunter2' },
          { name: 'store', url: `${host}/charts`, oci: true, plainHttp: true },
        ],
        releases: Object.entries(charts).map(([name, more]) => localRelease({ name, ...more })),
      },
      'helmfile.lock': {
        version: '1.5.2',
        dependencies: [
          { name: 'app', repository: `http://${host}/charts/`, version: '1.4.0' },
          { name: 'team/app', repository: `oci://${host}/charts`, version: '2.0.0' },
        ],
      },
    },
    { STORE_USERNAME: 'reader', STORE_PASSWORD: 'hunter3' },
  );
  const result = await space.import();
  const store = { credentials: { secretRef: { name: 'store-login' } }, plainHTTP: true };
  expect(chartsOf(result)).toMatchObject({
    locked: {
      repositoryURL: `http://${host}/charts`,
      chartName: 'app',
      chartVersion: '1.4.0',
      credentials: { secretRef: { name: 'acme-login' } },
    },
    registry: { repositoryURL: `oci://${host}/charts`, chartName: 'team/app', chartVersion: '2.0.0', ...store },
    tagged: { repositoryURL: `oci://${host}/other`, chartName: 'app', chartVersion: '3.0.0', ...store },
    git: { git: { url: `http://${host}/charts.git`, path: 'charts/app', tag: 'v1.2.0' } },
    commit: { git: { commit } },
  });
  expect(result.stdout + result.stderr).not.toContain('hunter');
  const { named } = await space.import(['--secrets']);
  expect(named('Secret', 'acme-login').stringData).toEqual({ username: 'robot', password: 'hunter2' });
  expect(named('Secret', 'store-login').stringData).toEqual({ username: 'reader', password: 'hunter3' });
  expect(requests).toEqual([]);
});

test('a local chart whose dependencies helmfile would fetch gets a warning', async () => {
  const dependencies = [{ name: 'db', version: '1.0.0', repository: 'file://../db' }];
  const space = await helmfileWorkspace({
    'helmfile.yaml': { releases: [localRelease()] },
    'chart/Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0', dependencies },
  });
  expect((await space.import()).stderr).toMatch(/release\/web: chart: .* Run helm dependency build/);
});

describe('hooks', () => {
  const touching = (name, ...events) => [{ events, command: '/bin/sh', args: ['-c', `touch "$HOME/ran-${name}"`] }];
  const ran = ({ root }) => readdirSync(root).filter((name) => name.startsWith('ran-'));

  test('are named and never run, wherever they stand', async () => {
    const nested = (name) => ({
      hooks: touching(name, 'cleanup'),
      releases: [localRelease({ name, chart: '../chart' })],
    });
    const space = await helmfileWorkspace({
      'base.yaml': { hooks: touching('base', 'prepare') },
      'helmfile.yaml': {
        bases: ['base.yaml'],
        helmfiles: ['more', 'link/linked.yaml'],
        releases: [
          localRelease({ name: 'generated', hooks: touching('release', 'prepare') }),
          localRelease({ hooks: touching('sync', 'presync') }),
        ],
      },
      'more/a.yaml': nested('a'),
      'more/b.yaml': nested('b'),
      'real/linked.yaml': nested('linked'),
    });
    symlinkSync(space.path('real'), space.path('link'));
    const result = await space.import();
    expect(ran(space)).toEqual([]);
    expect(Object.keys(chartsOf(result))).toEqual(['a', 'b', 'linked', 'web']);
    expect(refusals(result).map((text) => text.replace(/: (are|is|may) .*/, ''))).toEqual([
      'a.yaml:1: hooks',
      'b.yaml:1: hooks',
      'linked.yaml:1: hooks',
      'base.yaml:1: hooks',
      'helmfile.yaml:11: release/generated: hooks[0]',
      'helmfile.yaml:21: release/web: hooks[0]',
    ]);
    await space.template();
    expect(ran(space)).toEqual(['ran-a', 'ran-b', 'ran-base', 'ran-linked', 'ran-release']);
  });

  test('of a file that is included by an absolute path keep it from being built', async () => {
    const space = await helmfileWorkspace({
      'far.yaml': { hooks: touching('far', 'prepare'), releases: [localRelease()] },
    });
    space.write('helmfile.yaml', { helmfiles: [space.path('far.yaml')] });
    expect(refusals(await space.import())).toEqual([expect.stringMatching(/^far\.yaml:1: .* by a relative path$/)]);
    expect(ran(space)).toEqual([]);
  });
});

test('a release that cannot be converted is named with its line, and the rest is converted', async () => {
  const space = await helmfileWorkspace({
    'helmfile.yaml.gotmpl': `repositories:
  - name: bucket
    url: s3://charts
releases:
{{ range list "fine" }}
  - { name: {{ . }}, namespace: shop, chart: ./chart }
{{ end }}
  - name: renderer
    chart: ./chart
    postRenderer: ./render.sh
  - name: umbrella
    chart: ./chart
    dependencies: [{ chart: bucket/db, version: 1.0.0 }]
  - name: missing
    chart: ./chart
    values:
      - { a: 1 }
      - absent.yaml
  - { name: branch, chart: "git::http://127.0.0.1:1/charts.git@app?ref=main" }
  - { name: plugin, chart: bucket/app, version: 1.0.0 }
  - { name: folder, chart: ./objects }
  - { name: failing, chart: ./chart, values: [failing.yaml.gotmpl] }
  - { name: working, chart: ./chart, values: [working.yaml.gotmpl] }
`,
    'objects/account.yaml': { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'a' } },
    'failing.yaml.gotmpl': 'a: {{ requiredEnv "REGION" }}',
    'working.yaml.gotmpl': 'a: {{ add 1 1 }}',
  });
  const result = await space.import();
  expect(Object.keys(chartsOf(result))).toEqual(['fine', 'working']);
  expect(refusals(result).map((text) => text.replace('helmfile.yaml.gotmpl:', '').split(/[;,]/)[0])).toEqual([
    '10: release/renderer: postRenderer: is not supported',
    '13: release/umbrella: dependencies: is not supported',
    '18: release/missing: values[1]: absent.yaml does not exist',
    '19: release/branch: chart: follows a branch',
    '3: repository/bucket: url: needs a plugin of helm',
    '21: release/folder: chart: is a folder of manifests',
    '22: release/failing: values[0]: cannot use failing.yaml.gotmpl: helmfile cannot render it: a template needs the environment variable REGION',
  ]);
  expect(result.status).toBe(1);
});

describe('when helmfile fails', () => {
  test.each([
    ['values: []\n---\n\nb: {{ .Values.region }}', /gotmpl:4: .* reads the value region/],
    ['releases: [{ name: a, chart: b, timeout: {{ env "WORD" }} }]', /gotmpl:1: .* may quote secrets/],
    ['values: [{{ fail (env "WORD") }}]', /gotmpl:1: .* may quote secrets/],
    ['bases: ["git::http://127.0.0.1:1/a.git@base.yaml?ref=v1"]', /an import downloads nothing/],
  ])('on %j, the cause is told without its own words', async (text, cause) => {
    const result = await (await helmfileWorkspace({ 'helmfile.yaml.gotmpl': text }, { WORD: 'hunter2' })).import();
    expect(refusals(result)).toEqual([expect.stringMatching(cause)]);
    expect(result.stdout + result.stderr).not.toContain('hunter2');
  });

  test('because it is missing, the message says how to get it', async () => {
    const space = await helmfileWorkspace({ 'helmfile.yaml': { releases: [localRelease()] } });
    const { stderr } = await space.import([], { env: { SLUICE_HELMFILE: space.path('absent') } });
    expect(stderr).toContain('install helmfile 1.5.2 or later');
  });
});

test('the command writes files that validate, and leaves nothing else behind', async () => {
  const space = await helmfileWorkspace({
    'helmfile.yaml': 'releases:\r\n  - { name: web, namespace: shop, chart: ./chart, values: [web.yaml.gotmpl] }',
    'web.yaml.gotmpl': 'name: {{ .Release.Name }}\r\n',
  });
  mkdirSync(space.path('tmp'));
  const env = { ...space.env, TMPDIR: space.path('tmp') };
  await space.expecting(0, 'import helmfile -f helmfile.yaml -l tier=a --output-dir out', { env });
  await space.expecting(0, 'validate -R -f out');
  expect(existsSync(space.path('out/addons/web/addon.yaml'))).toBe(true);
  expect(readdirSync(space.path('tmp')).filter((name) => name.includes('helmfile'))).toEqual([]);
  expect(readdirSync(space.root).filter((name) => name.startsWith('.sluice-import'))).toEqual([]);
});
