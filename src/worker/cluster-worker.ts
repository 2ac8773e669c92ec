import { setMaxListeners } from 'node:events';
import type { Connections } from '../kube/connections.ts';
import type { FleetMember } from '../model/resources/cluster.ts';
import type { Gate, GateOutcome } from '../model/resources/gate.ts';
import { parseDuration } from '../model/values/duration.ts';
import { requestToken } from '../onboarding/credential.ts';
import { Calls } from './calls.ts';
import type { IssuedToken, Leader, Worker, WorkerConnection } from './contract.ts';
import { Deliveries, type DeliveriesOptions } from './deliveries.ts';
import { LeaderClock } from './leader-clock.ts';
import { writeProjection } from './projections/writer.ts';

export interface ClusterWorkerOptions extends Omit<DeliveriesOptions, 'signal'> {
  /** The name of the replica's Lease, unless the process works alone. */
  readonly name?: string;
  /** Throws if the worker may no longer touch its clusters. */
  throwIfLost?(): void;
  readonly connections: Pick<Connections, 'of' | 'probe'>;
  /** The environment from which the clouds' SDKs read their credentials. */
  readonly env: NodeJS.ProcessEnv;
  probe(cluster: FleetMember, signal: AbortSignal): Promise<string>;
  renewCredential?(cluster: FleetMember, signal: AbortSignal): Promise<string | undefined>;
  readVersion?(cluster: FleetMember, signal: AbortSignal): Promise<string | undefined>;
  reread?(cluster: FleetMember): Promise<void>;
  /** This throws only on an abort. */
  checkGate(gate: Gate, cluster: FleetMember, run: { id: string; signal: AbortSignal }): Promise<GateOutcome>;
  release?(cluster: string): Promise<void>;
}

/**
 * Does all that needs a connection to a cluster, for one leader at a time. It knows only the clusters that a leader has
 * asked it about, and stores no decision.
 */
export class ClusterWorker {
  readonly #options: ClusterWorkerOptions;
  readonly #stopping = new AbortController();
  readonly #calls = new Calls();
  readonly #deliveries: Deliveries;
  readonly #clusters = new Set<string>();
  #connection: { leader: Leader; close(): void } | undefined;

  constructor(options: ClusterWorkerOptions) {
    const { signal } = this.#stopping;
    // Every request in flight listens to this signal.
    setMaxListeners(0, signal);
    this.#options = options;
    this.#deliveries = new Deliveries({ ...options, signal }, (id) => this.#connection?.leader.wake(id));
  }

  get clustersOwned(): number {
    return this.#clusters.size;
  }

  /** Connects a leader, and disconnects the one before. */
  connect(leader: Leader): WorkerConnection {
    this.#connection?.close();
    const closing = new AbortController();
    const close = (): void => {
      if (this.#connection?.close === close) this.#connection = undefined;
      closing.abort();
    };
    this.#connection = { leader, close };
    if (this.#stopping.signal.aborted) close();
    return {
      name: this.#options.name,
      parallel: this.#options.parallel,
      clusters: [...this.#clusters],
      deliveries: this.#deliveries.watched(),
      worker: this.#serve(leader, closing.signal),
      closed: closing.signal,
      close,
    };
  }

  /** Disconnects the leader and aborts every call. Resolves when they have ended. */
  async stop(): Promise<void> {
    this.#connection?.close();
    this.#stopping.abort();
    await this.#calls.allEnded();
  }

  #serve(leader: Leader, closed: AbortSignal): Worker {
    const [options, deliveries, { signal }] = [this.#options, this.#deliveries, this.#stopping];
    const run = this.#calls.forLeader(closed);
    const on =
      <Args extends [{ cluster: FleetMember }, ...unknown[]], Result>(call: (...args: Args) => Promise<Result>) =>
      (...args: Args): Promise<Result> => {
        const { name } = args[0].cluster;
        if (!closed.aborted) this.#clusters.add(name);
        return run(name, () => {
          options.throwIfLost?.();
          return call(...args);
        });
      };
    return {
      probe: on(({ cluster }) => options.probe(cluster, signal)),
      renewCredential: on(async ({ cluster }) => options.renewCredential?.(cluster, signal)),
      requestToken: on((call) => this.#requestToken(call)),
      readVersion: on(async ({ cluster }) => options.readVersion?.(cluster, signal)),
      reread: on(async ({ cluster }) => options.reread?.(cluster)),
      decide: on((request) => {
        if (options.clock instanceof LeaderClock) options.clock.follow(request.now);
        return deliveries.decide(request, leader);
      }),
      act: on(({ id, checkpoint }) => deliveries.act(id, checkpoint, leader)),
      checkGate: on(({ gate, cluster, id }) => options.checkGate(gate, cluster, { id, signal })),
      storeLogs: on((request, containers) => deliveries.storeLogs(request, containers)),
      project: on((call) => writeProjection(call.cluster, call, { ...options, leader, signal })),
      discardAction: (id) => closed.aborted || deliveries.discardAction(id),
      forget: (id) => closed.aborted || deliveries.forget(id),
      evictContent: (digest) => deliveries.requests.evict(digest),
      release: (cluster) => {
        const underWay = this.#calls.ended(cluster);
        return run(cluster, () => underWay.then(() => this.#release(cluster)));
      },
    };
  }

  async #requestToken({
    cluster,
    account,
    tokenLifetime,
  }: Parameters<Worker['requestToken']>[0]): Promise<IssuedToken> {
    const { connections, clock } = this.#options;
    const { signal } = this.#stopping;
    await connections.probe(cluster, signal);
    return requestToken(account, parseDuration(tokenLifetime), { ...(await connections.of(cluster)), clock, signal });
  }

  async #release(cluster: string): Promise<void> {
    for (const id of this.#deliveries.watched(cluster)) this.#deliveries.forget(id);
    this.#clusters.delete(cluster);
    await this.#options.release?.(cluster);
  }
}
