import { expect, onTestFinished, test } from 'vitest';
import { Informer } from '../../../src/kube/watch/informer.ts';
import { reply, scriptedServer } from '../../support/api-server.ts';

const thing = (name, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });

/** An informer that has listed `a`. The test sets what later lists give, and writes to the open watch. */
async function following(timing = undefined) {
  const world = { listed: [thing('a')], watches: [], told: [] };
  const server = await scriptedServer(({ url }, response) => {
    if (!url.includes('watch=true'))
      return reply(response, 200, { items: world.listed, metadata: { resourceVersion: '1' } });
    response.writeHead(200).flushHeaders();
    world.watches.push({ url, response });
  });
  const informer = new Informer(
    server.client(),
    { path: '/things' },
    (item) => world.told.push(item?.metadata.name),
    timing,
  );
  onTestFinished(() => informer.stop());
  await informer.ready();
  await expect.poll(() => world.watches.length, { interval: 20 }).toBeGreaterThan(0);
  const send = (type, object) => world.watches.at(-1).response.write(`${JSON.stringify({ type, object })}\n`);
  const names = () => informer.items().map(({ metadata }) => metadata.name);
  return Object.assign(world, { server, informer, send, names });
}

test('events change the copy, and a watch that ends goes on from the last bookmark', async () => {
  const world = await following();
  world.send('ADDED', thing('b', '2'));
  world.send('DELETED', thing('a', '3'));
  world.send('BOOKMARK', thing('', '9'));
  await expect.poll(world.names).toEqual(['b']);
  // A watch that ends in its first half second is taken for a fault.
  setTimeout(() => world.watches[0].response.end(), 600);
  await expect.poll(() => world.watches[1]?.url).toContain('resourceVersion=9');
  expect(world.told).toEqual(['b', 'a']);
});

test('after 410 it lists again, and tells of what it missed', async () => {
  const world = await following();
  world.listed = [thing('b')];
  world.send('ERROR', { code: 410, message: 'too old resource version' });
  await expect.poll(world.names).toEqual(['b']);
  expect(world.told).toEqual([undefined]);
});

test('a watch that has gone silent is given up', async () => {
  const world = await following({ watchSeconds: 1, graceMs: 100 });
  world.listed = [thing('b')];
  await expect.poll(world.names).toEqual(['b']);
});

test('renewing reads what a silent watch has not told, and follows on with one new watch', async () => {
  const world = await following();
  world.listed = [thing('b')];
  await Promise.all([world.informer.renew(), world.informer.renew()]);
  expect([world.names(), world.told]).toEqual([['b'], [undefined]]);
  await expect.poll(() => world.watches.map(({ response }) => response.closed)).toEqual([true, false]);
  world.send('ADDED', thing('c', '2'));
  await expect.poll(world.names).toEqual(['b', 'c']);
  await world.server.stop();
  await expect(world.informer.renew()).rejects.toThrow('cannot reach');
});

test('while the server is away the copy is not vouched for, and it catches up when the server is back', async () => {
  const world = await following();
  await world.server.stop();
  await expect.poll(() => world.told).toContain(undefined);
  await expect(world.informer.ready()).rejects.toThrow('cannot reach');
  world.listed = [thing('b')];
  await world.server.start();
  await expect.poll(() => world.watches).toHaveLength(2);
  world.send('ADDED', thing('c', '2'));
  await expect.poll(world.names).toEqual(['b', 'c']);
});
