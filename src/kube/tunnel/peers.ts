// A process of Sluice uses a tunnel that another one holds by connecting to that replica with TLS. Both ends prove that
// they can read a key in Sluice's store, so no certificate has to be issued or renewed. The client's PSK identity names
// the cluster. The replica sends one byte once it has a connection through the tunnel, and then only passes bytes on.
import { once } from 'node:events';
import { type Duplex, pipeline } from 'node:stream';
import { connect, createServer, type Server, type TLSSocket } from 'node:tls';

/** With this cipher alone, neither end can fall back to a certificate, as TLS 1.3 would allow. */
const cipher = { ciphers: 'ECDHE-PSK-CHACHA20-POLY1305', minVersion: 'TLSv1.2', maxVersion: 'TLSv1.2' } as const;
const handshakeTimeoutMs = 10_000;
const connected = Buffer.from([1]);

/** Opens a connection to a cluster's API server through the replica at the other end of `carrier`. */
export async function connectThroughPeer(
  carrier: Duplex,
  { cluster, key }: { cluster: string; key: Buffer },
  signal: AbortSignal,
): Promise<Duplex> {
  const socket = connect({
    ...cipher,
    socket: carrier,
    pskCallback: () => ({ psk: key, identity: cluster }),
    checkServerIdentity: () => undefined,
  }).on('error', () => {});
  const onClose = () => socket.emit('error', new Error('it no longer holds a tunnel'));
  try {
    await once(socket.once('close', onClose), 'readable', { signal });
    if (!socket.read(connected.length)) throw new Error('it no longer holds a tunnel');
    return socket;
  } catch (error) {
    socket.destroy();
    carrier.destroy();
    throw error;
  } finally {
    socket.off('close', onClose);
  }
}

export interface PeerServerOptions {
  key(): Buffer | undefined;
  /** Opens a connection through a tunnel of this process. */
  connect(cluster: string): Promise<Duplex>;
}

export function createPeerServer(options: PeerServerOptions): Server {
  const clusters = new WeakMap<TLSSocket, string>();
  const pskCallback = (socket: TLSSocket, identity: string): Buffer | null => {
    clusters.set(socket, identity);
    return options.key() ?? null;
  };
  const relay = (socket: TLSSocket, connection: Duplex): void => {
    // A peer that hangs up must end its request in the cluster at once, so no half of the connection stays open.
    socket.once('end', () => connection.destroy());
    socket.write(connected, () => {});
    pipeline(socket, connection, socket, () => {});
  };
  // TCP's keep-alive ends the connections of a peer whose node has died.
  const tcp = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };
  const server = createServer({ ...cipher, ...tcp, pskCallback, handshakeTimeout: handshakeTimeoutMs });
  server.on('tlsClientError', (_, socket) => socket.destroy());
  return server.on('secureConnection', (socket) => {
    socket.on('error', () => {});
    options.connect(clusters.get(socket) ?? '').then(
      (connection) => (socket.destroyed ? connection.destroy() : relay(socket, connection)),
      () => socket.destroy(),
    );
  });
}
