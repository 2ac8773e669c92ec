import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addonWorkspace, helmVersions } from '../support/addon/addon.ts';
import { role, uniqueAccount } from '../support/sandbox/accounts.ts';
import { cluster, sandbox } from '../support/sandbox/fleet.ts';

const zone = '${{ cluster.labels.zone }}';
const target = { kind: 'Deployment', name: 'app' };
const replicas = (count) => ({ target, patch: `- {op: add, path: /spec/replicas, value: ${count}}` });
const replicasOf = async (app, context = 'dev-1') => (await app.get(context, 'deployment/app')).spec.replicas;
const differencesOf = async (app) => JSON.parse((await app.expecting(0, 'plan -f fleet -o json')).stdout).differences;

describe.each(helmVersions)('with %s', (_, program) => {
  test('patches are planned, delivered, kept against drift, rolled back and removed', async () => {
    const app = addonWorkspace({ program });
    const write = (...patches) => app.writeAddon({ patches }, { drift: 'Correct' });
    write(replicas(2));
    await app.expecting(0, 'run -f fleet');
    expect((await app.helm('dev-1', ['get', 'manifest', 'app'])).stdout).toContain('replicas: 2');
    expect(await differencesOf(app)).toEqual([]);

    await app.kubectl('dev-1', ['patch', 'deployment/app', '--patch={"spec":{"replicas":1}}']);
    await app.expecting(0, 'run -f fleet');
    expect([await replicasOf(app), await app.history('dev-1')]).toEqual([2, ['1.0.0 deployed']]);

    write(replicas(3));
    const [{ summary, diff }] = await differencesOf(app);
    expect(summary).toContain('with changed patches');
    expect(diff.match(/^[-+] .*/gm)).toEqual(['-  replicas: 2', '+  replicas: 3']);
    await app.expecting(0, 'run -f fleet');
    expect(await replicasOf(app)).toBe(3);

    await app.expecting(0, 'rollback addon/app');
    await app.expecting(0, 'run');
    expect(await replicasOf(app)).toBe(2);
    write();
    expect(await differencesOf(app)).toHaveLength(1);
    await app.expecting(0, 'run -f fleet');
    expect((await app.helm('dev-1', ['get', 'manifest', 'app'])).stdout).not.toContain('replicas');
  });

  test('a release is patched when it is adopted, and a patch that does not fit is refused before any write', async () => {
    const app = addonWorkspace({ program });
    await app.helm('dev-1', ['install', 'app', join(app.root, 'chart'), '--create-namespace']);
    app.writeAddon({ patches: [{ target, patch: '- {op: remove, path: /spec/replicas}' }] });
    expect((await app.expecting(2, 'run -f fleet')).stderr).toMatch(/addon\.yaml:\d+.*cannot apply the patches/);
    expect(await app.history('dev-1')).toEqual(['1.0.0 deployed']);

    app.writeAddon({ patches: [replicas(2)] });
    expect(await differencesOf(app)).toHaveLength(1);
    await app.expecting(0, 'run -f fleet');
    expect(await replicasOf(app)).toBe(2);
  });
});

test("patches differ by cluster through overrides and placeholders, and follow a label's edit", async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const label = (value) =>
    app.writeClusters(
      cluster('dev-1', {}, { labels: { environment: 'Dev', zone: 'yes' } }),
      cluster('ope-1', {}, { labels: { environment: 'Ope', zone: value } }),
    );
  const stateOf = async (context) => [
    await replicasOf(app, context),
    (await app.get(context, 'configmap/app')).data.zone,
  ];
  label('1');
  app.writeAddon({
    patches: [replicas(2), { target: { kind: 'ConfigMap' }, patch: `data:\n  zone: ${zone}` }],
    overrides: [{ selector: { matchLabels: { environment: 'Ope' } }, patches: [replicas(3)] }],
  });
  await app.expecting(0, 'run -f fleet');
  label('2');
  await app.expecting(0, 'run -f fleet');
  expect([await stateOf('dev-1'), await stateOf('ope-1')]).toEqual([
    [2, 'yes'],
    [3, '2'],
  ]);
  expect((await app.json('get rollouts')).items.filter(({ spec }) => spec.edit)).toHaveLength(1);
});

test('the permissions of a cluster are those that the patched chart needs', async () => {
  const app = addonWorkspace({ program: sandbox.helm3 });
  const rules = [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get'] }];
  app.writeChart('1.0.0', { files: { 'templates/role.yaml': role('Role', 'leader', rules) } });
  const patch = '- {op: replace, path: /rules/0, value: {apiGroups: [example.com], resources: [zones], verbs: [get]}}';
  app.writeAddon({ patches: [{ target: { kind: 'Role' }, patch }] });
  app.write('fleet/clusters.yaml', '');
  await app.expecting(0, 'apply -f fleet');
  const { stdout } = await app.expecting(
    0,
    `cluster register --context dev-1 --account ${uniqueAccount('dev-1')} --print-rbac`,
  );
  expect(stdout).toContain('zones');
  expect(stdout).not.toContain('leases');
});
