import type { Socket } from 'node:net';
import { type Dispatcher, Pool } from 'undici';
import type { Tunnel } from '../auth/kubeconfig.ts';

/** This address is never looked up or dialled. The far end of a tunnel puts its own API server in its place. */
export const tunnelledServer = 'http://tunnel.invalid';

/** Returns a pool of connections that go through a tunnel. `signal` ends the attempts to open one. */
export const poolThrough = (tunnel: Tunnel, signal: AbortSignal): Dispatcher =>
  new Pool(tunnelledServer, {
    keepAliveTimeout: 60_000,
    connect: (_, done) =>
      void tunnel.connect(signal).then(
        // undici needs only a stream, though its types ask for a socket.
        (connection) => done(null, connection as Socket),
        (error) => done(error, null),
      ),
  });
