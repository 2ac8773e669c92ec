import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addonWorkspace, definition, secret, workload } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster } from '../support/sandbox/fleet.ts';

const changedLines = (diff) =>
  diff
    .split('\n')
    .filter((line) => /^[-+](?![-+]{2} )/.test(line))
    .map((line) => line.replace(/\s+/, ' '));

test('a plan shows what differs for each group of alike clusters, masks secrets, and writes nothing', async () => {
  const clusters = ['dev-1', 'ope-1', 'ope-2'];
  const app = addonWorkspace({ clusters });
  const templates = (password) => ({
    'templates/secret.yaml': {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'login' },
      stringData: { user: 'admin-user', password },
    },
    'templates/token.yaml':
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: token}\ndata: {token: {{ .Values.token }}, sum: {{ printf "u:%s" .Values.token | b64enc }}, at: {{ .Values.at }}-{{ .Chart.Version }}}',
  });
  const chart = {
    values: { at: '${{ cluster.name }}' },
    valuesFrom: [{ secretRef: { name: 'token', key: 'value' }, targetPath: 'token' }],
  };
  app.write('fleet/secret.yaml', secret('token', { value: 'first-token' }));
  app.writeChart('1.0.0', { files: templates('first-password') });
  app.writeAddon(chart);
  await app.expecting(0, 'run -f fleet');
  expect(await app.json('plan -f fleet')).toMatchObject({ differences: [], rollouts: [{ state: 'Done' }] });

  app.write('fleet/secret.yaml', secret('token', { value: 'second-token' }));
  const rotation = await app.json('plan -f fleet');
  expect(rotation.differences).toMatchObject([
    { clusters, summary: expect.stringContaining('a Secret, label or variable has changed') },
  ]);
  expect(changedLines(rotation.differences[0].diff)).toEqual([
    '- sum: "[secret]"',
    '- token: "[secret]"',
    '+ sum: "[secret, changed]"',
    '+ token: "[secret, changed]"',
  ]);
  expect(rotation.rollouts[0].stages[0].clusters[0].forecast).toBe(true);

  app.writeChart('2.0.0', { files: templates('second-password') });
  app.writeAddon({
    ...chart,
    overrides: [{ selector: { matchLabels: { environment: 'Dev' } }, values: { at: 'lab' } }],
  });
  const before = { writes: clusters.map((name) => app.writes(name).length), history: await app.json('history') };
  const { stdout } = await app.expecting(0, 'plan -f fleet -o json');
  const { differences, resources, rollouts } = JSON.parse(stdout);

  expect(differences.map((each) => each.clusters)).toEqual([['dev-1'], ['ope-1', 'ope-2']]);
  expect(differences[1].summary).toContain('upgrade app-1.0.0 to app-2.0.0');
  expect(changedLines(differences[1].diff)).toEqual(
    expect.arrayContaining(['- at: ope-1-1.0.0', '+ at: ope-1-2.0.0', '+ password: "[secret, changed]"']),
  );
  expect(stdout).not.toMatch(/(first|second)-(token|password)|admin-user/);
  expect(resources.filter(({ result }) => result !== 'unchanged')).toEqual([
    { kind: 'Secret', name: 'token', result: 'configured' },
    { kind: 'Addon', name: 'app', result: 'configured' },
  ]);
  expect(rollouts).toMatchObject([{ revision: 2, summary: 'app-2.0.0' }]);
  expect({ writes: clusters.map((name) => app.writes(name).length), history: await app.json('history') }).toEqual(
    before,
  );

  app.writeChart('0.9.0', { files: templates('second-password') });
  expect((await app.json('plan -f fleet')).differences[0].summary).toContain('DOWNGRADE app-1.0.0 to app-0.9.0');
});

test('a plan names what a rollback could not undo, and a context that does not exist, and creates no state', async () => {
  const app = addonWorkspace();
  const hook = workload('Job', 'migrate', '1');
  hook.metadata.annotations = { 'helm.sh/hook': 'pre-install' };
  app.writeChart('1.0.0', { files: { 'crds/gadget.yaml': definition(app, 'Gadget'), 'templates/hook.yaml': hook } });
  app.writeClusters(cluster('dev-1'), cluster('int-9'));
  const { findings } = JSON.parse((await app.expecting(1, 'plan -f fleet -o json')).stdout);
  expect(findings.map(({ code }) => code)).toEqual(
    expect.arrayContaining(['CrdsNotRolledBack', 'HooksNotRolledBack', 'Unreachable']),
  );
  expect(existsSync(join(app.root, '.sluice'))).toBe(false);
});

