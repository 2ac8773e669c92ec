import { expect, test } from 'vitest';
import { addonWorkspace, claim, createVolume, definition, workload } from '../support/addon.ts';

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
    expect.poll(async () => (await app.said(context))?.message ?? '', { interval: 500 }).toMatch(pattern);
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
  await waitsFor(/^Gadget .*no Ready condition/);
  await setReady('False');
  await waitsFor(/^Gadget .*not Ready \(Tested\)/);
  await setReady('True');
  // The images were mended by hand, so the cluster is done and its stage does not pass.
  expect(await run).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('the drift on dev-1') });
  expect(await app.said(context)).toMatchObject({ state: 'Done', reason: 'Drifted' });
});
