import { addAbortSignal, type Duplex } from 'node:stream';
import { json } from 'node:stream/consumers';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { FleetMetrics } from '../../operations/metrics/metrics.ts';
import { openReplica } from '../../operations/run/replica.ts';
import { type ServeRequest, serve } from '../../operations/run/serve.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import type { Membership } from '../../store/contract.ts';
import { urlHost } from '../../system/network/url-host.ts';
import type { LiveState } from '../api/live-state.ts';
import { answerReplicas, forwardToLeader } from './forwarding.ts';
import type { PeerListener } from './peer-listener.ts';

export interface HubReplicaOptions extends Pick<ServeRequest, 'parallel' | 'onError'> {
  readonly membership: Membership;
  readonly server: FastifyInstance;
  readonly peers: PeerListener;
  readonly state: LiveState;
  onJoined(name: string): void;
}

/** The leader's last metrics are repeated for this many Lease durations, which is long enough for a failover. */
const metricsOutliveLeader = 3;

/** Joins one `sluice serve` to the others in its hub: as their leader, or as a worker that leaves the API to the leader. */
export class HubReplica {
  readonly #runtime: Runtime;
  readonly #options: HubReplicaOptions;
  readonly #replica: ReturnType<typeof openReplica>;
  #isLeader = false;
  #lastMetrics: { metrics: FleetMetrics; at: number } | undefined;

  constructor(runtime: Runtime, options: HubReplicaOptions) {
    const { peers, state } = options;
    this.#runtime = runtime;
    this.#options = options;
    this.#replica = openReplica(runtime, {
      ...options,
      dial: (address, signal) => peers.dial(address, '/worker', signal),
      onFollowing: () => state.drop(),
    });
  }

  get clustersOwned(): number {
    return this.#replica.clustersOwned;
  }

  /** Works on this replica's clusters, and leads whenever no other does, until the runtime's signal aborts. */
  async serve(request: ServeRequest): Promise<void> {
    const { host, port } = await this.#options.peers.address();
    const address = `${urlHost(host)}:${port}`;
    const onRole: ServeRequest['onRole'] = (role) => {
      this.#isLeader = role === 'leader';
      request.onRole(role);
    };
    this.#offerServices();
    await Promise.all([
      this.#replica.run(),
      serve(this.#runtime, { ...request, onRole, address, replica: this.#replica }),
    ]);
  }

  forward(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    return forwardToLeader(request, reply, () => this.#connectToLeader('/api'));
  }

  async metrics(): Promise<FleetMetrics> {
    const { membership, state } = this.#options;
    const { clock, durationMs } = membership;
    const connection = await this.#connectToLeader('/metrics');
    const metrics = connection && ((await json(connection).catch(() => undefined)) as FleetMetrics | undefined);
    if (metrics) this.#lastMetrics = { metrics, at: clock.now() };
    const last = this.#isLeader ? undefined : this.#lastMetrics;
    return last && clock.now() - last.at < durationMs * metricsOutliveLeader ? last.metrics : state.metrics();
  }

  #offerServices(): void {
    const { peers, server, state } = this.#options;
    peers.services.set('/worker', (connection) => this.#replica.accept(connection));
    peers.services.set('/api', answerReplicas(server));
    peers.services.set('/metrics', (connection) => {
      state.metrics().then(
        (metrics) => connection.end(JSON.stringify(metrics)),
        () => connection.destroy(),
      );
    });
  }

  /** Returns a connection that ends when the worker loses the leader, or undefined if the worker has none. */
  async #connectToLeader(service: `/${string}`): Promise<Duplex | undefined> {
    const { following } = this.#replica;
    if (!following) return undefined;
    const { address, ended } = following;
    const connection = await this.#options.peers.dial(address, service, ended).catch(() => undefined);
    return connection && addAbortSignal(ended, connection);
  }
}
