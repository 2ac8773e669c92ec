import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { addonWorkspace, definition, failingJob, helmVersions, workload } from '../support/addon/addon.ts';
import { createResources, followSteps, podsOf, releaseByFlux, syncByArgo } from '../support/addon/other-tools.ts';
import { cluster, kubectl, kubectlJson, sandbox } from '../support/sandbox/fleet.ts';

const context = 'dev-1';

/** The chart has what makes a takeover hard: its version and a random value in the pod template, and hooks. */
const files = {
  'templates/deployment.yaml': `apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  labels: { app.kubernetes.io/instance: app }
spec:
  selector:
    matchLabels: { app: app }
  template:
    metadata:
      labels: { app: app, chart: {{ .Chart.Version | replace "+" "_" | quote }} }
      annotations: { checksum: {{ randAlphaNum 16 | quote }} }
    spec:
      containers:
        - name: app
          image: example.com/app:{{ .Chart.AppVersion }}
          resources: { requests: { cpu: 0.1 } }
          {{- with .Values.env }}
          env: [{ name: EXTRA, value: {{ . }} }]
          {{- end }}
`,
  'templates/login.yaml': `apiVersion: v1
kind: Secret
metadata: { name: login }
stringData: { password: {{ randAlphaNum 16 | quote }} }
`,
  'templates/hook.yaml': `apiVersion: v1
kind: ConfigMap
metadata:
  name: hook-{{ .Release.Revision }}
  annotations: { helm.sh/hook: "pre-install,pre-upgrade" }
`,
};

const hooksOf = async (app) =>
  (await app.get(context, 'configmaps')).items
    .map(({ metadata }) => metadata.name)
    .filter((name) => name.startsWith('hook'));

const containerOf = async (app) => (await app.get(context, 'deployment/app')).spec.template.spec.containers[0];

async function observe(app) {
  app.writeClusters({ ...cluster(context), spec: { ...cluster(context).spec, mode: 'Observe' } });
  await app.expecting(0, 'apply -f fleet');
}

async function manage(app, exitCode = 0) {
  app.writeClusters(cluster(context));
  return app.expecting(exitCode, 'run -f fleet');
}

async function createApplication(app) {
  const [apiVersion, namespace] = ['argoproj.io/v1alpha1', `${app.namespace}-argo`];
  await createResources(context, { apiVersion, kind: 'ApplicationSet', metadata: { name: 'shops', namespace } });
  const { uid } = (await kubectlJson(context, ['get', 'applicationset/shops', '-n', namespace])).metadata;
  const ownerReferences = [{ apiVersion, kind: 'ApplicationSet', name: 'shops', uid, controller: true }];
  const owned = (name, finalizers) => ({
    apiVersion,
    kind: 'Application',
    metadata: { name, namespace, ownerReferences, finalizers },
  });
  await createResources(context, owned('shop', ['resources-finalizer.argocd.argoproj.io']), owned('later-stage'));
  // The garbage collector orphans only the kinds that it has discovered. It has once it deletes an Application.
  const stray = owned('stray');
  stray.metadata.ownerReferences = [{ ...ownerReferences[0], name: 'gone', uid: randomUUID() }];
  await createResources(context, stray);
  const strays = async () =>
    (await kubectl(context, ['get', 'application/stray', '-n', namespace, '--ignore-not-found'])).stdout;
  await expect.poll(strays, { timeout: 90_000, interval: 500 }).toBe('');
  return { ARGOCD_CONTEXT: context, ARGOCD_NAMESPACE: namespace };
}

test.each([
  ['client side, by annotation', sandbox.helm4, {}],
  ['server side, by annotation', sandbox.helm4, { serverSide: true }],
  ['client side, by label', sandbox.helm3, { tracking: 'label' }],
])(
  'what Argo CD has applied %s is taken over untouched, and comes back after a bad upgrade',
  async (_, program, how) => {
    const app = addonWorkspace({ program });
    const crds = { 'crds/thing.yaml': definition(app, 'Thing') };
    const chart = app.writeChart('1.0.0', { files: { ...files, ...crds } });
    await syncByArgo(app, context, { chart, application: 'shop', flags: ['--set=env=x'], ...how });
    const argo = await createApplication(app);
    const stateOf = async () => [await podsOf(app, context), (await app.get(context, 'secret/login')).data];
    const before = await stateOf();
    app.writeAddon({ values: { env: 'x' } }, { takeOwnership: true });

    if (how.tracking) expect((await manage(app, 3)).all).toContain('Argo CD manages');
    await observe(app);
    expect((await app.expecting(0, 'handover')).stdout).toMatch(/dev-1 +dev +1 +Argo CD +Nothing would change/);
    expect(app.ownWrites(context)).toEqual([]);
    await followSteps(app, argo);
    const left = await kubectl(context, [
      'get',
      'applications,applicationsets',
      '-n',
      argo.ARGOCD_NAMESPACE,
      '-o',
      'name',
    ]);
    expect(left.stdout).toBe('application.argoproj.io/later-stage');

    await manage(app);
    expect([await app.history(context), await hooksOf(app), await stateOf()]).toEqual([['1.0.0 deployed'], [], before]);
    expect(await app.planned()).toEqual([]);
    await app.expecting(0, 'rollback addon/app');
    await app.expecting(0, 'run');
    expect(await stateOf()).toEqual(before);

    app.writeChart('2.0.0', { files: { ...files, ...crds, ...failingJob } });
    app.writeAddon({}, { takeOwnership: true, acknowledge: ['ValuesDropped'] });
    await manage(app, 1);
    expect(await app.history(context)).toEqual(['1.0.0 superseded', '2.0.0 superseded', '1.0.0 deployed']);
    expect(await containerOf(app)).toMatchObject({
      image: 'example.com/app:1.0.0',
      env: [{ name: 'EXTRA', value: 'x' }],
    });
    expect((await stateOf())[1]).toEqual(before[1]);
  },
);

