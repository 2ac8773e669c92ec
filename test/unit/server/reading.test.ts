import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { newDelivery } from '../../../src/model/resources/delivery.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { revokeToken } from '../../../src/operations/tokens/tokens.ts';
import { ApiClient } from '../../../src/server/api/client.ts';
import { ChangeFeed } from '../../../src/server/api/events.ts';
import { resource } from '../../support/cli/workspace.ts';
import { apiOn, simulatedFleets } from '../../support/servers/sluice-api.ts';
import { Simulation } from '../../support/simulation/simulation.ts';

const widget = { kind: 'widget', name: 'w' };

test('what is read from memory keeps up with a rollout that goes wrong, and agrees with the store', async () => {
  const simulation = await simulatedFleets();
  const lists = [];
  const store = new Proxy(simulation.store, {
    get: (own, key) =>
      key === 'list' ? (type) => lists.push(type.kind) && own.list(type) : (own[key]?.bind?.(own) ?? own[key]),
  });
  const { viewer, operator } = await apiOn({ ...simulation.runtime, store });
  lists.length = 0;
  const needs = async () =>
    (await viewer('GET /attention')).items
      .filter(({ need }) => need !== 'NotDriven')
      .map(({ need, stage }) => `${need} ${stage}`);
  const agrees = async () => {
    const expected = JSON.parse(JSON.stringify(await simulation.status()));
    await expect.poll(() => viewer('GET /status')).toEqual({ ...expected, total: 3, status: 200 });
    const [{ stages }] = (await viewer('GET /rollouts')).items;
    for (const [index, { name: stage, clusters }] of expected.rollouts[0].stages.entries()) {
      const counts = {};
      for (const { state } of clusters) counts[state] = (counts[state] ?? 0) + 1;
      expect(stages[index].counts).toEqual(counts);
      const listed = await viewer('GET /changes/:kind/:name/stages/:stage/clusters', { params: { ...widget, stage } });
      expect(listed.items).toMatchObject(clusters);
    }
  };
  await agrees();
  expect(await needs()).toEqual([]);
  await simulation.run('1h');
  await agrees();
  expect(await needs()).toEqual(['AwaitingApproval ope']);

  await simulation.edit({ version: 'broken' });
  await simulation.run('1h');
  await agrees();
  expect(await needs()).toContain('Halted dev');
  const failing = await viewer('GET /clusters', { query: { health: 'Failing' } });
  expect(failing.items.map(({ name }) => name)).toEqual(['dev-1']);

  await operator('POST /changes/:kind/:name/cancel', { params: widget });
  expect((await viewer('GET /rollouts')).items[0].state).toBe('Cancelled');

  await operator('POST /changes/:kind/:name/rollback', { params: widget });
  await simulation.run('1h');
  await agrees();
  expect((await viewer('GET /clusters')).items.map(({ health }) => health)).toEqual(['Healthy', 'Healthy', 'Healthy']);
  expect(lists).toEqual([]);
});

test('a control that was decided on what memory had, and lost to a newer write, is decided again', async () => {
  const simulation = await simulatedFleets();
  await simulation.down('0s');
  let isDeaf = false;
  const watch = (types, listener, signal) =>
    simulation.store.watch(types, (event) => isDeaf || listener(event), signal);
  const store = new Proxy(simulation.store, {
    get: (own, key) => (key === 'watch' ? watch : (own[key]?.bind?.(own) ?? own[key])),
  });
  const { operator } = await apiOn({ ...simulation.runtime, store });
  isDeaf = true;
  await simulation.control('approve');
  expect((await operator('POST /changes/:kind/:name/pause', { params: widget })).status).toBe(200);
  const newest = (await simulation.store.list(rolloutType)).find(({ spec }) => spec.revision === 2);
  expect(newest.spec).toMatchObject({ approved: ['ope'], paused: true });
});

