import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { digestOf } from '../../src/model/values/digest.ts';
import { addonWorkspace } from '../support/addon/addon.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { chartRepository, packChart } from '../support/servers/chart-servers.ts';
import { receiver } from '../support/servers/receiver.ts';

const { hub, withHubKubeconfig, replicaWithWebhook, renderFleet, expectApplied, until, warningsOf, control } =
  hubSuite();

test('kubectl alone starts a rollout, approves it, sees it end, rolls it back and withdraws it', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  app.writeSequence({ ope: { approval: true } });
  const leader = await replicaWithWebhook(app);
  const hook = await receiver('hook', { events: ['ApprovalNeeded', 'RolledBack', 'Completed'] });
  await expectApplied(hook.resources);
  await until('notifier/hook', 'condition=Ready');
  const first = await renderFleet(app);
  const [addon, others] = [first.at(-1), first.slice(0, -1)];

  await expectApplied(addon, '--server-side', '--field-manager=git');
  await until('addon/app', 'jsonpath={.status.reason}=SequenceNotFound');
  await expectApplied(others, '--server-side', '--field-manager=git');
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
  await expectApplied(await renderFleet(app), '--server-side', '--field-manager=git');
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
  await app.expecting(0, 'approve addon/app --stage ope --hub admin', withHubKubeconfig());
  await until('addon/app', 'delete');
  expect(await app.history('ope-1')).toEqual([]);
  await expect
    .poll(() => hook.summaries().filter((each) => each !== 'ApprovalNeeded 2 ope'))
    .toEqual(['ApprovalNeeded 1 ope', 'Completed 1', 'RolledBack 2', 'ApprovalNeeded 3 ope', 'Completed 3']);
  expect(warningsOf(leader).filter(({ msg }) => !msg.includes('is not in the store'))).toEqual([]);
  expect(await leader.end('SIGTERM')).toBe(0);
  expect((await hub.json('get', 'lease', 'sluice')).spec.holderIdentity).toBeUndefined();
});

test('a mistyped chart version is named wherever the rollout that it holds is shown', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const repository = await chartRepository();
  await repository.publish('1.0.0', await packChart(app.writeChart('1.0.0')));
  app.writeSequence({ ope: { approval: true } });
  const writeVersion = async (chartVersion) => {
    app.writeAddon({ repositoryURL: repository.url, chartVersion });
    await expectApplied(await renderFleet(app));
  };
  await replicaWithWebhook(app);
  await writeVersion('1.0.0');
  await until('addon/app', 'jsonpath={.status.reason}=AwaitingApproval');

  await writeVersion('1.0.9');
  await expect.poll(async () => (await hub.json('get', 'rollouts')).items[0].status.reason).toBe('RevisionRefused');
  const shown = (command) => app.expecting(0, `${command} --hub admin`, withHubKubeconfig());
  expect((await shown('status')).stdout).toMatch(/Waiting for the edit of addon.app .*1\.0\.9/);
  expect((await shown('why ope-1')).stdout).toMatch(/RevisionRefused: .*1\.0\.9/);
  expect((await hub.kubectl(['get', 'addons'])).stdout).toContain('RevisionRefused');

  await writeVersion('1.0.0');
  await until('addon/app', 'jsonpath={.status.reason}=AwaitingApproval');
});

test('a null in values reaches helm through render and client-side apply', async () => {
  const app = addonWorkspace();
  const seen = app.configMap('seen', { limits: '{{ toJson .Values.limits | b64enc }}' });
  app.writeChart('1.0.0', { files: { 'templates/seen.yaml': seen } });
  app.write('chart/values.yaml', `${readFileSync(join(app.root, 'chart/values.yaml'))}\nlimits: {cpu: 1, memory: 2}\n`);
  const inline = app.configMap('plain', {}, { creationTimestamp: null });
  app.writeAddon({ values: { limits: { cpu: null } } }, { sequence: undefined, manifests: [{ inline }] });
  await replicaWithWebhook(app);
  await expectApplied(await renderFleet(app));
  await until('addon/app', 'condition=Ready');
  expect(atob((await app.get('dev-1', 'configmap/seen')).data.limits)).toBe('{"memory":2}');
  expect(await app.exists('dev-1', 'configmap/plain')).toBe(true);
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
  const resources = await renderFleet(app);
  const parts = resources.filter(({ kind }) => kind === 'Content');
  expect(parts.reduce((total, { spec }) => total + Buffer.byteLength(spec.data, 'base64'), 0)).toBeGreaterThan(
    5_000_000,
  );

  await expectApplied(resources.slice(parts.length));
  await until('addon/app', 'condition=Stalled');
  expect((await hub.json('get', 'addon/app')).status.message).toContain('is not in the store');
  await expectApplied(parts);
  await until('addon/app', 'condition=Ready');
  expect((await app.get('dev-1', 'configmap/sums')).data).toEqual(sums);
});
