import { expect, test } from 'vitest';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { resource } from '../../support/cli/workspace.ts';
import { expectText, goTo, seriousFindings } from '../../support/dashboard/browser.ts';
import { serveDashboard, simulationSince } from '../../support/dashboard/simulated-dashboard.ts';

const longName = (stage, suffix) => `${stage}-payments-europe-west4-pci-22x8d-${suffix}`;
const cause = `broken because the container could not reach its database, and then gave up ${'again and '.repeat(8)}for good`;

/** Returns each text that contains `part` and is not wholly to be seen across the screen without scrolling sideways. */
const cutOff = (page, part) =>
  page.evaluate((wanted) => {
    const walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    const found = texts.filter(
      ({ data, parentElement }) => data.includes(wanted) && !parentElement.closest('.visually-hidden'),
    );
    const isClipped = (text) => {
      const range = document.createRange();
      range.selectNodeContents(text);
      const { left, right, bottom } = range.getBoundingClientRect();
      for (let parent = text.parentElement; parent; parent = parent.parentElement) {
        const [box, { overflowX, overflowY }] = [parent.getBoundingClientRect(), getComputedStyle(parent)];
        if (overflowX !== 'visible' && (left < box.left - 1 || right > box.right + 1)) return true;
        if (overflowY === 'hidden' && bottom > box.bottom + 1) return true;
      }
      return right > innerWidth;
    };
    return found.length === 0
      ? ['it is not on the page']
      : found.filter(isClipped).map(({ parentElement }) => parentElement.outerHTML);
  }, part);

test('long names and the cause of a failure are whole on a phone and at 1280 px', async () => {
  const [policy, failed] = [longName('nights', 'a'), longName('dev', '001')];
  const simulation = await simulationSince(0.5, {
    resources: [resource('MaintenancePolicy', policy, {})],
    clusters: [failed, longName('dev', '002'), [longName('ope', '001'), { maintenancePolicy: policy }]],
    stages: { dev: {}, ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('10m');
  await simulation.edit({ version: cause });
  await simulation.run('10m');
  const page = await (await serveDashboard(simulation)).open('/');
  const texts = {
    '/': [failed, 'for good is not healthy'],
    '/fleet': [failed],
    '/changes/widget/w': [failed, 'for good is not healthy'],
    [`/clusters/${failed}`]: [failed, 'for good is not healthy'],
    '/timetable': [policy, 'open now'],
    '/audit': [failed, 'for good is not healthy'],
  };
  for (const [path, parts] of Object.entries(texts)) {
    await goTo(page, path);
    for (const part of parts) await expectText(page.getByRole('main'), part);
    for (const width of [1280, 390]) {
      await page.setViewportSize({ width, height: 800 });
      for (const part of parts)
        await expect.poll(() => cutOff(page, part), { message: `${path} at ${width} px`, timeout: 10_000 }).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBeLessThanOrEqual(width);
    }
    expect(await seriousFindings(page)).toEqual([]);
  }
});

test('the x between two digits is drawn as an x', async () => {
  const simulation = await simulationSince(0, { clusters: ['dev-22x8d'], stages: { dev: {} } });
  const page = await (await serveDashboard(simulation)).open('/clusters/dev-22x8d');
  const heading = page.getByRole('heading', { name: 'dev-22x8d' });
  await heading.waitFor();
  await page.evaluate(() => document.fonts.ready);
  const drawnWith = async (features) => {
    await heading.evaluate((each, value) => each.style.setProperty('font-feature-settings', value), features);
    return (await heading.screenshot()).toString('base64');
  };
  const usual = await drawnWith('normal');
  expect(await drawnWith('"calt" 0')).toBe(usual);
  expect(await drawnWith('"calt" 1')).not.toBe(usual);
});

async function fleetOf(count) {
  const simulation = await simulationSince(0, { clusters: [], stages: { all: {} } });
  await simulation.down('0s');
  simulation.referee.stop();
  for (let index = 0; index < count; index++) {
    const name = `shop-${String(index).padStart(3, '0')}`;
    const labels = index === 7 ? { pci: 'yes' } : {};
    await simulation.store.create(
      clusterType,
      resource('Cluster', name, { connection: { context: name } }, { labels }),
    );
  }
  return { simulation, ...(await serveDashboard(simulation)) };
}

test('Back returns to the place in a list and on a page, and a link starts at the top', async () => {
  const page = await (await fleetOf(400)).open('/fleet');
  await page.setViewportSize({ width: 390, height: 420 });
  const list = page.getByRole('region', { name: 'Changes by cluster' });
  await expectText(list, 'shop-000');
  await list.evaluate((each) => each.scrollTo(0, each.scrollHeight * 0.625));
  const link = page.getByRole('link', { name: 'shop-252' });
  await link.waitFor();
  await page.evaluate(() => scrollTo(0, 150));
  const place = () => link.evaluate((each) => [scrollY, Math.round(each.getBoundingClientRect().top)]);
  await link.hover();
  const [pageTop, linkTop] = await place();
  expect(pageTop).toBeGreaterThan(0);

  await link.click();
  await expectText(page.getByRole('heading', { level: 1 }), 'shop-252');
  await page.goBack();
  await expect.poll(place).toEqual([pageTop, expect.toSatisfy((top) => Math.abs(top - linkTop) < 40)]);

  await link.click();
  await page.getByRole('navigation').getByRole('link', { name: 'Fleet' }).click();
  await expectText(list, 'shop-000');
});

test('a word finds the clusters that have it as a label', async () => {
  const page = await (await fleetOf(10)).open('/fleet');
  await page.getByRole('searchbox').fill('pci');
  await expectText(page.getByRole('main'), /\b1 cluster .* shop-007$/);
  await page.getByRole('searchbox').fill('!pci');
  await expectText(page.getByRole('main'), /\b9 clusters/);
});

test('a mistyped path gives a page that leads on, with the status 404', async () => {
  const { open, url } = await fleetOf(1);
  const page = await open('/flete/shop');
  await expectText(page.getByRole('main'), 'There is no page at this address');
  await page.getByRole('link', { name: 'the fleet' }).click();
  await expectText(page.getByRole('table'), 'shop-000');
  const answerTo = async (path, accept) => {
    const { status, headers } = await fetch(url + path, { headers: { accept } });
    return [status, headers.get('content-type').split(';')[0], headers.has('content-security-policy')];
  };
  expect(await answerTo('/flete', 'text/html')).toEqual([404, 'text/html', true]);
  expect(await answerTo('/flete', '*/*')).toEqual([404, 'application/json', true]);
  expect(await answerTo('/api/v1/flete', 'text/html')).toEqual([404, 'application/json', false]);
});

test('the page of a cluster or a change that is deleted says so, and offers no control', async () => {
  const simulation = await simulationSince(0.25, {
    clusters: ['dev-1', 'dev-2'],
    stages: { dev: {} },
    widget: { version: '1' },
  });
  await simulation.run('5m');
  const { open } = await serveDashboard(simulation);
  const [ofCluster, ofChange] = [await open('/clusters/dev-1'), await open('/changes/widget/w')];
  await ofCluster.getByRole('button', { name: 'Pause dev-1' }).waitFor();
  await expectText(ofChange.getByRole('table'), 'dev-1');

  await simulation.delete('cluster', 'dev-1');
  await expectText(ofCluster.getByRole('main'), /^dev-1 This cluster is gone/);
  expect(await ofCluster.getByRole('main').getByRole('button').count()).toBe(0);

  await simulation.delete('widget', 'w');
  await simulation.run('5m');
  await expectText(ofChange.getByRole('main'), /^widget.w Not found/);
});
