import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseAllYaml } from '../../../../src/yaml/index.ts';
import {
  application,
  chart,
  chartFiles,
  importArgoCD,
  inCluster,
  repoURL,
  valuesSource,
  withHelm,
} from '../../../support/inputs/argocd.ts';
import { clientPrograms } from '../../../support/sandbox/programs.ts';

const withFiles = (helm) => application('web', { sources: [valuesSource, { ...chart, helm }] });

test("a release is named after its Application, and has the chart's settings", async () => {
  const result = await importArgoCD(application('shop', { source: { ...chart, helm: { skipCrds: true } } }));
  expect(result.status).toBe(0);
  expect(await result.releaseOn(inCluster)).toMatchObject({
    name: 'shop',
    namespace: 'apps',
    repositoryURL: 'https://charts.example.com',
    chartName: 'web',
    chartVersion: '1.0.0',
    options: { skipCRDs: true },
  });
  expect(await result.releaseOn({ name: 'other' })).toBeUndefined();
});

test.each([
  [
    { repoURL: 'registry.example.com/charts' },
    { repositoryURL: 'oci://registry.example.com/charts', chartName: 'web' },
  ],
  [
    { repoURL: 'oci://registry.example.com/charts/web', chart: undefined, path: '.' },
    { repositoryURL: 'oci://registry.example.com/charts', chartName: 'web' },
  ],
  [{ targetRevision: '1.*' }, { chartVersion: '1.*', follow: {} }],
  [
    { repoURL: 'https://git.example.com/other', chart: undefined, path: 'chart', targetRevision: 'v1.2.3' },
    { git: { url: 'https://git.example.com/other', tag: 'v1.2.3', path: 'chart' } },
  ],
])('the source %j gives the chart %j', async (source, expected) => {
  const { addons } = await importArgoCD(application('web', withHelm({}, source)));
  expect(addons[0].spec.helmCharts).toMatchObject([expected]);
});

test('valuesObject takes the place of values, beats the files, and loses to parameters', async () => {
  const helm = {
    valueFiles: ['$values/a.yaml', '$values/missing.yaml', '$values/b.yaml', '$values/a.yaml'],
    ignoreMissingValueFiles: true,
    values: 'ignored: true',
    valuesObject: { three: 'object', four: 'object', gone: null, literal: '${{ matrix.os }}' },
    parameters: [{ name: 'four', value: 'parameter' }],
  };
  const result = await importArgoCD(withFiles(helm), {
    'a.yaml': { one: 'a', two: 'a' },
    'b.yaml': { two: 'b', three: 'b' },
  });
  expect((await result.releaseOn(inCluster)).values).toEqual({
    one: 'a',
    two: 'b',
    three: 'object',
    four: 'parameter',
    gone: null,
    literal: '${{ matrix.os }}',
  });
  expect(result.addons[0].spec.helmCharts[0].valuesFiles).toHaveLength(3);
});

test('parameters give the values that helm makes of --set', async () => {
  // The third column is the text that Argo CD passes, where it is not the value itself.
  const cases = [
    ['flag', 'TRUE'],
    ['word', 'yes'],
    ['count', '12'],
    ['below', '-3'],
    ['zero', '0'],
    ['padded', '010'],
    ['version', '1.10'],
    ['huge', '99999999999999999999'],
    ['empty', ''],
    ['a\\.b.c', 'x=y'],
    ['list', '{a,2,true}'],
    ['none', '{}'],
    ['commas', 'a,b\\,c', 'a\\,b\\,c'],
    ['slash', 'a\\\\b\\n'],
    ['hosts[1].name', 'second'],
    ['grid[1][0]', 'x'],
    ['app', '$ARGOCD_APP_NAME-${ARGOCD_APP_NAMESPACE}$HOME$$', 'web-apps$'],
  ];
  const parameters = [
    { name: 'text', value: '12', forceString: true },
    { name: 'text', value: '13' },
    ...cases.map(([name, value]) => ({ name, value })),
  ];
  const files = {
    ...chartFiles('chart'),
    'a.yaml': { hosts: [{ name: 'first' }, { port: 1 }] },
    'banner.txt': 'hello\n',
  };
  const fileParameters = [{ name: 'banner', path: '$values/banner.txt' }];
  const result = await importArgoCD(withFiles({ valueFiles: ['$values/a.yaml'], parameters, fileParameters }), files);
  const flags = cases.flatMap(([name, value, passed = value]) => ['--set', `${name}=${passed}`]);
  const more = ['--set-string', 'text=12', '--set', 'text=13', '--set-file', 'banner=banner.txt'];
  const { stdout } = await execa(
    (await clientPrograms()).helm4,
    ['template', './chart', '-f', 'a.yaml', ...flags, ...more],
    { cwd: result.root },
  );
  expect((await result.releaseOn(inCluster)).values).toEqual(parseAllYaml(stdout)[0].values);
});

test.each([
  ['a literal placeholder', 'run: "${{ cluster.name }}"\n', { run: '${{ cluster.name }}' }],
  ['a key twice', 'run: first\nrun: second\n', { run: 'second' }],
])('a values file with %s is copied, and keeps its place in the order', async (_, text, expected) => {
  const files = { 'a.yaml': { run: 'a', first: 1 }, 'b.yaml': `${text}last: b\n`, 'c.yaml': { last: 'c' } };
  const result = await importArgoCD(
    withFiles({ valueFiles: ['a', 'b', 'c'].map((name) => `$values/${name}.yaml`) }),
    files,
  );
  expect((await result.releaseOn(inCluster)).values).toEqual({ ...expected, first: 1, last: 'c' });
  expect(result.stderr).toContain('are copied into the values');
});

