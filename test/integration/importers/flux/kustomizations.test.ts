import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { toYaml } from '../../../../src/yaml/index.ts';
import {
  chartFrom,
  charts,
  helmRelease,
  importRepository,
  kustomization,
  object,
  source,
} from '../../../support/inputs/flux.ts';
import { ageKey } from '../../../support/inputs/sops.ts';

const key = await ageKey();
const bare = (kind, name, rest) => object(kind, name, rest, { namespace: undefined });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();
const inFlux = { namespace: 'flux-system' };

test("a Kustomization's settings go into the folder's own kustomization, and no file is changed", async () => {
  const own = toYaml({
    resources: ['pod.yaml'],
    namePrefix: 'own-',
    images: [{ name: 'web', newTag: '2' }],
    patches: [{ target: { kind: 'Service' }, patch: '- {op: add, path: /spec, value: {type: NodePort}}' }],
  });
  const { delivered, root } = await importRepository({
    'clusters/dev/web.yaml': kustomization('web', './web', {
      targetNamespace: 'shop',
      namePrefix: 'flux-',
      images: [{ name: 'web', newName: 'example.com/web' }],
      components: ['../service', '../absent'],
      ignoreMissingComponents: true,
      patches: [{ target: { kind: 'Pod' }, patch: '- {op: add, path: /spec/hostname, value: h}' }],
      commonMetadata: { labels: { team: 'a' } },
    }),
    'web/kustomization.yaml': own,
    'web/pod.yaml': object('Pod', 'web', { spec: { containers: [{ name: 'web', image: 'web:1' }] } }),
    'service/kustomization.yaml': {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      resources: ['s.yaml'],
    },
    'service/s.yaml': bare('Service', 'web'),
  });
  const metadata = { name: 'flux-web', namespace: 'shop', labels: { team: 'a' } };
  expect((await delivered()).objects.sort((a, b) => a.kind.localeCompare(b.kind))).toEqual([
    object('Pod', 'web', {
      metadata,
      spec: { hostname: 'h', containers: [{ name: 'web', image: 'example.com/web:2' }] },
    }),
    object('Service', 'web', { metadata, spec: { type: 'NodePort' } }),
  ]);
  expect(readFileSync(join(root, 'web/kustomization.yaml'), 'utf8')).toBe(own);
  expect(readdirSync(join(root, 'clusters/dev'))).toEqual(['web.yaml']);
});

test('a folder without a kustomization gives its YAML files and the kustomizations below it, but for ignored ones', async () => {
  const { delivered } = await importRepository({
    '.sourceignore': '/*\n!/clusters\n!/all/kept\n',
    'clusters/dev/all.yaml': [
      kustomization('all', './all'),
      source('GitRepository', 'flux-system', { url: 'https://example.com/fleet', ignore: 'by-source.yaml' }, inFlux),
    ],
    'all/ignored.yaml': 'not: kubernetes',
    'all/kept/.sourceignore': 'near.yaml',
    'all/kept/near.yaml': 'not: kubernetes',
    'all/kept/by-source.yaml': 'not: kubernetes',
    'all/kept/a.yml': object('Service', 'a'),
    'all/kept/b.json': JSON.stringify(object('Service', 'json')),
    'all/kept/built/kustomization.yaml': { resources: ['c.yaml'], transformers: ['t.yaml'] },
    'all/kept/built/t.yaml': {
      apiVersion: 'builtin',
      kind: 'PatchTransformer',
      metadata: { name: 't' },
      path: 'p.yaml',
    },
    'all/kept/built/p.yaml': object('Service', 'c', { spec: { type: 'NodePort' } }),
    'all/kept/built/c.yaml': object('Service', 'c'),
    'all/kept/built/unlisted.yaml': object('Service', 'unlisted'),
  });
  expect((await delivered()).objects).toEqual([
    object('Service', 'a'),
    object('Service', 'c', { spec: { type: 'NodePort' } }),
  ]);
});

