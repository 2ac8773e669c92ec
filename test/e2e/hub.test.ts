import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { changeKinds } from '../../src/changes/index.ts';
import { digestOf } from '../../src/model/values/digest.ts';
import { kubeconfigOf } from '../../src/sandbox/files.ts';
import { formatVersion } from '../../src/store/format.ts';
import { packageRoot } from '../../src/system/package.ts';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { processesNaming } from '../support/cli/processes.ts';
import { startReplica } from '../support/cli/replica.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster, fleetWorkspace, helm, kubectlJson, sandbox } from '../support/sandbox/fleet.ts';
import { hubNamespace, severable, startHub } from '../support/sandbox/hub.ts';
import { receiver } from '../support/servers/receiver.ts';
import { callerAt } from '../support/servers/sluice-api.ts';
import { everythingInDump } from '../support/store/released-state.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
beforeEach(() => hub.empty());
afterAll(() => hub?.stop());

const through = (kubeconfig = hub.kubeconfig) => ({
  env: { KUBECONFIG: [kubeconfig, sandbox.kubeconfig].join(delimiter) },
});

/** It has the rights of the chart's ServiceAccount, and no others. */
const replica = (app, args = [], kubeconfig = undefined) =>
  startReplica(app, ['--hub=account', ...args], through(kubeconfig));

async function replicaWithWebhook(app, args = []) {
  const started = await replica(app, [`--webhook-listen=127.0.0.1:${hub.webhookPort}`, ...args]);
  await expect.poll(async () => (await hub.apply(resource('Fleet', 'probe', {}), '--dry-run=server')).stderr).toBe('');
  return started;
}

const rendered = async (app) => JSON.parse((await app.expecting(0, 'render -f fleet -o json')).stdout).items;
const applied = async (resources, ...flags) => expect((await hub.apply(resources, ...flags)).stderr).toBe('');
const until = (what, condition) => hub.kubectl(['wait', what, `--for=${condition}`, '--timeout=180s']);
const untilHeld = (app, context) => expect.poll(() => app.exists(context, 'job/hold'), { interval: 500 }).toBe(true);
const warningsOf = ({ log }) => log().filter(({ level }) => level !== 'info');

async function control(revision, spec) {
  const { items } = await hub.json('get', 'rollouts');
  const { name } = items.find((each) => each.spec.revision === revision).metadata;
  await hub.kubectl(['patch', 'rollout', name, '--type=merge', '-p', JSON.stringify({ spec })]);
}

