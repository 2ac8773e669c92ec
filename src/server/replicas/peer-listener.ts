import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { hostname } from 'node:os';
import type { Duplex } from 'node:stream';
import { connectThroughPeer, createPeerServer } from '../../kube/tunnel/peers.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { peerKeyRef, type ReplicaAddress } from '../../model/resources/agent.ts';
import type { SecretStore } from '../../store/contract.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import type { Address } from '../server.ts';

export interface PeerSettings {
  readonly listen: Address;
  /** The address at which other processes reach this one, if it is not that of `listen`. */
  readonly advertise?: string;
  readonly pod?: ReplicaAddress['pod'];
}

type PeerService = (connection: Duplex) => void;

const dialTimeoutMs = 5000;
/** After a failed handshake the key is read again, but at most this often, so that no client can overload the hub. */
const rereadMs = 1000;

/** Lets other processes of Sluice use this replica's tunnels and its services, and connects to theirs. */
export class PeerListener {
  /** Opens a connection through one of this replica's tunnels. */
  tunnelTo: (cluster: string) => Promise<Duplex> = () => Promise.reject(new Error('there is no tunnel'));
  /** The services that are offered at the moment, by their names. */
  readonly services = new Map<`/${string}`, PeerService>();
  readonly #settings: PeerSettings;
  readonly #secrets: SecretStore;
  readonly #server: ReturnType<typeof createPeerServer>;
  readonly #sockets = new Set<Socket>();
  #key: Buffer | undefined;
  #reading: Promise<unknown> = Promise.resolve();
  #rereadAt = 0;

  constructor(settings: PeerSettings, secrets: SecretStore) {
    this.#settings = settings;
    this.#secrets = secrets;
    this.#server = createPeerServer({
      key: () => this.#key,
      connect: (cluster) => this.tunnelTo(cluster),
      service: (name) => this.services.get(name as `/${string}`),
    });
    this.#server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)));
    });
    this.#server.on('tlsClientError', () => this.#rereadKey());
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(this.#settings.listen), 'listening');
  }

  /** Returns the address at which other processes reach this one. An agent has reached it at `reachedAt`. */
  async address(reachedAt = hostname()): Promise<ReplicaAddress> {
    const { listen, advertise, pod } = this.#settings;
    if (!this.#key) await this.#readKey();
    const isWildcard = ['0.0.0.0', '::'].includes(listen.host);
    const host = advertise ?? (isWildcard ? reachedAt : listen.host);
    return { host, port: (this.#server.address() as AddressInfo).port, pod };
  }

  /** Opens a connection to a service of the replica at `address`, which is a host and a port. */
  async dial(address: string, service: `/${string}`, signal: AbortSignal): Promise<Duplex> {
    const { hostname: host, port } = new URL(`tcp://${address}`);
    const key = this.#key ?? (await this.#readKey());
    return withDeadline(dialTimeoutMs, signal, (bounded) => {
      const carrier = connect({ host: host.replace(/^\[|\]$/g, ''), port: Number(port), noDelay: true });
      return connectThroughPeer(carrier, { target: service, key }, bounded);
    }).catch((cause) => {
      this.#rereadKey();
      throw new Error(`cannot connect to ${address}: ${messageOf(cause)}`, { cause });
    });
  }

  #rereadKey(): void {
    if (performance.now() < this.#rereadAt) return;
    this.#rereadAt = performance.now() + rereadMs;
    // If this read fails, the next failed handshake causes another.
    this.refreshKey().catch(() => {});
  }

  /** Reads the key again, if this replica has come to use it. Call it when the key's Secret has changed. */
  async refreshKey(): Promise<void> {
    await this.#reading;
    if (this.#key) await this.#readKey();
  }

  /**
   * Reads the key, and creates it if there is none. Two replicas may both create one, and each then hears of the last
   * write. Reads run in turn, so that an older key never replaces a newer one.
   */
  #readKey(): Promise<Buffer> {
    const stored = async () => (await this.#secrets.get(peerKeyRef.name))?.data[peerKeyRef.key];
    const reading = this.#reading.then(async () => {
      const known = await stored();
      const key = known || randomBytes(32).toString('hex');
      if (!known) await this.#secrets.put({ name: peerKeyRef.name, data: { [peerKeyRef.key]: key } });
      this.#key = Buffer.from(key);
      return this.#key;
    });
    this.#reading = reading.catch(() => {});
    return reading;
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}
