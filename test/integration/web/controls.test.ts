import { expect, test } from 'vitest';
import { pauseCluster } from '../../../src/operations/controls/cluster.ts';
import { expectText, goTo, seriousFindings, visit } from '../../support/dashboard/browser.ts';
import { serveDashboard, simulationSince } from '../../support/dashboard/simulated-dashboard.ts';
import { fleetAwaitingApproval } from '../../support/simulation/fleet/awaiting-approval.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { apiOnFleet } from '../../support/simulation/fleet/served.ts';
import { fleetOutsideWindow } from '../../support/simulation/fleet/switched-off.ts';

const button = (within, name) => within.getByRole('button', { name, exact: true });

async function openOn(simulation, path) {
  const { url, tokens } = await apiOnFleet(simulation);
  return visit(`${url}${path}#token=${tokens.operator}`);
}

async function confirm(page, label, reason = '') {
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Reason').fill(reason);
  await button(dialog, label).click();
  await dialog.waitFor({ state: 'detached' });
}

const reasonsOf = async ({ store }, action) =>
  (await store.audit.list({ limit: 1000 })).filter((event) => event.action === action).map(({ reason }) => reason);

/** Revision 2 has gone to dev, where the clusters in `away` do not answer. Only that revision selects dev-new. */
async function secondRevision({ version = '2', away = [] } = {}) {
  const simulation = await simulationSince(0.5, {
    clusters: [['dev-1', { labels: { old: 'yes' } }], 'dev-new', ['ope-1', { labels: { old: 'yes' } }]],
    stages: { dev: { soak: '10m' }, ope: { approval: true } },
    widget: { version: '1', clusterSelector: { matchLabels: { old: 'yes' } } },
  });
  await simulation.control('approve');
  await simulation.run('15m');
  for (const name of away) simulation.clusters.get(name).change({ reachable: false });
  await simulation.edit({ version, clusterSelector: {} });
  await simulation.run('15m');
  return { simulation, ...(await serveDashboard(simulation)) };
}

test('Retry, Pause and Resume ask first and record a reason, and Roll back names each target', async () => {
  const { simulation, open } = await secondRevision({ version: 'broken' });
  const page = await open('/changes/widget/w');
  const dialog = page.getByRole('dialog');
  await button(page, 'Roll back widget/w').click();
  await expectText(
    dialog,
    /1 cluster cannot go back.* Cannot go back.* 1 cluster: dev-new Stays on revision 1 \(1\). 2 clusters: dev-1, ope-1/,
  );
  expect(await dialog.innerText()).not.toContain('had before');
  expect(await seriousFindings(page)).toEqual([]);
  await page.keyboard.press('Escape');
  await expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe('Roll back widget/w');

  for (const [label, action, preview] of [
    ['Retry', 'Retried', 'Revision 2 is tried again, unchanged, on dev-1, dev-new.'],
    ['Pause', 'Paused', 'No more clusters start'],
    ['Resume', 'Resumed', 'continues where it stopped'],
  ]) {
    await button(page, `${label} widget/w`).click();
    await expectText(dialog, preview);
    expect(await reasonsOf(simulation, action)).toEqual([]);
    await confirm(page, label, `because of ${label}`);
    expect(await reasonsOf(simulation, action)).toEqual([`because of ${label}`]);
  }
});

test('Skip is offered wherever an unreachable cluster is named, and warns that the stage stays blocked', async () => {
  const { simulation, open } = await secondRevision({ away: ['dev-1', 'dev-new'] });
  const page = await open('/');
  const skip = (within, cluster) => button(within, `Skip ${cluster} for widget/w`);
  for (const need of ['Blocked', '2 clusters'])
    await skip(page.getByRole('listitem').filter({ hasText: need }), 'dev-1')
      .first()
      .waitFor();
  expect(await skip(page, 'dev-1').count()).toBe(2);
  await skip(page, 'dev-1').first().click();
  await expectText(
    page.getByRole('dialog'),
    'Stage dev stays blocked by other clusters that are unreachable or paused: dev-new.',
  );
  await confirm(page, 'Skip', 'site is flooded');
  expect(await reasonsOf(simulation, 'Skipped')).toEqual(['site is flooded']);

  for (const path of ['/changes/widget/w', '/clusters/dev-new']) {
    await goTo(page, path);
    await skip(page, 'dev-new').click();
    await expectText(page.getByRole('dialog'), 'Stage dev stays blocked: all of its clusters are then skipped');
  }
});