test('kubectl alone starts a rollout, approves it, sees it end, rolls it back and withdraws it', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  app.writeSequence({ ope: { approval: true } });
  const leader = await replicaWithWebhook(app);
  const hook = await receiver('hook', { events: ['ApprovalNeeded', 'RolledBack', 'Completed'] });
  await applied(hook.resources);
  await until('notifier/hook', 'condition=Ready');
  const first = await rendered(app);
  const [addon, others] = [first.at(-1), first.slice(0, -1)];

  await applied(addon, '--server-side', '--field-manager=git');
  await until('addon/app', 'jsonpath={.status.reason}=SequenceNotFound');
  await applied(others, '--server-side', '--field-manager=git');
  await until('addon/app', 'jsonpath={.status.reason}=AwaitingApproval');
  expect([await app.history('dev-1'), await app.history('ope-1')]).toEqual([['1.0.0 deployed'], []]);
  await control(1, { approved: ['ope'] });
  await until('addon/app', 'condition=Ready');
  expect(await app.history('ope-1')).toEqual(['1.0.0 deployed']);

  const { items } = await hub.json('get', 'addons,clusters,sequences', '--show-managed-fields');
  const claims = items.flatMap(({ metadata }) =>
    metadata.managedFields.filter(({ manager, subresource }) => manager !== 'git' && subresource !== 'status'),
  );
  expect(claims.map(({ fieldsV1 }) => fieldsV1)).toEqual([
    { 'f:metadata': { 'f:finalizers': { '.': {}, 'v:"sluice.dev/withdrawal"': {} } } },
  ]);

  // Git moves on and prunes the old chart, which the rollback needs.
  app.writeChart('2.0.0');
  await applied(await rendered(app), '--server-side', '--field-manager=git');
  await hub.kubectl(['delete', 'content', first[0].metadata.name]);
  await expect.poll(() => app.tag('dev-1')).toBe('2.0.0');
  await control(2, { rollback: {} });
  await until('addon/app', 'jsonpath={.status.state}=RolledBack');
  expect(await app.tag('dev-1')).toBe('1.0.0');
  const store = await hub.store();
  expect((await store.content.get(first[0].spec.digest)).length).toBeGreaterThan(0);

  await hub.kubectl(['delete', 'addon/app', '--wait=false']);
  await expect.poll(() => app.history('dev-1')).toEqual([]);
  await until('addon/app', 'jsonpath={.status.reason}=AwaitingApproval');
  expect(await app.history('ope-1')).toEqual(['1.0.0 deployed']);
  await app.expecting(0, 'approve addon/app --stage ope --hub admin', through());
  await until('addon/app', 'delete');
  expect(await app.history('ope-1')).toEqual([]);
  await expect
    .poll(() => hook.told().filter((each) => each !== 'ApprovalNeeded 2 ope'))
    .toEqual(['ApprovalNeeded 1 ope', 'Completed 1', 'RolledBack 2', 'ApprovalNeeded 3 ope', 'Completed 3']);
  expect(warningsOf(leader).filter(({ msg }) => !msg.includes('is not in the store'))).toEqual([]);
  expect(await leader.end('SIGTERM')).toBe(0);
  expect((await hub.json('get', 'lease', 'sluice')).spec.holderIdentity).toBeUndefined();
});

test('a null in values reaches helm through render and client-side apply', async () => {
  const app = addonWorkspace();
  const seen = app.configMap('seen', { limits: '{{ toJson .Values.limits | b64enc }}' });
  app.writeChart('1.0.0', { files: { 'templates/seen.yaml': seen } });
  app.write('chart/values.yaml', `${readFileSync(join(app.root, 'chart/values.yaml'))}\nlimits: {cpu: 1, memory: 2}\n`);
  const inline = app.configMap('plain', {}, { creationTimestamp: null });
  app.writeAddon({ values: { limits: { cpu: null } } }, { sequence: undefined, manifests: [{ inline }] });
  await replicaWithWebhook(app);
  await applied(await rendered(app));
  await until('addon/app', 'condition=Ready');
  expect(atob((await app.get('dev-1', 'configmap/seen')).data.limits)).toBe('{"memory":2}');
  expect(await app.exists('dev-1', 'configmap/plain')).toBe(true);
});

test('the webhook refuses what the command line does, in its words, and holds up no pause or deletion', async () => {
  const app = addonWorkspace();
  const leader = await replicaWithWebhook(app);
  const stages = [{ name: 'dev', selector: { matchLabels: { environment: 'Dev' } } }];
  for (const [wrong, words] of [
    [resource('Sequence', 'open-ended', { stages }), 'spec.stages[0].selector: the last stage catches every remaining'],
    [resource('Sequence', 'slow', { stages: [{ name: 'all', soak: '1 day' }] }), 'must be a duration'],
    [cluster('dev-1', {}, { annotations: { 'sluice.dev/paused': 'true' } }), 'did you mean "sluice.dev/pause"?'],
    [resource('MaintenancePolicy', 'brief', { windows: [{ duration: '1h' }] }), 'a window needs 4 contiguous hours'],
    [resource('Fleet', 'x'.repeat(54), {}), 'metadata.name: must be at most 53 characters'],
  ]) {
    const { stderr } = await app.expecting(2, ['validate', '-f', app.write('wrong.yaml', wrong)]);
    expect(stderr).toContain(words);
    expect((await hub.apply(wrong)).stderr).toContain(words);
  }
  const addon = (await rendered(app)).at(-1);
  addon.metadata.annotations = { 'sluice.dev/frozen': digestOf('anything') };
  expect((await hub.apply(addon)).stderr).toContain('is set by Sluice; remove it');
  expect((await hub.json('get', 'sluice')).items).toEqual([]);

  await applied(resource('Fleet', 'shop', undefined, { finalizers: ['example.com/other'] }));
  expect((await app.expecting(0, 'get fleet shop --hub admin -o yaml', through())).stdout).toContain('spec: {}');
  await leader.end('SIGKILL');
  expect((await hub.apply(resource('Fleet', 'other', {}))).stderr).toContain('failed calling webhook');
  await applied(resource('Pause', 'all', { reason: 'incident' }));
  await hub.kubectl(['delete', 'fleet/shop', '--wait=false']);
  await hub.kubectl(['patch', 'fleet/shop', '--type=json', '-p', '[{"op":"remove","path":"/metadata/finalizers"}]']);
  expect((await hub.json('get', 'fleets')).items).toEqual([]);
});

