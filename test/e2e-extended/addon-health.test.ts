import { expect, onTestFinished, test } from 'vitest';
import { addonWorkspace, claim, createVolume, definition, workload } from '../support/addon/addon.ts';

const context = 'dev-1';

test('a cluster is done only when its Job, StatefulSet, DaemonSet, claim and custom resource are all healthy', async () => {
  const app = addonWorkspace();
  const readyColumn = { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' };
  const version = { additionalPrinterColumns: [readyColumn], subresources: { status: {} } };
  const gadget = { apiVersion: `${app.namespace}.example.com/v1`, kind: 'Gadget', metadata: { name: 'gadget' } };
  const job = workload('Job', 'job', '1');
  job.spec.template.spec.schedulingGates = [{ name: 'example.com/test' }];
  const objects = [
    claim('claim', app.namespace),
    workload('DaemonSet', 'agent', 'broken'),
    workload('StatefulSet', 'set', 'broken', { podManagementPolicy: 'Parallel' }),
    job,
    gadget,
  ];
  const files = { 'crds/gadget.yaml': definition(app, 'Gadget', { version }), 'templates/all.yaml': objects };
  app.writeChart('1.0.0', { files });
  app.writeAddon({}, { timeout: '4m' });
  const run = app.sluice('run -f fleet');
  const waitsFor = (pattern) =>
    expect.poll(async () => (await app.clusterStatus(context))?.message ?? '', { interval: 500 }).toMatch(pattern);
  const patch = (name, change, ...flags) =>
    app.kubectl(context, ['patch', name, '--type=merge', `--patch=${JSON.stringify(change)}`, ...flags]);
  const setReady = (status) =>
    patch(
      `gadgets.${app.namespace}.example.com/gadget`,
      { status: { conditions: [{ type: 'Ready', status, reason: 'Tested' }] } },
      '--subresource=status',
    );

  await waitsFor(/^PersistentVolumeClaim .*not bound/);
  await createVolume(context, app.namespace);
  await patch('pvc/claim', { metadata: { annotations: { 'example.com/look': 'now' } } });
  await waitsFor(/^DaemonSet .*0 of 3 pods.*CrashLoopBackOff/);
  await app.kubectl(context, ['set', 'image', 'daemonset/agent', 'agent=example.com/agent:1']);
  await waitsFor(/^StatefulSet .*0 of 1 pods/);
  await app.kubectl(context, ['set', 'image', 'statefulset/set', 'set=example.com/set:1']);
  await waitsFor(/^Job .*not completed/);
  const [pod] = (await app.get(context, 'pods', '--selector=job-name=job')).items;
  await patch(`pod/${pod.metadata.name}`, { spec: { schedulingGates: null } });
  await waitsFor(/^Gadget .*the Ready condition is not set yet/);
  await setReady('False');
  await waitsFor(/^Gadget .*Ready is False \(Tested\)/);
  await setReady('True');
  // The images were mended by hand, so the cluster is done and its stage does not pass.
  expect(await run).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('stopped by drift on dev-1') });
  expect(await app.clusterStatus(context)).toMatchObject({ state: 'Drifted', reason: 'Drifted' });
});

/** A workspace whose addon goes to dev-1, and from there to int-1. */
const staged = () => addonWorkspace({ clusters: [context, 'int-1'] });

const patchStatus = (app, name, status) =>
  app.kubectl(context, [
    'patch',
    name,
    '--subresource=status',
    '--type=merge',
    `--patch=${JSON.stringify({ status })}`,
  ]);

test('a custom resource is not called Healthy without a rule, and with one its failure ends a soak at once', async () => {
  const app = addonWorkspace();
  const zone = { apiVersion: `${app.namespace}.example.com/v1`, kind: 'Zone', metadata: { name: 'zone' } };
  const crd = definition(app, 'Zone', { version: { subresources: { status: {} } } });
  const name = `${crd.metadata.name}/zone`;
  app.writeChart('1.0.0', { files: { 'crds/zone.yaml': crd, 'templates/zone.yaml': zone } });
  await app.expecting(0, 'run -f fleet');
  const { stdout } = await app.sluice(`addons ${context}`);
  expect(stdout).toMatch(/Zone \S+ +NotJudged +no controller has written its status/);
  expect(stdout).toMatch(/ConfigMap \S+ +NotJudged/);

  await patchStatus(app, name, { phase: 'Serving' });
  const phaseIs = (phase) => `object.status.phase == '${phase}'`;
  const rule = { group: crd.spec.group, kind: 'Zone', healthy: phaseIs('Serving'), failed: phaseIs('Misconfigured') };
  app.writeSequence({ dev: { soak: '1h' } });
  app.writeAddon({ values: { again: true } }, { health: [rule], onFailure: 'Halt' });
  const run = app.sluice('run -f fleet');
  await expect.poll(async () => (await app.sluice('status')).stdout, { interval: 500 }).toContain('Soaking');
  await patchStatus(app, name, { phase: 'Misconfigured' });
  expect(await run).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('Misconfigured') });
});

