// Only the leader of a hub keeps the whole fleet in memory. The other replicas pass the API's requests on to it.
import { once } from 'node:events';
import { createServer, request as httpRequest, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { HttpError } from '../api/errors.ts';

const clientHeader = 'sluice-client-address';

/** The connections that come from another replica. Only on these is `clientHeader` believed. */
const fromReplicas = new WeakSet<Duplex>();

export const clientAddressOf = ({ raw, ip }: FastifyRequest): string =>
  fromReplicas.has(raw.socket) ? String(raw.headers[clientHeader]) : ip;

/** Returns a function that has the server answer the requests on a connection from another replica. */
export function answerReplicas(server: FastifyInstance): (connection: Duplex) => void {
  const http = createServer((request, response) => server.routing(request, response));
  return (connection) => {
    fromReplicas.add(connection);
    http.emit('connection', connection);
  };
}

/**
 * Has the leader answer a request. It returns without a reply if `connect` gives no connection, or if the leader goes
 * away during a request that only reads. This replica then answers by itself.
 */
export async function forwardToLeader(
  request: FastifyRequest,
  reply: FastifyReply,
  connect: () => Promise<Duplex | undefined>,
): Promise<void> {
  const { method, url: path, headers, raw, ip } = request;
  const connection = fromReplicas.has(raw.socket) ? undefined : await connect();
  if (!connection) return;
  const forwarded = httpRequest({
    method,
    path,
    headers: { ...headers, [clientHeader]: ip, connection: 'close' },
    createConnection: () => connection as Socket,
  }).on('error', () => {});
  reply.raw.once('close', () => connection.destroy());
  const isRead = method === 'GET';
  if (isRead) forwarded.end();
  else raw.pipe(forwarded);
  const [answer]: (IncomingMessage | undefined)[] = await once(forwarded, 'response').catch(() => []);
  if (isRead && (!answer || answer.statusCode === 503)) return void connection.destroy();
  if (!answer)
    throw new HttpError('Unavailable', 'the leader went away during this request; check whether it has taken effect');
  const { connection: _, ...answerHeaders } = answer.headers;
  reply.hijack();
  reply.raw.writeHead(answer.statusCode ?? 502, answerHeaders).flushHeaders();
  pipeline(answer, reply.raw, () => {});
}
