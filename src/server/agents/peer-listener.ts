import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { createPeerServer } from '../../kube/tunnel/peers.ts';
import { peerKeyRef, type ReplicaAddress } from '../../model/resources/agent.ts';
import type { SecretStore } from '../../store/contract.ts';
import type { Address } from '../server.ts';

export interface PeerSettings {
  readonly listen: Address;
  /** The address at which other processes reach this one, if it is not that of `listen`. */
  readonly advertise?: string;
  readonly pod?: ReplicaAddress['pod'];
}

/** Lets other processes of Sluice use the tunnels that this replica holds. */
export class PeerListener {
  readonly #settings: PeerSettings;
  readonly #secrets: SecretStore;
  readonly #server: ReturnType<typeof createPeerServer>;
  readonly #sockets = new Set<Socket>();
  #key: Buffer | undefined;
  #reading: Promise<unknown> = Promise.resolve();

  constructor(settings: PeerSettings, secrets: SecretStore, connect: (cluster: string) => Promise<Duplex>) {
    this.#settings = settings;
    this.#secrets = secrets;
    this.#server = createPeerServer({ key: () => this.#key, connect }).on('connection', (socket: Socket) => {
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)));
    });
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(this.#settings.listen), 'listening');
  }

  /** Returns the address to record for a tunnel whose agent reached this replica at `reachedAt`. */
  async address(reachedAt: string | undefined): Promise<ReplicaAddress> {
    const { listen, advertise, pod } = this.#settings;
    if (!this.#key) await this.#readKey();
    const isWildcard = ['0.0.0.0', '::'].includes(listen.host);
    const host = advertise ?? ((isWildcard && reachedAt) || listen.host);
    return { host, port: (this.#server.address() as AddressInfo).port, pod };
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
  #readKey(): Promise<void> {
    const stored = async () => (await this.#secrets.get(peerKeyRef.name))?.data[peerKeyRef.key];
    const reading = this.#reading.then(async () => {
      const known = await stored();
      const key = known || randomBytes(32).toString('hex');
      if (!known) await this.#secrets.put({ name: peerKeyRef.name, data: { [peerKeyRef.key]: key } });
      this.#key = Buffer.from(key);
    });
    this.#reading = reading.catch(() => {});
    return reading;
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}
