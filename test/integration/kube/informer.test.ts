import { expect, onTestFinished, test } from 'vitest';
import { Informer } from '../../../src/kube/watch/informer.ts';
import { reply, scriptedServer } from '../../support/servers/api-server.ts';

const thing = (name, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });

/** An informer that has listed `a`. The test sets what later lists give, and writes to the open watch. */
async function startInformer(timing = undefined) {
  const fixture = { listed: [thing('a')], watches: [], notified: [] };
  const server = await scriptedServer(({ url }, response) => {
    if (!url.includes('watch=true'))
      return reply(response, 200, { items: fixture.listed, metadata: { resourceVersion: '1' } });
    response.writeHead(200).flushHeaders();
    fixture.watches.push({ url, response });
  });
  const informer = new Informer(
    server.client(),
    { path: '/things' },
    (item) => fixture.notified.push(item?.metadata.name),
    timing,
  );
  onTestFinished(() => informer.stop());
  await informer.ready();
  await expect.poll(() => fixture.watches.length, { interval: 20 }).toBeGreaterThan(0);
  const send = (type, object) => fixture.watches.at(-1).response.write(`${JSON.stringify({ type, object })}\n`);
  const names = () => informer.items().map(({ metadata }) => metadata.name);
  return Object.assign(fixture, { server, informer, send, names });
}

test('events change the copy, and a watch that ends goes on from the last bookmark', async () => {
  const fixture = await startInformer();
  fixture.send('ADDED', thing('b', '2'));
  fixture.send('DELETED', thing('a', '3'));
  fixture.send('BOOKMARK', thing('', '9'));
  await expect.poll(fixture.names).toEqual(['b']);
  // A watch that ends in its first half second is taken for a fault.
  setTimeout(() => fixture.watches[0].response.end(), 600);
  await expect.poll(() => fixture.watches[1]?.url).toContain('resourceVersion=9');
  expect(fixture.notified).toEqual(['b', 'a']);
});

test('after 410 it lists again, and tells of what it missed', async () => {
  const fixture = await startInformer();
  fixture.listed = [thing('b')];
  fixture.send('ERROR', { code: 410, message: 'too old resource version' });
  await expect.poll(fixture.names).toEqual(['b']);
  expect(fixture.notified).toEqual([undefined]);
});

test('a watch that has gone silent is given up', async () => {
  const fixture = await startInformer({ watchSeconds: 1, graceMs: 100 });
  fixture.listed = [thing('b')];
  await expect.poll(fixture.names).toEqual(['b']);
});

test('renewing reads what a silent watch has not told, and follows on with one new watch', async () => {
  const fixture = await startInformer();
  fixture.listed = [thing('b')];
  await Promise.all([fixture.informer.renew(), fixture.informer.renew()]);
  expect([fixture.names(), fixture.notified]).toEqual([['b'], [undefined]]);
  await expect.poll(() => fixture.watches.map(({ response }) => response.closed)).toEqual([true, false]);
  fixture.send('ADDED', thing('c', '2'));
  await expect.poll(fixture.names).toEqual(['b', 'c']);
  await fixture.server.stop();
  await expect(fixture.informer.renew()).rejects.toThrow('cannot reach');
});

test('while the server is away the copy is not vouched for, and it catches up when the server is back', async () => {
  const fixture = await startInformer();
  await fixture.server.stop();
  await expect.poll(() => fixture.notified).toContain(undefined);
  await expect(fixture.informer.ready()).rejects.toThrow('cannot reach');
  fixture.listed = [thing('b')];
  await fixture.server.start();
  await expect.poll(() => fixture.watches).toHaveLength(2);
  fixture.send('ADDED', thing('c', '2'));
  await expect.poll(fixture.names).toEqual(['b', 'c']);
});
