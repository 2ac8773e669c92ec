// A TLS proxy that shows one real API server as many clusters. The first segment of a path names the cluster. Each
// cluster has its own kube-system UID, and its own real namespace in place of the one that the addons use. A request's
// token names the replica that sent it. The parent process sends the settings, and then asks for the counts.
import { once } from 'node:events';
import { connect, createSecureServer } from 'node:http2';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';

const [{ upstream, certificate, shownNamespace, realNamespaces, namespacedLists }] = await once(process, 'message');

/** An API server takes at least 100 streams on one connection. */
const maxStreams = 90;
const sessions = [];

function requestUpstream(headers) {
  let free = sessions.find(({ streams, session }) => streams < maxStreams && !session.closed && !session.destroyed);
  if (!free) {
    free = { streams: 0, session: connect(upstream.server, { ca: upstream.ca }).on('error', () => {}) };
    sessions.push(free);
  }
  free.streams++;
  const request = free.session.request({ ...headers, authorization: `Bearer ${upstream.token}` }, { endStream: false });
  return request.once('close', () => free.streams--);
}

const replicas = {};
const seenSockets = new WeakSet();

function count(request, cluster) {
  const name = request.headers.authorization.replace('Bearer ', '');
  replicas[name] ??= { requests: 0, created: 0, sockets: 0, mostSockets: 0, handshakes: 0, watches: {} };
  const replica = replicas[name];
  replica.requests++;
  const socket = request.stream?.session ?? request.socket;
  if (!seenSockets.has(socket)) {
    seenSockets.add(socket);
    replica.handshakes++;
    replica.mostSockets = Math.max(replica.mostSockets, ++replica.sockets);
    socket.once('close', () => replica.sockets--);
  }
  replica.watches[cluster] ??= 0;
  return replica;
}

/** Both names have the same length, so they can be swapped in protobuf too. */
const renamed = (bytes, from, to) => Buffer.from(bytes.toString('latin1').replaceAll(from, to), 'latin1');

/** A list over all namespaces becomes a list in the cluster's own. */
function realPath(path, namespace) {
  const [resource] = path.split('?');
  const scoped = namespacedLists.includes(resource)
    ? resource.replace(/[^/]+$/, `namespaces/${namespace}/$&`) + path.slice(resource.length)
    : path;
  return scoped.replaceAll(shownNamespace, namespace);
}

const pick = (headers, names) => Object.fromEntries(Object.entries(headers).filter(([name]) => names.includes(name)));

async function serve(request, response) {
  const [, cluster, path] = /^\/([^/]+)(.*)/.exec(request.url);
  const replica = count(request, cluster);
  if (path === '/api/v1/namespaces/kube-system')
    return response.end(JSON.stringify({ metadata: { name: 'kube-system', uid: cluster } }));
  const namespace = realNamespaces[cluster];
  const body = renamed(await buffer(request), shownNamespace, namespace);
  const forwarded = requestUpstream({
    ...pick(request.headers, ['accept', 'content-type', 'user-agent']),
    ':method': request.method,
    ':path': realPath(path, namespace),
  });
  response.once('close', () => forwarded.close());
  forwarded.on('error', () => response.destroy()).end(body);
  const [headers] = await once(forwarded, 'response');
  response.writeHead(headers[':status'], pick(headers, ['content-type', 'retry-after', 'warning']));
  if (!/[?&]watch=true/.test(path)) {
    response.end(renamed(await buffer(forwarded), namespace, shownNamespace));
    if (headers[':status'] === 201 && /\/configmaps\b/.test(path) && !path.includes('dryRun')) replica.created++;
    if (request.method === 'DELETE' && headers[':status'] < 300) process.send({ deleted: { cluster, path } });
    return;
  }
  response.flushHeaders();
  replica.watches[cluster]++;
  response.once('close', () => replica.watches[cluster]--);
  createInterface({ input: forwarded })
    .on('line', (line) => response.write(`${line.replaceAll(namespace, shownNamespace)}\n`))
    .on('error', () => {})
    .on('close', () => response.end());
}

// Like an API server, the proxy speaks both versions of HTTP, and leaves it to the client to close a connection.
const server = createSecureServer({ ...certificate, allowHTTP1: true }, (request, response) =>
  serve(request, response).catch(() => response.destroy()),
);
server.keepAliveTimeout = 0;
await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');

const summaryOf = ({ watches, ...counts }) => ({
  ...counts,
  watched: Object.keys(watches).filter((cluster) => watches[cluster] > 0),
});
process.on('message', () =>
  process.send({ counts: Object.fromEntries(Object.entries(replicas).map(([name, each]) => [name, summaryOf(each)])) }),
);
process.once('disconnect', () => process.exit());
process.send({ port: server.address().port });