test('a hub refuses a new Secret among manifests, and goes on delivering one that it has', async () => {
  const app = addonWorkspace();
  const login = (name, password) => ({ ...secret(name, { password }), metadata: { name, namespace: app.namespace } });
  const write = (password, ...more) =>
    app.writeAddon({}, { helmCharts: undefined, manifests: [{ inline: login('db', password) }, ...more] });
  const printed = async () => JSON.parse((await app.expecting(0, 'render -f fleet --secrets -o json')).stdout).items;
  write('hunter2');
  // The webhook does not see this field manager's writes, so they stand for those from before the upgrade.
  await applied(await printed(), '--field-manager=sluice');
  await hub.store();
  await hub.kubectl(['patch', 'configmap', 'sluice-format', '-p', '{"data":{"format":"1"}}']);
  await replicaWithWebhook(app);
  await until('addon/app', 'condition=Ready');
  expect((await hub.json('get', 'configmap/sluice-format')).data.format).toBe(String(formatVersion));
  expect((await app.expecting(0, 'get addons -o yaml --hub admin', through())).stdout).not.toContain('hunter2');
  expect(everythingInDump((await app.expecting(0, 'export --hub admin', through())).stdout)).not.toContain('hunter2');
  await app.expecting(0, 'apply -f fleet --hub admin', through());
  expect((await hub.json('get', 'rollouts')).items).toHaveLength(1);

  app.write('fleet/more/login.yaml', login('other', 'hunter2'));
  for (const edit of [['hunter3'], ['hunter2', { inline: login('other', 'hunter2') }], ['hunter2', { path: 'more' }]]) {
    write(...edit);
    expect((await hub.apply((await printed()).at(-1))).stderr).toContain('name that with secretRef');
    expect((await app.expecting(2, 'apply -f fleet --hub admin', through())).stderr).toContain('with secretRef');
  }
  write('hunter2', { inline: app.configMap('added') });
  await applied((await printed()).at(-1), '--server-side', '--force-conflicts');
  await expect.poll(() => app.exists('dev-1', 'configmap/added')).toBe(true);
  expect((await app.get('dev-1', 'secret/db')).data).toEqual({ password: btoa('hunter2') });
});

test('only those whom RBAC allows may pause a cluster or switch an addon off, and only one that exists', async () => {
  const app = addonWorkspace();
  await replicaWithWebhook(app);
  await applied([resource('Pause', 'all', {}), ...(await rendered(app))]);
  await hub.kubectl(['create', 'clusterrole', 'labeller', '--verb=get,patch', '--resource=clusters.sluice.dev']);
  await hub.kubectl(['create', 'clusterrolebinding', 'labeller', '--clusterrole=labeller', '--user=member']);
  await hub.kubectl(['create', 'clusterrolebinding', 'on-call', '--clusterrole=sluice-switches', '--user=on-call']);
  const as = async (user, verb, what) =>
    (await hub.kubectl([verb, 'clusters.sluice.dev/dev-1', what, '--overwrite', `--as=${user}`], { reject: false }))
      .stderr;

  await expect.poll(() => as('member', 'label', 'team=blue')).toBe('');
  expect(await as('member', 'annotate', 'sluice.dev/pause=true')).toContain('needs the verb "pause"');
  expect(await as('member', 'annotate', 'addons.sluice.dev/enable-app=false')).toContain(
    'needs the verb "disable-addon"',
  );
  await expect.poll(() => as('on-call', 'annotate', 'sluice.dev/pause=true')).toBe('');
  expect(await as('on-call', 'annotate', 'addons.sluice.dev/enable-ap=false')).toContain('did you mean "app"?');
  expect(await as('on-call', 'annotate', 'addons.sluice.dev/enable-app=off')).toContain('must be "true" or "false"');
  expect(await as('on-call', 'annotate', 'addons.sluice.dev/enable-app=false')).toBe('');
  expect(await as('member', 'annotate', 'sluice.dev/pause-')).toContain('needs the verb "pause"');
  expect(await as('member', 'annotate', 'example.com/note=hello')).toBe('');
});

