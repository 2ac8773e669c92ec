import { HttpsProxyAgent } from 'https-proxy-agent';
import { WebSocket } from 'ws';
import { plainCause } from '../system/files/read-text.ts';
import { proxyFor } from '../system/network/proxy-rules.ts';
import { trustingIntermediates } from '../system/network/tls.ts';
import { maxMessageBytes, protocols, tunnelPath } from './protocol.ts';

export interface DialOptions {
  readonly server: URL;
  /** If this is set, only these certificate authorities are trusted. */
  readonly ca?: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
}

/**
 * Opens the WebSocket to Sluice, through the environment's proxy, and returns it paused. It follows no redirect, since
 * whoever answers gets the agent's rights in the cluster.
 */
export function dial({ server, ca, env, signal }: DialOptions): Promise<WebSocket> {
  const proxy = proxyFor(server, env);
  if (proxy?.protocol === 'socks5:') throw new Error('HTTPS_PROXY must be an HTTP proxy; the agent cannot use SOCKS');
  const address = server.href.replace(/\/$/, '');
  const socket = new WebSocket(address + tunnelPath, [...protocols], {
    ...trustingIntermediates({ ca }),
    agent: proxy && new HttpsProxyAgent(proxy, { signal }),
    maxPayload: maxMessageBytes,
    perMessageDeflate: false,
  });
  const route = proxy ? `${address} through the proxy ${proxy.host}` : address;
  signal.addEventListener('abort', () => socket.terminate());
  return new Promise((resolve, reject) => {
    socket.once('open', () => {
      socket.pause();
      resolve(socket);
    });
    socket.on('error', (error) => reject(new Error(`cannot reach ${route}: ${causeOf(error, { server, ca })}`)));
    socket.once('unexpected-response', (_, { statusCode, headers }) => {
      const theirs = headers['sec-websocket-protocol'];
      const cause = theirs
        ? `Sluice speaks ${theirs} and this agent ${protocols.join(', ')}; upgrade the older of the two`
        : `the answer was status ${statusCode}; check that this is the address of sluice serve, and that every proxy on the way allows WebSockets`;
      reject(new Error(`cannot open a tunnel to ${route}: ${cause}`));
      socket.terminate();
    });
  });
}

function causeOf(error: Error, { server, ca }: Pick<DialOptions, 'server' | 'ca'>): string {
  const cause = plainCause(error instanceof AggregateError ? error.errors[0] : error);
  if (server.protocol === 'http:' && /hang up/.test(cause)) return `${cause}; if Sluice has TLS, give an https address`;
  if (!/self.signed|unable to (verify|get)/.test(cause)) return cause;
  return ca
    ? `${cause}; no authority in --ca-file has signed that certificate`
    : `${cause}; give the certificate of its authority with --ca-file`;
}
