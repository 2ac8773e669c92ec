import { once } from 'node:events';
import { constants, createSecureServer } from 'node:http2';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { ExecPlugins } from '../../../src/kube/auth/exec-plugin.ts';
import { KubeClient } from '../../../src/kube/client/client.ts';
import { Exchange } from '../../../src/kube/client/http2/exchange.ts';
import { defaultHttp2Timing, Http2Pool } from '../../../src/kube/client/http2/pool.ts';
import { Transport } from '../../../src/kube/client/transport.ts';
import { base64, certificate, reply, scriptedServer, whoAmI } from '../../support/servers/api-server.ts';
import { listen, tcpProxy } from '../../support/servers/tcp.ts';

function clientOf(server, ca, user = {}) {
  const access = { server, cluster: { 'certificate-authority-data': base64(ca) }, user };
  const transport = new Transport(access, new ExecPlugins({}), { prefersHttp2: true });
  onTestFinished(() => transport.close());
  return new KubeClient(transport);
}

/** Starts a server that speaks only HTTP/2. It begins to answer the path /open, and leaves the answer to the test. */
async function http2Server(handle = (_, response) => reply(response, 200), settings = {}) {
  const tls = await certificate('server');
  const [sessions, open] = [[], []];
  const options = { ...tls, requestCert: true, rejectUnauthorized: false, settings, maxSessionMemory: 1024 };
  const server = createSecureServer(options, (request, response) => {
    request.on('error', () => {});
    if (!request.url.startsWith('/open')) return handle(request, response);
    response.writeHead(200).write('{"type":"ADDED"}\n');
    open.push(response);
  });
  server.on('session', (session) => sessions.push(session));
  const listening = await listen(server);
  const client = (user) => clientOf(`https://127.0.0.1:${listening.port}`, tls.cert, user);
  return { ...listening, ca: tls.cert, sessions, open, client };
}

/** Resolves once the watch has had its first event. `ended` then resolves to how it ends. */
const startWatch = (client, options = {}) =>
  new Promise((resolve, reject) => {
    const watching = client.watch('/open', options, () => resolve({ ended }));
    const ended = watching.then(
      () => 'complete',
      ({ message }) => reject(new Error(message)) ?? message,
    );
  });

/** Returns a function that reads a path through a proxy that can fall silent, on a pool with short timeouts. */
async function impatientPool(server, timing) {
  const proxy = await tcpProxy(server.port);
  const origin = `https://127.0.0.1:${proxy.port}`;
  const pool = new Http2Pool(origin, { ca: server.ca }, { ...defaultHttp2Timing, ...timing });
  onTestFinished(() => pool.destroy());
  return { proxy, get: (path, signal) => pool.request({ origin, method: 'GET', path, signal }) };
}

test('watches, reads and writes share one connection, with the credentials and the whole of each body', async () => {
  const server = await http2Server(async (request, response) => {
    if (request.method === 'GET') return whoAmI(request, response);
    reply(response, 200, { method: request.method, ...JSON.parse(await buffer(request)) });
  });
  const { cert, key } = await certificate('ana');
  const client = server.client({ token: 't', 'client-certificate-data': base64(cert), 'client-key-data': base64(key) });
  await Promise.all([1, 2, 3].map(() => startWatch(client)));
  const body = { text: 'ü'.repeat(2_000_000) };
  const methods = ['POST', 'PATCH', 'PUT', 'DELETE'];
  const echoes = await Promise.all(methods.map((method) => client.call(method, '/', { body })));
  expect(echoes.map(({ method, text }) => text === body.text && method)).toEqual(methods);
  expect(await client.call('GET', '/')).toEqual({ authorization: 'Bearer t', certificate: 'ana' });
  expect(server.sessions).toHaveLength(1);
});

test('a server without HTTP/2 is reached over HTTP/1.1', async () => {
  const { url, ca } = await scriptedServer();
  const client = clientOf(url, ca, { token: 't' });
  const answers = await Promise.all([1, 2].map(() => client.call('GET', '/')));
  expect([...answers, await client.call('GET', '/')]).toEqual(Array(3).fill({ authorization: 'Bearer t' }));
});

test('a certificate from another authority is refused', async () => {
  const { port } = await http2Server();
  const client = clientOf(`https://127.0.0.1:${port}`, (await certificate('other')).cert);
  await expect(client.call('GET', '/')).rejects.toThrow('self-signed certificate');
});

test("watches that fill the server's limit of streams hold up no request", async () => {
  const server = await http2Server(undefined, { maxConcurrentStreams: 2 });
  const client = server.client();
  await Promise.all([1, 2, 3, 4].map(() => startWatch(client)));
  expect(await client.call('GET', '/')).toEqual({});
  expect(server.sessions).toHaveLength(3);
});