test('a chart of 5 MB goes through plain kubectl apply, after the addon that names it, and is delivered', async () => {
  const app = addonWorkspace();
  // helm puts a chart's own files in its release record, which holds 1 MB, but not those of its dependencies.
  const files = { 'charts/bulk/Chart.yaml': { apiVersion: 'v2', name: 'bulk', version: '1.0.0' } };
  const sums = {};
  for (const name of ['a', 'b']) {
    files[`charts/bulk/${name}.bin`] = randomBytes(2_600_000);
    sums[name] = digestOf(files[`charts/bulk/${name}.bin`]).replace('sha256:', '');
  }
  const data = Object.fromEntries(['a', 'b'].map((name) => [name, `{{ .Files.Get \`${name}.bin\` | sha256sum }}`]));
  files['charts/bulk/templates/sums.yaml'] = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'sums' }, data };
  app.writeChart('1.0.0', { files });
  await replicaWithWebhook(app);
  const resources = await rendered(app);
  const parts = resources.filter(({ kind }) => kind === 'Content');
  expect(parts.reduce((total, { spec }) => total + Buffer.byteLength(spec.data, 'base64'), 0)).toBeGreaterThan(
    5_000_000,
  );

  await applied(resources.slice(parts.length));
  await until('addon/app', 'condition=Stalled');
  expect((await hub.json('get', 'addon/app')).status.message).toContain('is not in the store');
  await applied(parts);
  await until('addon/app', 'condition=Ready');
  expect((await app.get('dev-1', 'configmap/sums')).data).toEqual(sums);
});

test('a standby finishes what a killed leader was in the middle of, and nothing is done twice', async () => {
  const clusters = ['dev-1', 'int-1', 'ope-1'];
  const app = addonWorkspace({ clusters });
  app.writeAddon({ overrides: [{ selector: { matchLabels: { environment: 'Int' } }, values: { hold: true } }] });
  const leader = await replicaWithWebhook(app, ['--lease-duration=9s']);
  await expect.poll(leader.role).toBe('leader');
  const standby = await replica(app);
  await applied(await rendered(app));
  await untilHeld(app, 'int-1');
  expect((await app.expecting(1, 'run --hub account', through())).stderr).toContain('is already driving this hub');
  expect(standby.roles()).toEqual(['standby']);
  const writesToDev = app.writes('dev-1');

  await leader.end('SIGKILL');
  await app.letGo('int-1');
  await until('addon/app', 'condition=Ready');
  expect(standby.roles()).toEqual(['standby', 'leader']);
  expect(app.writes('dev-1')).toEqual(writesToDev);
  expect(await app.history('int-1')).toEqual([expect.stringMatching(/failed|superseded/), '1.0.0 deployed']);
  expect(await app.history('ope-1')).toEqual(['1.0.0 deployed']);
  for (const name of clusters) {
    expect(app.writes(name).filter(({ objectRef }) => objectRef.resource === 'deployments')).toHaveLength(1);
  }
  const { events } = JSON.parse((await app.expecting(0, 'history addon/app --hub admin -o json', through())).stdout);
  const ofClusters = events.filter(({ cluster }) => cluster).map(({ action, cluster }) => `${action} ${cluster}`);
  expect(ofClusters).toEqual(clusters.flatMap((name) => [`ClusterStarted ${name}`, `ClusterDone ${name}`]));
});