test("a local chart's files are found from its folder or from the top, and by a pattern", async () => {
  const helm = { valueFiles: ['values.yaml', '/env/*.yaml', '../../env/a.yaml', 'own.yaml'] };
  const result = await importArgoCD(application('web', { source: { repoURL, path: 'charts/web', helm } }), {
    ...chartFiles('charts/web'),
    'charts/web/values.yaml': { ofChart: 1 },
    'charts/web/own.yaml': { own: 1 },
    'charts/web/.argocd-source-web.yaml': { helm: { parameters: [{ name: 'image', value: 'updated' }] } },
    'env/a.yaml': { winner: 'a' },
    'env/b.yaml': { winner: 'b', b: 1 },
  });
  expect((await result.releaseOn(inCluster)).values).toEqual({ winner: 'a', b: 1, own: 1, image: 'updated' });
});

test("a chart's own values.yaml stays named if it has a null, which then deletes", async () => {
  const source = { repoURL, path: 'web', helm: { valueFiles: ['values.yaml'] } };
  const result = await importArgoCD(application('web', { source }), {
    ...chartFiles('web'),
    'web/values.yaml': 'limit: null\n',
  });
  expect((await result.releaseOn(inCluster)).values).toEqual({ limit: null });
});

test('values that end inside a block of text get a warning, and others none', async () => {
  const said = async (values) => (await importArgoCD(application('web', withHelm({ values })))).stderr;
  expect(await said('script: |\n  run')).toContain('without a line break');
  expect(await said('script: |\n  run\nlast: 1')).not.toContain('without a line break');
});

test('another repository or branch needs --checkout, and the rest is converted without it', async () => {
  const apps = [
    application('fine', { source: chart }),
    application('branch', {
      sources: [
        { ...valuesSource, targetRevision: 'prod' },
        { ...chart, helm: { valueFiles: ['$values/a.yaml'] } },
      ],
    }),
  ];
  const files = { 'a.yaml': { from: 'main' }, 'prod/a.yaml': { from: 'prod' } };
  const without = await importArgoCD(apps, files);
  expect([without.status, without.addons.map(({ metadata }) => metadata.name)]).toEqual([1, ['fine']]);
  expect(without.stderr).toMatch(
    /argocd.yaml:\d+: Application\/branch: .*--checkout 'git.example.com\/team\/fleet#prod=FOLDER'/,
  );
  const given = await importArgoCD(apps[1], files, [
    '--checkout',
    `git.example.com/team/fleet#prod=${join('ROOT', 'prod')}`,
  ]);
  expect((await given.releaseOn(inCluster)).values).toEqual({ from: 'prod' });
});

test("a repository's login becomes a Secret, which is printed only when asked for", async () => {
  const metadata = { name: 'charts', labels: { 'argocd.argoproj.io/secret-type': 'repo-creds' } };
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata,
    stringData: { url: 'https://charts.example.com', username: 'me', password: 'hush-hush' },
  };
  const documents = [secret, application('web', { source: chart })];
  const plain = await importArgoCD(documents);
  expect(plain.addons[0].spec.helmCharts[0].credentials).toEqual({ secretRef: { name: 'charts' } });
  expect(plain.stdout + plain.stderr).not.toContain('hush-hush');
  expect((await importArgoCD(documents, {}, ['--secrets'])).named('Secret', 'charts').stringData).toEqual({
    username: 'me',
    password: 'hush-hush',
  });
});

test.each([
  [withHelm({ surprise: true }), 'spec.source.helm.surprise: unknown field'],
  [withHelm({ kubeVersion: '1.30.0' }), 'helm.kubeVersion: is not supported'],
  [withHelm({ namespace: 'other' }), "helm.namespace: differs from the destination's"],
  [withHelm({ valueFiles: ['values-ha.yaml'] }), 'valueFiles[0]: is a file inside the chart'],
  [withHelm({ valueFiles: ['secrets://me:hush-hush@a.yaml'] }), 'valueFiles[0]: is a URL'],
  [withHelm({ parameters: [{ name: 'a', value: '$ARGOCD_APP_REVISION' }] }), 'reads $ARGOCD_APP_REVISION'],
  [withHelm({ values: 'a: [' }), 'helm.values: is not valid YAML'],
  [withHelm({}, { repoURL: 'https://me:hush-hush@charts.example.com' }), 'must not hold credentials'],
  [
    { source: { repoURL: 'https://me:hush-hush@git.example.com/other', path: 'a' } },
    'needs the files of git.example.com/other',
  ],
  [withFiles({ valueFiles: ['$values/missing.yaml'] }).spec, 'cannot read missing.yaml'],
  [withFiles({ valueFiles: ['$values/../outside.yaml'] }).spec, 'is outside the repository'],
  [{ sources: [chart, { ...chart, chart: 'other' }] }, 'sources[1]: has the release name of an earlier source'],
  [{ source: { repoURL, path: '.', plugin: {} } }, 'source.plugin: is not supported'],
])('%j is refused', async (spec, message) => {
  const { status, stderr, addons } = await importArgoCD(application('web', spec));
  expect([status, addons]).toEqual([1, []]);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain('hush-hush');
});

test('Argo CD itself is converted only when asked for', async () => {
  const apps = [
    application('argocd', { source: { ...chart, chart: 'argo-cd' } }),
    application('web', { source: chart }),
  ];
  const { status, stderr, addons } = await importArgoCD(apps);
  expect([status, addons.length]).toEqual([0, 1]);
  expect(stderr).toContain('--include-argocd');
  expect((await importArgoCD(apps, {}, ['--include-argocd'])).addons).toHaveLength(2);
});