test('the Kustomization that applies the entry itself patches the others, and Flux itself is left out', async () => {
  const patch = '- {op: add, path: /spec/targetNamespace, value: patched}';
  const files = {
    'clusters/dev/apps.yaml': kustomization('apps', './apps'),
    'clusters/dev/flux-system/sync.yaml': [
      kustomization('flux-system', './clusters/dev', { patches: [{ target: { name: 'apps' }, patch }] }),
      object('Service', 'source-controller', {}, { labels: { 'app.kubernetes.io/part-of': 'flux' } }),
    ],
    'apps/web.yaml': [charts, helmRelease('web')],
  };
  const { addons, chartOf, stderr } = await importRepository(files);
  expect([addons, chartOf('web').releaseNamespace]).toEqual([['web'], 'patched']);
  expect(stderr).toMatch(/Service\/source-controller: Left out, since it is part of Flux's installation/);
  expect((await importRepository(files, { flags: ['--include-flux'] })).addons).toEqual(['flux-system', 'web']);
  const broken = kustomization('flux-system', './clusters/dev', { patches: [{ patch: 'broken' }] });
  expect(await importRepository({ ...files, 'clusters/dev/flux-system/sync.yaml': broken })).toMatchObject({
    status: 1,
    addons: [],
  });
});

test('environments become one Addon, and a problem is located in the patch that causes it', async () => {
  const overlay = (name, spec) => ({
    [`clusters/${name}/apps.yaml`]: kustomization('apps', `./apps/${name}`),
    [`apps/${name}/kustomization.yaml`]: { resources: ['../base'], patches: [{ path: 'patch.yaml' }] },
    [`apps/${name}/patch.yaml`]: { ...helmRelease('web'), spec },
  });
  const { addons, delivered, stderr } = await importRepository(
    {
      'apps/base/kustomization.yaml': { resources: ['web.yaml'] },
      'apps/base/web.yaml': [charts, helmRelease('web', { values: { a: 1, b: 1 }, interval: '1m' })],
      ...overlay('dev', { values: { b: 2 }, chart: { spec: { version: '2.0.0' } } }),
      ...overlay('prod', { values: { a: 3 } }),
      ...overlay('edge', { upgrade: { preserveValues: true } }),
    },
    { entries: ['clusters/dev', 'clusters/prod', 'clusters/edge'] },
  );
  expect(addons).toEqual(['web']);
  expect((await delivered({}, 'dev')).releases).toMatchObject([{ chartVersion: '2.0.0', values: { a: 1, b: 2 } }]);
  expect((await delivered({}, 'prod')).releases).toMatchObject([{ chartVersion: '1.0.0', values: { a: 3, b: 1 } }]);
  expect((await delivered({}, 'edge')).releases).toEqual([]);
  expect(stderr).toMatch(/apps\/edge\/patch.yaml:8: HelmRelease\/web: spec.upgrade.preserveValues/);
  expect(stderr).toMatch(/apps\/base\/web.yaml:25: HelmRelease\/web: spec.interval/);
});

test('each cluster that a hub reaches through kubeConfig is an environment', async () => {
  const kubeConfig = { secretRef: { name: 'cluster-kubeconfig' } };
  const chart = chartFrom({ kind: 'HelmRepository', name: 'charts', namespace: 'apps' });
  const sourceRef = { kind: 'GitRepository', name: 'flux-system', ...inFlux };
  const spoke = (namespace) => [
    helmRelease('web', { kubeConfig, chart, targetNamespace: 'shop', values: { namespace } }, { namespace }),
    { ...kustomization('base', './base', { kubeConfig, sourceRef }), metadata: { name: 'base', namespace } },
  ];
  const { addons, delivered } = await importRepository(
    {
      'hub/all.yaml': [charts, helmRelease('own'), ...spoke('dev'), ...spoke('prod')],
      'base/a.yaml': object('Service', 'a'),
    },
    { entries: ['hub'] },
  );
  expect(addons).toEqual(['base', 'own', 'web']);
  expect(await delivered({}, 'hub')).toMatchObject({ releases: [{ name: 'own' }], objects: [] });
  for (const namespace of ['dev', 'prod'])
    expect(await delivered({}, namespace)).toMatchObject({
      releases: [{ name: 'shop-web', values: { namespace } }],
      objects: [object('Service', 'a')],
    });
});

describe('a source', () => {
  const files = {
    '.git/config': '[remote "origin"]\n\turl = git@example.com:team/fleet.git\n',
    'deploy/a.yaml': object('Service', 'here'),
    'elsewhere/deploy/a.yaml': object('Service', 'there'),
  };
  const from = (url) => ({
    ...files,
    'clusters/dev/a.yaml': [
      kustomization('a', './deploy', { sourceRef: { kind: 'GitRepository', name: 'git' } }),
      source('GitRepository', 'git', { url }, inFlux),
    ],
  });
  const namesIn = async (...args) => namesOf((await (await importRepository(...args)).delivered()).objects);

  test('is the checkout if that has its address', async () =>
    expect(await namesIn(from('https://example.com/team/fleet'))).toEqual(['here']));

  test('with another address is read only from --checkout, although the checkout has its path', async () => {
    const other = from('https://example.com/team/other');
    const { status, addons, stderr } = await importRepository(other);
    expect([status, addons]).toEqual([1, []]);
    expect(stderr).toContain('--checkout git=FOLDER');
    expect(await namesIn(other, { flags: ['--checkout', 'git=ROOT/elsewhere'] })).toEqual(['there']);
  });

  test('may be put together by an ArtifactGenerator', async () => {
    const copy = [
      { from: '@repo/deploy/**', to: '@artifact/app/', exclude: ['*.skip.yaml'] },
      { from: '@repo/elsewhere/deploy/a.yaml', to: '@artifact/app/b.yaml' },
    ];
    const generator = {
      apiVersion: 'source.extensions.fluxcd.io/v1beta1',
      kind: 'ArtifactGenerator',
      metadata: { name: 'g', ...inFlux },
      spec: {
        sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
        artifacts: [{ name: 'x', copy }],
      },
    };
    const entry = [kustomization('a', './app', { sourceRef: { kind: 'ExternalArtifact', name: 'x' } }), generator];
    const all = { ...files, 'clusters/dev/a.yaml': entry, 'deploy/x.skip.yaml': object('Service', 'skipped') };
    expect(await namesIn(all)).toEqual(['here', 'there']);
  });

  test.each([
    ['../../outside.yaml', /outside the source's files/, []],
    ['https://user:hunter2@example.com/crds.yaml', /lacks the objects of https:\/\/example.com\/crds.yaml/, ['a']],
  ])('does not offer %s', async (resource, message, converted) => {
    const { status, addons, stderr } = await importRepository({
      ...files,
      'clusters/dev/a.yaml': kustomization('a', './deploy'),
      'deploy/kustomization.yaml': { resources: ['a.yaml', resource] },
    });
    expect([status, addons]).toEqual([1, converted]);
    expect(stderr).toMatch(message);
  });
});

describe('manifests', () => {
  const importApp = (files, spec) =>
    importRepository({
      'clusters/dev/web.yaml': kustomization('web', './web', { targetNamespace: 'apps', ...spec }),
      ...files,
    });
  const pathTo = (end) => expect.stringMatching(new RegExp(`/${end}$`));

  test('refer to their folder if Sluice reads the same objects there', async () => {
    const { specOf } = await importApp(
      { 'web/a.yaml': bare('Service', 'a'), 'web/b.yaml': bare('Service', 'b') },
      { prune: false },
    );
    expect(specOf('web')).toMatchObject({ drift: 'Correct', onWithdraw: 'Leave' });
    expect(specOf('web').manifests).toEqual([{ path: pathTo('web'), namespace: 'apps' }]);
  });

  test("join their release's Addon only if Sluice applies them before a chart", async () => {
    const release = { 'web/release.yaml': [charts, helmRelease('web')] };
    const early = await importApp({ ...release, 'web/a.yaml': bare('ServiceAccount', 'a') });
    expect([early.addons, namesOf((await early.delivered()).objects)]).toEqual([['web'], ['a']]);
    expect((await importApp({ ...release, 'web/a.yaml': bare('Service', 'a') })).addons).toEqual([
      'web',
      'web-manifests',
    ]);
  });

  test('keep a ConfigMap that Flux reads if a release names it too', async () => {
    const release = helmRelease('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'v' }], values: { mount: 'v' } });
    const { delivered } = await importApp({
      'web/all.yaml': [charts, release, bare('ConfigMap', 'v', { data: { 'values.yaml': '' } })],
    });
    expect(namesOf((await delivered()).objects)).toEqual(['v']);
  });

  test('refer to an encrypted file, and refuse one that Kustomize changes', async () => {
    const encrypted = (name) =>
      key.encrypt(
        toYaml(bare('Secret', name, { stringData: { a: 'hunter2' } })),
        'yaml',
        '--encrypted-regex=^stringData$',
      );
    const patches = [{ target: { name: 'changed' }, patch: '- {op: add, path: /type, value: x}' }];
    const { specOf, stdout, stderr } = await importApp(
      { 'web/kept.yaml': await encrypted('kept'), 'web/changed.yaml': await encrypted('changed') },
      { patches, commonMetadata: { labels: { app: 'web' } } },
    );
    expect(specOf('web').manifests).toEqual([
      { path: pathTo('kept.yaml'), namespace: 'apps', commonMetadata: { labels: { app: 'web' } } },
    ]);
    expect(stderr).toMatch(/not converted: \S*changed.yaml:1: Secret\/changed: is encrypted/);
    expect(stdout).not.toContain('ENC[');
  });

  test('leave out what Flux does not apply, or applies only once', async () => {
    const marked = (name, value) =>
      object('Service', name, {}, { annotations: { 'kustomize.toolkit.fluxcd.io/ssa': value } });
    const { delivered, status, stderr } = await importApp({
      'web/all.yaml': [marked('a', 'Merge'), marked('b', 'Ignore'), marked('c', 'IfNotPresent')],
    });
    expect([status, namesOf((await delivered()).objects)]).toEqual([1, ['a']]);
    expect(stderr).toMatch(/not converted: .*Service\/c: Flux creates this object only if it is missing/);
  });
});

describe('a dependsOn', () => {
  const on = (...names) => ({ dependsOn: names.map((name) => ({ name })) });
  const dependenciesIn = async (entry, files) => {
    const { addons, specOf, stderr } = await importRepository({
      'clusters/dev/all.yaml': [charts, ...entry],
      ...files,
    });
    return { stderr, of: Object.fromEntries(addons.map((name) => [name, specOf(name).dependsOn?.sort() ?? []])) };
  };

  test.each([
    [{}, ['cni', 'infra']],
    [{ wait: true }, ['cni', 'dns', 'infra']],
    [{ healthChecks: [{ kind: 'Kustomization', name: 'nested' }] }, ['cni', 'dns', 'infra']],
  ])('on a Kustomization with %j stands for %j, and passes down to nested ones', async (spec, names) => {
    const { of } = await dependenciesIn(
      [kustomization('infra', './infra', spec), kustomization('apps', './apps', on('infra'))],
      {
        'infra/all.yaml': [helmRelease('cni'), object('Service', 'a'), kustomization('nested', './nested')],
        'nested/dns.yaml': helmRelease('dns'),
        'apps/all.yaml': kustomization('web', './web'),
        'web/web.yaml': helmRelease('web'),
      },
    );
    expect(of.web).toEqual(names);
  });

  test('is left out with a warning where it names nothing or would make a cycle', async () => {
    const { of, stderr } = await dependenciesIn([kustomization('a', './a'), kustomization('b', './b', on('a'))], {
      'a/a.yaml': helmRelease('a', on('b', 'absent')),
      'b/b.yaml': helmRelease('b'),
    });
    expect(of).toEqual({ a: ['b'], b: [] });
    expect(stderr).toMatch(/HelmRelease apps\/absent is not in the files/);
    expect(stderr).toMatch(/would make a cycle/);
  });
});
