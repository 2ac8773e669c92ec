import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Permits } from '../../../src/controller/owners/permits.ts';
import { part, simulateParts } from '../../support/simulation/parts.ts';
import { Fault } from '../../support/simulation/simulation.ts';

const clusters = Array.from({ length: 12 }, (_, index) => `c${String(index).padStart(2, '0')}`);
const switchedOff = { annotations: { 'addons.sluice.dev/enable-mine': 'false' } };

/** Part `mine` has been at version 1 and is at 2 everywhere. */
async function fleetWithMine(options) {
  const fleet = await simulateParts({ clusters, stages: { all: { maxConcurrency: '100%' } }, ...options });
  for (const version of ['1', '2']) {
    await fleet.apply(part('mine', version));
    await fleet.run('1h');
  }
  fleet.takeWrites();
  return fleet;
}

/** From now on, each call of a driver's method for a job that passes `test` waits until the test ends. */
async function holding(fleet, method, test) {
  const driver = await fleet.kind.loadDriver();
  const [real, held] = [driver[method], []];
  let isOpen = false;
  driver[method] = async (request, ...rest) => {
    if (!isOpen && test(request)) await new Promise((release) => held.push(release));
    return real(request, ...rest);
  };
  const open = () => {
    isOpen = true;
    for (const release of held) release();
  };
  onTestFinished(open);
  return held;
}

const soon = (read) => expect.poll(read, { interval: 10, timeout: 30_000 });
const others = (count) => Array.from({ length: count }, (_, index) => part(`other${index}`, '1'));
const isOthers = ({ change }) => change !== 'part/mine';
const writesOfMine = (fleet) => fleet.log.flatMap(({ key, version = 'gone' }) => (/^mine/.test(key) ? version : []));

const requests = {
  'a kill switch': [(fleet) => fleet.apply(fleet.cluster('c11', switchedOff)), ['gone']],
  'a rollback': [(fleet) => fleet.control('rollback', { change: 'part/mine' }), clusters.map(() => '1')],
};

test.for(Object.keys(requests))('%s waits for no action of another change, however long that takes', async (name) => {
  const [request, writes] = requests[name];
  const fleet = await fleetWithMine();
  const actions = await holding(fleet, 'act', isOthers);
  await fleet.apply(...others(2));
  await soon(() => actions.length).toBe(4);
  await request(fleet);
  await soon(() => writesOfMine(fleet)).toEqual(writes);
  expect(actions).toHaveLength(4);
});

test.for(Object.keys(requests))('%s waits for no worker, though all look at clusters that are silent', async (name) => {
  const [request, writes] = requests[name];
  const fleet = await fleetWithMine();
  await fleet.apply(...others(12));
  await fleet.run('1h');
  const looks = await holding(fleet, 'observe', isOthers);
  await fleet.apply(...clusters.map((each) => fleet.cluster(each, { labels: { touched: 'yes' } })));
  await soon(() => looks.length).toBe(4 + 128);
  await request(fleet);
  await soon(() => writesOfMine(fleet)).toEqual(writes);
});

test('other changes stand back for the first two seconds of a kill switch, and no longer', async () => {
  const fleet = await fleetWithMine({ clusters: ['c00', 'c11'] });
  const withdrawals = await holding(fleet, 'act', (request) => !isOthers(request));
  await fleet.apply(fleet.cluster('c11', switchedOff));
  await soon(() => withdrawals.length).toBe(1);
  const began = fleet.clock.now();
  const times = [];
  fleet.hooks.acting = (_, perform) => {
    times.push(fleet.clock.now() - began);
    return perform();
  };
  await fleet.apply(...others(1));
  // The simulation does no I/O, so these turns of the event loop are enough for a whole rollout.
  for (let turn = 0; turn < 200; turn++) await setImmediate();
  while (fleet.clock.tick(began + 2000));
  await soon(() => times).toEqual([2000, 2000]);
});

test('the rollback of a cluster that has failed waits for no action of another change', async () => {
  const fleet = await fleetWithMine({ clusters: ['c00', 'c01'] });
  await fleet.apply(part('mine', 'broken'));
  await fleet.run();
  const actions = await holding(fleet, 'act', isOthers);
  await fleet.apply(...others(4));
  await soon(() => actions.length).toBe(4);
  const end = fleet.clock.now() + 60_000;
  while (fleet.clock.tick(end));
  await soon(() => writesOfMine(fleet)).toEqual(['broken', 'broken', '2', '2']);
});

test('urgent jobs get every permit that comes free, before the jobs that have waited longer', () => {
  const woken = [];
  const permits = new Permits(2, (key) => woken.push(key));
  const take = (key) => permits.tryTake(key, { isUrgent: key.startsWith('urgent') });
  const keys = ['a', 'b', 'c', 'urgent1', 'urgent2', 'urgent3'];
  expect(keys.filter(take)).toEqual(['a', 'b', 'urgent1']);
  for (const key of ['a', 'b', 'urgent1']) permits.release(key);
  expect([take('newcomer'), woken]).toEqual([false, ['urgent2', 'urgent3']]);
  permits.release('urgent2');
  expect(woken.at(-1)).toBe('c');
});

test.for(Object.keys(requests))('%s ends a backoff, and backs off itself if it fails too', async (name) => {
  const [request] = requests[name];
  const fleet = await fleetWithMine({ clusters: ['c11'] });
  const tries = [];
  fleet.hooks.acting = async ({ target }) => {
    tries.push(target.intent);
    throw new Fault();
  };
  fleet.parts.get('mine/c11').version = 'drifted';
  await fleet.apply(fleet.cluster('c11', { labels: { touched: 'yes' } }));
  await fleet.run('5m');
  expect(tries.splice(0).length).toBeGreaterThan(5);
  await request(fleet);
  await fleet.run();
  expect(tries).toEqual([name === 'a rollback' ? 'Restore' : 'Withdraw']);
  await fleet.run('1s');
  expect(tries).toHaveLength(2);
});

test.for(Object.keys(requests))('%s has an unreachable cluster probed at once', async (name) => {
  const [request, [write]] = requests[name];
  const fleet = await fleetWithMine({ clusters: ['c11'] });
  let answers = false;
  fleet.kind.probe = async ({ name }) => (answers ? `uid-${name}` : Promise.reject(new Error(`no ${Math.random()}`)));
  await fleet.down('1m');
  await fleet.run('5m');
  answers = true;
  await request(fleet);
  await fleet.run();
  expect(writesOfMine(fleet)).toEqual([write]);
});