test.each(helmVersions)(
  'with %s, an Addon that differs from what Argo CD has applied says so, and rolls back to it',
  async (_, program) => {
    const app = addonWorkspace({ program });
    const chart = app.writeChart('1.0.0', { files });
    await syncByArgo(app, context, {
      chart,
      application: 'shop',
      flags: ['--set=env=x'],
      serverSide: program === sandbox.helm4,
    });
    const argo = await createApplication(app);
    app.writeAddon({}, { takeOwnership: true });
    await observe(app);
    expect((await app.expecting(1, 'handover')).stdout).toMatch(
      /1 addon would change.*then upgrade to app-1.0.0. This RESTARTS Deployment app/s,
    );
    expect((await app.sluice('plan -f fleet')).stdout).toMatch(/-.*name: EXTRA/);

    await followSteps(app, argo);
    await manage(app);
    expect([await app.history(context), await hooksOf(app)]).toEqual([
      ['0.0.0-adopted superseded', '1.0.0 deployed'],
      ['hook-2'],
    ]);
    expect((await containerOf(app)).env).toBeUndefined();
    await app.expecting(0, 'rollback addon/app');
    await app.expecting(0, 'run');
    expect((await containerOf(app)).env).toEqual([{ name: 'EXTRA', value: 'x' }]);
  },
);

test('a chart is installed with its hooks if only a ConfigMap was there before', async () => {
  const app = addonWorkspace();
  app.writeChart('1.0.0', { files });
  await kubectl(context, ['create', 'namespace', app.namespace]);
  await app.kubectl(context, ['create', 'configmap', 'app']);
  app.writeAddon({}, { takeOwnership: true });
  await manage(app);
  expect([await app.history(context), await hooksOf(app)]).toEqual([['1.0.0 deployed'], ['hook-1']]);
});

const patches = [
  { target: { kind: 'Deployment' }, patch: '- { op: add, path: /spec/template/spec/hostname, value: patched }' },
];

