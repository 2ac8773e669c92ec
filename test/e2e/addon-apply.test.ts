import { expect, onTestFinished, test } from 'vitest';
import { addonWorkspace, helmVersions, workload } from '../support/addon/addon.ts';
import { kubectl } from '../support/sandbox/fleet.ts';

function web({ namespace }, container = {}, spec = {}, name = 'web') {
  const object = workload('Deployment', name, 'good', spec);
  Object.assign(object.spec.template.spec.containers[0], container);
  return { ...object, metadata: { name, namespace } };
}

const containerOf = async (app, name = 'web') =>
  (await app.get('dev-1', `deployment/${name}`)).spec.template.spec.containers[0];

const deliveries = [
  [
    'manifests',
    (app, objects) =>
      app.writeOther('app', {
        sequence: 'standard',
        takeOwnership: true,
        manifests: objects.map((inline) => ({ inline })),
      }),
  ],
  [
    'a chart',
    (app, objects) => {
      app.writeChart('1.0.0', { files: { 'templates/more.yaml': objects } });
      app.writeAddon({}, { takeOwnership: true });
    },
  ],
];

test.each(deliveries)('%s: what kubectl apply accepts is applied, and rolled back', async (kind, write) => {
  const app = addonWorkspace();
  const run = async (...objects) => {
    write(app, objects);
    if (kind === 'manifests') app.write('fleet/addon.yaml', '');
    await app.expecting(0, 'run -f fleet');
  };
  const env = [
    { name: 'PATH', value: '/a' },
    { name: 'PATH', value: '$(PATH):/b' },
  ];
  const ports = ['http', 'metrics'].map((name) => ({ name, containerPort: 80 }));
  const adopted = (container) => web(app, container, {}, 'adopted');
  const before = { env: [{ name: 'KEY', value: 'a' }], livenessProbe: { httpGet: { port: 80 } }, ports: [ports[0]] };
  const after = {
    env: [{ name: 'KEY', valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.name' } } }],
    livenessProbe: { tcpSocket: { port: 80 } },
    ports: [{ name: 'http', containerPort: 8080 }],
  };
  await kubectl('dev-1', ['create', 'namespace', app.namespace]);
  await app.kubectl('dev-1', ['apply', '-f', '-'], { input: JSON.stringify(adopted(before)) });

  await run(web(app), web(app, { env, ports, args: ['old'] }, {}, 'twice'), adopted(after));
  expect(await containerOf(app, 'twice')).toMatchObject({ env, ports });
  const { livenessProbe, ...rest } = await containerOf(app, 'adopted');
  expect(rest).toMatchObject({ env: after.env, ports: after.ports });
  expect([livenessProbe.tcpSocket, livenessProbe.httpGet]).toEqual([{ port: 80 }, undefined]);
  expect((await app.get('dev-1', 'deployment/adopted')).metadata.annotations['sluice.dev/adopted']).toBe('true');

  await app.kubectl('dev-1', ['scale', 'deployment/web', '--replicas=2']);
  await run(web(app, {}, { strategy: { type: 'Recreate' } }), web(app, { env: [env[0]] }, {}, 'twice'), adopted(after));
  const { strategy, replicas } = (await app.get('dev-1', 'deployment/web')).spec;
  expect([strategy, replicas]).toEqual([{ type: 'Recreate' }, 2]);
  const single = await containerOf(app, 'twice');
  expect([single.env, single.ports, single.args]).toEqual([[env[0]], undefined, undefined]);

  await app.expecting(0, 'rollback addon/app');
  await app.expecting(0, 'run');
  expect((await app.get('dev-1', 'deployment/web')).spec.strategy.type).toBe('RollingUpdate');
  expect(await containerOf(app, 'twice')).toMatchObject({ env, ports, args: ['old'] });
  expect((await app.clusterStatus('dev-1')).reason).not.toBe('Drifted');
});

test('a field that the kind does not have fails with the name of the option, which then applies it as Helm 3 does', async () => {
  const app = addonWorkspace();
  app.writeChart('1.0.0', { files: { 'templates/web.yaml': web(app, { colour: 'red' }) } });
  expect((await app.expecting(1, 'run -f fleet')).stdout).toContain('options.serverSideApply: false');
  app.writeAddon({ options: { serverSideApply: false } });
  await app.expecting(0, 'run -f fleet');
  expect((await containerOf(app)).image).toBe('example.com/web:good');
  expect(app.helmCalls().at(-1)).not.toContain('--force');
});

const ways = [
  ...helmVersions.map(([name, program]) => [name, program, {}]),
  ['force', helmVersions[1][1], { force: true }],
];

test.each(ways)(
  "%s: an upgrade and a rollback leave a controller's fields, unless they change them",
  async (_, program, options) => {
    const app = addonWorkspace({ program });
    const name = app.namespace;
    onTestFinished(() => kubectl('dev-1', ['delete', 'validatingwebhookconfiguration,clusterrole', name]));
    const webhook = (fields) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name },
      webhooks: [
        {
          name: 'a.example.com',
          clientConfig: { service: { name, namespace: name }, caBundle: '' },
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
          failurePolicy: 'Ignore',
          ...fields,
        },
      ],
    });
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name },
      rules: [],
    };
    const run = (version, { replicas, ...fields }) => {
      const objects = [
        webhook(fields),
        role,
        web(app, { args: [version] }, { replicas }),
        app.configMap('tuned', { size: '1' }),
      ];
      app.writeChart(version, { files: { 'templates/more.yaml': objects } });
      app.writeAddon({ options }, { driftExclusions: [{ paths: ['/data/size'] }] });
      return app.expecting(0, 'run -f fleet');
    };
    const seen = async () => {
      const { items } = await app.get(
        'dev-1',
        `validatingwebhookconfiguration/${name}`,
        `clusterrole/${name}`,
        'deployment/web',
        'configmap/tuned',
      );
      const [
        {
          webhooks: [{ failurePolicy, clientConfig, timeoutSeconds }],
        },
        { rules },
        { spec },
        { data },
      ] = items;
      return {
        failurePolicy,
        caBundle: clientConfig.caBundle,
        timeoutSeconds,
        replicas: spec.replicas,
        size: data.size,
        rules,
      };
    };
    const patchAs = (manager, object, patch) =>
      app.kubectl('dev-1', ['patch', object, `--field-manager=${manager}`, `--patch=${JSON.stringify(patch)}`]);

    await run('1.0.0', { replicas: 1 });
    await patchAs('pilot-discovery', `validatingwebhookconfiguration/${name}`, {
      webhooks: [{ name: 'a.example.com', failurePolicy: 'Fail', clientConfig: { caBundle: 'Y2E=' } }],
    });
    await patchAs('keda', 'deployment/web', { spec: { replicas: 3 } });
    await patchAs('kubectl-edit', 'configmap/tuned', { data: { size: '9' } });
    // The real aggregation controller would put its rules back before the test could see them gone.
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    const asAggregator = ['--server-side', '--force-conflicts', '--field-manager=clusterrole-aggregation-controller'];
    await app.kubectl('dev-1', ['apply', ...asAggregator, '-f', '-'], { input: JSON.stringify({ ...role, rules }) });
    const owned = { failurePolicy: 'Fail', caBundle: 'Y2E=', replicas: 3, size: '9', rules };
    expect(await seen()).toMatchObject(owned);

    await run('2.0.0', { replicas: 1, timeoutSeconds: 5 });
    expect(await seen()).toEqual({ ...owned, timeoutSeconds: 5 });
    // Like Istio's charts on an upgrade, and like a chart whose autoscaling has been turned on.
    await run('3.0.0', { failurePolicy: undefined });
    expect(await seen()).toEqual({ ...owned, timeoutSeconds: 10 });
    await app.expecting(0, 'rollback addon/app');
    await app.expecting(0, 'run');
    expect(await seen()).toEqual({ ...owned, timeoutSeconds: 5, replicas: 1 });
  },
);