test('a leader cut off from the hub lets its helm write nothing more, and goes on when it is back', async () => {
  const app = addonWorkspace();
  app.writeAddon({ values: { hold: true } });
  await app.expecting(0, 'apply -f fleet --hub admin', through());
  const way = await severable(hub.account);
  const kubeconfig = app.write('severable', kubeconfigOf([{ name: 'account', access: way.access }]));
  const leader = await replica(app, ['--lease-duration=9s'], kubeconfig);
  await untilHeld(app, 'dev-1');
  const helmProcesses = () => processesNaming(`--values=${app.root}`);
  expect(await helmProcesses()).toHaveLength(1);
  const writes = app.writes('dev-1');

  await way.stop();
  await expect.poll(leader.role).toBe('standby');
  expect(await helmProcesses()).toEqual([]);
  expect(app.writes('dev-1')).toEqual(writes);
  expect(await app.history('dev-1')).toEqual(['1.0.0 pending-install']);

  await app.letGo('dev-1');
  await way.start();
  await until('addon/app', 'condition=Ready');
  expect(await app.tag('dev-1')).toBe('1.0.0');
});

test('a rollout begun on SQLite finishes in the hub, and comes back whole', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const shown = { apiVersion: 'v1', kind: 'ConfigMap', namespace: app.namespace, name: 'app' };
  const gates = [{ name: 'shown', cel: shown, condition: 'has(object.binaryData)' }];
  app.writeSequence({ ope: { approval: true, gates } });
  const exclusions = [{ name: 'freeze', from: '2020-12-20', until: '2021-01-02T06:00:00+01:00' }];
  app.write('fleet/policy.yaml', resource('MaintenancePolicy', 'open', { timeZone: 'Europe/Paris', exclusions }));
  app.writeClusters(cluster('dev-1'), cluster('ope-1', { maintenancePolicy: 'open' }));
  app.writeAddon({ valuesFrom: [{ secretRef: { name: 'login', key: 'password' }, targetPath: 'shown.password' }] });
  app.write('fleet/secret.yaml', secret('login', { password: 'hunter2' }));
  await app.expecting(3, 'run -f fleet');
  const [begun, writesToDev] = [await app.json('history'), app.writes('dev-1')];

  await app.expecting(0, 'export moved.json --secrets');
  await app.expecting(0, 'restore moved.json --hub admin', through());
  const leader = await replica(app);
  await control(1, { approved: ['ope'] });
  await until('addon/app', 'condition=Ready');
  expect(await app.shown('ope-1')).toEqual({ password: 'hunter2' });
  expect(app.writes('dev-1')).toEqual(writesToDev);
  expect((await app.expecting(1, 'restore moved.json --hub admin', through())).stderr).toContain('already driving');
  expect(warningsOf(leader)).toEqual([]);
  expect(JSON.stringify(leader.log())).not.toContain('hunter2');
  await leader.end('SIGTERM');

  const back = { env: { SLUICE_STATE: join(app.root, 'back') } };
  const { stdout: input } = await app.expecting(0, 'export --secrets --hub admin', through());
  const writes = ['dev-1', 'ope-1'].map((context) => app.writes(context));
  await app.expecting(0, 'restore -', { ...back, input });
  await app.expecting(0, 'run', back);
  expect(['dev-1', 'ope-1'].map((context) => app.writes(context))).toEqual(writes);
  const { revisions, events } = JSON.parse((await app.expecting(0, 'history -o json', back)).stdout);
  expect(revisions).toMatchObject([{ revision: 1, state: 'Done', created: begun.revisions[0].created }]);
  expect(events.slice(0, begun.events.length)).toEqual(begun.events);
});

