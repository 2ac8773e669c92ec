import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { type AgentStatus, explainAbsence, peerKeyRef, type ReplicaAddress } from '../../model/resources/agent.ts';
import type { StoredSecret } from '../../model/resources/secret.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { plainCause } from '../../system/files/read-text.ts';
import type { Clock } from '../../system/time/clock.ts';
import { delay } from '../../system/time/delay.ts';
import type { Tunnel } from '../auth/kubeconfig.ts';
import { type Dial, firstConnection } from './first-connection.ts';
import { connectThroughPeer } from './peers.ts';

/** How this process gets to the tunnels of agents, besides dialling the replicas that hold them. */
export interface TunnelAccess {
  /** Lists the tunnels to a cluster that this process holds itself. It is set only in `sluice serve`. */
  held?(cluster: string): Dial[];
  /** Opens a connection to a pod of the hub. It is set where the hub's pods cannot be dialled. */
  forwardPort?(pod: NonNullable<ReplicaAddress['pod']>, port: number, signal: AbortSignal): Promise<Duplex>;
}

export interface AgentSources extends TunnelAccess {
  readonly clock: Clock;
  statusOf(cluster: string): Promise<AgentStatus | undefined>;
  readonly secrets: { get(name: string): Promise<StoredSecret | undefined> };
}

/** An agent whose replica has stopped gets this long to connect again. A probe gives up after ten seconds. */
const reconnectMs = 7000;
const pollMs = 500;

/** Opens connections to one cluster's API server through its agent, whichever process of Sluice holds the tunnel. */
export class AgentTunnel implements Tunnel {
  readonly name: string;
  readonly #cluster: string;
  readonly #sources: AgentSources;
  /** The replicas that held a tunnel when the store was last read. It is read again only when none of them answers. */
  #peers: Dial[] = [];
  /** The agent's status when a wait for the agent last failed. There is no new wait until that status changes. */
  #givenUpOn: string | undefined;

  constructor(cluster: string, sources: AgentSources) {
    this.name = `the agent of ${cluster}`;
    this.#cluster = cluster;
    this.#sources = sources;
  }

  async connect(signal: AbortSignal): Promise<Duplex> {
    const { clock } = this.#sources;
    const deadline = clock.now() + reconnectMs;
    const known = await this.#dial(signal).catch(() => undefined);
    if (known) return known;
    for (;;) {
      const agent = await this.#sources.statusOf(this.#cluster);
      this.#peers = await this.#peersOf(agent);
      try {
        return await this.#dial(signal);
      } catch (error) {
        signal.throwIfAborted();
        this.#peers = [];
        const seen = canonicalJson(agent);
        if (clock.now() >= deadline || !this.#mayComeBack(agent)) this.#givenUpOn = seen;
        if (this.#givenUpOn === seen) throw new Error(this.#explain(agent, error));
      }
      await delay(clock, pollMs, signal);
      signal.throwIfAborted();
    }
  }

  async verify(identity: string): Promise<void> {
    const pinned = (await this.#sources.statusOf(this.#cluster))?.key?.identity;
    if (identity === pinned) return;
    throw new Error(
      `${this.name} leads to another cluster than the one in which it enrolled; if that cluster was rebuilt, run "sluice agent revoke ${this.#cluster}" and enrol it again`,
    );
  }

  async #dial(signal: AbortSignal): Promise<Duplex> {
    const connection = await firstConnection([...(this.#sources.held?.(this.#cluster) ?? []), ...this.#peers], signal);
    this.#givenUpOn = undefined;
    return connection;
  }

  /**
   * `sluice serve` waits for an agent that was connected a moment ago, so that a restart makes no cluster unreachable.
   * The wait also covers a new tunnel, which is listed a moment before its replica offers it.
   */
  #mayComeBack({ tunnels = [], disconnected = '' }: AgentStatus = {}): boolean {
    const wasConnected = tunnels.length > 0 || this.#sources.clock.now() - Date.parse(disconnected) < reconnectMs;
    return wasConnected && this.#sources.held !== undefined;
  }

  #explain(agent: AgentStatus | undefined, error: unknown): string {
    const absence = explainAbsence(this.#cluster, agent);
    const replica = agent?.tunnels?.[0]?.replica;
    if (!replica) return absence;
    const holder = replica.pod?.name ?? `${replica.host}:${replica.port}`;
    return `its last tunnel was to the replica ${holder} (${plainCause(error)}); check that sluice serve and the agent are running, and that this process can reach that replica`;
  }

  async #peersOf({ tunnels = [] }: AgentStatus = {}): Promise<Dial[]> {
    const secret = tunnels.length > 0 ? await this.#sources.secrets.get(peerKeyRef.name) : undefined;
    const key = secret?.data[peerKeyRef.key];
    if (!key) return [];
    const replicas = new Map(tunnels.map(({ replica }) => [canonicalJson(replica), replica]));
    const credential = { target: this.#cluster, key: Buffer.from(key) };
    return [...replicas.values()].map(
      (replica) => async (signal) => connectThroughPeer(await this.#reach(replica, signal), credential, signal),
    );
  }

  async #reach({ host, port, pod }: ReplicaAddress, signal: AbortSignal): Promise<Duplex> {
    if (pod && this.#sources.forwardPort) return this.#sources.forwardPort(pod, port, signal);
    const socket = connect({ host, port, noDelay: true, signal }).on('error', () => {});
    await once(socket, 'connect');
    return socket;
  }
}
