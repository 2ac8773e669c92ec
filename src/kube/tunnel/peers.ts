// A process of Sluice connects to a replica with TLS, to use a tunnel that the replica holds or to work for it. Both ends
// prove that they can read a key in Sluice's store, so no certificate has to be issued or renewed. The client's PSK
// identity names what it wants: a cluster, or a service whose name begins with a slash. The replica sends one byte if
// it has that, and then only passes bytes on.
import { once } from 'node:events';
import { type Duplex, pipeline } from 'node:stream';
import { connect, createServer, type Server, type TLSSocket } from 'node:tls';

/** With this cipher alone, neither end can fall back to a certificate, as TLS 1.3 would allow. */
const cipher = { ciphers: 'ECDHE-PSK-CHACHA20-POLY1305', minVersion: 'TLSv1.2', maxVersion: 'TLSv1.2' } as const;
const handshakeTimeoutMs = 10_000;
const connected = Buffer.from([1]);

/** Opens a connection to a cluster's API server or to a service, through the replica at the other end of `carrier`. */
export async function connectThroughPeer(
  carrier: Duplex,
  { target, key }: { target: string; key: Buffer },
  signal: AbortSignal,
): Promise<Duplex> {
  const socket = connect({
    ...cipher,
    socket: carrier,
    pskCallback: () => ({ psk: key, identity: target }),
    checkServerIdentity: () => undefined,
  }).on('error', () => {});
  const refusal = (): Error => new Error(target.startsWith('/') ? 'it does not lead' : 'it no longer holds a tunnel');
  const onClose = () => socket.emit('error', refusal());
  try {
    await once(socket.once('close', onClose), 'readable', { signal });
    if (!socket.read(connected.length)) throw refusal();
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
  /** Returns the function that takes the connections to a service, if this process offers it now. */
  service(name: string): ((connection: Duplex) => void) | undefined;
}

export function createPeerServer(options: PeerServerOptions): Server {
  const targets = new WeakMap<TLSSocket, string>();
  const pskCallback = (socket: TLSSocket, identity: string): Buffer | null => {
    targets.set(socket, identity);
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
    const target = targets.get(socket) ?? '';
    const service = options.service(target);
    if (service) {
      socket.write(connected, () => {});
      return service(socket);
    }
    options.connect(target).then(
      (connection) => (socket.destroyed ? connection.destroy() : relay(socket, connection)),
      () => socket.destroy(),
    );
  });
}
