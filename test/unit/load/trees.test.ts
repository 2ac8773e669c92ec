import { expect, test } from 'vitest';
import { fromDirectory } from '../../../src/sources/directory/directory.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { loadSource, treeInMemory } from '../../support/inputs/bundles.ts';

const addon = (spec) => toYaml(resource('Addon', 'web', { clusterSelector: {}, ...spec }));
const release = { releaseName: 'web', releaseNamespace: 'web' };
const settings = toYaml({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings', namespace: 'web' } });
const inMemory = (files) => loadSource({ tree: treeInMemory(files), paths: ['fleet'], recursive: true });

test('a tree in memory gives the bundle that the same files give from the disk', async () => {
  const files = {
    'fleet/web.yaml': addon({
      helmCharts: [{ ...release, path: 'chart', valuesFiles: ['values/web.yaml'] }],
      manifests: [{ path: '../manifests' }],
    }),
    'fleet/policies/nights.yaml': toYaml(resource('MaintenancePolicy', 'nights', {})),
    'fleet/.hidden.yaml': 'not: [a resource',
    'fleet/values/web.yaml': 'replicas: 3\n',
    'fleet/chart/Chart.yaml': 'name: web\n',
    'fleet/chart/.helmignore': '*.bak\n',
    'fleet/chart/templates/app.yaml': '{{ .Values.replicas }}',
    'fleet/chart/templates/app.bak': '',
    'manifests/settings.yaml': settings,
  };
  const { root, write } = workspace();
  for (const [path, text] of Object.entries(files)) write(path, text);
  const onDisk = await loadSource(fromDirectory({ paths: [`${root}/fleet`], recursive: true }));
  const { resources, content, problems } = await inMemory(files);

  expect(problems).toEqual([]);
  expect(resources.map((each) => each.resource)).toEqual(onDisk.resources.map((each) => each.resource));
  expect(content).toEqual(onDisk.content);
  const [chart] = resources.find(({ type }) => type.kind === 'Addon').resource.spec.helmCharts;
  expect(chart.values).toEqual({ replicas: 3 });
  expect(Object.keys(JSON.parse(content.get(chart.content)))).toEqual([
    '.helmignore',
    'Chart.yaml',
    'templates/app.yaml',
  ]);
});

test('a path in a tree never leads to a file of this machine', async () => {
  const { root, write } = workspace();
  const values = write('values.yaml', 'password: hunter2\n');
  write('chart/Chart.yaml', 'name: web\n');
  const spec = {
    helmCharts: [{ ...release, path: `${root}/chart`, valuesFiles: [`../../../..${values}`] }],
    manifests: [{ path: write('settings.yaml', settings) }],
  };
  const { problems } = await inMemory({ 'fleet/web.yaml': addon(spec) });
  expect(problems.map(({ message }) => message)).toEqual(Array(3).fill(expect.stringMatching(/no such file/)));
});

test('a source without Kustomize or variables says so', async () => {
  const spec = {
    helmCharts: [{ ...release, path: '../chart', valuesFrom: [{ env: 'PATH' }] }],
    manifests: [{ path: '../app' }],
  };
  const { problems } = await inMemory({
    'fleet/web.yaml': addon(spec),
    'chart/Chart.yaml': 'name: web\n',
    'app/kustomization.yaml': 'resources: [settings.yaml]\n',
    'app/settings.yaml': settings,
  });
  expect(problems.map(({ message }) => message)).toEqual([
    'cannot use the variable PATH: it is not set',
    expect.stringContaining('Kustomize runs only on the command line'),
  ]);
});
