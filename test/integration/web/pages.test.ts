import { expect, test } from 'vitest';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { deliveryType } from '../../../src/model/resources/delivery.ts';
import { resource } from '../../support/cli/workspace.ts';
import { expectText, seriousFindings } from '../../support/dashboard/browser.ts';
import { serveDashboard, simulationSince } from '../../support/dashboard/simulated-dashboard.ts';
import { withCrashingContainer } from '../../support/simulation/container-logs.ts';
import { simulateMesh } from '../../support/simulation/mesh.ts';
import { fleetFromGit, widget } from '../../support/sources/simulated.ts';

const markup = '<script>document.title=1</script><b>bold</b>';
const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();

test('a halt comes first, with its cause, and the matrix names each state in words', async () => {
  const simulation = await simulationSince(0.25, {
    clusters: ['dev-1', 'ope-1', 'ope-2'].map((name) => [name, { fleet: 'retail' }]),
    stages: { dev: {}, ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('5m');
  simulation.clusters.get('ope-2').change({ reachable: false });
  await simulation.edit({ version: `broken ${markup}` });
  await simulation.run('10m');
  const page = await (await serveDashboard(simulation)).open('/');

  const needs = page.getByRole('list', { name: 'What needs attention' }).getByRole('listitem');
  await expectText(
    needs.first(),
    `Halted widget/w revision 2 at dev dev-1 broken ${markup} is not healthy. Retry Roll back`,
  );
  await expectText(needs.nth(1), 'Unreachable 1 cluster ope-2');
  await expectText(page.getByRole('alert'), 'No controller is running');
  expect(await page.locator('main script, main b').count()).toBe(0);
  expect(await seriousFindings(page)).toEqual([]);

  await page.getByRole('link', { name: 'All clusters' }).click();
  const rows = page.locator('tbody').getByRole('row');
  await expectText(rows, /dev-1 Rolled back rev 1 .* ope-1 Waiting rev 1 .* ope-2 Unreachable/);
  expect(await seriousFindings(page)).toEqual([]);
  await page.getByRole('navigation', { name: 'Fleets' }).getByRole('link', { name: /ope/ }).click();
  await page.getByRole('link', { name: '1 healthy' }).click();
  await page.reload();
  await expectText(rows, /^Healthy: ope-1 Waiting rev 1$/);
});

test("a failed container's log is shown as text to an operator, and not to a viewer", async () => {
  const simulation = await simulationSince(0.25, {
    clusters: ['dev-1'],
    stages: { dev: {} },
    widget: { version: '1' },
  });
  await simulation.run('5m');
  await withCrashingContainer(simulation, async () => `starting\n${markup}`);
  await simulation.edit({ version: 'broken' });
  await simulation.run('10m');
  const { open } = await serveDashboard(simulation);
  const exit = 'container app of pod shop/web-1 exited with code 3.';

  const page = await open('/clusters/dev-1');
  await expectText(page.getByRole('figure'), exit);
  expect(await page.locator('figure pre').textContent()).toBe(`starting\n${markup}`);
  expect(await seriousFindings(page)).toEqual([]);

  const asViewer = await open('/clusters/dev-1', 'viewer');
  await expectText(asViewer.getByRole('figure'), `${exit} Its log is not shown: only the role operator may see logs.`);
});

test('scopes, phases, and units in states that the page does not know', async () => {
  const simulation = await simulationSince(0.25, {
    clusters: [['dev-1', { labels: { region: 'east' } }], 'dev-2'],
    stages: { dev: {} },
    widget: { version: '1', regional: true },
  });
  await simulation.run('15m');
  const { open } = await serveDashboard(simulation);
  const page = await open('/changes/widget/w');
  await expectText(page.getByRole('navigation', { name: 'Phases' }), 'Done: 1. Prepare Pending: 2. Switch');
  await expectText(page.getByRole('list', { name: 'Stages' }), /Pending 1 waiting .* until .*, in \d+m/);
  expect(await seriousFindings(page)).toEqual([]);
  await page.getByRole('navigation', { name: 'Rollouts' }).getByRole('link', { name: 'west' }).click();
  await expectText(page.getByRole('table'), 'dev-2');

  await page.getByRole('navigation', { name: 'Rollouts' }).getByRole('link', { name: 'east' }).click();
  await page.getByRole('table').getByRole('link', { name: 'dev-1' }).click();
  const delivery = (await simulation.store.list(deliveryType)).find(({ spec }) => spec.cluster === 'dev-1');
  const parts = [
    { name: 'old-1', group: 'blue', state: 'Draining' },
    { name: 'new-1', group: 'green', state: 'WarmingUp' },
  ];
  const units = [{ name: 'pool/workers', state: 'TurningOver', message: markup, parts }];
  await simulation.store.updateStatus(delivery, { ...delivery.status, units });
  await expectText(
    page.getByRole('listitem', { name: 'widget/w' }),
    `pool/workers Turning over ${markup} blue 1 draining old-1 Draining green 1 warming up new-1 Warming up`,
  );
  expect(await seriousFindings(page)).toEqual([]);
});

test("a mesh migration shows a cluster's wave, no empty group, an unlisted fleet apart, and the soak before finalizing can be ended", async () => {
  const simulation = await simulateMesh({
    start: inDays(-0.1),
    fleets: { logistics: { clusters: { depot: {} } }, retail: { clusters: { shop: {} } } },
    migration: { fleets: [{ name: 'retail', strategy: 'Automatic' }] },
  });
  await simulation.run();
  const page = await (await serveDashboard(simulation)).open('/clusters/shop');
  await expectText(
    page.getByRole('listitem', { name: 'mesh/istio' }),
    /Modernization migrating workloads .* wave 1 Moving .* Deployment\/web Restarting/,
  );
  expect(await seriousFindings(page)).toEqual([]);

  await simulation.run('2h');
  await page.getByRole('link', { name: 'Now' }).click();
  await expectText(
    page.getByRole('main'),
    /Under way Timetable mesh.istio in retail .* Soaking, \d+d.* left · then finalize .*default 0.1 Pending Not started mesh.istio in logistics Fleet logistics is not listed/,
  );
  expect(
    await page
      .getByRole('main')
      .getByRole('link', { name: /early|late/ })
      .count(),
  ).toBe(0);

  await page.goto(new URL('/changes/mesh/istio', page.url()).href);
  await expectText(
    page.getByRole('list', { name: 'Stages' }),
    /^default Pending .* Soaking before the finalize phase\. Rollback is possible until.* in \d+d/,
  );
  await expectText(page.getByRole('table'), 'shop');
  await page.getByRole('button', { name: 'End soak mesh/istio retail' }).click();
  await expectText(page.getByRole('dialog'), 'Rollback is not possible once');
  await page.getByRole('dialog').getByRole('button', { name: 'End soak' }).click();
  await expectText(page.getByRole('status'), 'Ended the soak before the finalize phase');
  await simulation.run('1m');
  await expectText(page.getByRole('main'), 'Modernization finalized');
  expect(new URL(page.url()).search).toBe('?scope=retail');
  await page.getByRole('main').getByRole('link', { name: 'Audit log' }).click();
  await expectText(page.getByRole('table'), /Stage passed mesh.istio rev 1 default in retail · finalize/);
});

test('a stalled migration can be retried from the first page, and once rolled back has no revision', async () => {
  const simulation = await simulateMesh({
    start: inDays(-0.1),
    fleets: { retail: { clusters: { shop: {} } } },
    migration: { fleets: [{ name: 'retail', strategy: 'Automatic' }] },
  });
  simulation.clusters.get('shop').change({ isBroken: true });
  await simulation.run('20m');
  const page = await (await serveDashboard(simulation)).open('/');
  await expectText(page.getByRole('main'), /Stalled mesh.istio .* Retry .* Progressing, 1 stalled/);
  await page.getByRole('navigation').getByRole('link', { name: 'Timetable' }).click();
  await expectText(page.getByRole('row').filter({ hasText: 'migrate default' }), 'since');

  await simulation.control('rollback');
  await simulation.run('10m');
  await page.getByRole('link', { name: 'mesh/istio' }).click();
  await expectText(page.getByRole('table'), /shop Rolled back Revision 1 was rolled back/);
});

test('of 10,000 clusters, only those in sight are read and drawn', async () => {
  const simulation = await simulationSince(0, { clusters: [], stages: { all: {} } });
  await simulation.down('0s');
  simulation.referee.stop();
  for (let index = 0; index < 10_000; index++) {
    const name = `shop-${String(index).padStart(4, '0')}`;
    await simulation.store.create(clusterType, resource('Cluster', name, { connection: { context: name } }));
  }
  const page = await (await serveDashboard(simulation)).open('/fleet');
  await expectText(page.getByRole('table'), 'shop-0000');
  const offsets = new Set();
  page.on('request', (request) => offsets.add(new URL(request.url()).searchParams.get('offset')));

  await page
    .getByRole('region', { name: 'Changes by cluster' })
    .evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await expectText(page.getByRole('row').last(), 'shop-9999');
  expect(await page.getByRole('row').count()).toBeLessThan(50);
  expect([...offsets].filter(Number)).toEqual(['9900']);
  await page.getByRole('searchbox').fill('SHOP-123');
  await expectText(page.getByRole('main'), /\b10 clusters .* shop-1230 .* shop-1239$/);
});

test("a revision's commit is shown as text, and so is a Source that fails", async () => {
  const { simulation, push } = await fleetFromGit({ resources: [resource('Fleet', 'retail', {})] });
  const { applied } = await push({ 'widget.yaml': widget('v2') }, markup);
  await push({ 'widget.yaml': 'spec: [' });
  const page = await (await serveDashboard(simulation)).open('/');
  const needs = page.getByRole('list', { name: 'What needs attention' }).getByRole('listitem');
  await expectText(needs.first(), /Source platform.*was not applied: widget\.yaml:\d/);
  await page.goto(new URL('/changes/widget/w', page.url()).href);
  await expectText(page.locator('main'), `${applied.id.slice(0, 7)} ${markup} · Platform Team`);
  expect(await page.locator('main script, main b').count()).toBe(0);
});