test('a control that the server is slow to answer is sent once, cannot be called off, and shows its result', async () => {
  const { simulation, open } = await secondRevision();
  const page = await open('/');
  const dialog = page.getByRole('dialog');
  const held = [];
  await page.route('**/approve', (route) =>
    route.request().postDataJSON().dryRun ? route.continue() : held.push(route),
  );
  await button(page, 'Approve widget/w ope').click();
  await expectText(dialog, 'dev Done 2 of 2 clusters done. Soaked for 10m.');
  await button(dialog, 'Approve').dblclick();
  await expectText(dialog.getByRole('alert'), 'Sent The server has yet to answer');
  for (const key of ['Enter', 'Escape', 'Escape']) await page.keyboard.press(key);
  expect(await dialog.getByRole('button').allInnerTexts()).toEqual(['Close', 'Approve']);
  await button(dialog, 'Close').click();
  await expectText(page.getByRole('status'), 'Approve widget/w ope: Sent.');

  expect(held).toHaveLength(1);
  await held[0].continue();
  await expectText(page.getByRole('status'), 'widget/w: Approved for stage ope.');
  expect(await reasonsOf(simulation, 'Approved')).toHaveLength(2);
  await button(page, 'Approve widget/w ope').waitFor({ state: 'detached' });
  await expect.poll(() => page.evaluate(() => document.activeElement.closest('main') !== null)).toBe(true);
});

test('a refusal is shown without its advice on flags, even after its dialog was closed', async () => {
  const { simulation, open } = await secondRevision();
  const page = await open('/changes/widget/w');
  const held = [];
  await page.route('**/rollback', (route) =>
    route.request().postDataJSON().dryRun ? route.continue() : held.push(route),
  );
  await button(page, 'Roll back widget/w').click();
  await button(page.getByRole('dialog'), 'Roll back').click();
  await button(page.getByRole('dialog'), 'Close').click();
  await simulation.edit({ version: '3' });
  await expect.poll(() => held).toHaveLength(1);
  await held[0].continue();
  await expectText(page.getByRole('status'), /Roll back widget.w: widget.w is at revision 3, not 2 Dismiss$/);
});

test('several revisions are approved at once, each as it was shown', async () => {
  const { simulation, operator, inProduction } = await fleetAwaitingApproval();
  const page = await openOn(simulation, '/');
  const dialog = page.getByRole('dialog');
  await button(page, 'Approve several').click();
  await expectText(
    dialog,
    /addon.app revision 1 at ope .* Gates passed: probe. addon.base revision 1 at ope .* Soaked for 6m/,
  );
  expect(await seriousFindings(page)).toEqual([]);
  await page.setViewportSize({ width: 390, height: 420 });
  expect(await dialog.getByRole('region').evaluate((each) => each.scrollHeight > each.clientHeight)).toBe(true);
  const { y, height } = await button(dialog, 'Approve').boundingBox();
  expect(y + height).toBeLessThan(420);
  await operator.edit('addon/base');
  await button(dialog, 'Approve').click();
  await expectText(dialog.getByRole('alert'), 'nothing was approved: addon/base is at revision 2, not 1');
  expect(await inProduction()).toEqual([undefined, undefined]);

  await dialog.getByLabel('addon/base revision 1').uncheck();
  await confirm(page, 'Approve', 'weekly');
  await expectText(page.getByRole('status'), 'addon/app: Approved for stage ope.');
  expect(await inProduction()).toEqual(['1.1.0', undefined]);
});

test("the switches name the time of an addon's return in the viewer's zone, and it can be restored now", async () => {
  const { simulation, installed } = await fleetOutsideWindow();
  const page = await openOn(simulation, '/');
  await (await page.context().newCDPSession(page)).send('Emulation.setTimezoneOverride', {
    timezoneId: 'Europe/Paris',
  });
  await goTo(page, '/clusters/ope');
  const dialog = page.getByRole('dialog');
  const switchTo = async (label) => {
    await button(page, `${label} addon/base`).click();
    await expectText(dialog, /waits for the next maintenance window, at Mon,? 1 Mar 2027, 05:00 CET/);
  };
  for (const label of ['Disable', 'Enable']) {
    await switchTo(label);
    await confirm(page, label, 'noisy');
    expect(await page.getByRole('status').innerText()).not.toMatch(/sluice |--|\dZ/);
    await simulation.run(minutes(1));
    expect(installed()).toBeUndefined();
  }
  await button(page, 'Restore now addon/base').click();
  await expectText(dialog, 'addon/base returns now outside a maintenance window, with revision 1 (1.1.0).');
  await button(dialog, 'Restore now').click();
  expect(await dialog.locator('input:invalid').count()).toBe(1);
  await confirm(page, 'Restore now', 'outage');
  await simulation.run(minutes(2));
  expect(installed()).toBe('1.1.0');

  await page.reload();
  await switchTo('Disable');
  await confirm(page, 'Disable');
  await simulation.run(minutes(1));
  await pauseCluster(simulation.runtime, { cluster: 'ope' });
  await switchTo('Enable');
  await dialog.getByLabel('Restore it now').check();
  await expectText(
    dialog,
    /\(1.1.0\). Warning: The cluster is paused, so the switch waits until it is resumed. Reason, for the audit log Restore/,
  );
  await confirm(page, 'Enable', 'second outage');
  expect(await reasonsOf(simulation, 'AddonEnabled')).toEqual([
    'noisy',
    expect.stringMatching(/now.* outage$/),
    expect.stringMatching(/now.* second outage$/),
  ]);
});
