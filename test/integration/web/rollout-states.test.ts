import { expect, test } from 'vitest';
import { historyText } from '../../../src/cli/commands/read/history-view.ts';
import { statusText, whyText } from '../../../src/cli/commands/read/status-view.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { disableAddon, enableAddon } from '../../../src/operations/controls/cluster.ts';
import { pauseAll } from '../../../src/operations/controls/send.ts';
import { history } from '../../../src/operations/status/history.ts';
import { why } from '../../../src/operations/status/why.ts';
import { expectText, goTo, seriousFindings } from '../../support/dashboard/browser.ts';
import { fleetDashboard } from '../../support/dashboard/fleet-dashboard.ts';
import { serveDashboard, simulationSince } from '../../support/dashboard/simulated-dashboard.ts';
import { hours, minutes } from '../../support/simulation/fleet/files.ts';

const unpainted = (_, text) => text;
const stages = (page) => page.getByRole('list', { name: 'Stages' });
const stage = (page, name) => stages(page).getByRole('listitem', { name });
const needs = (page) => page.getByRole('list', { name: 'What needs attention' }).getByRole('listitem');
const statusOf = async (simulation) => statusText(await simulation.status(), unpainted, simulation.clock.now());

/** Revision 1 has had five minutes, and the present is `minutesLeft` away. */
async function delivered(minutesLeft, setting = {}) {
  const simulation = await simulationSince((minutesLeft + 5) / 60, {
    clusters: ['dev-1', 'ope-1', 'ope-2'],
    stages: { dev: {}, ope: {} },
    widget: { version: '1' },
    ...setting,
  });
  await simulation.run('5m');
  return simulation;
}

test('an earlier revision shows how it ended, and claims nothing if that was not recorded', async () => {
  const simulation = await delivered(20);
  await simulation.edit({ version: 'broken' });
  await simulation.run('10m');
  await simulation.edit({ version: '3' });
  await simulation.run('10m');
  const page = await (await serveDashboard(simulation)).open('/changes/widget/w?revision=2');

  const ending = 'Halted in stage dev. It failed on dev-1: broken is not healthy. Superseded by revision 3.';
  await expectText(page.getByRole('main'), ending);
  await expectText(stages(page), /^dev Halted 1 rolled back .*ope Not started 2 waiting$/);
  await expectText(page.getByRole('list', { name: 'How it ended' }), 'Failed dev-1 stage dev broken is not healthy.');
  expect(await seriousFindings(page)).toEqual([]);
  expect(historyText(await history(simulation.runtime, { limit: 1 }), unpainted, { limit: 1 })).toContain(ending);

  // An earlier release stored no ending, and a controller that starts now must not make one up.
  const stored = (await simulation.store.list(rolloutType)).find(({ spec }) => spec.revision === 2);
  await simulation.store.updateStatus(stored, { ...stored.status, ending: undefined });
  await simulation.run();
  await page.reload();
  await expectText(stages(page), /^dev Halted Clusters not recorded .*ope Not started Clusters not recorded$/);
  await expectText(page.getByRole('main'), 'Halted in stage dev. Superseded by revision 3.');
});

test('a first revision that halts is one need, and shows that it is paused too', async () => {
  const simulation = await delivered(5, { widget: { version: 'broken' } });
  await simulation.run('5m');
  await simulation.control('pause');
  const page = await (await serveDashboard(simulation)).open('/');

  await expectText(
    needs(page),
    /^Halted widget.w revision 1 at dev dev-1 broken is not healthy\. Retry No controller /,
  );
  expect(await needs(page).count()).toBe(2);
  await goTo(page, '/changes/widget/w');
  await expectText(page.getByRole('main'), 'Halted Paused Revision 1');
  expect(await statusOf(simulation)).toContain('(broken): Halted, paused');
  const { changes } = await why(simulation.runtime, 'ope-1');
  expect(changes[0].waits.map(({ reason }) => reason)).toEqual(['RolloutHalted', 'RolloutPaused', 'EarlierStage']);
});

test('an expedited rollout says so, a paused stage reads Paused, and a cancelled rollout has just ended', async () => {
  const simulation = await delivered(10, { stages: { dev: { soak: '2m' }, ope: {} } });
  await simulation.edit({ version: '2' });
  await simulation.control('expedite', { reason: 'CVE-2027-1' });
  await simulation.run('2m');
  await simulation.control('pause');
  await simulation.run('8m');
  const page = await (await serveDashboard(simulation)).open('/changes/widget/w');
  await expectText(page.getByRole('main'), /Paused Expedited Revision 2 .* Expedited: CVE-2027-1/);
  await expectText(stages(page), /^dev Paused .* ope Pending/);
  expect(await statusOf(simulation)).toContain('Paused, expedited (CVE-2027-1)');

  await simulation.control('cancel');
  await simulation.run();
  await expectText(stages(page), /^dev Cancelled .* ope Not started/);
  expect(await statusOf(simulation)).toMatch(/\ndev +Cancelled.*\nope +NotStarted/s);
  await goTo(page, '/');
  await expectText(page.locator('.settled-list'), 'just now Cancelled: revision 2');
});

