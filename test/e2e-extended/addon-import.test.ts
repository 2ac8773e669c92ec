import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { addonWorkspace } from '../support/addon/addon.ts';
import { serveDuringTest } from '../support/cli/replica.ts';
import { kubectl, sandbox } from '../support/sandbox/fleet.ts';
import { chartRepository, packChart } from '../support/servers/chart-servers.ts';

test('imported releases are planned without a difference, adopted without a write, and their pins kept in sight', async () => {
  const clusters = ['dev-1', 'ope-1', 'ope-2'];
  const app = addonWorkspace({ clusters });
  rmSync(join(app.root, 'fleet/addon.yaml'));
  const repository = await chartRepository();
  const install = (context, shown) => {
    const values = app.write(`${context}.yaml`, { shown: { literal: '${{ x }}', ...shown } });
    return app.helm(context, ['install', 'app', join(app.root, 'chart'), '--create-namespace', `--values=${values}`]);
  };
  repository.publish('2.0.0', await packChart(app.writeChart('2.0.0')));
  await install('dev-1', { size: 1, args: ['--db-pass', 'hush-3'], feed: `ghp_${'hush'.repeat(9)}` });
  repository.publish('1.0.0', await packChart(app.writeChart('1.0.0')));
  await Promise.all([
    install('ope-1', { size: 3, password: 'hush-1' }),
    install('ope-2', { size: 3, password: 'hush-2' }),
  ]);
  await app.expecting(0, 'apply -f fleet');
  const writes = clusters.map((name) => app.writes(name));
  const importing = `import helm -n ${app.namespace}`;

  const bare = await app.expecting(0, importing);
  expect(bare.all).not.toContain('hush');
  expect(bare.stderr).toContain('add --secrets');
  const { stdout } = await app.expecting(
    0,
    `${importing} --secrets --sequence standard --repository ${repository.url}`,
  );
  const [addon, secret, ...rest] = parseAllDocuments(stdout).map((each) => each.toJS());
  expect(rest).toEqual([]);
  expect(addon.spec.helmCharts[0]).toMatchObject({
    chartVersion: '1.0.0',
    values: { shown: { literal: '$${{ x }}' } },
  });
  expect(addon.spec.helmCharts[0].overrides[0]).toEqual({
    selector: { matchLabels: { environment: 'Dev' } },
    chartVersion: '2.0.0',
  });
  expect(addon.spec.helmCharts[0].overrides[1]).toMatchObject({
    selector: { cel: "cluster.name in ['dev-1']" },
    values: { shown: { size: 1 } },
  });
  app.write('imported.yaml', stdout);
  app.write('from-records.yaml', `${bare.stdout}\n---\n${JSON.stringify(secret)}`);
  for (const { differences, findings } of await Promise.all(
    ['imported', 'from-records'].map((file) => app.json(`plan -f ${file}.yaml`)),
  ))
    expect([differences, findings.filter(({ severity }) => severity !== 'Info')]).toEqual([[], []]);

  await app.expecting(0, 'run -f imported.yaml');
  expect(clusters.map((name) => app.writes(name))).toEqual(writes);
  const [status, matrix] = await Promise.all([app.expecting(0, 'status'), app.expecting(0, 'addons')]);
  expect(status.stderr).toContain('pins release app to 2.0.0 on dev-1, while the addon is at 1.0.0');
  expect(matrix.stdout).toMatch(
    /^ADDON +TYPE +dev-1 +ope-1 +ope-2 +OBSERVED\napp +Helm +app-2.0.0 \(pinned\) Healthy +app-1.0.0 Healthy +app-1.0.0 Healthy +(now|\w+ ago)$/,
  );
});

test('what another tool manages is a blocker until it is handed over, and what has no release needs takeOwnership', async () => {
  const context = 'ope-1';
  const app = addonWorkspace({ clusters: [context], program: sandbox.helm3 });
  const { namespace } = app;
  const flux = { labels: { 'helm.toolkit.fluxcd.io/name': 'app', 'helm.toolkit.fluxcd.io/namespace': 'flux-system' } };
  await app.helm(context, [
    'install',
    'app',
    app.writeChart('1.0.0', { files: { 'templates/flux.yaml': app.configMap('flux', {}, flux) } }),
    '--create-namespace',
  ]);
  const argo = app.configMap(
    'argo',
    { by: 'argo' },
    { annotations: { 'argocd.argoproj.io/tracking-id': `shop:/ConfigMap:${namespace}/argo` } },
  );
  const sveltos = app.configMap(
    'sveltos',
    { by: 'sveltos', stays: 'yes' },
    { annotations: { 'projectsveltos.io/owner-kind': 'ClusterProfile', 'projectsveltos.io/owner-name': 'base' } },
  );
  await kubectl(context, ['create', '-f', '-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [argo, sveltos] }),
  });
  app.write('bare/Chart.yaml', { apiVersion: 'v2', name: 'bare', version: '1.0.0' });
  app.write('bare/templates/argo.yaml', app.configMap('argo', { by: 'sluice' }));
  const write = (spec) => {
    app.writeOther('charted', {
      ...spec,
      helmCharts: [{ releaseName: 'bare', releaseNamespace: namespace, path: '../bare' }],
    });
    app.writeOther('plain', {
      ...spec,
      dependsOn: spec.takeOwnership && ['app', 'charted'],
      manifests: [{ inline: app.configMap('sveltos', { by: 'sluice' }) }],
    });
  };
  const reasons = async () => (await app.json('why ope-1')).changes.map(({ reason }) => reason);
  const objects = async () =>
    (await app.get(context, 'configmap/argo', 'configmap/sveltos')).items.map(({ metadata, data }) => ({
      uid: metadata.uid,
      ...data,
    }));
  const [writes, before] = [app.ownWrites(context), await objects()];

  write({});
  const { findings } = JSON.parse((await app.expecting(1, 'plan -f fleet -o json')).stdout);
  const handovers = findings.filter(({ severity }) => severity === 'Blocker').map(({ message }) => message);
  expect(handovers).toEqual([
    expect.stringMatching(/^Flux manages .* HelmRelease flux-system\/app\. Commit spec.suspend: true/),
    expect.stringMatching(/^Argo CD manages .*argocd app delete shop --cascade=false/),
    expect.stringMatching(/^Sveltos manages .* ClusterProfile base\. Set stopMatchingBehavior: LeavePolicies/),
  ]);
  await app.expecting(0, 'apply -f fleet');
  await serveDuringTest(app);
  await expect.poll(reasons).toEqual(['ManagedElsewhere', 'ManagedElsewhere', 'ManagedElsewhere']);
  for (const message of handovers) await kubectl(context, /`kubectl (.*)`/.exec(message)[1].split(' '));
  await expect.poll(reasons).toEqual([undefined, 'ObjectExists', 'ObjectExists']);
  expect(app.ownWrites(context)).toEqual(writes);

  write({ takeOwnership: true });
  await app.expecting(0, 'apply -f fleet');
  const adopted = before.map((each) => ({ ...each, by: 'sluice' }));
  await expect.poll(objects).toEqual(adopted);
  expect((await app.expecting(0, 'addons ope-1')).stdout).toContain(
    '  app (app)\n  └─ plain (Manifests)\n  charted (bare)\n  └─ plain (Manifests)',
  );
  for (const name of ['plain', 'charted']) await app.expecting(0, `delete addon ${name}`);
  await expect.poll(async () => (await app.json('get addons')).items.length).toBe(1);
  expect(await objects()).toEqual(adopted);
});
