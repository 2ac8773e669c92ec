import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Server } from 'node:http';
import type { WebSocket } from 'ws';
import { isValidProof, newChallenge } from '../../agent/protocol.ts';
import { callAgent, connectThrough, sluiceEndOf, type TunnelEnd } from '../../agent/session.ts';
import { type Dial, firstConnection } from '../../kube/tunnel/first-connection.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { type AgentStatus, peerKeyRef } from '../../model/resources/agent.ts';
import { type Cluster, clusterType } from '../../model/resources/cluster.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isKnownTo, refusalOfStranger } from '../../operations/agents/admission.ts';
import { forgetTunnel, recordRotation, recordTunnel, type TunnelRef } from '../../operations/agents/tunnel-records.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import type { StoreEvent } from '../../store/contract.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import type { PeerListener } from '../replicas/peer-listener.ts';
import { acceptAgents } from './upgrade.ts';

export interface GatewayOptions extends Pick<Runtime, 'store' | 'clock'> {
  readonly peers: PeerListener;
  readonly log: Record<'info' | 'warn', (fields: object, message: string) => void>;
}

interface HeldTunnel extends TunnelRef, TunnelEnd {
  /** True once the watch has shown the tunnel in its Cluster's list. */
  isListed?: boolean;
  /** The rotation that the agent has last been asked for. */
  rotation?: string;
}

const callTimeoutMs = 30_000;
const rotationRetryMs = 60_000;

/**
 * Sluice's end of the agents' tunnels, in one replica. A tunnel stays open only while its Cluster lists it. That one
 * rule closes it after a revocation, a rotation, a new enrolment and the deletion of the Cluster.
 */
export class AgentGateway {
  readonly #options: GatewayOptions;
  readonly #peers: PeerListener;
  readonly #closing = new AbortController();
  readonly #ends = new Set<TunnelEnd>();
  /** The tunnels of each cluster, newest first. */
  readonly #tunnels = new Map<string, HeldTunnel[]>();
  /** The Clusters as last watched. With these, a stranger is refused without a request to the store. */
  readonly #clusters = new Map<string, Cluster>();
  #watching: Promise<void> | undefined;

