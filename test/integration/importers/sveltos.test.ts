import { expect, test } from 'vitest';
import { toYaml } from '../../../src/yaml/index.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { programPath } from '../../support/image/programs.ts';
import { imported } from '../../support/inputs/imported.ts';
import { asTemplate, configMap, sveltos } from '../../support/inputs/sveltos.ts';

const clusterSelector = { matchLabels: { env: 'prod' } };
const profile = (spec, name = 'web') => sveltos('ClusterProfile', name, { clusterSelector, ...spec });
const settings = (data, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'web', ...metadata },
  data,
});
const inGit = (path, more) => ({ kind: 'GitRepository', name: 'fleet', namespace: 'flux', path, ...more });
const gitRepository = (spec, annotations) => ({
  apiVersion: 'source.toolkit.fluxcd.io/v1',
  kind: 'GitRepository',
  metadata: { name: 'fleet', namespace: 'flux', annotations },
  spec: { url: 'https://git.example.com/fleet.git', interval: '1m', ...spec },
});

/** `files` are those of the GitRepository. */
async function setUp(documents, files = {}) {
  const env = { PATH: process.env.PATH, SLUICE_KUSTOMIZE: await programPath('kustomize') };
  const space = workspace(env);
  const path = space.write('profiles.yaml', ...documents);
  for (const [name, content] of Object.entries(files)) space.write(`fleet/${name}`, content);
  const checkout = Object.keys(files).length > 0 ? [`--checkout=fleet=${space.root}/fleet`] : [];
  return { ...space, import: (...args) => imported(['sveltos', '-f', path, ...checkout, ...args], { env }) };
}

const objectsOn = async (result, name, labels = {}) =>
  (await result.deliveredTo({ name, labels: { env: 'prod', ...labels } })).objects;

test('converts the rest, keeps its names, and ends with 1', async () => {
  const policyRefs = [{ kind: 'ConfigMap', name: 'objects' }];
  const space = await setUp([
    profile({ policyRefs, maxUpdate: 2 }),
    profile({ policyRefs, syncMode: 'OneTime' }, 'once'),
    configMap('objects', { a: toYaml(settings({ a: 'b' })) }),
    configMap('spare', {}),
  ]);
  const result = await space.import('-l', 'team=shop');
  expect(result.named('Addon', 'web')).toMatchObject({
    metadata: { annotations: { 'sluice.dev/converted-from': 'ClusterProfile/web' } },
    spec: { sequence: 'web.stages', clusterSelector: { matchLabels: { env: 'prod', team: 'shop' } } },
  });
  expect(result.documents.map(({ kind }) => kind)).toEqual(['Sequence', 'Addon']);
  expect(result.stderr).toMatch(/not converted: \S+profiles\.yaml:\d+: ClusterProfile\/once: spec\.syncMode/);
  expect(result.stderr).toMatch(/ConfigMap\/spare: Left out/);
  expect(result.status).toBe(1);
});

test('a Secret that a template fills from another is kept out of the output', async () => {
  const template = `apiVersion: v1
kind: Secret
metadata: { name: copy }
data:
  word: {{ $data := (getResource "Keys").data }} {{ index $data "word" }}`;
  const space = await setUp([
    profile({
      templateResourceRefs: [{ identifier: 'Keys', resource: { apiVersion: 'v1', kind: 'Secret', name: 'keys' } }],
      policyRefs: [{ kind: 'ConfigMap', name: 'objects' }],
    }),
    configMap('objects', { a: template }, asTemplate),
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' }, stringData: { word: 'hunter2' } },
  ]);
  const { stdout, stderr, status } = await space.import();
  expect([status, stdout + stderr]).toEqual([0, expect.not.stringMatching(/hunter2|aHVudGVyMg/)]);
  expect(await objectsOn(await space.import('--secrets'), 'a')).toMatchObject([{ data: { word: btoa('hunter2') } }]);
});

test('patches reach the manifests, for apply too', async () => {
  const target = { kind: 'ConfigMap' };
  const space = await setUp([
    profile({
      policyRefs: [{ kind: 'ConfigMap', name: 'objects' }],
      patches: [
        { target, patch: '- { op: add, path: /data/host, value: "{{ .Cluster.metadata.name }}.example.com" }' },
      ],
      patchesFrom: [{ kind: 'ConfigMap', name: '{{ .Cluster.metadata.name }}-patches', optional: true }],
    }),
    configMap('objects', { a: toYaml(settings({ size: 'small' })) }),
    configMap('big-patches', { a: toYaml({ target, patch: toYaml(settings({ size: 'large' })) }) }),
  ]);
  const result = await space.import();
  expect(await objectsOn(result, 'big')).toEqual([settings({ size: 'large', host: 'big.example.com' })]);
  expect(await objectsOn(result, 'other')).toEqual([settings({ size: 'small', host: 'other.example.com' })]);
  await space.expecting(0, 'validate -f profiles.yaml');
});

