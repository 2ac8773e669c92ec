import { describe, expect, test } from 'vitest';
import { toYaml } from '../../../../src/yaml/index.ts';
import { workspace } from '../../../support/cli/workspace.ts';
import {
  chartFrom,
  charts,
  helmRelease,
  importObjects,
  importRepository,
  object,
  source,
} from '../../../support/inputs/flux.ts';

describe('a release is named as Flux names it', () => {
  test.each([
    [{}, 'web', 'apps', false],
    [{ targetNamespace: 'shop' }, 'shop-web', 'shop', true],
    [{ targetNamespace: 'shop', storageNamespace: 'shop', releaseName: 'own' }, 'own', 'shop', false],
    [{ storageNamespace: 'records' }, 'web', 'apps', true],
    [{ targetNamespace: 'n'.repeat(49) }, `${'n'.repeat(49)}-web`, 'n'.repeat(49), true],
    [{ targetNamespace: 'n'.repeat(50) }, `${'n'.repeat(40)}-61dfa7c26e9c`, 'n'.repeat(50), true],
  ])('%j', async (spec, releaseName, releaseNamespace, isRecordElsewhere) => {
    const { chartOf, stderr, status } = await importObjects([helmRelease('web', spec)]);
    expect(chartOf('web')).toMatchObject({ releaseName, releaseNamespace });
    expect([status, stderr.includes("Helm's record in another namespace")]).toEqual([0, isRecordElsewhere]);
  });
});

