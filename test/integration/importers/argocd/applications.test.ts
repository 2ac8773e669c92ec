import { expect, test } from 'vitest';
import { toYaml } from '../../../../src/yaml/index.ts';
import {
  application,
  chart,
  chartFiles,
  clusterSecret,
  configMap,
  importArgoCD,
  inCluster,
  repoURL,
  withHelm,
} from '../../../support/inputs/argocd.ts';

const ofPath = (path, settings = {}) => application('objects', { source: { repoURL, path, ...settings } });
const placesOf = async (result) =>
  (await result.deliveredTo(inCluster)).objects.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`).sort();
const namesOf = ({ addons }) => addons.map(({ metadata }) => metadata.name);

test("a folder is referred to, and its objects go to the destination's namespace unless they have one", async () => {
  const result = await importArgoCD(ofPath('objects'), {
    'objects/a.yaml': [configMap('a'), configMap('b', { namespace: 'own' })],
  });
  expect(result.addons[0].spec.manifests).toEqual([{ path: expect.stringMatching(/objects$/), namespace: 'apps' }]);
  expect(await placesOf(result)).toEqual(['apps/a', 'own/b']);
});

test.each([
  [{}, ['a', 'hidden']],
  [{ recurse: true }, ['a', 'deep', 'deeper', 'hidden']],
  [{ recurse: true, include: '{a.yaml,sub/*}', exclude: '*.json' }, ['a', 'deep']],
])('a directory with %j has the objects %j', async (directory, names) => {
  const result = await importArgoCD(ofPath('objects', { directory }), {
    'objects/a.yaml': configMap('a'),
    'objects/.hidden.yaml': configMap('hidden'),
    'objects/values.yaml': { replicas: 1 },
    'objects/skipped.yaml': `# +argocd:skip-file-rendering\n${toYaml(configMap('skipped'))}`,
    'objects/sub/deep.yml': configMap('deep'),
    'objects/sub/more/deeper.json': JSON.stringify(configMap('deeper')),
  });
  expect(await placesOf(result)).toEqual(names.map((name) => `apps/${name}`));
});

test('the later source wins, a skipped hook is left out, and a literal placeholder stays', async () => {
  const skipped = configMap('skipped', { annotations: { 'argocd.argoproj.io/hook': 'Skip' } });
  const result = await importArgoCD(
    application('objects', { sources: ['one', 'two'].map((path) => ({ repoURL, path })) }),
    {
      'one/a.yaml': [configMap('a', {}, { run: 'first' }), skipped],
      'two/a.yaml': configMap('a', { annotations: null }, { run: '${{ cluster.name }}' }),
    },
  );
  expect((await result.deliveredTo(inCluster)).objects).toEqual([
    configMap('a', { namespace: 'apps' }, { run: '${{ cluster.name }}' }),
  ]);
});

test.each([
  [{ 'argocd.argoproj.io/hook': 'PreSync' }, 1, 'has the hook ConfigMap/b'],
  [{ 'argocd.argoproj.io/hook': 'PostDelete' }, 1, 'has the hook ConfigMap/b'],
  [{ 'helm.sh/hook': 'pre-delete' }, 1, 'has the hook ConfigMap/b'],
  [{ 'argocd.argoproj.io/hook': 'Sync' }, 0, 'becomes an ordinary object'],
  [{ 'argocd.argoproj.io/sync-wave': '2' }, 0, 'not by sync waves'],
  [{ 'argocd.argoproj.io/sync-options': 'Prune=false' }, 0, 'does not read Prune=false'],
])('an object with %j ends with %d', async (annotations, status, message) => {
  const result = await importArgoCD(ofPath('objects'), {
    'objects/a.yaml': [configMap('a'), configMap('b', { annotations })],
  });
  expect([result.status, result.addons.length]).toEqual([status, 1 - status]);
  expect(result.stderr).toContain(message);
});

