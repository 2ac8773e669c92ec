import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { changeKinds } from '../../../src/changes/index.ts';
import { importFiles } from '../../../src/importers/output/output.ts';
import { parseDocuments } from '../../../src/load/documents.ts';
import { formatProblem } from '../../../src/model/reporting/errors.ts';
import { directoryTree } from '../../../src/sources/directory/directory.ts';
import { loadSource, treeInMemory } from '../../support/inputs/bundles.ts';
import { deliveredBy } from '../../support/inputs/imported.ts';

const chart = {
  releaseName: 'web',
  releaseNamespace: 'web',
  repositoryURL: 'https://charts.example.com',
  chartName: 'web',
  chartVersion: '1.0.0',
};
const release = (environment, fields = {}, more = {}) => ({
  id: 'web',
  names: ['web'],
  environment: { name: environment },
  ...more,
  spec: { helmCharts: [{ ...chart, ...fields }], ...more.spec },
});
const configMap = (name, data) => ({ inline: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data } });

/** Runs the output on addons that stand one to a line in old.yaml. */
async function output(addons, options = {}, tree = treeInMemory({})) {
  const { documents } = parseDocuments('old.yaml', addons.map(() => '--- {}\n').join(''));
  const context = { kinds: changeKinds, files: { tree, paths: ['old.yaml'] } };
  const result = await importFiles(context, options, async (report) => ({
    addons: addons.map((addon, index) => ({ ...addon, location: report.in(documents[index]) })),
  }));
  const items = JSON.parse(JSON.stringify(result.items));
  const specs = items.filter(({ kind }) => kind === 'Addon').map(({ metadata, spec }) => [metadata.name, spec]);
  return { ...result, items, addons: Object.fromEntries(specs), refused: result.problems.map(formatProblem) };
}

const loaded = (items, tree = treeInMemory({})) =>
  loadSource({ tree, paths: ['-'], stdin: [Buffer.from(JSON.stringify({ kind: 'List', items }))] });

const inEnvironment = (environment) => ({ matchLabels: { environment } });

