// The two ends of a tunnel: an HTTP/2 session over a WebSocket, and the requests that Sluice sends on it.
import { once } from 'node:events';
import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  connect,
  type Http2Session,
  type OutgoingHttpHeaders,
  performServerHandshake,
  type ServerHttp2Session,
} from 'node:http2';
import type { Duplex } from 'node:stream';
import { createWebSocketStream, type WebSocket } from 'ws';
import { formatDuration } from '../model/values/duration.ts';
import { readStream } from '../system/files/read-text.ts';
import type { Clock } from '../system/time/clock.ts';
import { connectionOn } from './connection.ts';
import { type CallName, calls, maxMessageBytes, type RequestOf, type ResponseOf } from './protocol.ts';

export const heartbeatMs = 10_000;
const maxSilentHeartbeats = 2;

/** HTTP/2's default windows of 64 KiB would slow a large list down on a link with a long round trip. */
const streamWindowBytes = 2 ** 20;
const sessionWindowBytes = 8 * 2 ** 20;
const sessionOptions = { settings: { enablePush: false, initialWindowSize: streamWindowBytes }, maxSessionMemory: 64 };

/** One end of a tunnel. */
export interface TunnelEnd<Session extends Http2Session = ClientHttp2Session> {
  readonly session: Session;
  /** Resolves once the WebSocket has closed, to the fault that ended it, if there was one. */
  readonly closed: Promise<Error | undefined>;
  /** Ends the tunnel and all its streams at once. Destroying the session would wait for the other end. */
  close(): void;
}

export const sluiceEndOf = (socket: WebSocket, clock: Clock): TunnelEnd =>
  endOf(socket, clock, (carrier) => connect('http://agent', { ...sessionOptions, createConnection: () => carrier }));

export const agentEndOf = (socket: WebSocket, clock: Clock): TunnelEnd<ServerHttp2Session> =>
  endOf(socket, clock, (carrier) => performServerHandshake(carrier, sessionOptions));

/** HTTP/2 writes each frame's header and content apart. Joined, they take one packet and wake the other end once. */
function carrierOn(socket: WebSocket): Duplex {
  const carrier = createWebSocketStream(socket);
  carrier._writev = (chunks, done) => {
    const joined = Buffer.concat(chunks.map(({ chunk }) => chunk));
    let start = 0;
    for (; joined.length - start > maxMessageBytes; start += maxMessageBytes)
      socket.send(joined.subarray(start, start + maxMessageBytes));
    socket.send(joined.subarray(start), done);
  };
  return carrier;
}

function endOf<Session extends Http2Session>(
  socket: WebSocket,
  clock: Clock,
  start: (carrier: Duplex) => Session,
): TunnelEnd<Session> {
  const session = start(carrierOn(socket));
  let fault: Error | undefined;
  const close = (cause?: Error): void => {
    fault ??= cause;
    session.destroy(cause ?? new Error('the tunnel was closed'));
    socket.terminate();
  };
  session.once('connect', () => session.destroyed || session.setLocalWindowSize(sessionWindowBytes));
  session.on('error', () => socket.terminate());
  socket.on('error', close);
  const stopPinging = keepAlive(socket, { session, clock }, close);
  const closed = new Promise<Error | undefined>((resolve) =>
    socket.once('close', () => {
      stopPinging();
      close();
      resolve(fault);
    }),
  );
  return { session, closed, close: () => close() };
}

/**
 * Pings the other end, and calls `onSilence` once that end has fallen silent. The pings travel as data, so proxies and
 * meshes do not take the connection for idle. Any data counts as an answer, since a ping may wait behind a large list.
 * Heartbeats are counted and not timed, so a stall of this process closes no tunnel. Returns a function that stops.
 */
function keepAlive(
  socket: WebSocket,
  { session, clock }: { session: Http2Session; clock: Clock },
  onSilence: (cause: Error) => void,
): () => void {
  let silentHeartbeats = 0;
  socket.on('message', () => {
    silentHeartbeats = 0;
  });
  const beat = (): void => {
    cancel = clock.at(clock.now() + heartbeatMs, beat);
    if (++silentHeartbeats > maxSilentHeartbeats)
      onSilence(new Error(`the tunnel has been silent for ${formatDuration(maxSilentHeartbeats * heartbeatMs)}`));
    else if (!session.destroyed) session.ping(() => {});
  };
  let cancel = clock.at(clock.now() + heartbeatMs, beat);
  return () => cancel();
}

/** Sends a request, and returns its stream once the agent has answered 200. `signal` ends only that wait. */
async function request(
  session: ClientHttp2Session,
  { headers, body }: { headers: OutgoingHttpHeaders; body?: string },
  signal: AbortSignal,
): Promise<ClientHttp2Stream> {
  const stream = session.request(headers).on('error', () => {});
  if (body !== undefined) stream.end(body);
  const onClose = () => stream.emit('error', new Error('the tunnel was closed'));
  try {
    const [response] = await once(stream.once('close', onClose), 'response', { signal });
    if (response[':status'] === 200) return stream;
    // A stranger may be at the other end, and its words go to the log.
    throw new Error((await readStream(stream, maxMessageBytes)).slice(0, 500));
  } catch (error) {
    stream.destroy();
    throw error;
  } finally {
    stream.off('close', onClose);
  }
}

/** Opens a connection on which the agent passes HTTP/1.1 requests on to its API server. */
export const connectThrough = async (session: ClientHttp2Session, signal: AbortSignal): Promise<Duplex> =>
  connectionOn(await request(session, { headers: { ':method': 'CONNECT', ':authority': 'kubernetes' } }, signal));

export async function callAgent<Name extends CallName>(
  session: ClientHttp2Session,
  name: Name,
  input: RequestOf<Name>,
  signal: AbortSignal,
): Promise<ResponseOf<Name>> {
  const headers = { ':method': 'POST', ':path': `/${name}` };
  const stream = await request(session, { headers, body: JSON.stringify(input) }, signal);
  const text = await readStream(stream, maxMessageBytes);
  // The parser's message is dropped, since it could quote a token.
  try {
    return calls[name].response.parse(JSON.parse(text)) as ResponseOf<Name>;
  } catch {
    throw new Error(`the agent's answer to "${name}" is not valid`);
  }
}
