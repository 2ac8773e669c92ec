import { expect, onTestFinished, test } from 'vitest';
import { addonWorkspace, definition, helmVersions, workload } from '../support/addon/addon.ts';
import { ReleaseObserver } from '../support/charts/evidence.ts';
import { judgePlan, snapshotOf } from '../support/charts/plan.ts';
import { kubectl, sandbox } from '../support/sandbox/fleet.ts';

const planOf = async (app, flags = '') => JSON.parse((await app.sluice(`plan -f fleet -o json${flags}`)).stdout);
const objectsOf = ({ differences }) => differences.flatMap(({ objects }) => objects);
const problemsOf = ({ findings }) =>
  findings.filter(({ severity, code }) => severity !== 'Info' && !/RolledBack$|^(EmptyStage|ValueIgnored)$/.test(code));

function migration(tag, args) {
  const job = workload('Job', 'migrate', tag);
  job.metadata.annotations = { 'helm.sh/hook': 'pre-upgrade' };
  job.spec.template.spec.containers[0].args = args;
  return job;
}

const keptByLookup = `{{- $old := lookup "v1" "Secret" .Release.Namespace "ca" }}
apiVersion: v1
kind: Secret
metadata: {name: ca}
data: {key: {{ if $old }}{{ $old.data.key }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  helmRevision: "{{ .Release.Revision }}"
  hasOldBudgets: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}"
  copy: {{ if $old }}"key={{ $old.data.key | b64dec }}"{{ else }}none{{ end }}`;