test('a release that someone else installed, and that matches, is no difference', async () => {
  const app = addonWorkspace();
  await app.helm('dev-1', ['install', 'app', join(app.root, 'chart'), '--create-namespace']);
  expect((await app.json('plan -f fleet')).differences).toEqual([]);
});

test('a chart that does not render is a blocker, and its text stays text in Markdown', async () => {
  const app = addonWorkspace();
  app.writeChart('1.0.0', { files: { 'templates/bad.yaml': '{{ fail "<img src=x> | @everyone" }}' } });
  const { stdout } = await app.expecting(1, 'plan -f fleet -o markdown');
  expect(stdout).toContain('**Blocker**');
  expect(stdout).toContain('&#60;img src=x&#62; &#124; &#64;everyone');
});

test('offline it needs no cluster or repository, and takes every cluster to be past its first addons', async () => {
  const app = addonWorkspace({ clusters: [] });
  const nights = resource('MaintenancePolicy', 'nights', {
    timeZone: 'Europe/Paris',
    windows: [{ recurrence: 'FREQ=DAILY' }],
    exclusions: [{ name: 'sales', from: '2027-11-25', until: '2027-11-29' }],
  });
  app.writeClusters(nights, cluster('int-1'), cluster('ope-1', { maintenancePolicy: 'nights' }));
  app.writeSequence({ int: { soak: '1d' }, ope: { approval: true } });
  app.writeAddon({ repositoryURL: 'http://127.0.0.1:1', chartVersion: '1.0.0' });
  const command = 'plan -f fleet --offline --now 2027-11-23T10:00:00+01:00 --assume 10m -o json';
  const { stdout } = await app.expecting(0, command, { env: { KUBECONFIG: join(app.root, 'none') } });
  expect(JSON.parse(stdout).rollouts[0].stages.at(-1)).toMatchObject({
    start: '2027-11-24T09:10:00.000Z',
    approvalAssumed: true,
    clusters: [{ start: '2027-11-30T01:00:00.000Z', end: '2027-11-30T01:10:00.000Z', reason: 'OutsideWindow' }],
  });
  expect(app.helmCalls()).toEqual([]);
});

test('a release that was uninstalled by hand is a finding, and retrying its cluster delivers it again', async () => {
  const app = addonWorkspace();
  await app.expecting(0, 'run -f fleet');
  await app.helm('dev-1', ['uninstall', 'app']);
  expect((await app.json('plan -f fleet')).findings).toContainEqual(
    expect.objectContaining({ code: 'Drifted', cluster: 'dev-1' }),
  );
  await app.expecting(0, 'run');
  expect(await app.history('dev-1')).toEqual([]);
  await app.expecting(0, 'retry addon/app --cluster dev-1');
  await app.expecting(0, 'run');
  expect(await app.history('dev-1')).toEqual(['1.0.0 deployed']);
});

test('an addon that is renamed hands its release over, and a kill switch is planned as an uninstall', async () => {
  const app = addonWorkspace();
  await app.expecting(0, 'run -f fleet --set all');
  app.writeClusters(cluster('dev-1', {}, { annotations: { 'addons.sluice.dev/enable-app': 'false' } }));
  expect((await app.json('plan -f fleet')).differences).toMatchObject([
    { summary: expect.stringContaining('UNINSTALL app-1.0.0') },
  ]);

  app.writeClusters(cluster('dev-1'));
  const path = join(app.root, 'fleet/addon.yaml');
  app.write('fleet/addon.yaml', readFileSync(path, 'utf8').replace('  name: app', '  name: renamed'));
  const { differences } = await app.json('plan -f fleet --set all --prune');
  expect(differences).toMatchObject([
    { change: 'addon/app', summary: expect.stringContaining('leave app-1.0.0 running') },
  ]);
  await app.expecting(0, 'run -f fleet --set all --prune');
  expect((await app.json('get addons')).items).toMatchObject([{ metadata: { name: 'renamed' } }]);
  expect(await app.history('dev-1')).toEqual(['1.0.0 deployed']);
});

test('a chart that no release record could hold is refused before anything is stored', async () => {
  const app = addonWorkspace();
  app.writeChart('1.0.0', { files: { 'blob.bin': randomBytes(2_000_000) } });
  expect((await app.expecting(2, 'apply -f fleet')).stderr).toContain(
    'does not fit in the 1 MiB of a Helm release Secret',
  );
  expect((await app.json('get addons')).items).toEqual([]);
});