test("a local chart with one of Argo CD's hooks is refused", async () => {
  const hook = toYaml(configMap('wipe', { annotations: { 'argocd.argoproj.io/hook': 'PostDelete' } }));
  const { status, stderr } = await importArgoCD(ofPath('chart'), chartFiles('chart', { 'hook.yaml': hook }));
  expect([status, stderr]).toEqual([1, expect.stringContaining('has the hook ConfigMap/wipe')]);
});

const deployment = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: {
    replicas: 1,
    selector: { matchLabels: { app: 'web' } },
    template: { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'web', image: 'web:1' }] } },
  },
};
const overlay = {
  'base/kustomization.yaml': { resources: ['web.yaml'] },
  'base/web.yaml': deployment,
  'overlay/kustomization.yaml': {
    resources: ['../base'],
    namePrefix: 'old-',
    images: [{ name: 'web', newName: 'mirror/web' }],
  },
};

test('a kustomization is referred to, also beside an empty directory setting', async () => {
  const result = await importArgoCD(ofPath('overlay', { directory: { recurse: false } }), overlay);
  expect(result.addons[0].spec.manifests).toEqual([{ path: expect.stringMatching(/overlay$/), namespace: 'apps' }]);
  expect(await placesOf(result)).toEqual(['apps/old-web']);
});

test("an Application's Kustomize settings replace those of the kustomization", async () => {
  const kustomize = {
    namePrefix: 'new-',
    namespace: 'shop',
    images: ['web=*:2'],
    replicas: [{ name: 'web', count: 3 }],
    commonLabels: { owner: '$ARGOCD_APP_NAME' },
    patches: [{ target: { kind: 'Deployment' }, patch: '- { op: add, path: /spec/paused, value: true }' }],
  };
  const result = await importArgoCD(ofPath('overlay', { kustomize }), overlay);
  expect((await result.deliveredTo(inCluster)).objects).toMatchObject([
    {
      metadata: { name: 'new-web', namespace: 'shop' },
      spec: {
        replicas: 3,
        paused: true,
        selector: { matchLabels: { owner: 'objects' } },
        template: { spec: { containers: [{ image: 'mirror/web:2' }] } },
      },
    },
  ]);
});

test('Applications of one release on several clusters become one Addon, in the order of their environments', async () => {
  const on = (name, targetRevision, replicas) =>
    application(`web-${name}`, {
      ...withHelm({ valuesObject: { replicas, port: 80 } }, { targetRevision }),
      destination: { server: `https://${name}.example.com/`, namespace: 'apps' },
    });
  const result = await importArgoCD([
    clusterSecret('prod'),
    clusterSecret('dev'),
    on('prod', '1.0.0', 3),
    on('dev', '2.0.0', 1),
  ]);
  expect(namesOf(result)).toEqual(['web']);
  expect(await result.releaseOn({ name: 'dev' })).toMatchObject({
    chartVersion: '2.0.0',
    values: { replicas: 1, port: 80 },
  });
  expect(await result.releaseOn({ name: 'prod' })).toMatchObject({
    chartVersion: '1.0.0',
    values: { replicas: 3, port: 80 },
  });
  expect(await result.releaseOn({ name: 'third' })).toBeUndefined();
  expect(result.named('Sequence', 'environments').spec.stages.map(({ name }) => name)).toEqual(['dev', 'prod']);
});

test('two releases of one chart on one cluster stay apart', async () => {
  const result = await importArgoCD(
    ['web-dev', 'web-prod'].map((name) => application(name, { source: chart })),
    {},
    ['--in-cluster', 'hub'],
  );
  expect((await result.deliveredTo({ name: 'hub' })).releases.map(({ addon, name }) => [addon, name])).toEqual([
    ['web-dev', 'web-dev'],
    ['web-prod', 'web-prod'],
  ]);
});