// These clusters are not the ones that the dump was made on, so Sluice also has to notice that they are new.
test.for(Array.from({ length: formatVersion }, (_, index) => index + 1))(
  'the rollout in the committed dump of format %i is restored and finished, on SQLite and in the hub',
  async (format) => {
    const space = fleetWorkspace(through().env);
    const inNamespace = `--namespace=dump-format-${format}`;
    for (const store of ['--state=state', '--hub=admin']) {
      await space.expecting(0, ['restore', join(packageRoot, `test/fixtures/dumps/format-${format}.json`), store]);
      await space.expecting(0, `approve addon/app --stage ope --revision 1 ${store}`);
      await space.expecting(0, `run ${store}`);
      const { binaryData } = await kubectlJson('ope-1', ['get', 'configmap/app', inNamespace]);
      for (const context of ['dev-1', 'ope-1']) await helm(context, ['uninstall', 'app', inNamespace]);
      expect(JSON.parse(atob(binaryData.shown))).toEqual({ greeting: 'hello' });
    }
  },
);

// test/faults finishes these four, on clusters that hold what the dump's did.
test('the committed dump with all four kinds in flight comes back whole from SQLite and from the hub', async () => {
  const space = fleetWorkspace(through().env);
  const file = join(packageRoot, `test/fixtures/dumps/format-${formatVersion}-in-flight.json`);
  const atWork = ({ resources }) =>
    resources.filter(({ status }) => status?.work?.progress === 'Underway' && status.checkpoint);
  const essence = ({ resources, content }) => [
    resources.map(({ kind, metadata, spec, status }) => [
      kind,
      metadata.name,
      spec,
      kind === 'Delivery' ? status : status?.stages,
    ]),
    Object.keys(content).sort(),
  ];
  const dump = JSON.parse(readFileSync(file, 'utf8'));
  expect(new Set(atWork(dump).map(({ spec }) => spec.change.split('/')[0]))).toEqual(
    new Set(changeKinds.map(({ prefix }) => prefix)),
  );
  for (const store of ['--state=state', '--hub=admin']) {
    await space.expecting(0, ['restore', file, store]);
    expect(essence(JSON.parse((await space.expecting(0, ['export', store])).stdout))).toEqual(essence(dump));
  }
});

test('the chart starts two pods that the restricted Pod Security Standard admits', async () => {
  await hub.kubectl(['rollout', 'status', 'deployment/sluice', '--timeout=120s']);
  const { items } = await hub.json('get', 'pods');
  expect(items.map(({ spec }) => spec.containers[0].securityContext.readOnlyRootFilesystem)).toEqual([true, true]);
});

test("with the chart's own arguments the API is served over TLS alone, which the published authority vouches for", async () => {
  const space = fleetWorkspace();
  const [{ args, readinessProbe }] = (await hub.json('get', 'deployment/sluice')).spec.template.spec.containers;
  const chartFlags = args.filter((each) => /^--(?!listen|webhook-listen)/.test(each));
  const { url } = await replica(space, chartFlags);
  const { port, protocol } = new URL(url);
  expect([protocol, readinessProbe.httpGet.scheme]).toEqual(['https:', 'HTTPS']);
  await expect(fetch(`http://127.0.0.1:${port}/healthz`)).rejects.toThrow('fetch failed');

  const ca = space.write('ca.crt', (await hub.json('get', 'configmap/sluice-ca')).data['ca.crt']);
  const { stdout: token } = await hub.kubectl(['create', 'token', 'sluice-operator']);
  const env = { SLUICE_SERVER: url, SLUICE_STATE: '', SLUICE_TOKEN: token };
  expect((await space.sluice('status', { env })).stderr).toContain('certificate');
  await space.expecting(0, 'status', { env: { ...env, NODE_EXTRA_CA_CERTS: ca } });
  // kubectl verifies as Prometheus and other Go programs do.
  const asService = [
    `--server=${url}`,
    `--certificate-authority=${ca}`,
    `--tls-server-name=sluice.${hubNamespace}.svc`,
  ];
  const asking = ['--kubeconfig=/dev/null', ...asService, `--token=${token}`, 'get', '--raw=/api/v1/me'];
  expect(JSON.parse((await execa(sandbox.kubectl, asking)).stdout).role).toBe('operator');
});