describe('environments', () => {
  test('become one Addon with overrides, and a Sequence that ends with production', async () => {
    const { addons, items } = await output([
      release('production', { values: { replicas: 3, image: 'web' } }),
      release('staging', { chartVersion: '1.1.0', values: { replicas: 1, image: 'web' } }),
    ]);
    expect(addons.web).toEqual({
      clusterSelector: {
        matchExpressions: [{ key: 'environment', operator: 'In', values: ['staging', 'production'] }],
      },
      sequence: 'environments',
      helmCharts: [
        {
          ...chart,
          values: { image: 'web' },
          overrides: [
            { selector: inEnvironment('staging'), chartVersion: '1.1.0', values: { replicas: 1 } },
            { selector: inEnvironment('production'), values: { replicas: 3 } },
          ],
        },
      ],
    });
    expect(items[0].spec.stages).toEqual([
      { name: 'staging', selector: inEnvironment('staging') },
      { name: 'production' },
    ]);
  });

  test('share a stage with those of their kind if there are many', async () => {
    const names = ['prod-1', 'prod-2', 'prod-3', 'dev-1', 'dev-2', 'qa-1', 'qa-2'];
    const { items } = await output(names.map((name) => release(name)));
    expect(items[0].spec.stages.map(({ name }) => name)).toEqual(['dev', 'int', 'ope']);
  });

  test('select no cluster by accident if the files name none', async () => {
    expect((await output([release('home')])).addons.web.clusterSelector).toEqual(inEnvironment('home'));
    const { addons, findings } = await output([release('home')], { selector: 'team=a' });
    expect([addons.web.clusterSelector, findings]).toEqual([{ matchLabels: { team: 'a' } }, []]);
  });

  test('that differ in a namespace get an Addon each, and a dependency follows its own', async () => {
    const app = (environment) =>
      release(
        environment,
        { releaseName: 'app', releaseNamespace: environment },
        { id: 'app', names: ['app'], dependsOn: ['web', 'gone'] },
      );
    const { addons, findings } = await output([
      ...['dev', 'prod'].map((name) => release(name, { releaseNamespace: name })),
      ...['dev', 'prod'].map(app),
    ]);
    expect(Object.entries(addons).map(([name, { dependsOn }]) => [name, dependsOn])).toEqual([
      ['app-dev', ['web-dev']],
      ['app-prod', ['web-prod']],
      ['web-dev', undefined],
      ['web-prod', undefined],
    ]);
    expect(findings.filter(({ code }) => code === 'DependencyLeftOut')).toMatchObject([
      { object: 'old.yaml:3', message: expect.stringMatching(/on gone is left out.* Also at old.yaml:4/) },
    ]);
  });

  test('that differ in a timeout take that of production, and say so', async () => {
    const { addons, findings } = await output([
      release('prod', {}, { spec: { timeout: '9m' } }),
      release('dev', {}, { spec: { timeout: '1m' } }),
    ]);
    expect(addons.web.timeout).toBe('9m');
    expect(findings).toContainEqual(expect.objectContaining({ code: 'SettingDiffers', object: 'old.yaml:2' }));
  });

  test('that contradict each other on the same clusters are refused', async () => {
    const on = (name) => ({ environment: { name, selector: { cel: "cluster.name == 'one'" } } });
    const { refused } = await output([release('', {}, on('dev')), release('', { chartVersion: '2.0.0' }, on('prod'))]);
    expect(refused).toEqual([expect.stringContaining('old.yaml:2: prod and dev give the same clusters different')]);
  });

  test('each get from the merged Addon exactly what they had', async () => {
    const scalar = fc.constantFrom(1, 2, null, 'a', [1], {});
    const key = fc.constantFrom('a', 'b', 'password');
    const values = fc.dictionary(key, fc.oneof(scalar, fc.dictionary(key, scalar, { noNullPrototype: true })), {
      noNullPrototype: true,
    });
    const few = (item) => fc.array(item, { maxLength: 2 });
    const patch = fc
      .constantFrom('x', 'y')
      .map((name) => ({ patch: `{apiVersion: v1, kind: Service, metadata: {name: ${name}}}` }));
    const layer = {
      chartVersion: fc.constantFrom('1.0.0', '2.0.0'),
      values,
      valuesFiles: few(fc.constantFrom('/one.yaml', '/two.yaml')),
      valuesFrom: few(fc.record({ values })),
      patches: fc.array(patch, { minLength: 1, maxLength: 2 }),
    };
    const override = fc.record({ values, selector: fc.constant({ matchLabels: { big: 'yes' } }) });
    const objects = fc.uniqueArray(fc.tuple(fc.constantFrom('x', 'y', 'z'), fc.constantFrom('1', '2')), {
      selector: ([name]) => name,
    });
    const variant = fc.tuple(
      fc.record({ ...layer, overrides: fc.array(override, { maxLength: 1 }) }, { requiredKeys: [] }),
      objects,
    );
    const tree = treeInMemory({ 'one.yaml': 'a: {a: 7}\nb: 7', 'two.yaml': 'a: {b: 8}\nb: 8' });
    const got = async (bundle, labels) => {
      const { releases, objects } = await deliveredBy(bundle, { labels });
      return [releases, objects.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))];
    };
    const property = fc.asyncProperty(fc.array(variant, { minLength: 1, maxLength: 3 }), async (variants) => {
      const addons = JSON.parse(JSON.stringify(variants)).map(([fields, objects], index) =>
        release(`e${index}`, fields, { spec: { manifests: objects.map(([name, n]) => configMap(name, { n })) } }),
      );
      const { items, refused } = await output(addons, { secrets: true }, tree);
      fc.pre(!refused.some((text) => text.includes('would win over its other valuesFrom')));
      expect(refused).toEqual([]);
      const merged = await loaded(items, tree);
      for (const { environment, spec } of addons) {
        const addon = { apiVersion: 'sluice.dev/v1alpha1', kind: 'Addon', metadata: { name: 'web' } };
        const alone = await loaded([{ ...addon, spec: { ...spec, clusterSelector: {} } }], tree);
        for (const labels of [{ environment: environment.name }, { environment: environment.name, big: 'yes' }])
          expect(await got(merged, labels)).toEqual(await got(alone, labels));
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

describe('secrets', () => {
  const token = `ghp_${'a1B2c3'.repeat(6)}`;
  const secret = {
    inline: { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { a: 'swordfish' } },
  };
  const addon = release(
    'dev',
    { values: { auth: { password: 'hunter2 $${{', user: '${{ cluster.name }}' }, note: token } },
    {
      spec: {
        manifests: [secret, configMap('settings', { DB_PASSWORD: 'letmein' }), configMap('plain', { level: 'info' })],
      },
    },
  );

  test('are in no output, and the findings say what was moved', async () => {
    const result = await output([addon]);
    expect(JSON.stringify(result)).not.toMatch(/hunter2|swordfish|letmein|ghp_/);
    expect(result.findings.at(-1).message).toContain('ConfigMap settings, Secret login, auth.password, note');
  });

  test('reach the cluster once their Secret is applied', async () => {
    const bundle = await loaded((await output([addon], { secrets: true })).items);
    const { releases, objects } = await deliveredBy(bundle, { name: 'one', labels: { environment: 'dev' } });
    expect(releases[0].values).toEqual({ auth: { password: 'hunter2 ${{', user: 'one' }, note: token });
    expect(objects.map(({ metadata }) => metadata.name).sort()).toEqual(['login', 'plain', 'settings']);
  });

  test.each([
    [
      { values: { url: 'postgres://app:hunter2@${{ cluster.name }}/db' } },
      'the value url looks secret and also differs',
    ],
    [
      { patches: [{ patch: `{apiVersion: v1, kind: Service, metadata: {name: ${token}}}` }] },
      'has a credential outside its values',
    ],
  ])('that cannot be moved keep their addon out of the output', async (fields, message) => {
    const result = await output([release('dev', fields)]);
    expect(result.refused).toEqual([expect.stringContaining(message)]);
    expect(JSON.stringify(result)).not.toMatch(/hunter2|ghp_/);
  });
});

test('an addon that Sluice would refuse is named with its line, and the rest is converted', async () => {
  const other = release('dev', { valuesFiles: ['/missing.yaml'] }, { id: 'other', names: ['other'] });
  const { addons, refused } = await output([release('dev'), other]);
  expect(Object.keys(addons)).toEqual(['web']);
  expect(refused).toEqual([expect.stringMatching(/^old.yaml:2: Sluice would refuse the Addon: .*missing.yaml/)]);
});

test('a manifest with an empty field is imported, as apply would accept it', async () => {
  const inline = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', annotations: null } };
  const { addons } = await output([release('dev', {}, { spec: { manifests: [{ inline }] } })]);
  expect(addons.web.manifests[0].inline.metadata).toEqual({ name: 'web' });
});

test('settings that only mention a secret stay in the values', async () => {
  const values = {
    args: ['--kubelet-insecure-tls', '--metric-resolution=10s'],
    env: { APP__AUTH__REQUIRED: 'Local', NO_AUTH_NETWORKS: '10.0.0.0/8' },
    podAnnotations: { 'secret.reloader.stakater.com/reload': 'dns' },
  };
  expect((await output([release('dev', { values })])).addons.web.helmCharts[0].values).toEqual(values);
});

test('addons that want the same name each take their second choice', async () => {
  const named = (namespace) =>
    release('dev', { releaseNamespace: namespace }, { id: namespace, names: ['Web_App', `web-${namespace}`] });
  expect(Object.keys((await output([named('a'), named('b')])).addons)).toEqual(['web-a', 'web-b']);
  expect(Object.keys((await output([named('a')])).addons)).toEqual(['web-app']);
});

test('--output-dir writes files that deliver the same, and never replaces a file', async () => {
  const root = await mkdtemp(join(tmpdir(), 'sluice-import-'));
  onTestFinished(() => rm(root, { recursive: true }));
  await writeFile(join(root, 'own.yaml'), 'own: true');
  const many = (value) => Object.fromEntries([...'abcdefghijklmno'].map((key) => [key, value]));
  const addons = ['dev', 'prod'].map((name) =>
    release(
      name,
      { valuesFiles: [join(root, 'own.yaml')], values: { same: many(null), own: many(name), password: 'hunter2' } },
      { spec: { manifests: [configMap('x', { a: '1' })] } },
    ),
  );
  const [tree, outputDir] = [directoryTree(), join(root, 'new')];
  const { items } = await output(addons, { outputDir, secrets: true }, tree);
  expect(items.map(({ kind }) => kind)).toEqual(['Secret']);
  const folder = join(outputDir, 'addons/web');
  expect(await readdir(folder)).toEqual([
    'addon.yaml',
    'manifests.yaml',
    'values-dev.yaml',
    'values-prod.yaml',
    'values.yaml',
  ]);
  expect(await readFile(join(folder, 'addon.yaml'), 'utf8')).toContain('- ../../../own.yaml\n');
  const stdin = [Buffer.from(JSON.stringify(items[0]))];
  const bundle = await loadSource({ tree, paths: [outputDir, '-'], recursive: true, stdin });
  const { releases, objects } = await deliveredBy(bundle, { labels: { environment: 'prod' } });
  expect(releases[0].values).toEqual(addons[1].spec.helmCharts[0].values);
  expect(objects).toEqual([configMap('x', { a: '1' }).inline]);
  expect((await output(addons, { outputDir, onlySecrets: true }, tree)).items).toEqual(items);
  await expect(output(addons, { outputDir }, tree)).rejects.toThrow('is not empty');
});