test.each([
  ['in another namespace', '-flux', undefined],
  ['with a post-renderer', '', patches],
])('a Flux release of an OCI chart %s is taken over untouched, and survives a rollback', async (_, suffix, patches) => {
  const app = addonWorkspace();
  const storageNamespace = app.namespace + suffix;
  const metadata = { name: 'app', namespace: storageNamespace };
  await createResources(context, { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', metadata });
  const chart = app.writeChart('1.0.0+0123456789ab', { tag: '1.0.0', files });
  await releaseByFlux(app, context, { chart, storageNamespace, flags: ['--set=env=x'], patches });
  const before = [await podsOf(app, context), await hooksOf(app)];
  app.writeChart('1.0.0', { files });
  app.writeAddon({ values: { env: 'x' }, patches });

  if (!patches) expect((await manage(app, 3)).all).toContain('Flux manages');
  await observe(app);
  expect((await app.expecting(0, 'handover')).stdout).toMatch(/dev-1 +dev +1 +Flux +Nothing would change/);
  await followSteps(app);
  await manage(app);
  expect(await app.history(context)).toEqual(['1.0.0+0123456789ab superseded', '1.0.0+0123456789ab deployed']);
  const records = await kubectlJson(context, ['get', 'secrets', '--all-namespaces', '--selector=owner=helm,name=app']);
  const namespaces = records.items
    .map((each) => each.metadata.namespace)
    .filter((name) => name.startsWith(app.namespace));
  expect(namespaces).toEqual([app.namespace, app.namespace]);
  expect(await app.planned()).toEqual([]);
  await app.expecting(0, 'rollback addon/app');
  await app.expecting(0, 'run');
  expect([await podsOf(app, context), await hooksOf(app)]).toEqual(before);

  // A field that Flux has applied server side goes when the chart drops it.
  app.writeChart('2.0.0', { files });
  app.writeAddon({ patches }, { acknowledge: ['ValuesDropped'] });
  await manage(app);
  expect((await containerOf(app)).env).toBeUndefined();
  await app.expecting(0, 'rollback addon/app');
  await app.expecting(0, 'run');
  expect(await containerOf(app)).toMatchObject({ image: 'example.com/app:1.0.0', env: [{ name: 'EXTRA' }] });

  // The rollback has restored Flux's labels, which are no claim of Flux's.
  app.writeChart('2.0.1', { files });
  await manage(app);
  expect(await app.tag(context)).toBe('2.0.1');
});

test('a move of the history that was interrupted is finished', async () => {
  const app = addonWorkspace();
  const storageNamespace = `${app.namespace}-flux`;
  const metadata = { name: 'app', namespace: storageNamespace };
  await createResources(context, { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', metadata });
  await releaseByFlux(app, context, { chart: app.writeChart('1.0.0'), storageNamespace });
  await observe(app);
  await followSteps(app);
  const first = await kubectlJson(context, ['get', 'secret/sh.helm.release.v1.app.v1', '-n', storageNamespace]);
  const labels = { ...first.metadata.labels, 'sluice.dev/moving-from': storageNamespace };
  await app.kubectl(context, ['create', '-f', '-'], {
    input: JSON.stringify({ ...first, metadata: { name: first.metadata.name, labels } }),
  });
  await manage(app);
  expect(await app.history(context)).toEqual(['1.0.0 superseded', '1.0.0 deployed']);
  expect((await kubectlJson(context, ['get', 'secrets', '-n', storageNamespace])).items).toEqual([]);
});

test('an adoption that an object has interrupted is finished', async () => {
  const app = addonWorkspace();
  await syncByArgo(app, context, { chart: app.writeChart('1.0.0', { files }), application: 'shop' });
  await app.kubectl(context, [
    'annotate',
    'deployments,configmaps,secrets',
    '--all',
    'argocd.argoproj.io/tracking-id-',
  ]);
  const pods = await podsOf(app, context);
  const policy = (kind, spec) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name: app.namespace },
    spec,
  });
  const resourceRules = [
    { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['deployments'] },
  ];
  const validations = [{ expression: `object.metadata.namespace != '${app.namespace}'` }];
  const items = [
    policy('ValidatingAdmissionPolicy', { matchConstraints: { resourceRules }, validations }),
    policy('ValidatingAdmissionPolicyBinding', { policyName: app.namespace, validationActions: ['Deny'] }),
  ];
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const isDenied = async () =>
    (await app.kubectl(context, ['label', 'deployment/app', 'a=b', '--dry-run=server'], { reject: false })).failed;
  await kubectl(context, ['create', '-f', '-'], { input });
  await expect.poll(isDenied).toBe(true);
  app.writeAddon({}, { takeOwnership: true });
  await manage(app, 1);
  expect(await app.history(context)).toEqual(['0.0.0-adopted deployed']);

  await kubectl(context, ['delete', '-f', '-'], { input });
  await expect.poll(isDenied).toBe(false);
  await app.expecting(0, 'retry addon/app');
  await app.expecting(0, 'run');
  expect([await app.history(context), await hooksOf(app), await podsOf(app, context)]).toEqual([
    ['1.0.0 deployed'],
    [],
    pods,
  ]);
});

test.each(['kustomize-controller', 'argocd-controller'])(
  'a manifest that differs from what %s has applied would change',
  async (manager) => {
    const app = addonWorkspace();
    await kubectl(context, ['create', 'namespace', app.namespace]);
    const deployment = (tag) => ({
      ...workload('Deployment', 'app', tag),
      metadata: { name: 'app', namespace: app.namespace },
    });
    await app.kubectl(context, ['apply', '--server-side', `--field-manager=${manager}`, '-f', '-'], {
      input: JSON.stringify(deployment('1')),
    });
    const write = (tag) =>
      app.writeAddon({}, { helmCharts: undefined, manifests: [{ inline: deployment(tag) }], takeOwnership: true });
    write('1');
    await app.expecting(0, 'handover -f fleet');
    write('2');
    expect((await app.expecting(1, 'handover -f fleet')).stdout).toContain('This RESTARTS Deployment app');
  },
);

test('what Flux has taken back is not written to', async () => {
  const app = addonWorkspace();
  const write = (data) => app.writeOther('plain', { manifests: [{ inline: app.configMap('plain', data) }] });
  write({ a: '1' });
  await manage(app);
  const label = (object, group) =>
    app.kubectl(context, [
      'label',
      object,
      `--field-manager=${group}-controller`,
      `${group}.toolkit.fluxcd.io/name=app`,
    ]);
  await label('deployment/app', 'helm');
  await label('configmap/plain', 'kustomize');
  expect(await app.planned()).toEqual(['Warning ManagedElsewhere', 'Warning ManagedElsewhere']);

  write({ a: '2' });
  app.writeChart('2.0.0');
  expect(await app.planned()).toEqual(['Blocker ManagedElsewhere', 'Blocker ManagedElsewhere']);
  await manage(app, 3);
  expect([await app.tag(context), (await app.get(context, 'configmap/plain')).data]).toEqual(['1.0.0', { a: '1' }]);
});