const rotated = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: token}\ndata: {token: t{{ randAlphaNum 16 }}}`;

test.for(helmVersions)('a plan has what the upgrade then changes, and nothing else, with %s', async ([, program]) => {
  const app = addonWorkspace({ program });
  const widget = (properties) => definition(app, 'Widget', { properties });
  const [text, gadget] = [{ type: 'string' }, definition(app, 'Gadget')];
  const shared = { 'templates/ca.yaml': keptByLookup, 'templates/token.yaml': rotated };
  const steady = workload('Deployment', 'steady', '1');
  const kept = app.configMap('kept', {}, { annotations: { 'helm.sh/resource-policy': 'keep' } });
  app.writeChart('1.0.0', {
    files: {
      ...shared,
      'crds/all.yaml': widget({ color: text, size: text }),
      'templates/hook.yaml': migration('1', []),
      'templates/others.yaml': [steady, kept, app.configMap('dropped')],
    },
  });
  await app.expecting(0, 'run -f fleet');
  // Spelling out a default replaces no pod.
  steady.spec.template.spec.dnsPolicy = 'ClusterFirst';
  const firstGadget = { apiVersion: `${gadget.spec.group}/v1`, kind: 'Gadget', metadata: { name: 'first' } };
  app.writeChart('2.0.0', {
    files: {
      ...shared,
      'crds/all.yaml': [widget({ color: text, shape: text }), gadget],
      'templates/hook.yaml': migration('2', ['--drop-everything']),
      'templates/others.yaml': [steady, firstGadget],
    },
  });
  const observer = new ReleaseObserver({ sandbox, context: 'dev-1', release: 'app', helmProgram: program });
  observer.namespace = app.namespace;
  // Other tests have CRDs in this cluster too.
  const snapshot = async (earlier) => {
    const { live, ...rest } = await snapshotOf(observer, earlier);
    return { ...rest, live: live.filter((each) => JSON.stringify(each.metadata).includes(app.namespace)) };
  };
  const [before, writes] = [await snapshot(), app.ownWrites('dev-1')];

  const plan = await planOf(app);
  const { stdout } = await app.expecting(0, 'plan -f fleet');
  expect(app.ownWrites('dev-1')).toEqual(writes);
  expect(problemsOf(plan)).toMatchObject([
    { code: 'RandomValues', message: expect.stringContaining('ConfigMap token') },
  ]);
  expect(stdout).toMatch(/- +v1 spec\.size\n.*\+ +v1 spec\.shape/);
  expect(stdout).toMatch(/\+ +- "--drop-everything"/);
  expect(stdout).toMatch(/\+ +token: "\[random on every render\]"/);
  expect(stdout).toMatch(/Restarts +Deployment app\n/);
  const key = Buffer.from((await app.get('dev-1', 'secret/ca')).data.key, 'base64').toString();
  expect(plan.differences[0].diff).toContain('copy: "[secret]"');
  for (const hidden of [key, (await app.get('dev-1', 'configmap/token')).data.token])
    expect(JSON.stringify(plan)).not.toContain(hidden);

  await app.expecting(0, 'run -f fleet');
  const after = await snapshot(before);
  expect(judgePlan(plan, before, after)).toEqual({ mark: 'ok' });
  for (const [index, object] of objectsOf(plan).entries()) {
    const differences = [{ ...plan.differences[0], objects: objectsOf(plan).toSpliced(index, 1) }];
    expect(judgePlan({ ...plan, differences }, before, after).note).toContain(object.name);
  }

  // Without lookup, the kept key cannot be told from the rotated token, and neither is said to change.
  const between = await app.json('diff addon/app');
  expect(between).toMatchObject({ from: { revision: 1 }, to: { revision: 2, summary: 'app-2.0.0' } });
  expect(between.findings).toMatchObject([{ severity: 'Info', code: 'RandomValues' }]);
  expect(
    objectsOf(between)
      .map(({ action, name }) => `${action} ${name.split('.')[0]}`)
      .sort(),
  ).toEqual([
    ...['Create first', 'Create gadgets', 'Delete dropped', 'Leave kept'],
    ...['Update app', 'Update migrate', 'Update steady', 'Update widgets'],
  ]);
});

test('a generated password stays hidden where a new chart drops it, or puts it anew', async () => {
  const app = addonWorkspace();
  const chartWith = (field) => ({
    'templates/all.yaml': `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
{{- $password := $old | dig "data" "password" (randAlphaNum 20 | b64enc) | b64dec }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: {{ $password | b64enc | quote }} } }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: { ${field}: {{ printf "a:%s" $password | b64enc | quote }} } }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: run-{{ randAlphaNum 5 | lower }} } }`,
  });
  app.writeChart('1.0.0', { files: chartWith('old') });
  await app.expecting(0, 'run -f fleet');
  app.writeChart('2.0.0', { files: chartWith('new') });
  const plan = await planOf(app);
  await app.expecting(0, 'apply -f fleet');
  const between = await app.json('diff addon/app');
  for (const { differences } of [plan, between])
    expect(differences[0].diff).toContain('-  old: "[secret]"\n+  new: "[secret]"');
  const runsOf = (report) =>
    objectsOf(report).flatMap(({ name, action }) => (name.startsWith('run-') ? `${action} ${name}` : []));
  expect(runsOf(plan).sort()).toEqual(['Create run-[random]', expect.stringMatching(/^Delete run-\w{5}$/)]);
  expect(runsOf(between).sort()).toEqual(['Create run-[random]', 'Delete run-[random]']);
});

test('an object that is taken over is compared with what each cluster has', async () => {
  const clusters = ['dev-1', 'ope-1', 'ope-2'];
  const app = addonWorkspace({ clusters });
  for (const [index, name] of clusters.entries()) {
    const existing = workload('Deployment', 'web', '1', { replicas: index === 0 ? 1 : 3 });
    existing.spec.template.spec.containers[0].env = [{ name: 'DB_PASSWORD', value: 'live-hunter2' }];
    await kubectl(name, ['create', 'namespace', app.namespace]);
    await app.kubectl(name, ['apply', '-f', '-'], { input: JSON.stringify(existing) });
  }
  const web = workload('Deployment', 'web', '1', { replicas: 1 });
  web.spec.template.spec.containers[0].env = [{ name: 'DB_PASSWORD', value: 'another' }];
  app.writeChart('1.0.0', { files: { 'templates/web.yaml': web } });
  app.writeAddon({}, { takeOwnership: true });
  const replicasOf = ({ differences }) =>
    differences.map(({ clusters, objects }) => [
      clusters,
      objects.find(({ action }) => action === 'TakeOver').replicas,
    ]);
  const expected = [
    [['dev-1'], undefined],
    [['ope-1', 'ope-2'], { from: 3, to: 1 }],
  ];
  const plan = await planOf(app);
  expect(replicasOf(plan)).toEqual(expected);
  expect(JSON.stringify(plan)).not.toContain('live-hunter2');
  expect((await app.expecting(0, 'plan -f fleet')).stdout).toMatch(/Scales +Deployment web from 3 to 1 pod\n/);

  const inline = { ...web, metadata: { name: 'web', namespace: app.namespace } };
  app.writeAddon({}, { takeOwnership: true, helmCharts: undefined, manifests: [{ inline }] });
  expect(replicasOf(await planOf(app))).toEqual(expected);
  await app.expecting(0, 'run -f fleet');
  expect((await app.get('ope-1', 'deployment/web')).spec.replicas).toBe(1);
});

test.for(helmVersions)('a dry run shows what the API server would refuse, with %s', async ([, program]) => {
  const app = addonWorkspace({ program });
  const service = (port) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web' },
    spec: { ports: [{ port }] },
  });
  const refusals = async () =>
    problemsOf(await planOf(app)).map((each) => `${each.severity} ${each.code} ${each.message}`);
  // The namespace does not exist yet.
  app.writeChart('1.0.0', { files: { 'templates/web.yaml': service(70_000) } });
  expect(await refusals()).toEqual([expect.stringMatching(/^Blocker DryRunRefused .*Service .*between 1 and 65535/)]);

  const web = workload('Deployment', 'web', '1');
  app.writeChart('1.0.0', { files: { 'templates/web.yaml': web } });
  await app.expecting(0, 'run -f fleet');
  // Only a client-side apply takes this, and Sluice falls back on one.
  app.writeChart('1.0.1', {
    files: { 'templates/web.yaml': workload('Deployment', 'web', '1', { strategy: { type: 'Recreate' } }) },
  });
  await app.kubectl('dev-1', ['set', 'image', 'deployment/app', 'app=example.com/app:by-hand']);
  const recreate = await refusals();
  expect(recreate).toContainEqual(expect.stringMatching(/^Warning Drifted Deployment .*app was edited.*undoes that/));
  expect(recreate.filter((each) => each.includes('DryRun'))).toEqual([]);

  web.spec.selector.matchLabels.tier = 'front';
  app.writeChart('2.0.0', { files: { 'templates/web.yaml': web, 'templates/hook.yaml': migration('forbidden', []) } });
  const name = app.namespace;
  const admission = (kind, spec) => ({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name }, spec });
  const rule = { apiGroups: ['batch'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['jobs'] };
  const policy = [
    admission('ValidatingAdmissionPolicy', {
      matchConstraints: {
        resourceRules: [rule],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
      },
      validations: [{ expression: 'false', message: 'no Jobs here' }],
    }),
    admission('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }),
  ];
  const file = app.write('policy.yaml', ...policy);
  await kubectl('dev-1', ['create', '-f', file]);
  onTestFinished(() => kubectl('dev-1', ['delete', '-f', file]));
  const probe = () =>
    app.kubectl('dev-1', ['create', 'job', 'probe', '--image=probe', '--dry-run=server'], { reject: false });
  await expect.poll(async () => (await probe()).stderr).toContain('no Jobs here');
  const blockers = (await refusals()).filter((each) => each.startsWith('Blocker'));
  expect(blockers).toEqual([
    expect.stringMatching(/^Blocker DryRunRefused .*Deployment .*web.*field is immutable/),
    expect.stringMatching(/^Blocker DryRunRefused .*Job .*migrate.*no Jobs here/),
  ]);
  expect((await app.expecting(1, 'plan -f fleet')).stderr).toContain('field is immutable');
  app.writeAddon({}, { acknowledge: ['DryRunRefused'] });
  await app.expecting(0, 'plan -f fleet');
});

test('each cluster of a group is checked against the CRD and the objects that it has itself', async () => {
  const clusters = ['dev-1', 'ope-1', 'ope-2'];
  const app = addonWorkspace({ clusters });
  const text = { type: 'string' };
  const widgets = (properties) => definition(app, 'Widget', { properties });
  const crd = widgets({ color: text, size: text });
  for (const name of clusters.slice(1))
    onTestFinished(() => kubectl(name, ['delete', 'crd', crd.metadata.name, '--wait=false']));
  app.writeChart('1.0.0', { files: { 'crds/widget.yaml': crd } });
  await app.expecting(0, 'run -f fleet');
  const send = (name, verb, object) =>
    app.kubectl(name, [...verb.split(' '), '-f', '-'], { input: JSON.stringify(object) });
  const widget = (spec) => ({ apiVersion: `${crd.spec.group}/v1`, kind: 'Widget', metadata: { name: 'one' }, spec });
  await send('ope-1', 'create', widget({ size: 'large' }));
  await send('ope-2', 'apply --server-side --force-conflicts', widgets({ color: text, size: text, byHand: text }));
  await expect.poll(() => send('ope-2', 'create', widget({ byHand: 'yes' })).then(() => true)).toBe(true);

  app.writeChart('2.0.0', { files: { 'crds/widget.yaml': widgets({ color: text }) } });
  const plan = await planOf(app);
  expect(problemsOf(plan)).toMatchObject([
    { code: 'CrdDropsFields', cluster: 'ope-1', message: expect.stringContaining('spec.size') },
    { code: 'CrdDropsFields', cluster: 'ope-2', message: expect.stringContaining('spec.byHand') },
  ]);
  const removed = ({ objects }) => objects.find(({ definition }) => definition).definition.fields.removed;
  expect(plan.differences.map((each) => [each.clusters, removed(each)])).toEqual([
    [['dev-1', 'ope-1'], ['v1 spec.size']],
    [['ope-2'], ['v1 spec.byHand', 'v1 spec.size']],
  ]);
});

test('a custom resource is judged together with the change that brings its CRD', async () => {
  const app = addonWorkspace();
  const widgets = definition(app, 'Widget');
  const widget = { apiVersion: `${widgets.spec.group}/v1`, kind: 'Widget', metadata: { name: 'first' } };
  app.writeChart('1.0.0', { files: { 'templates/widget.yaml': widget } });
  expect(problemsOf(await planOf(app))).toMatchObject([{ severity: 'Warning', code: 'KindNotServed' }]);
  app.writeOther('crds', { manifests: [{ inline: widgets }] });
  expect(problemsOf(await planOf(app))).toMatchObject([
    { code: 'CrdFromOtherChange', message: expect.stringContaining('addon/crds writes the CRD') },
  ]);
  app.writeAddon({}, { dependsOn: ['crds'] });
  expect(problemsOf(await planOf(app))).toEqual([]);
});

test('a plan covers what its files change, and the rollouts that hold that up', async () => {
  const app = addonWorkspace();
  const write = (name, value, spec) =>
    app.writeOther(name, { manifests: [{ inline: app.configMap(name, { value }) }], ...spec });
  for (const name of ['needed', 'unrelated']) write(name, '1');
  await app.expecting(0, 'run -f fleet');
  for (const name of ['needed', 'unrelated']) write(name, '2');
  await app.expecting(0, 'apply -f fleet');
  const changesOf = ({ differences }) => differences.map(({ change }) => change);
  expect(changesOf(await planOf(app))).toEqual(['addon/needed', 'addon/unrelated']);

  app.writeChart('2.0.0');
  app.writeAddon({}, { dependsOn: ['needed'] });
  const plan = await planOf(app);
  expect(changesOf(plan)).toEqual(['addon/app']);
  expect(plan.rollouts.map(({ change }) => change)).toEqual(['addon/app', 'addon/needed']);
  const { stdout } = await app.expecting(0, 'plan -f fleet -o markdown');
  expect(stdout).toContain('**Waits for:** addon/needed');
  expect(stdout).not.toContain('unrelated');
  expect(changesOf(await planOf(app, ' --full'))).toEqual(['addon/app', 'addon/needed', 'addon/unrelated']);

  expect((await app.expecting(0, 'diff addon/needed --cluster dev-1')).stdout).toMatch(
    /- +value: "1"\n.*\+ +value: "2"/,
  );
  expect(objectsOf(await app.json('diff addon/needed --to 1'))).toMatchObject([{ action: 'Create', name: 'needed' }]);
  expect((await app.expecting(2, 'diff addon/needed --from 7')).stderr).toContain('the stored revisions are 1, 2');
});
