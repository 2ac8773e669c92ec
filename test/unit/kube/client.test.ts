import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { expect, test } from 'vitest';
import { ApiError } from '../../../src/kube/client/client.ts';
import { Unreachable } from '../../../src/model/reporting/errors.ts';
import {
  base64,
  certificate,
  certificateOfIntermediate,
  clientFor,
  reply,
  scriptedServer,
  whoAmI,
} from '../../support/servers/api-server.ts';
import { listen, splice } from '../../support/servers/tcp.ts';

test('an embedded token and client certificate are presented, and connections are reused', async () => {
  const server = await scriptedServer();
  const { cert, key } = await certificate('me');
  const user = { token: 'a', 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
  const client = server.client({ user });
  for (let call = 0; call < 20; call++)
    expect(await client.call('GET', '/')).toEqual({ authorization: 'Bearer a', certificate: 'me' });
  // A call that follows another at once may find that one's connection not yet handed back.
  expect(server.connections()).toBeLessThanOrEqual(2);
});

test('a token is not sent without TLS', async () => {
  const { port } = await listen(createServer(({ headers }, response) => reply(response, 200, headers)));
  const client = clientFor({ server: `http://127.0.0.1:${port}`, cluster: {}, user: { token: 'a' } });
  expect(await client.call('GET', '/')).not.toHaveProperty('authorization');
});

test('the certificate is checked against the authority and tls-server-name, unless that is turned off', async () => {
  const server = await scriptedServer(whoAmI, 'api.internal');
  const call = (cluster) => server.client({ cluster }).call('GET', '/');
  const stranger = { 'certificate-authority-data': base64((await certificate('stranger')).cert) };
  await expect(call({})).rejects.toThrow(/cannot reach .*does not match/);
  await expect(call({ 'tls-server-name': 'api.internal' })).resolves.toEqual({});
  await expect(call({ 'tls-server-name': 'api.internal', ...stranger })).rejects.toThrow(/self.signed/);
  await expect(call({ 'insecure-skip-tls-verify': true, ...stranger })).resolves.toEqual({});
});

test('an intermediate CA is enough without its root, as in kubectl, and vouches only for its own servers', async () => {
  const [own, other] = [await certificateOfIntermediate(), await certificateOfIntermediate()];
  const { port } = await listen(createTlsServer(own.tls, whoAmI));
  const call = ({ ca }) => {
    const cluster = { 'certificate-authority-data': base64(ca) };
    return clientFor({ server: `https://127.0.0.1:${port}`, cluster, user: {} }).call('GET', '/');
  };
  await expect(call(own)).resolves.toEqual({});
  await expect(call(other)).rejects.toThrow(/certificate/);
});

test('proxy-url tunnels with its own login, and the server is still checked by its name', async () => {
  const server = await scriptedServer(whoAmI, 'api.internal');
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push([url, headers['proxy-authorization']]);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, server.port);
  });
  const { port } = await listen(proxy);
  const cluster = { 'proxy-url': `http://me:p%40ss@127.0.0.1:${port}`, 'tls-server-name': 'api.internal' };
  expect(await server.client({ cluster, user: { token: 'a' } }).call('GET', '/')).toEqual({
    authorization: 'Bearer a',
  });
  expect(tunnels).toEqual([[`127.0.0.1:${server.port}`, `Basic ${base64('me:p@ss')}`]]);
});

test('a throttled call is sent again, and no sooner than Retry-After says', async () => {
  const times = [];
  const server = await scriptedServer((_, response) =>
    times.push(performance.now()) === 1 ? reply(response, 429, {}, { 'retry-after': '1' }) : reply(response, 200, [1]),
  );
  expect(await server.client().call('POST', '/', { body: {} })).toEqual([1]);
  expect(times[1] - times[0]).toBeGreaterThan(990);
});

test.each([
  [401, Unreachable],
  [429, Unreachable],
  [503, Unreachable],
  [403, ApiError],
  [409, ApiError],
  [500, ApiError],
])('status %i is told with its message, and never as a missing object', async (status, kind) => {
  const server = await scriptedServer((_, response) =>
    reply(response, status, { message: 'no' }, { 'retry-after': '0' }),
  );
  const error = await server
    .client()
    .find('/')
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(kind);
  expect(error.message).toMatch(/no$/);
});

test.each([
  ['never answers', () => {}],
  ['stops in the middle of its answer', (_, response) => response.writeHead(200).write('{')],
  ['asks for a longer wait', (_, response) => reply(response, 429, {}, { 'retry-after': '3600' })],
])('a call ends at its deadline if the server %s', async (_, handle) => {
  const server = await scriptedServer(handle);
  await expect(server.client().call('GET', '/', { timeoutMs: 300 })).rejects.toThrow(/cannot reach .*no answer within/);
});

test('a list is read to its last page', async () => {
  const server = await scriptedServer(({ url }, response) =>
    url.includes('continue=more')
      ? reply(response, 200, { items: [2], metadata: { resourceVersion: '7' } })
      : reply(response, 200, { items: [1], metadata: { resourceVersion: '7', continue: 'more' } }),
  );
  expect(await server.client().list('/things')).toEqual({ items: [1, 2], resourceVersion: '7' });
});

test('closing also drops a connection whose handshake hangs', async () => {
  const silent = createTcpServer((socket) => socket.resume());
  const { port } = await listen(silent);
  const client = clientFor({ server: `https://127.0.0.1:${port}`, cluster: {}, user: {} });
  const call = client.call('GET', '/').catch((error) => error);
  await once(silent, 'connection');
  const connecting = () => process.getActiveResourcesInfo().filter((kind) => kind === 'TCPSocketWrap');
  await client.transport.close();
  expect(await call).toBeInstanceOf(Unreachable);
  // Well short of the ten seconds after which the handshake would be given up anyway.
  await expect.poll(connecting, { timeout: 8000 }).toEqual([]);
});

test('reads past the limit wait their turn, and a write does not wait for them', async () => {
  const held = [];
  let isHolding = true;
  const server = await scriptedServer(({ method }, response) =>
    method === 'GET' && isHolding ? held.push(response) : reply(response, 200, { metadata: {} }),
  );
  const client = server.client({ limits: { maxConcurrentReads: 3 } });
  const reads = Array.from({ length: 40 }, (_, index) => (index % 2 ? client.find('/') : client.list('/')));
  await expect.poll(() => held.length).toBe(3);
  await client.call('POST', '/', { body: {} });
  expect(held).toHaveLength(3);
  isHolding = false;
  for (const response of held) reply(response, 200, { metadata: {} });
  expect(await Promise.all(reads)).toHaveLength(40);
  expect(server.connections()).toBe(4);
});

test('a read that waits for its turn keeps its deadline, and is then never sent', async () => {
  const held = [];
  const server = await scriptedServer(({ url }, response) =>
    url === '/first' ? held.push(response) : reply(response, 200),
  );
  const client = server.client({ limits: { maxConcurrentReads: 1 } });
  const first = client.find('/first');
  await expect(client.find('/late', { timeoutMs: 20 })).rejects.toThrow(/no answer within/);
  await expect.poll(() => held.length).toBe(1);
  reply(held[0], 200);
  await Promise.all([first, client.find('/last')]);
  expect(server.requests.map(({ url }) => url)).toEqual(['/first', '/last']);
});