test('pages neither repeat nor miss a cluster while others come and go, and filters narrow them', async () => {
  const names = ['dev-1', 'dev-2', 'ope-1', 'ope-2', 'ope-3'];
  const simulation = await simulatedFleets();
  await simulation.apply(simulation.cluster('dev-2'), simulation.cluster('ope-3'));
  const { viewer } = await apiOn(simulation.runtime);
  const page = (query) => viewer('GET /clusters', { query });
  const namesIn = ({ items }) => items.map(({ name }) => name);
  expect(namesIn(await page({ fleet: 'retail/ope' }))).toEqual(['ope-1']);
  expect(namesIn(await page({ selector: 'stage=ope,!regulated', search: '3' }))).toEqual(['ope-3']);

  const first = await page({ limit: 2 });
  await simulation.store.delete(await simulation.store.get(clusterType, 'dev-1'));
  await expect.poll(async () => (await page({})).total).toBe(4);
  const second = await page({ limit: 2, cursor: first.next });
  const third = await page({ limit: 2, cursor: second.next });
  expect([[first, second, third].flatMap(namesIn), third.next]).toEqual([names, undefined]);
});

test('the timetable puts each cluster within the windows of its policy', async () => {
  const exclusions = [{ name: 'sale', from: '2027-03-01', until: '2027-03-02' }];
  const simulation = await Simulation.of({
    start: '2027-03-01T12:00:00Z',
    resources: [
      resource('Fleet', 'retail', {}),
      resource('MaintenancePolicy', 'nights', { windows: [{}], exclusions }),
    ],
    clusters: [['ope-1', { maintenancePolicy: 'nights' }], 'ope-2'],
    stages: { ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('1h');
  await simulation.edit({ version: '2' });
  await simulation.run('1h');
  const { viewer } = await apiOn(simulation.runtime);
  const { policies, rollouts } = await viewer('GET /timetable', { query: { until: '2027-03-04T00:00:00Z' } });
  expect(policies).toMatchObject([{ name: 'nights', count: 1, exclusions: [{ end: '2027-03-03T00:00:00.000Z' }] }]);
  expect(policies[0].windows.map(({ start }) => start.slice(8, 13))).toEqual(['01T02', '02T02', '03T02']);
  expect(Object.fromEntries(rollouts[0].stages[0].lanes.map(({ policy = 'none', start }) => [policy, start]))).toEqual({
    none: '2027-03-01T13:00:00.000Z',
    nights: '2027-03-03T02:00:00.000Z',
  });
});

test('the event stream says what has changed in one event, beats, and ends with its credential', async () => {
  const simulation = await simulatedFleets();
  await simulation.down('0s');
  const { url, tokens, operator } = await apiOn(simulation.runtime);
  const { body } = await new ApiClient({ url, token: tokens.viewer }).open('GET /events', {});
  const events = [];
  createInterface({ input: Readable.fromWeb(body) })
    .on('line', (line) => line && events.push(JSON.parse(line.replace('data: ', ''))))
    .on('close', () => events.push({ type: 'end' }));
  const until = (type) =>
    expect.poll(() => events.at(-1)?.type === type || simulation.down('1s'), { interval: 5 }).toBe(true);
  await expect.poll(() => events).toMatchObject([{ type: 'reset' }]);

  await operator('POST /changes/:kind/:name/pause', { params: widget });
  for (const cluster of ['dev-1', 'ope-1']) await operator('POST /clusters/:cluster/pause', { params: { cluster } });
  await until('heartbeat');
  expect(events.slice(1, 3)).toMatchObject([
    { type: 'changed', changes: ['widget/w'], clusters: ['dev-1', 'ope-1'] },
    { type: 'heartbeat' },
  ]);
  await revokeToken(simulation.runtime, { name: 'viewer' });
  await until('end');
});

test('a reader that has fallen far behind is told to read again, and not everything that it missed', async () => {
  const simulation = await simulatedFleets();
  await simulation.down('0s');
  const feed = new ChangeFeed(simulation.runtime.kinds);
  const events = feed.follow(simulation.runtime);
  await events.next();
  for (let count = 0; count < 10_000; count++) feed.notify(newDelivery('widget/w', `cluster-${count}`));
  const next = events.next();
  await expect.poll(() => simulation.clock.tick(simulation.clock.now() + 1000)).toBe(true);
  expect((await next).value).toEqual({ type: 'reset', time: expect.any(String) });
});
