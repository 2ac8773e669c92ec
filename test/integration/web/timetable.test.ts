import { expect, test } from 'vitest';
import { listOpenings } from '../../../src/operations/windows/windows.ts';
import { resource } from '../../support/cli/workspace.ts';
import { expectText, seriousFindings } from '../../support/dashboard/browser.ts';
import { serveDashboard, simulationSince } from '../../support/dashboard/simulated-dashboard.ts';

const hour = 3_600_000;
const thisHour = Math.floor(Date.now() / hour) * hour;
const inHours = (count) => new Date(thisHour + count * hour).toISOString();
/** Returns a daily window of four hours, whose next one opens in `count` hours. */
const windowIn = (count) => ({ start: inHours(count).slice(11, 16), duration: '4h' });
const exclusion = (name, from, until) => ({ name, from: inHours(from), until: inHours(until) });

/** Serves a fleet whose one cluster has revision 1, and waits with revision 2. */
async function waitingUnder(policy) {
  const simulation = await simulationSince(30, {
    resources: [resource('MaintenancePolicy', 'nights', policy)],
    clusters: [['ope-1', { maintenancePolicy: 'nights' }]],
    stages: { ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('30h');
  await simulation.edit({ version: '2' });
  await simulation.run();
  return { simulation, ...(await serveDashboard(simulation)) };
}

const policyRowOf = (page) => page.getByRole('row').filter({ hasText: 'UTC' });

test.each([
  ['an exclusion over the next window', [exclusion('sales', 5, 40)], 54, /next opens/],
  [
    'two exclusions in a row',
    [exclusion('sales', -2, 20), exclusion('audit', 20, 56)],
    56,
    /in exclusion sales, next opens/,
  ],
  ['no exclusion', [], 6, /next opens/],
])(
  'with %s, the next opening is that of sluice windows, wherever the chart is',
  async (_, exclusions, opensIn, text) => {
    const { simulation, open } = await waitingUnder({ windows: [windowIn(6)], exclusions });
    const { items } = await listOpenings(simulation.runtime, { policy: 'nights' }, 1);
    expect(items[0].start).toBe(inHours(opensIn));

    const page = await open('/timetable?span=week');
    for (const _ of [0, 1, 2]) {
      await expectText(policyRowOf(page), text);
      expect(await policyRowOf(page).locator('time').getAttribute('datetime')).toBe(items[0].start);
      const boxesOf = (mark) =>
        policyRowOf(page)
          .locator(`.mark-${mark}`)
          .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
      const [windows, frozen] = await Promise.all(['window', 'exclusion'].map(boxesOf));
      expect(windows.length).toBeGreaterThan(2);
      expect(
        windows.filter((each) => frozen.some(({ left, right }) => each.left < right - 1 && each.right > left + 1)),
      ).toEqual([]);
      await Promise.all([page.waitForResponse(/api\/.*timetable/), page.getByRole('link', { name: 'Later' }).click()]);
    }
  },
);

test("during an exclusion and within the window's hours, the cluster waits for the exclusion", async () => {
  const { open, viewer } = await waitingUnder({ windows: [windowIn(23)], exclusions: [exclusion('sales', -2, 36)] });
  const { changes } = await viewer('GET /clusters/:cluster/why', { params: { cluster: 'ope-1' } });
  expect(changes[0].waits).toEqual([
    { reason: 'InExclusion', message: expect.stringContaining('exclusion sales'), until: inHours(47) },
  ]);
  await expectText(
    (await open('/clusters/ope-1')).getByRole('listitem', { name: 'widget/w' }),
    'Waiting for exclusion sales to end',
  );
});

test('before an exclusion that covers the next window, the wait names it', async () => {
  const { viewer } = await waitingUnder({ windows: [windowIn(6)], exclusions: [exclusion('sales', 5, 40)] });
  const { changes } = await viewer('GET /clusters/:cluster/why', { params: { cluster: 'ope-1' } });
  expect(changes[0].waits).toEqual([
    {
      reason: 'OutsideWindow',
      message: expect.stringContaining('The next one starts during exclusion sales.'),
      until: inHours(54),
    },
  ]);
});

test('the timetable draws work inside the first window after an exclusion', async () => {
  const { open } = await waitingUnder({ windows: [{}], exclusions: [exclusion('sales', -1, 48)] });
  const page = await open('/timetable');
  const lane = page.getByRole('row').filter({ hasText: 'nights × 1' });
  await expectText(lane, 'starts about');
  const spansOf = (mark) =>
    lane.locator(`.mark-${mark}`).evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
  const [[work], [sales], windows] = await Promise.all(['forecast', 'exclusion', 'window'].map(spansOf));
  const opening = windows.find(({ right }) => right > sales.right);
  expect(work.left).toBeCloseTo(Math.max(opening.left, sales.right), 0);
  await expectText(page.getByRole('table'), /nights UTC sales in exclusion sales, next opens/);
  expect(await seriousFindings(page)).toEqual([]);
});