test('a server that takes no streams fails the request, and is not dialled again and again', async () => {
  const server = await http2Server(undefined, { maxConcurrentStreams: 0 });
  await expect(server.client().call('GET', '/')).rejects.toThrow('the server takes no requests');
  expect(server.sessions).toHaveLength(1);
});

test('after a GOAWAY, the open watches run to their end and new requests take a new connection', async () => {
  const server = await http2Server();
  const client = server.client();
  const watches = await Promise.all([1, 2].map(() => startWatch(client)));
  server.sessions[0].close();
  expect(await client.call('POST', '/', { body: {} })).toEqual({});
  expect(server.sessions).toHaveLength(2);
  for (const response of server.open) response.end();
  expect(await Promise.all(watches.map(({ ended }) => ended))).toEqual(['complete', 'complete']);
});

test.for([
  ['refused unprocessed is sent again', constants.NGHTTP2_REFUSED_STREAM, 3],
  ['reset for another reason is not', constants.NGHTTP2_INTERNAL_ERROR, 1],
])('a write that is %s', async ([, code, expected]) => {
  let tries = 0;
  const server = await http2Server(({ stream }) => {
    tries++;
    stream.close(code);
  });
  await expect(server.client().call('POST', '/', { body: {} })).rejects.toThrow('cannot reach');
  expect(tries).toBe(expected);
});

test.for([
  ['its stream is reset', ({ open }) => open[0].stream.destroy(new Error('fault'))],
  ['its socket is closed', ({ stop }) => stop()],
  ['its session ends', ({ sessions }) => sessions[0].destroy()],
])('a part of an answer does not pass for the whole when %s', async ([, cutOff]) => {
  const server = await http2Server();
  const { ended } = await startWatch(server.client());
  await cutOff(server);
  expect(await ended).toContain('cannot reach');
});

test('a cancelled watch ends on the server, and leaves the others open', async () => {
  const server = await http2Server();
  const client = server.client();
  const cancel = new AbortController();
  await startWatch(client, { signal: cancel.signal });
  const other = await startWatch(client);
  cancel.abort();
  await once(server.open[0], 'close');
  server.open[1].end();
  expect(await other.ended).toBe('complete');
});

test('hanging up ends what is under way with its cause, and the next request connects again', async () => {
  const server = await http2Server();
  const client = server.client();
  const { ended } = await startWatch(client);
  client.transport.hangUp(new Error('it has stopped answering'));
  expect(await ended).toContain('it has stopped answering');
  expect(await client.call('GET', '/')).toEqual({});
  await client.transport.close();
  await expect(client.call('GET', '/')).rejects.toThrow('cannot reach');
  await expect.poll(() => server.sessions.map(({ destroyed }) => destroyed)).toEqual([true, true]);
});

test('a connection that has gone silent is dropped with its watches, and replaced', async () => {
  const server = await http2Server();
  const { proxy, get } = await impatientPool(server, { quietMs: 20, pingTimeoutMs: 300 });
  const watching = (await get('/open')).body.text().catch(({ message }) => message);
  proxy.fallSilent();
  await expect(get('/')).rejects.toThrow('no answer to a ping');
  expect(await watching).toBe('no answer to a ping');
  proxy.hangs = false;
  expect(await (await get('/')).body.json()).toEqual({});
});

test('a slow answer is awaited for as long as the server answers pings', async () => {
  const server = await http2Server(async ({ stream }, response) => {
    for (const _ of [1, 2, 3]) await once(stream.session, 'ping');
    reply(response, 200);
  });
  const { get } = await impatientPool(server, { quietMs: 20, pingTimeoutMs: 200 });
  expect(await (await get('/')).body.json()).toEqual({});
});

test('a connection is closed when it has been idle, but not while a quiet watch is open', async () => {
  const server = await http2Server();
  const [watcher, reader] = await Promise.all([1, 2].map(() => impatientPool(server, { idleMs: 50 })));
  const { body } = await watcher.get('/open');
  await (await reader.get('/')).body.dump();
  await expect.poll(() => server.sessions.map(({ destroyed }) => destroyed)).toEqual([false, true]);
  server.open[0].end();
  expect(await body.json()).toEqual({ type: 'ADDED' });
});

test('the headers of an answer come before its body, even if Node has the body first', async () => {
  const [stream, calls] = [new PassThrough({ autoDestroy: false }), []];
  const handler = {
    onResponseStart: (_, status) => calls.push(status),
    onResponseData: (_, chunk) => calls.push(String(chunk)),
    onResponseEnd: () => calls.push('end'),
  };
  new Exchange({ method: 'GET', path: '/' }, handler).send({ request: () => stream });
  stream.end('body');
  await nextTurn();
  stream.emit('response', { ':status': 200 });
  await nextTurn();
  expect(calls).toEqual([200, 'body', 'end']);
});