describe('a chart', () => {
  const fromOci = (spec) => [
    helmRelease('web', { chartRef: { kind: 'OCIRepository', name: 'web' } }),
    source('OCIRepository', 'web', { url: 'oci://example.com/charts/web', ...spec }),
  ];
  const fromGit = (spec) => [
    helmRelease('web', { chart: chartFrom({ kind: 'GitRepository', name: 'git' }, { chart: './charts/web' }) }),
    source('GitRepository', 'git', { url: 'https://example.com/charts', ...spec }),
  ];
  const repository = { kind: 'HelmRepository', name: 'charts' };

  test.each([
    [
      'without a version follows every version',
      [helmRelease('web', { chart: chartFrom(repository, { version: undefined }) })],
      { repositoryURL: 'https://charts.example.com', chartName: 'web', chartVersion: '*', follow: {} },
    ],
    [
      'of a HelmChart is looked up in the namespace of that',
      [
        helmRelease('web', { chartRef: { kind: 'HelmChart', name: 'c', namespace: 'apps' } }, { namespace: 'other' }),
        source('HelmChart', 'c', chartFrom(repository).spec),
      ],
      { repositoryURL: 'https://charts.example.com', chartName: 'web', chartVersion: '1.0.0' },
    ],
    [
      'of an OCIRepository has the version of its tag',
      fromOci({ ref: { tag: '1.0.0_b1' }, insecure: true }),
      { repositoryURL: 'oci://example.com/charts', chartName: 'web', chartVersion: '1.0.0+b1', plainHTTP: true },
    ],
    [
      'of an OCIRepository prefers the range, and keeps its cosign key',
      [
        ...fromOci({ ref: { tag: '1.0.0', semver: '2.x' }, verify: { secretRef: { name: 'keys' } } }),
        object('Secret', 'keys', { stringData: { 'a.pub': 'key' } }),
      ],
      {
        repositoryURL: 'oci://example.com/charts',
        chartName: 'web',
        chartVersion: '2.x',
        follow: {},
        verify: { cosign: { secretRef: { name: 'keys' } } },
      },
    ],
    [
      'in Git keeps its tag',
      fromGit({ ref: { name: 'refs/tags/v2', tag: 'v1' } }),
      { git: { url: 'https://example.com/charts', tag: 'v2', path: 'charts/web' } },
    ],
  ])('%s', async (_, objects, fields) => {
    const { releaseName, releaseNamespace, ...chart } = (await importObjects(objects)).chartOf('web');
    expect(chart).toEqual(fields);
  });

  test('of the repository itself is referred to by its path, with its further values files', async () => {
    const valuesFiles = ['charts/web/values.yaml', './charts/web/large.yaml'];
    const chart = chartFrom({ kind: 'GitRepository', name: 'flux-system' }, { chart: 'charts/web', valuesFiles });
    const { chartOf, delivered } = await importRepository({
      'clusters/dev/web.yaml': helmRelease('web', { chart, values: { b: 3 } }),
      'charts/web/Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' },
      'charts/web/large.yaml': { a: 2, b: 2 },
    });
    expect(chartOf('web').path).toMatch(/charts\/web$/);
    expect((await delivered()).releases[0].values).toEqual({ a: 2, b: 3 });
  });

  test('gets one Secret for its login and its CA, which is printed only when asked for', async () => {
    const objects = [
      ...fromOci({ ref: { tag: '1.0.0' }, secretRef: { name: 'login' }, certSecretRef: { name: 'ca' } }),
      object('Secret', 'login', { stringData: { username: 'me' }, data: { password: btoa('hunter2') } }),
      object('Secret', 'ca', { stringData: { 'ca.crt': 'pem' } }),
    ];
    const { chartOf, named, specOf } = await importObjects(objects);
    const { data = {}, stringData } = named('Secret', chartOf('web').credentials.secretRef.name);
    expect(Object.keys({ ...data, ...stringData }).sort()).toEqual(['ca.crt', 'password', 'username']);
    expect(specOf('web').manifests).toBeUndefined();
    const { stdout, stderr } = await importObjects(objects, { flags: [] });
    expect(stdout + stderr).not.toMatch(/hunter2|aHVudGVy/);
  });

  test.each([
    ['spec.ref.digest', fromOci({ ref: { tag: '1.0.0', digest: 'sha256:00' } })],
    ['spec.ref.tag', fromOci({})],
    ['spec.verify', fromOci({ ref: { tag: '1.0.0' }, verify: { provider: 'cosign' } })],
    ['spec.ref', fromGit({ ref: { branch: 'main' } })],
    [
      'spec.chart.spec.valuesFiles',
      [helmRelease('web', { chart: chartFrom(repository, { valuesFiles: ['x.yaml'] }) })],
    ],
    ['spec.chart.spec.sourceRef', [helmRelease('web', {}, { namespace: 'other' })]],
    ['spec.upgrade.preserveValues', [helmRelease('web', { upgrade: { preserveValues: true } })]],
    ['spec.install.disableHooks', [helmRelease('web', { install: { disableHooks: true } })]],
    [
      'spec.postRenderers[0].kustomize.images',
      [helmRelease('web', { postRenderers: [{ kustomize: { images: [{ name: 'a' }] } }] })],
    ],
    ['spec.valuesFrom[0]', [helmRelease('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'absent' }] })]],
    ['spec.valuez', [helmRelease('web', { valuez: {} })]],
    ['metadata', [helmRelease('web', {}, { namespace: undefined })]],
  ])('is refused for %s, and the other releases are converted', async (field, objects) => {
    const { addons, status, stderr } = await importObjects([...objects, helmRelease('other')]);
    expect([addons, status]).toEqual([['other'], 1]);
    expect(stderr.split('\n').find((line) => line.startsWith('not converted'))).toContain(`: ${field}: `);
  });
});

test('options, drift and health are carried over', async () => {
  const { specOf } = await importObjects([
    helmRelease('web', {
      timeout: '2m',
      maxHistory: 3,
      install: { crds: 'Skip', disableSchemaValidation: true, serverSideApply: false },
      upgrade: { timeout: '1.5h', force: true },
      uninstall: { keepHistory: true },
      test: { enable: true },
      driftDetection: { mode: 'enabled', ignore: [{ paths: ['/spec'], target: { kind: '(Job|Pod)' } }] },
      healthCheckExprs: [
        {
          apiVersion: 'example.com/v1',
          kind: 'Zone',
          inProgress: 'has(status.busy)',
          current: "status.spec == 'status'",
        },
      ],
    }),
  ]);
  expect(specOf('web')).toMatchObject({
    timeout: '1h30m',
    drift: 'Correct',
    driftExclusions: ['Job', 'Pod'].map((kind) => ({ paths: ['/spec'], target: { kind } })),
    health: [
      { group: 'example.com', kind: 'Zone', healthy: "!(has(object.status.busy)) && (object.status.spec == 'status')" },
    ],
  });
  expect(specOf('web').helmCharts[0].options).toEqual({
    skipCRDs: true,
    skipSchemaValidation: true,
    serverSideApply: false,
    force: true,
    keepHistory: true,
    test: true,
    maxHistory: 3,
  });
});

test('post-renderers and common metadata become patches, in their order', async () => {
  const [target, operations] = [{ kind: 'Job' }, [{ op: 'add', path: '/a', value: '${{ literal }}' }]];
  const merge = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' } };
  const { delivered } = await importObjects([
    helmRelease('web', {
      commonMetadata: { labels: { team: 'a' } },
      postRenderers: [
        { kustomize: { patches: [{ target, patch: toYaml(operations) }], patchesStrategicMerge: [merge] } },
      ],
    }),
  ]);
  expect((await delivered()).releases[0].patches).toEqual([
    { patch: merge },
    { target, patch: operations },
    { target: { kind: '.*' }, patch: { metadata: { labels: { team: 'a' } } } },
  ]);
});

describe('the input may be', () => {
  test('what kubectl get prints, on standard input, of which no ConfigMap becomes a manifest', async () => {
    const items = [
      helmRelease('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }),
      charts,
      object('ConfigMap', 'values', { data: { 'values.yaml': 'a: 1' } }),
      object('ConfigMap', 'kube-root-ca.crt', { data: {} }),
    ].map((each) => ({ ...each, metadata: { ...each.metadata, uid: '1', resourceVersion: '2' }, status: {} }));
    const input = toYaml({ apiVersion: 'v1', kind: 'List', items });
    const { stdout } = await workspace().expecting(0, 'import flux -f -', { input });
    expect(stdout).toMatch(/values:\s+a: 1/);
    expect(stdout).not.toContain('manifests');
  });

  test("an app's overlay, with its source in another -f and its namespace in a flag", async () => {
    const { delivered, stderr } = await importRepository(
      {
        'base/web.yaml': helmRelease('web', { values: { host: '${HOST}' } }, { namespace: undefined }),
        'dev/kustomization.yaml': { resources: ['../base/web.yaml'] },
        'sources/charts.yaml': charts,
      },
      { entries: ['dev', 'sources'], flags: ['-n', 'apps'] },
    );
    expect((await delivered()).releases).toMatchObject([
      { name: 'web', namespace: 'apps', values: { host: '${HOST}' } },
    ]);
    expect(stderr).toMatch(/HOST.* is kept as text/);
  });

  test('a file for each environment', async () => {
    const files = Object.fromEntries(
      ['dev', 'prod'].map((name) => [`${name}.yaml`, [charts, helmRelease('web', { values: { name } })]]),
    );
    const { addons, delivered } = await importRepository(files, { entries: Object.keys(files) });
    expect(addons).toEqual(['web']);
    expect((await delivered({}, 'prod')).releases[0].values).toEqual({ name: 'prod' });
  });

  test.each([
    [{ 'clusters/dev/a.yaml': object('Service', 'a') }, /found no HelmRelease or Kustomization/],
    [{}, /clusters\/dev: cannot be read/],
    [{ 'clusters/dev/a.yaml': 'a: [' }, /clusters\/dev\/a\.yaml:\d/],
  ])('nothing that can be converted: %j', async (files, message) => {
    const { status, stdout, stderr } = await importRepository(files);
    expect([status, stdout]).toEqual([2, '']);
    expect(stderr).toMatch(message);
  });
});