test('folders of a GitRepository stay paths, and a Source follows it', async () => {
  const path =
    '{{ if eq (index .Cluster.metadata.labels "ring") "early" }}next{{ else }}zones/{{ .Cluster.metadata.labels.zone }}{{ end }}';
  const space = await setUp(
    [profile({ policyRefs: [inGit(path)] }), gitRepository({ ref: { branch: 'main' } })],
    Object.fromEntries(['next', 'zones/a', 'zones/b'].map((folder) => [`${folder}/web.yaml`, settings({ folder })])),
  );
  const result = await space.import();
  expect(await objectsOn(result, 'x', { ring: 'early', zone: 'a' })).toEqual([settings({ folder: 'next' })]);
  expect(await objectsOn(result, 'x', { zone: 'b' })).toEqual([settings({ folder: 'zones/b' })]);
  expect(await objectsOn(result, 'x', { zone: 'c' })).toEqual([]);
  expect(result.stdout).not.toContain('inline');
  expect(result.stderr).toContain('For a Source that follows it');

  await space.expecting(0, 'import sveltos -f profiles.yaml --checkout fleet=fleet --output-dir fleet/sluice');
  const { items } = await space.json('render -R -f fleet/sluice');
  expect(items.find(({ kind }) => kind === 'Source').spec).toEqual({
    git: { url: 'https://git.example.com/fleet.git', branch: 'main' },
    paths: ['sluice'],
    recursive: true,
  });
});

test("the files of a GitRepository are templates only if it has Sveltos's annotation", async () => {
  const files = { 'web/a.yaml': settings({ name: '{{ .Cluster.metadata.name }}' }) };
  const nameWith = async (annotations) => {
    const space = await setUp([profile({ policyRefs: [inGit('web')] }), gitRepository({}, annotations)], files);
    return (await objectsOn(await space.import(), 'a'))[0].data.name;
  };
  expect([await nameWith(asTemplate), await nameWith()]).toEqual(['a', '{{ .Cluster.metadata.name }}']);
});

test('a kustomization gets its values and its target namespace', async () => {
  const ref = inGit('./web/', {
    targetNamespace: 'shop',
    values: { Region: '{{ index .Cluster.metadata.labels "region" }}', Size: 'small' },
    valuesFrom: [{ kind: 'ConfigMap', name: 'web-{{ .Cluster.metadata.name }}', optional: true }],
  });
  const space = await setUp([profile({ kustomizationRefs: [ref] }), configMap('web-big', { Size: 'large' })], {
    'web/kustomization.yaml': { resources: ['a.yaml'], namePrefix: 'my-' },
    'web/a.yaml': settings({ region: '{{ default "west" .Region }}', size: '{{ .Size }}' }, { namespace: 'other' }),
  });
  const result = await space.import();
  const expected = (data) => [settings(data, { name: 'my-web', namespace: 'shop' })];
  expect(await objectsOn(result, 'big', { region: 'eu' })).toEqual(expected({ region: 'eu', size: 'large' }));
  expect(await objectsOn(result, 'a', { region: 'us' })).toEqual(expected({ region: 'us', size: 'small' }));
});

test('a kustomization that only lacks its namespace stays a path', async () => {
  const space = await setUp([profile({ kustomizationRefs: [inGit('web', { targetNamespace: 'shop' })] })], {
    'web/kustomization.yaml': { resources: ['a.yaml'] },
    'web/a.yaml': settings({ a: 'b' }),
  });
  const result = await space.import();
  expect(result.named('Addon', 'web').spec.manifests).toEqual([{ path: expect.any(String), namespace: 'shop' }]);
  expect(await objectsOn(result, 'a')).toEqual([settings({ a: 'b' }, { namespace: 'shop' })]);
});

test('a chart in a GitRepository needs a tag or a checkout', async () => {
  const helmCharts = [
    { repositoryURL: 'gitrepository://flux/fleet/charts/web', releaseName: 'web', releaseNamespace: 'web' },
  ];
  const importWith = async (ref, files) =>
    (await setUp([profile({ helmCharts }), gitRepository({ ref })], files)).import();
  const chartIn = (result) => result.named('Addon', 'web').spec.helmCharts[0];
  expect(chartIn(await importWith({ tag: 'v1' })).git).toEqual({
    url: 'https://git.example.com/fleet.git',
    tag: 'v1',
    path: 'charts/web',
  });
  expect((await importWith({ branch: 'main' })).stderr).toContain('--checkout fleet=FOLDER');
  const files = { 'charts/web/Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' } };
  expect(chartIn(await importWith({ branch: 'main' }, files)).path).toMatch(/fleet\/charts\/web$/);
});