test('a LoadBalancer is awaited until it has an address, and a claim that no pod uses is not', async () => {
  const app = addonWorkspace();
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'front' },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
  };
  const storageClass = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: app.namespace },
    provisioner: 'example.com/disks',
    volumeBindingMode: 'WaitForFirstConsumer',
  };
  const spare = claim('spare');
  spare.spec.storageClassName = app.namespace;
  onTestFinished(() => app.kubectl(context, ['delete', 'storageclass', app.namespace]));
  app.writeChart('1.0.0', { files: { 'templates/all.yaml': [service, storageClass, spare] } });
  const run = app.sluice('run -f fleet');
  await expect
    .poll(async () => (await app.clusterStatus(context))?.message ?? '', { interval: 500 })
    .toMatch(/^Service .*no address/);
  await patchStatus(app, 'service/front', { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } });
  expect(await run).toMatchObject({ exitCode: 0 });
  expect((await app.get(context, 'pvc/spare')).status.phase).toBe('Pending');
});

test.for(['chart', 'manifest'])(
  'a failed Job in a %s halts though its TTL removes it, and a retry runs it again',
  async (source) => {
    const app = staged();
    const write = (tag) => {
      const job = workload('Job', 'migrate', tag, { ttlSecondsAfterFinished: 0 });
      job.metadata.namespace = app.namespace;
      if (source === 'chart') app.writeChart('1.0.0', { files: { 'templates/job.yaml': job } });
      else app.writeAddon({}, { helmCharts: undefined, manifests: [{ inline: job }] });
    };
    const runs = async (cluster, reason) =>
      (await app.get(cluster, 'events', `--field-selector=reason=${reason}`)).items.length;

    write('broken');
    expect((await app.expecting(1, 'run -f fleet')).stdout).toContain('BackoffLimitExceeded');
    await expect.poll(() => app.exists(context, 'job/migrate')).toBe(false);
    await app.expecting(0, 'retry addon/app');
    await app.expecting(1, 'run');
    await expect.poll(() => runs(context, 'BackoffLimitExceeded')).toBe(2);
    expect(await runs('int-1', 'BackoffLimitExceeded')).toBe(0);

    write('1');
    await app.expecting(0, 'run -f fleet');
    await app.expecting(0, 'run -f fleet');
    await expect.poll(async () => [await runs(context, 'Completed'), await runs('int-1', 'Completed')]).toEqual([1, 1]);
  },
);

test("a StatefulSet's broken pod is replaced in the rollback", async () => {
  const app = addonWorkspace();
  const write = (version, tag, timeout) => {
    app.writeChart(version, { files: { 'templates/db.yaml': workload('StatefulSet', 'db', tag) } });
    app.writeAddon({}, { timeout });
  };
  write('1.0.0', '1', '2m');
  await app.expecting(0, 'run -f fleet');
  write('2.0.0', 'broken', '15s');
  await app.expecting(1, 'run -f fleet');
  const { spec, status } = await app.get(context, 'pod/db-0');
  expect(spec.containers[0].image).toBe('example.com/db:1');
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
});

test('a version that OnDelete keeps from running stays in its stage until a pod has run it', async () => {
  const app = staged();
  const write = (tag) => {
    const set = workload('StatefulSet', 'db', tag, { updateStrategy: { type: 'OnDelete' } });
    app.writeChart(`${tag}.0.0`, { files: { 'templates/db.yaml': set } });
  };
  write('1');
  await app.expecting(0, 'run -f fleet');
  write('2');
  await app.expecting(3, 'run -f fleet');
  expect((await app.sluice(`why ${context}`)).stdout).toContain('OnDelete');
  expect(await app.history('int-1')).toEqual(['1.0.0 deployed']);

  await app.kubectl(context, ['delete', 'pod/db-0']);
  await app.kubectl(context, ['wait', 'statefulset/db', '--for=jsonpath={.status.updatedReplicas}=1']);
  await app.expecting(0, 'run');
  expect(await app.history('int-1')).toEqual(['1.0.0 superseded', '2.0.0 deployed']);
});
