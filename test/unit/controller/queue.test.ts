import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { WorkQueue } from '../../../src/controller/runtime/work-queue.ts';
import { Conflict } from '../../../src/store/contract.ts';
import { VirtualClock } from '../../support/simulation/clock.ts';

function queueOf(handle, options) {
  const clock = new VirtualClock('1970-01-01T00:00:00Z');
  const queue = new WorkQueue({
    clock,
    concurrency: 2,
    handle: async (key) => handle(key, clock),
    onError() {},
    onIdle() {},
    ...options,
  });
  const run = async (until) => {
    do while (!queue.idle) await nextTurn();
    while (clock.tick(until));
  };
  queue.start();
  return { queue, run };
}

test('keys merge while they wait, and one added while it runs is handled once more, afterwards', async () => {
  const log = [];
  const { queue, run } = queueOf(async (key) => {
    if (log.push(`start ${key}`) === 1) for (const again of ['a', 'a']) queue.add(again);
    await nextTurn();
    log.push(`end ${key}`);
  });
  for (const key of ['a', 'a', 'a']) queue.add(key);
  await run(0);
  expect(log).toEqual(['start a', 'end a', 'start a', 'end a']);
});

test('a key that fails is tried at growing intervals, however often it is added', async () => {
  const times = [];
  const { queue, run } = queueOf((key, clock) => {
    times.push(clock.now());
    queue.add(key);
    throw new Error('no');
  });
  queue.add('a');
  await run(10_000);
  expect(times).toEqual([0, 500, 1500, 3500, 7500]);
});

test('a conflict is tried again at once, and one that lasts at growing intervals, and is then reported', async () => {
  const [times, errors] = [[], []];
  const handle = (_, clock) => {
    if (times.push(clock.now()) < 100) throw new Conflict('it has changed');
  };
  const { queue, run } = queueOf(handle, { onError: (_, error) => errors.push(error) });
  queue.add('a');
  await run(100);
  expect([times, errors]).toEqual([[0, 0, 0, 0, 10, 30, 70], []]);
  await run(60_000);
  expect(times.length).toBeLessThan(20);
  expect(errors).not.toEqual([]);
});

test('an urgent key is handled before those that have waited longer', async () => {
  const log = [];
  const urgent = new Set();
  const { queue, run } = queueOf((key) => void log.push(key), { urgencyOf: (key) => urgent.has(key) && 'Rollback' });
  for (const key of 'abcdef') queue.add(key);
  urgent.add('e');
  queue.add('e');
  await run(0);
  expect(log.join('')).toBe('eabcdf');
});
