import { expect, test } from 'vitest';
import { expectText, seriousFindings } from '../../support/dashboard/browser.ts';
import { serveDashboard, simulationSince } from '../../support/dashboard/simulated-dashboard.ts';
import { secret } from '../../support/simulation/simulation.ts';

const changesOn = (page) => page.getByRole('region', { name: /^What revision \d+ changes$/ });

test('a fix is compared with what production has, and on request with the revision that it fixes', async () => {
  const simulation = await simulationSince(1, {
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('10m');
  await simulation.edit({ version: 'broken' });
  await simulation.run('10m');
  await simulation.edit({ version: '<b>2</b>' });
  const { open, viewer } = await serveDashboard(simulation);

  const page = await open('/changes/widget/w', 'viewer');
  await expectText(changesOn(page), /From revision 1 \(1\) to revision 3 .* version was 1 becomes <b>2<.b>/);
  expect(await seriousFindings(page)).toEqual([]);
  await page.getByRole('link', { name: 'Compare with revision 2' }).click();
  await expectText(changesOn(page), /From revision 2 .* version was broken becomes <b>2<.b>/);
  await page.getByRole('link', { name: 'Revision 1', exact: true }).click();
  await expectText(changesOn(page), /Revision 1, with no earlier one to replace .* version becomes 1/);

  const ask = (revision, query) =>
    viewer('GET /changes/:kind/:name/revisions/:revision', { params: { kind: 'widget', name: 'w', revision }, query });
  expect(await ask(9)).toMatchObject({
    status: 404,
    message: 'widget/w has no revision 9; the stored revisions are 1, 2, 3',
  });
  expect(await ask(3, { stage: 'op' })).toMatchObject({ status: 404, message: expect.stringContaining('"ope"') });
});

test('each stage is compared with the revision that it has, which is none that was rolled back', async () => {
  const simulation = await simulationSince(1, {
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: { approval: true } },
    widget: { version: '1' },
  });
  await simulation.control('approve');
  for (const version of ['2', '3', '4']) {
    await simulation.run('10m');
    if (version === '4') await simulation.control('rollback');
    await simulation.edit({ version });
  }
  const { viewer } = await serveDashboard(simulation);
  const params = { kind: 'widget', name: 'w', revision: 4 };
  const baseOf = async (stage) =>
    (await viewer('GET /changes/:kind/:name/revisions/:revision', { params, query: { stage } })).from.revision;
  expect([await baseOf('dev'), await baseOf('ope'), await baseOf()]).toEqual([2, 1, 1]);
});

test('the rollout of an edited Secret names it, and does not show it', async () => {
  const simulation = await simulationSince(1, {
    resources: [secret('token', 'hunter2')],
    clusters: ['dev-1'],
    stages: { dev: {} },
    widget: { version: '1', secrets: [{ name: 'token' }] },
  });
  await simulation.run('10m');
  await simulation.apply(secret('token', 'hunter3'));
  await simulation.run('10m');
  const page = await (await serveDashboard(simulation)).open('/changes/widget/w?revision=2');
  await expectText(changesOn(page), 'It delivers a new value of secret token/value.');
  expect(await page.content()).not.toContain('hunter');
});