  constructor(options: GatewayOptions) {
    this.#options = options;
    setMaxListeners(0, this.#closing.signal);
    this.#peers = options.peers;
    this.#peers.tunnelTo = (cluster) => firstConnection(this.held(cluster), this.#closing.signal);
  }

  serve(server: Server): void {
    acceptAgents(server, (socket, request) => void this.#accept(socket, request.socket.localAddress));
  }

  /** Lists the tunnels to a cluster that take new connections. That of an agent which is shutting down does not. */
  held(cluster: string): Dial[] {
    const open = this.#tunnels.get(cluster)?.filter(({ session }) => !session.closed && !session.destroyed) ?? [];
    return open.map(
      ({ session }) =>
        (signal) =>
          connectThrough(session, signal),
    );
  }

  /** Closes every tunnel. They stay listed, since each agent replaces its entry when it reaches another replica. */
  close(): void {
    this.#closing.abort();
    for (const end of this.#ends) end.close();
  }

  async #accept(socket: WebSocket, reachedAt: string | undefined): Promise<void> {
    if (this.#closing.signal.aborted) return socket.terminate();
    const end = sluiceEndOf(socket, this.#options.clock);
    const { session } = end;
    this.#ends.add(end);
    void end.closed.then(() => this.#ends.delete(end));
    try {
      await withDeadline(callTimeoutMs, undefined, async (signal) => {
        const outcome = await this.#admit(end, reachedAt, signal);
        await callAgent(session, 'verdict', 'refusal' in outcome ? outcome : { cluster: outcome.cluster }, signal);
        if ('refusal' in outcome) end.close();
        else this.#review(outcome);
      });
    } catch (error) {
      if (!session.destroyed) this.#warn(undefined, 'cannot accept an agent', error);
      end.close();
    }
  }

  async #admit(end: TunnelEnd, reachedAt: string | undefined, signal: AbortSignal) {
    const { clock, log } = this.#options;
    const challenge = newChallenge();
    const { proofs, identity, token, ...about } = await callAgent(end.session, 'identify', { challenge }, signal);
    await this.#watchClusters();
    const applicant = (token === undefined ? proofs : proofs.slice(0, 1))
      .map((proof) => ({ proof, identity, token }))
      .find((each) => isKnownTo(this.#clusters.get(each.proof.cluster)?.status?.agent, each));
    if (!applicant || !isValidProof(applicant.proof, challenge)) return refusalOfStranger({ token });
    const { cluster } = applicant.proof;
    const replica = await this.#peers.address(reachedAt);
    const tunnel = { ...about, id: randomUUID(), since: toTimestamp(clock.now()), replica };
    const isTaken = (uid: string): boolean =>
      [...this.#clusters].some(
        ([name, { status }]) => name !== cluster && (status?.agent?.key?.identity ?? status?.identity) === uid,
      );
    const refusal = await recordTunnel(this.#options, { applicant, tunnel, isTaken });
    if (refusal) log.warn({ cluster }, `refused an agent: ${refusal.refusal}`);
    else log.info({ cluster, from: about.hostname, version: about.version }, 'an agent has connected');
    return refusal ?? this.#hold({ cluster, id: tunnel.id, ...end });
  }

  #hold(tunnel: HeldTunnel): HeldTunnel {
    const { cluster } = tunnel;
    this.#tunnels.set(cluster, [tunnel, ...(this.#tunnels.get(cluster) ?? [])]);
    void tunnel.closed.then((fault) => {
      const others = this.#tunnels.get(cluster)?.filter((each) => each !== tunnel) ?? [];
      if (others.length > 0) this.#tunnels.set(cluster, others);
      else this.#tunnels.delete(cluster);
      if (this.#closing.signal.aborted) return;
      this.#options.log.info({ cluster, fault: fault?.message }, 'an agent has disconnected');
      forgetTunnel(this.#options, tunnel).catch((error) => this.#warn(cluster, 'cannot record a closed tunnel', error));
    });
    return tunnel;
  }

  /** The watch starts with the first agent, so a fleet without agents pays nothing for it. */
  #watchClusters(): Promise<void> {
    this.#watching ??= (async () => {
      const failed = new AbortController();
      const signal = AbortSignal.any([this.#closing.signal, failed.signal]);
      await this.#options.store
        .watch([clusterType], (event) => this.#receive(event), signal)
        .catch((error) => {
          failed.abort();
          this.#watching = undefined;
          throw error;
        });
    })();
    return this.#watching;
  }

  #receive(event: StoreEvent): void {
    if (event.type === 'secret' && event.name === peerKeyRef.name)
      this.#peers.refreshKey().catch((error) => this.#warn(undefined, `cannot read Secret ${event.name}`, error));
    if (!('resource' in event)) return;
    const { name } = event.resource.metadata;
    if (event.type === 'put') this.#clusters.set(name, event.resource as Cluster);
    else this.#clusters.delete(name);
    for (const tunnel of this.#tunnels.get(name) ?? []) this.#review(tunnel);
  }

  /** Closes a tunnel that its Cluster no longer lists, and passes a request for a rotation on to the agent. */
  #review(tunnel: HeldTunnel): void {
    const listing = (cluster: Cluster | undefined): AgentStatus | undefined => {
      const agent = cluster?.spec.connection.agent ? cluster.status?.agent : undefined;
      return agent?.tunnels?.some(({ id }) => id === tunnel.id) ? agent : undefined;
    };
    const agent = listing(this.#clusters.get(tunnel.cluster));
    if (agent) {
      tunnel.isListed = true;
      void this.#rotate(tunnel, agent);
    } else if (tunnel.isListed) {
      tunnel.close();
    } else {
      // The watch has yet to show this tunnel. It may be behind, or may have skipped to after a revocation.
      void this.#options.store
        .get(clusterType, tunnel.cluster)
        .then(listing, () => undefined)
        .then((stored) => stored ?? tunnel.close());
    }
  }

  async #rotate(tunnel: HeldTunnel, { rotationRequested: requested, key }: AgentStatus): Promise<void> {
    if (!requested || !key || tunnel.rotation === requested) return;
    const { clock } = this.#options;
    const { cluster, session } = tunnel;
    tunnel.rotation = requested;
    try {
      const request = { id: requested, challenge: newChallenge(), publicKey: key.publicKey };
      const proof = await withDeadline(callTimeoutMs, undefined, (signal) =>
        callAgent(session, 'rotate', request, signal),
      );
      if (proof.cluster !== cluster || !isValidProof(proof, request.challenge))
        throw new Error('the agent did not prove that it holds the new key');
      await recordRotation(this.#options, tunnel, { requested, publicKey: proof.publicKey });
    } catch (error) {
      if (session.destroyed) return;
      this.#warn(cluster, "cannot rotate the agent's key", error);
      const cancel = clock.at(clock.now() + rotationRetryMs, () => {
        tunnel.rotation = undefined;
        this.#review(tunnel);
      });
      void tunnel.closed.then(cancel);
    }
  }

  #warn(cluster: string | undefined, what: string, error: unknown): void {
    if (!this.#closing.signal.aborted) this.#options.log.warn({ cluster }, `${what}: ${messageOf(error)}`);
  }
}
