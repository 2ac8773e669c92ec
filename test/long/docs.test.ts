import { cpSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { blocksOf, examplesOf, expectShown, mentionsOf, readersFolder } from '../support/cli/docs-examples.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster, clusterNames, fleetWorkspace, helm, kubectl, sandbox } from '../support/sandbox/fleet.ts';
import { chartRepository, packChart } from '../support/servers/chart-servers.ts';

/** The fixture's chart, whose pods run the image that `appVersion` names. */
function chartIn({ root, write }, folder, { name, version, appVersion = version }) {
  cpSync('test/fixtures/charts/app', join(root, folder), { recursive: true });
  write(`${folder}/Chart.yaml`, { apiVersion: 'v2', name, version, appVersion });
  return join(root, folder);
}

/** Runs the page's first command that has its output shown. */
async function expectAsShown({ sluice }, page) {
  const { words, shown } = examplesOf(page).find((example) => example.shown);
  expectShown((await sluice(words)).stdout, shown);
}

test('getting started, step by step', async () => {
  const page = 'docs/getting-started.md';
  const space = fleetWorkspace();
  const repository = await chartRepository();
  for (const [version, appVersion] of [['6.9.0'], ['6.9.1', 'broken'], ['6.9.2']])
    repository.publish(version, await packChart(chartIn(space, 'app', { name: 'app', version, appVersion })));
  const steps = examplesOf(page);
  const next = async (command, status = 0) => {
    const { words } = steps.shift();
    expect(words[0]).toBe(command);
    return (await space.expecting(status, words)).stdout;
  };
  const mentions = mentionsOf(page);
  const type = async (start, status = 0) => {
    const { line } = mentions.find((each) => each.line.startsWith(`sluice ${start}`));
    const results = [];
    for (const call of line.split(' && ')) results.push(await space.expecting(status, call.replace('sluice ', '')));
    return results.at(-1).stdout;
  };
  const edit = (change) => space.write('sluice.yaml', change(readFileSync(join(space.root, 'sluice.yaml'), 'utf8')));
  const releases = () =>
    Promise.all(
      clusterNames.map(async (name) => {
        const [release] = JSON.parse((await helm(name, ['list', '-n', 'podinfo', '-o', 'json'])).stdout);
        return release?.chart;
      }),
    );

  await next('init');
  edit((text) => {
    const kept = parseAllDocuments(text).filter((each) => each.getIn(['metadata', 'name']) !== 'management');
    return kept.join('').replaceAll('soak: 10m', 'soak: 5s');
  });
  const ownChart = blocksOf(page, 'yaml')[0]
    .replace(/https:\S+/, repository.url)
    .replace('chartName: podinfo', 'chartName: app');
  edit((text) => `${text}${ownChart}`);
  await next('validate');
  expect(await next('plan')).toContain('image: example.com/app:6.9.0');
  expect(await releases()).toEqual([undefined, undefined, undefined, undefined]);
  await next('run', 3);
  expect(await releases()).toEqual(['app-6.9.0', 'app-6.9.0', undefined, undefined]);
  expect(await next('why')).toContain('sluice approve addon/podinfo');
  await next('approve');
  await next('run');
  expect(steps).toEqual([]);
  expect(await releases()).toEqual(Array(4).fill('app-6.9.0'));
  const values = await helm('ope-1', ['get', 'values', 'podinfo', '-n', 'podinfo', '-o', 'json']);
  expect(JSON.parse(values.stdout)).toEqual({ replicaCount: 3 });

  edit((text) => `${text.replaceAll('6.9.0', '6.9.1')}  timeout: 20s\n`);
  await type('run -f', 1);
  expect(await releases()).toEqual(Array(4).fill('app-6.9.0'));
  edit((text) => text.replaceAll('6.9.1', '6.9.2').replace('timeout: 20s', 'timeout: 5m'));
  await type('run -f', 3);
  await space.expecting(0, 'approve addon/podinfo');
  await space.expecting(0, 'run');
  expect(await type('status')).toContain('revision 3 (app-6.9.2): Done');

  await type('rollback');
  expect(await releases()).toEqual(Array(4).fill('app-6.9.0'));
  await space.expecting(0, 'delete addon podinfo');
  await space.expecting(3, 'run');
  await space.expecting(0, 'approve addon/podinfo');
  await space.expecting(0, 'run');
  expect(await releases()).toEqual([undefined, undefined, undefined, undefined]);
  expect(await type('history')).toContain('RollbackRequested');
});

test("the README's status is that of the demo's addon with a broken image", async () => {
  const space = fleetWorkspace();
  cpSync('examples/demo', space.root, { recursive: true });
  space.write('clusters.yaml', ...['dev-1', 'int-1', 'ope-1'].map((name) => cluster(name)));
  await space.expecting(0, 'apply -f .');
  await space.expecting(0, 'approve addon/hello --stage ope');
  await space.expecting(0, 'run');
  space.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'hello', version: '2.0.0', appVersion: 'broken' });
  await space.expecting(1, 'run -f .');
  await expectAsShown(space, 'README.md');
});

test('the tree of a fleet with a paused cluster is as shown', async () => {
  const space = fleetWorkspace();
  cpSync(readersFolder, space.root, { recursive: true });
  await space.expecting(0, 'run -f fleet.yaml');
  await space.expecting(0, examplesOf('docs/fleets.md').find(({ words }) => words[1] === 'pause').words);
  await expectAsShown(space, 'docs/fleets.md');
});

test('the table of addons is as shown', async () => {
  const space = fleetWorkspace({ PATH: [dirname(sandbox.kubectl), process.env.PATH].join(delimiter) });
  for (const version of ['3.2.6', '3.3.0']) chartIn(space, version, { name: 'policy', version });
  const quota = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { pods: '10' } });
  space.write('quotas/quotas.yaml', ...['a', 'b', 'c', 'd'].map(quota));
  space.write('quotas/kustomization.yaml', { namespace: 'docs-quotas', resources: ['quotas.yaml'] });
  const pin = { selector: { matchLabels: { environment: 'Dev' } }, path: '3.3.0' };
  const chart = { path: '3.2.6', releaseName: 'policy', releaseNamespace: 'docs-policy', overrides: [pin] };
  space.write(
    'fleet.yaml',
    ...['dev-1', 'ope-1'].map((name) => cluster(name)),
    resource('Addon', 'policy', { clusterSelector: {}, helmCharts: [chart] }),
    resource('Addon', 'quotas', { clusterSelector: {}, manifests: [{ path: 'quotas' }] }),
  );
  await space.expecting(0, 'run -f fleet.yaml');
  await kubectl('ope-1', ['patch', 'configmap/a', '-n', 'docs-quotas', '-p', '{"data": {"pods": "20"}}']);
  space.sluice('serve --listen 127.0.0.1:0');
  await expect.poll(async () => (await space.sluice('addons')).stdout).toMatch(/Healthy +now\n.*Drifted +now/);
  await expectAsShown(space, 'docs/addons.md');
});