test("the API takes the hub's own tokens, gives roles by its RBAC, and writes with the chart's account", async () => {
  const space = fleetWorkspace();
  const fleets = [resource('Fleet', 'retail', {}), resource('Fleet', 'bank', {})];
  space.write('fleet.yaml', ...fleets, cluster('dev-1', { fleet: 'retail' }), cluster('int-1', { fleet: 'bank' }));
  await space.expecting(0, 'apply --hub=admin -f fleet.yaml', through());
  const rbac = (kind, name, rest) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    metadata: { name },
    ...rest,
  });
  const binding = (name, role) =>
    rbac('ClusterRoleBinding', name, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
      subjects: [{ kind: 'ServiceAccount', name, namespace: hubNamespace }],
    });
  const maintain = { apiGroups: ['sluice.dev'], resources: ['fleets'], resourceNames: ['retail'], verbs: ['maintain'] };
  await applied([
    ...['reader', 'shop', 'nobody'].map((name) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } })),
    rbac('ClusterRole', 'retail', { rules: [maintain] }),
    binding('reader', 'sluice-api-viewer'),
    binding('shop', 'retail'),
  ]);
  const { url, log } = await replica(space);
  const tokenOf = async (...args) => (await hub.kubectl(['create', 'token', ...args])).stdout;
  const tokens = await Promise.all(['reader', 'shop', 'sluice-operator', 'nobody'].map((name) => tokenOf(name)));
  const [viewer, member, operator, nobody] = tokens.map((token) => callerAt(url, token));

  const actor = (name) => `kubernetes:system:serviceaccount:${hubNamespace}:${name}`;
  expect(await Promise.all([viewer, member, operator, nobody].map((as) => as('GET /me')))).toMatchObject([
    { actor: actor('reader'), role: 'viewer' },
    { role: 'member', fleets: ['retail'] },
    { role: 'operator' },
    { status: 403, message: expect.stringContaining('has no role') },
  ]);
  for (const token of ['made-up', await tokenOf('sluice-operator', '--audience=another-service')])
    expect((await callerAt(url, token)('GET /me')).status).toBe(401);
  const forSluice = await tokenOf('sluice-operator', '--audience=sluice');
  expect((await callerAt(url, forSluice)('GET /me')).role).toBe('operator');

  const label = async (as, name) =>
    (await as('PATCH /clusters/:cluster', { params: { cluster: name }, body: { labels: { tier: 'gold' } } })).status;
  expect([await label(viewer, 'dev-1'), await label(member, 'int-1'), await label(member, 'dev-1')]).toEqual([
    403, 403, 200,
  ]);
  const pausing = ['POST /clusters/:cluster/pause', { params: { cluster: 'dev-1' } }];
  expect([(await member(...pausing)).status, (await operator(...pausing)).status]).toEqual([403, 200]);
  expect((await hub.json('get', 'clusters.sluice.dev', 'dev-1')).metadata).toMatchObject({
    labels: { tier: 'gold' },
    annotations: { 'sluice.dev/pause': 'true' },
  });
  expect([(await operator('POST /pause')).status, (await operator('POST /resume')).status]).toEqual([200, 200]);
  const audited = (await hub.json('get', 'auditevents')).items.map(({ spec }) => `${spec.action} ${spec.actor}`);
  expect(audited.filter((each) => each.includes('kubernetes:')).sort()).toEqual([
    `ClusterEdited ${actor('shop')}`,
    ...['ClusterPaused', 'PausedAll', 'ResumedAll'].map((action) => `${action} ${actor('sluice-operator')}`),
  ]);

  const { stdout: generated } = await space.expecting(0, 'token create job --role=viewer --hub=admin', through());
  const planning = { env: { SLUICE_SERVER: url, SLUICE_STATE: '', SLUICE_TOKEN: generated } };
  const { resources } = JSON.parse((await space.expecting(0, 'plan -f fleet.yaml -o json', planning)).stdout);
  expect(resources.filter(({ result }) => result !== 'unchanged')).toMatchObject([{ name: 'dev-1' }]);
  for (const token of [...tokens, generated]) expect(JSON.stringify(log())).not.toContain(token);
});
