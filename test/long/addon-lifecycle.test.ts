import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { toYaml } from '../../src/yaml/index.ts';
import { addonWorkspace, helmVersions, workload } from '../support/addon/addon.ts';
import { context, create, establish } from '../support/addon/data.ts';
import {
  failedInstallIsInstalledAgain,
  failedUninstallIsTakenBack,
  hook,
  removedApiIsRepaired,
  rule,
  rules,
  runsOf,
  stopServingBeta,
  testPod,
  testsArePartOfHealth,
  uidOf,
} from '../support/addon/lifecycle.ts';
import { sandbox } from '../support/sandbox/fleet.ts';

describe('under the Helm that the e2e tests do not use', () => {
  test('a failed first install is installed again', () => failedInstallIsInstalledAgain(sandbox.helm4));
  test('a failed uninstall is taken back', () => failedUninstallIsTakenBack(sandbox.helm3));
  test('a record with a removed API version is repaired', () => removedApiIsRepaired(sandbox.helm3));
  test("a chart's tests are part of its health", () => testsArePartOfHealth(sandbox.helm3));
});

/** Makes the first record look as if a cluster of long ago had taken it. */
async function ageRecord(app, edit) {
  const name = 'secret/sh.helm.release.v1.app.v1';
  const { data } = await app.get(context, name);
  const record = JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64')).toString());
  edit(record);
  const release = btoa(gzipSync(JSON.stringify(record)).toString('base64'));
  await app.kubectl(context, ['patch', name, `--patch=${JSON.stringify({ data: { release } })}`]);
}

describe.for(helmVersions)('%s', ([, program]) => {
  test('an interrupted first install is installed again', async () => {
    const app = addonWorkspace({ program });
    app.writeChart('1.0.0', { files: { 'templates/seed.yaml': hook(app.configMap('seed'), 'post-install') } });
    app.writeAddon({ values: { hold: true } });
    const killed = app.sluice('run -f fleet');
    await expect.poll(() => app.exists(context, 'job/hold')).toBe(true);
    killed.kill('SIGKILL');
    await killed;
    await app.releaseHook(context);

    await app.expecting(0, 'run');
    expect(await app.history(context)).toEqual(['1.0.0 failed', '1.0.0 deployed']);
    expect(await app.exists(context, 'configmap/seed')).toBe(true);
  });

  test('a pre-delete hook that cannot be scheduled is named, and applying again restores what is missing', async () => {
    const app = addonWorkspace({ program });
    const clean = workload('Job', 'clean', '1');
    Object.assign(clean.spec.template.spec, { nodeSelector: { pool: 'none' } });
    app.writeChart('1.0.0', { files: { 'templates/clean.yaml': hook(clean, 'pre-delete') } });
    app.writeAddon({}, { timeout: '10s', onFailure: 'Halt' });
    await app.expecting(0, 'run -f fleet');
    const uid = await uidOf(app, 'deployment/app');
    await app.expecting(0, 'delete addon app');
    expect((await app.expecting(1, 'run')).all).toMatch(/hook Job clean .*pod clean-\w+: .*didn't match Pod's node/);
    expect(await app.history(context)).toEqual(['1.0.0 uninstalling']);
    await app.kubectl(context, ['delete', 'configmap/app']);

    await app.expecting(0, 'run -f fleet');
    expect(await app.history(context)).toEqual(['1.0.0 superseded', '1.0.0 deployed']);
    expect(await uidOf(app, 'deployment/app')).toBe(uid);
    expect(await app.exists(context, 'configmap/app')).toBe(true);
  });

  test('kinds that moved group or are gone are no drift, and do not hold back an uninstall', async () => {
    const app = addonWorkspace({ program });
    const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'app' } };
    app.writeChart('1.0.0', { files: { 'templates/policy.yaml': { ...policy, spec: { podSelector: {} } } } });
    await app.expecting(0, 'run -f fleet');
    await ageRecord(app, (record) => {
      const gone = { apiVersion: 'policy/v1beta1', kind: 'PodSecurityPolicy', metadata: { name: 'app' } };
      record.manifest = record.manifest
        .replace('networking.k8s.io/v1', 'extensions/v1beta1')
        .replace('apps/v1', 'extensions/v1beta1')
        .concat(`\n---\n${toYaml(gone)}`);
      record.hooks = [
        { name: 'app', kind: gone.kind, manifest: toYaml(hook(gone, 'pre-delete')), events: ['pre-delete'] },
      ];
    });
    await app.expecting(0, 'run');
    expect((await app.expecting(0, 'addons')).stdout).toContain('app-1.0.0 Healthy');

    await app.expecting(0, 'delete addon app');
    await app.expecting(0, 'run');
    expect(await app.history(context)).toEqual([]);
    expect(await app.exists(context, 'networkpolicy/app')).toBe(false);
    expect(await app.exists(context, 'deployment/app')).toBe(false);
  });

  test('tests that a kill cut short run again, and so do failed ones on a retry', async () => {
    const app = addonWorkspace({ program });
    const probe = testPod('1');
    // Its pod cannot be created until the ServiceAccount exists.
    const job = hook(workload('Job', 'zlast', '1'), 'test');
    Object.assign(job.spec.template.spec, { serviceAccountName: 'tester' });
    app.writeChart('1.0.0', { files: { 'templates/test.yaml': [probe, job] } });
    app.writeAddon({ options: { test: true } }, { timeout: '10s' });
    const killed = app.sluice('run -f fleet');
    await expect.poll(() => app.exists(context, 'job/zlast')).toBe(true);
    killed.kill('SIGKILL');
    await killed;

    expect((await app.expecting(1, 'run')).all).toMatch(/The test Job zlast .*serviceaccount "tester" not found/);
    await app.expecting(1, 'run');
    expect(runsOf(app, 'test')).toBe(2);

    await create(app, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'tester' } });
    await app.expecting(0, 'retry addon/app');
    await app.expecting(0, 'run');
    expect(runsOf(app, 'test')).toBe(3);
    expect(await app.history(context)).toEqual(['1.0.0 deployed']);
  });
});

test('a manifest is pruned although its version was removed while Sluice watched it', async () => {
  const app = addonWorkspace();
  const named = (name) => `rules.${app.namespace}.example.com/${name}`;
  const write = (...objects) => app.writeOther('app', { manifests: objects.map((inline) => ({ inline })) });
  await establish(rules(app, { servesBeta: true }));
  write(rule(app, 'v1beta1'), rule(app, 'v1beta1', 'dropped'));
  await app.expecting(0, 'apply -f fleet/clusters.yaml -f fleet/app.yaml');
  app.sluice('serve --listen 127.0.0.1:0');
  await expect.poll(async () => (await app.clusterStatus(context))?.state).toBe('Done');
  const uid = await uidOf(app, named('main'));
  await stopServingBeta(app);

  write(rule(app, 'v1', 'main', 2));
  await app.expecting(0, 'apply -f fleet/app.yaml');
  await expect.poll(() => app.exists(context, named('dropped'))).toBe(false);
  expect(await app.get(context, named('main'))).toMatchObject({ metadata: { uid }, spec: { level: 2 } });
});