test('two Applications of one name are both refused, since they are for different Argo CDs', async () => {
  const result = await importArgoCD(
    ['1.0.0', '2.0.0'].map((targetRevision) => application('web', { source: { ...chart, targetRevision } })),
  );
  expect([result.status, result.addons]).toEqual([1, []]);
  expect(result.stderr).toContain('import them one by one');
});

test('the children of an app of apps are converted, and their waves become dependencies', async () => {
  const child = (name, wave) =>
    application(name, { source: chart }, { annotations: { 'argocd.argoproj.io/sync-wave': wave } });
  const root = application('root', { source: { repoURL, path: 'apps' } });
  const result = await importArgoCD(root, {
    'apps/all.yaml': [root, child('db', '-1'), child('api', '0'), child('ui', '5'), configMap('own')],
  });
  expect(result.addons.map(({ metadata, spec }) => [metadata.name, spec.dependsOn])).toEqual([
    ['api', ['db']],
    ['db', undefined],
    ['root', undefined],
    ['ui', ['api']],
  ]);
  expect(await placesOf(result)).toEqual(['apps/own']);
});

test('a child is converted as its parent renders or patches it, and not as its file has it', async () => {
  const patch = '- { op: replace, path: /spec/source/targetRevision, value: 2.0.0 }';
  const patched = await importArgoCD(
    application('root', {
      source: { repoURL, path: 'apps', kustomize: { patches: [{ target: { kind: 'Application' }, patch }] } },
    }),
    { 'apps/kustomization.yaml': { resources: ['web.yaml'] }, 'apps/web.yaml': application('web', { source: chart }) },
    ['-f', 'ROOT/apps'],
  );
  expect([namesOf(patched), (await patched.releaseOn(inCluster)).chartVersion]).toEqual([['web'], '2.0.0']);

  const template = toYaml(application('web', { source: { ...chart, targetRevision: '{{ .Values.version }}' } }));
  const source = { repoURL, path: 'apps', helm: { valuesObject: { version: '3.0.0' } } };
  const rendered = await importArgoCD(application('root', { source }), chartFiles('apps', { 'web.yaml': template }));
  expect([namesOf(rendered), (await rendered.releaseOn(inCluster)).chartVersion]).toEqual([['web'], '3.0.0']);
  expect(rendered.stderr).toContain('apps/templates/web.yaml:2');
});

test('the sync policy and ignoreDifferences become settings for drift and withdrawal', async () => {
  const specOf = async (spec, metadata = {}) =>
    (await importArgoCD(application('web', { source: chart, ...spec }, metadata))).addons[0].spec;
  const syncPolicy = { automated: { selfHeal: true } };
  const ignored = {
    group: 'apps',
    kind: 'Deployment',
    jsonPointers: ['/spec/replicas'],
    jqPathExpressions: ['.spec.a[]?.b["x/y"]'],
  };
  const healing = await specOf(
    { syncPolicy, ignoreDifferences: [ignored] },
    { finalizers: ['resources-finalizer.argocd.argoproj.io'] },
  );
  expect([healing.drift, healing.onWithdraw, healing.driftExclusions]).toEqual([
    'Correct',
    undefined,
    [{ paths: ['/spec/replicas', '/spec/a/*/b/x~1y'], target: { group: 'apps', kind: 'Deployment' } }],
  ]);
  const filtered = await specOf({
    syncPolicy,
    ignoreDifferences: [{ kind: '*', jqPathExpressions: ['.a[] | select(.b)'] }],
  });
  expect([filtered.drift, filtered.onWithdraw]).toEqual([undefined, 'Leave']);
});

test("a project's sync windows are reported as not converted", async () => {
  const project = { ...application('team', {}), kind: 'AppProject', spec: { syncWindows: [{ kind: 'deny' }] } };
  const { status, stderr, addons } = await importArgoCD([project, application('web', { source: chart })]);
  expect([status, addons.length, stderr]).toEqual([
    1,
    1,
    expect.stringContaining('spec.syncWindows: is not converted'),
  ]);
});
