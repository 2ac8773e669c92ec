import { expect, test } from 'vitest';
import { statusText, whyText } from '../../../src/cli/commands/read/status-view.ts';
import { status } from '../../../src/operations/status/status.ts';
import { why } from '../../../src/operations/status/why.ts';
import { expectText, goTo, seriousFindings } from '../../support/dashboard/browser.ts';
import { fleetDashboard } from '../../support/dashboard/fleet-dashboard.ts';
import { changeFile, minutes } from '../../support/simulation/fleet/files.ts';

const unpainted = (_, text) => text;
const row = (page, name) => page.getByRole('row').filter({ hasText: name });
const isCutOff = (locator) =>
  locator.locator('td .truncate').evaluateAll((all) => all.some((each) => each.scrollWidth > each.clientWidth));

test('the fleet shows the version of each chart of an addon', async () => {
  const { simulation, operator, open } = await fleetDashboard({ stages: { dev: {}, ope: { approval: true } } });
  simulation.referee.stop();
  const apply = (chartVersion) => {
    const addon = changeFile('addon/base', '1.1.0', simulation.fleet);
    const [first] = addon.spec.helmCharts;
    addon.spec.helmCharts.push({ ...first, releaseName: 'extra', chartName: 'extra', chartVersion });
    return operator.apply('two charts', [addon]);
  };
  await apply('2.0.0');
  await simulation.run(minutes(30));
  await operator.control('approve', { change: 'addon/base', stage: 'ope' });
  await simulation.run(minutes(30));
  await apply('3.0.0-beta.12');
  await simulation.run(minutes(30));

  const page = await open('/fleet');
  await expectText(row(page, 'dev-1'), /Done 1\.1\.0, 3\.0\.0-beta\.12$/);
  await expectText(row(page, 'ope-1'), /Waiting 1\.1\.0, 2\.0\.0$/);
  expect(await isCutOff(row(page, 'dev-1'))).toBe(false);
});

test('the fleet shows what the nodes run while an upgrade is paused, and while a pool is replaced', async () => {
  const { simulation, operator, open } = await fleetDashboard();
  const { state } = simulation.clusters.get('dev-1');
  const kubelets = () => [...new Set(state.nodes.map(({ status }) => status.nodeInfo.kubeletVersion))];
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(1));
  await operator.control('pause', { change: 'upgrade/k8s' });
  await simulation.run(minutes(10));
  expect([state.controlPlane.version, kubelets()]).toEqual(['1.34.2', ['v1.33.4']]);
  const page = await open('/fleet');
  await expectText(row(page, 'dev-1'), /Paused 1\.34\.2, nodes 1\.33\.4$/);

  await operator.control('resume', { change: 'upgrade/k8s' });
  await simulation.run(minutes(2));
  expect([state.pools.some(({ version }) => version === '1.34.2'), kubelets()]).toEqual([true, ['v1.33.4']]);
  await page.reload();
  await expectText(row(page, 'dev-1'), /Working 1\.34\.2, nodes 1\.33\.4 → 1\.34\.2/);
  expect(await isCutOff(row(page, 'dev-1'))).toBe(false);
  await goTo(page, '/clusters/dev-1');
  await expectText(page.getByRole('main'), 'Rolling 1.33.4 → 1.34.2 · 0 of 2 nodes at 1.34.2.');
});

test('an addon that breaks is Unhealthy everywhere, also while its cluster waits for a newer revision', async () => {
  const { simulation, operator, open } = await fleetDashboard({ stages: { dev: {}, ope: { approval: true } } });
  await operator.edit('addon/base');
  await simulation.run(minutes(30));
  await operator.approveAll();
  await simulation.run(minutes(30));
  simulation.clusters.get('ope-1').change(({ releases }) => Object.assign(releases.base[0], { isHealthy: false }));
  await simulation.run(minutes(1));

  const page = await open('/clusters/ope-1');
  const change = page.getByRole('listitem', { name: 'addon/base' });
  await expectText(change, /^addon.base Unhealthy .* its pods are not ready/);
  expect(await seriousFindings(page)).toEqual([]);
  await goTo(page, '/changes/addon/base');
  await expectText(
    page.getByRole('main'),
    /Done, but unhealthy on 1 cluster .* ope Done 1 unhealthy .* ope-1 Unhealthy/,
  );
  const { runtime, clock } = simulation;
  expect(statusText(await status(runtime), unpainted, clock.now())).toMatch(/ope-1 +Unhealthy .* pods are not ready/);

  await operator.edit('addon/base');
  await simulation.run(minutes(30));
  await goTo(page, '/clusters/ope-1');
  await expectText(change, /^addon.base Unhealthy .* its pods are not ready .*Stage ope needs approval/);
  await goTo(page, '/fleet');
  await expectText(row(page, 'ope-1'), /Unhealthy 1\.1\.0$/);
  await goTo(page, '/');
  await expectText(page.getByRole('main'), /Unhealthy addon.base revision 2 at ope ope-1 its pods are not ready/);
  expect(whyText(await why(runtime, 'ope-1'), unpainted, clock.now())).toMatch(
    /ope-1 is Unhealthy .*\n +Unhealthy: its pods are not ready\n +1\. AwaitingApproval/,
  );
});
