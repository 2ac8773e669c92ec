import { expect, test } from 'vitest';
import { expectText, seriousFindings } from '../../support/dashboard/browser.ts';
import { serveDashboard, simulationSince } from '../../support/dashboard/simulated-dashboard.ts';

const long = 'dev-europe-west-payments-checkout-blue-1';

/** Revision 1 is delivered five hours ago, and revision 2 fails on the cluster `long` two hours later. */
async function badNight(others = 1) {
  const simulation = await simulationSince(5, {
    clusters: [long, ...Array.from({ length: others }, (_, index) => `ope-${index + 1}`)],
    stages: { dev: {}, ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('2h');
  await simulation.down('0s');
  await simulation.edit({ version: 'broken' });
  await simulation.run('150m');
  await simulation.down('0s');
  await simulation.control('skip', { cluster: 'ope-1', reason: 'Its network is being rebuilt.' });
  return serveDashboard(simulation);
}

const rowsOf = (page) => page.locator('tbody').getByRole('row');
const linkOf = (page, name) => page.getByRole('main').getByRole('link', { name, exact: true });

test("a cluster's page leads to its whole log, whose filters combine and stay in the URL", async () => {
  const page = await (await badNight()).open(`/clusters/${long}`);
  await expectText(page.getByRole('region', { name: 'Recent activity' }), /Rollout halted .* widget.w · revision 2/);
  await linkOf(page, 'Audit log').click();
  await expectText(rowsOf(page), /Rollout halted .* Cluster failed .* Cluster done .* Cluster started .* Created/);
  await expectText(page.getByRole('main'), `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`);
  expect(await seriousFindings(page)).toEqual([]);

  await linkOf(page, 'Clear the filters').click();
  await expectText(rowsOf(page), /^(?!.*Cluster (started|done)).*Skipped .* Rollout halted .* Rollout done/);
  expect(await page.getByLabel('Cluster', { exact: true }).inputValue()).toBe('');

  await page.getByLabel('Change').fill('widget/w');
  await page.getByLabel('Actor').fill('tester');
  const local = (hoursAgo) =>
    new Date(Date.now() - hoursAgo * 3_600_000).toLocaleString('sv').slice(0, 16).replace(' ', 'T');
  const from = local(4);
  await page.getByLabel('From').fill(from);
  await page.getByLabel('To', { exact: true }).fill(local(2));
  await page.getByRole('button', { name: 'Filter' }).click();
  await page.reload();
  await expect.poll(() => page.locator('tbody .action').allInnerTexts()).toEqual(['Revision opened', 'Configured']);
  expect(await page.getByLabel('From').inputValue()).toBe(from);
  await linkOf(page, 'Last hour').click();
  await expect.poll(() => page.locator('tbody .action').allInnerTexts()).toEqual(['Skipped']);
});

test('Newer goes back by one page', async () => {
  const page = await (await badNight(30)).open('/audit');
  await linkOf(page, 'Every step').click();
  await linkOf(page, 'Older').waitFor();
  const pages = [await rowsOf(page).allInnerTexts()];
  const turn = async (name) => {
    const before = await rowsOf(page).allInnerTexts();
    await linkOf(page, name).click();
    await expect
      .poll(() => rowsOf(page).allInnerTexts())
      .toSatisfy((rows) => rows.length > 0 && `${rows}` !== `${before}`);
    pages.push(await rowsOf(page).allInnerTexts());
  };
  for (const name of ['Older', 'Older', 'Newer', 'Newer']) await turn(name);
  expect(pages.slice(3)).toEqual([pages[1], pages[0]]);
  expect(await linkOf(page, 'Newer').count()).toBe(0);
});

test.for([390, 1280])('at %i px no name or cause is cut off or off screen', async (width) => {
  const page = await (await badNight()).open('/audit');
  await page.setViewportSize({ width, height: 850 });
  await expectText(rowsOf(page), `${long} broken is not healthy`);
  const hidden = await page
    .locator('main td, main input')
    .evaluateAll((cells) =>
      cells
        .filter((cell) => cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth)
        .map((cell) => cell.outerHTML),
    );
  expect(hidden).toEqual([]);
  expect(await seriousFindings(page)).toEqual([]);
});
