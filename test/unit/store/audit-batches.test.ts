import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { batchOf, isBatched, maxBatchEvents } from '../../../src/store/kubernetes/audit/batch.ts';
import { BatchWriter, batchDelayMs, maxWaitingEvents } from '../../../src/store/kubernetes/audit/batch-writer.ts';
import { VirtualClock } from '../../support/simulation/clock.ts';

const step = { time: '2027-03-01T00:00:00.000Z', actor: 'sluice', action: 'ClusterDone', object: 'addon/web' };
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** Returns a writer, and the serial numbers in each write that it has tried. */
function writerOnHub() {
  const clock = new VirtualClock();
  const hub = { writes: [], isDown: false };
  const writer = new BatchWriter(clock, async (events) => {
    hub.writes.push(events.map(({ serial }) => serial));
    await nextTurn();
    if (hub.isDown) throw new Error('the hub is down');
  });
  async function wait(ms) {
    const end = clock.now() + ms;
    while (clock.tick(end)) for (const _ of range(3)) await nextTurn();
  }
  return { hub, writer, wait, add: (serial) => writer.add({ ...step, serial }) };
}

test.for([
  ['a routine step', {}, true],
  ['a failure', { action: 'ClusterFailed' }, false],
  ['a halt', { action: 'RolloutHalted' }, false],
  ['the start of a rollback', { action: 'ClusterRollingBack' }, false],
  ['the end of a rollback', { action: 'ClusterRolledBack' }, false],
  ["a person's action", { actor: 'ana', action: 'AccountUpdated' }, false],
  ['an event with an id', { id: crypto.randomUUID() }, false],
  ['a step with a long reason', { reason: 'é'.repeat(600) }, false],
])('%s: whether it waits for a batch', ([, fields, expected]) => {
  expect(isBatched({ ...step, ...fields })).toBe(expected);
});

test('the largest batch is under half of what etcd takes in one write', () => {
  const events = range(maxBatchEvents).map((serial) => {
    const name = `${serial}`.padEnd(53, 'x');
    return { ...step, object: `addon/${name}`, cluster: name, reason: 'x'.repeat(790), serial };
  });
  expect(events.every(({ serial: _, ...event }) => isBatched(event))).toBe(true);
  const batch = batchOf('writer', events);
  // The API server repeats the name of each label in managedFields.
  expect(JSON.stringify([batch, batch.metadata.labels]).length).toBeLessThan(0.75 * 2 ** 20);
});

test('events share one write, which comes a fixed time after the first of them', async () => {
  const { hub, add, wait } = writerOnHub();
  await add(0);
  await wait(batchDelayMs - 1);
  await add(1);
  expect(hub.writes).toEqual([]);
  await wait(1);
  await add(2);
  await wait(100 * batchDelayMs);
  expect(hub.writes).toEqual([[0, 1], [2]]);
});

test('a flood from many callers is written in full batches, and its rest on close', async () => {
  const { hub, writer, add } = writerOnHub();
  await Promise.all(range(2 * maxBatchEvents + 7).map(add));
  expect(hub.writes.map(({ length }) => length)).toEqual([maxBatchEvents, maxBatchEvents]);
  await writer.close();
  expect(hub.writes.flat()).toEqual(range(2 * maxBatchEvents + 7));
});

test('a write that failed is repeated unchanged, and the failure reaches the next caller', async () => {
  const { hub, add, wait } = writerOnHub();
  hub.isDown = true;
  await add(0);
  await wait(batchDelayMs);
  await expect(add(1)).rejects.toThrow('the hub is down');
  hub.isDown = false;
  await wait(batchDelayMs);
  expect(hub.writes).toEqual([[0], [0], [0], [1]]);
});

test('a hub that stays down fills a bounded queue, and closing says how many events are lost', async () => {
  const { hub, writer, add, wait } = writerOnHub();
  hub.isDown = true;
  await Promise.allSettled(range(maxWaitingEvents + 50).map(add));
  expect(writer.waiting).toHaveLength(maxWaitingEvents);
  await expect(writer.close()).rejects.toThrow(`may lack the last ${maxWaitingEvents} of the clusters' routine steps`);
  const tried = hub.writes.length;
  await wait(100 * batchDelayMs);
  expect(hub.writes).toHaveLength(tried);
});

test('an event that comes after the close is written at once', async () => {
  const { hub, writer, add } = writerOnHub();
  await writer.close();
  await add(0);
  expect(hub.writes).toEqual([[0]]);
});