test('a rollback is held by the pause of everything, and has just ended once that is lifted', async () => {
  const simulation = await delivered(11, { stages: { dev: {}, ope: { approval: true } } });
  await simulation.edit({ version: '2' });
  await simulation.run('10m');
  await pauseAll(simulation.runtime, 'incident');
  await simulation.control('rollback');
  await simulation.run();
  const page = await (await serveDashboard(simulation)).open('/');
  await expectText(page.getByRole('main'), /Rollback held by the pause dev 0.1 Paused ope 0.2 Not started/);
  expect(await statusOf(simulation)).toMatch(/RollingBack, held by the pause.*dev-1 +Paused/s);

  await page.getByRole('button', { name: /^Resume/ }).click();
  await page
    .getByRole('dialog')
    .getByRole('button', { name: /^Resume/ })
    .click();
  await page.getByRole('button', { name: 'Pause everything' }).waitFor();
  await simulation.run('1m');
  await expectText(page.locator('.settled-list'), 'just now Rolled back: revision 2');
  await goTo(page, '/changes/widget/w');
  await expectText(stages(page), /^dev Rolled back 1 rolled back .*ope Not started 2 waiting$/);
});

test('a stage that an edit of a variable spares needs no approval, and has its clusters', async () => {
  const simulation = await delivered(20, {
    stages: { dev: {}, ope: { approval: true } },
    widget: { version: '1', variable: 'size' },
  });
  await simulation.control('approve');
  await simulation.run('10m');
  await simulation.apply(simulation.cluster('dev-1', { vars: { size: 'large' } }));
  await simulation.run('10m');
  const page = await (await serveDashboard(simulation)).open('/changes/widget/w?revision=2&stage=ope');

  await expectText(stage(page, 'ope'), /^ope Done 2 clusters, not affected The edit affects no cluster of stage ope/);
  await expectText(page.getByRole('main'), 'This revision affects no cluster of this stage');
});

test('production lacks a revision while its only cluster is switched off, and until its window after that', async () => {
  const { simulation, operator, api, open } = await fleetDashboard({
    clusters: [
      { name: 'dev-1', stage: 'dev', region: 'east' },
      { name: 'ope-1', stage: 'ope', region: 'east', hasWindows: true },
    ],
    exclusionMinute: 600,
  });
  const kill = { cluster: 'ope-1', addon: 'base' };
  await operator.edit('addon/base');
  await simulation.run(minutes(85));
  await operator.edit('addon/base');
  await simulation.run(minutes(10));
  await disableAddon(simulation.runtime, kill);
  await simulation.run(minutes(1));
  expect(simulation.clusters.get('ope-1').state.releases.base).toBeUndefined();

  const page = await open('/changes/addon/base');
  await expectText(page.getByRole('main'), 'Done, but missing on 1 cluster Revision 2');
  await expectText(
    stage(page, 'ope'),
    /^ope Disabled .* Stage ope lacks the revision\. A kill switch keeps revision 2 from ope-1/,
  );
  expect(await seriousFindings(page)).toEqual([]);
  await goTo(page, '/');
  await expectText(needs(page), 'Disabled addon/base revision 2 at ope Stage ope lacks the revision.');
  await goTo(page, '/fleet');
  await expectText(page.getByRole('row').filter({ hasText: 'ope-1' }), /Disabled Not installed$/);
  const now = simulation.clock.now();
  expect(statusText(await api.viewer('GET /status', {}), unpainted, now)).toMatch(
    /Done, but missing on 1 cluster.*\nope +Disabled.*ope-1 +Disabled +- +not installed/s,
  );
  expect(whyText(await why(simulation.runtime, 'ope-1'), unpainted, now)).toContain('in stage ope, not installed');

  await enableAddon(simulation.runtime, kill);
  await simulation.run(minutes(1));
  await goTo(page, '/changes/addon/base');
  await expectText(stage(page, 'ope'), /^ope Behind 1 waiting .*Revision 2 has not yet reached ope-1/);
  await expectText(page.getByRole('table'), /ope-1 Waiting Not installed Waiting for a maintenance window/);

  await simulation.run(hours(1));
  await page.reload();
  await expectText(page.getByRole('main'), /Done Revision 2 .* ope Done 1 done .*passed without testing the revision/);
  expect(simulation.clusters.get('ope-1').state.releases.base.at(-1).chart).toBe('1.2.0');
});
