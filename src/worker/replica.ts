import { once, setMaxListeners } from 'node:events';
import type { Duplex } from 'node:stream';
import { messageOf } from '../model/reporting/errors.ts';
import type { HeldLock, Membership } from '../store/contract.ts';
import { backoff } from '../system/time/clock.ts';
import { delay } from '../system/time/delay.ts';
import type { ClusterWorker } from './cluster-worker.ts';
import type { Leader, WorkerConnection } from './contract.ts';
import { acceptWorker, workForLeader } from './remote/protocol.ts';

/** A worker, with a way to close every connection that it has to a cluster. */
export interface OpenWorker {
  readonly worker: Pick<ClusterWorker, 'connect' | 'stop' | 'clustersOwned'>;
  disconnect(): Promise<unknown>;
}

/** The controller of the process that leads. */
interface Leading {
  readonly leader: Leader;
  addWorker(connection: WorkerConnection): void;
}

export interface ReplicaOptions {
  readonly membership: Membership;
  /** Returns a name for a Lease that no replica has had before. */
  newName(): string;
  openWorker(name: string, lease: HeldLock): OpenWorker;
  /** Opens a stream to the leader at `address`, which the leader passes to its `accept`. */
  dial(address: string, signal: AbortSignal): Promise<Duplex>;
  onJoined?(name: string): void;
  /** This is called whenever the worker has connected to a leader in another process. */
  onFollowing?(): void;
  readonly signal: AbortSignal;
  onError(subject: string, error: unknown): void;
}

/** These are fractions of a Lease's duration. */
const redialShare = 1 / 15;
const givingUpShare = 1 / 3;

/**
 * Stops a worker. helm reaches clusters only through the worker's connections, so closing them stops it at once. A
 * signal alone would first let helm mark its release, on which the next owner may be working by then.
 */
export function silence({ worker, disconnect }: OpenWorker): void {
  void disconnect();
  void worker.stop();
}

/** Runs a worker for as long as this process holds a replica's Lease, and connects it to whichever process leads. */
export class Replica {
  readonly #options: ReplicaOptions;
  #worker: OpenWorker['worker'] | undefined;
  /** A leader has accepted the worker, and so may have named it as the owner of clusters. */
  #mayOwnClusters = false;
  #leading: Leading | undefined;
  #termName: string | undefined;
  /** This aborts when the leader changes. */
  #term = new AbortController();
  #following: { address: string; ended: AbortSignal } | undefined;

  constructor(options: ReplicaOptions) {
    this.#options = options;
  }

  get membership(): Membership {
    return this.#options.membership;
  }

  get clustersOwned(): number {
    return this.#worker?.clustersOwned ?? 0;
  }

  /** This is set while the worker is connected to a leader in another process. */
  get following(): { address: string; ended: AbortSignal } | undefined {
    return this.#following;
  }

  /** Resolves when the signal has aborted, and the worker has stopped. */
  async run(): Promise<void> {
    const { membership, signal, onError } = this.#options;
    membership.onRead(() => this.#noteLeader(), signal);
    await membership.ready();
    this.#noteLeader();
    for (let failures = 0; !signal.aborted; ) {
      try {
        const name = this.#options.newName();
        const lease = await membership.join(name);
        failures = 0;
        this.#options.onJoined?.(name);
        await this.#workUnder(name, lease);
      } catch (error) {
        if (!signal.aborted) onError('worker', error);
        await delay(membership.clock, backoff(++failures), signal);
      }
    }
  }

  /** Connects this replica's worker, and those that `accept` is given, to a controller until `ended` aborts. */
  lead(controller: Leading, ended: AbortSignal): void {
    const setLeading = (leading: Leading | undefined): void => {
      this.#leading = leading;
      this.#endTerm();
    };
    if (ended.aborted) return;
    setLeading(controller);
    ended.addEventListener('abort', () => setLeading(undefined));
  }

  /** Takes a stream that another replica has opened to this one. */
  accept(stream: Duplex): void {
    const { membership, onError } = this.#options;
    const controller = this.#leading;
    if (!controller) return void stream.destroy();
    acceptWorker(stream, controller.leader, membership).then(
      (connection) => controller.addWorker(connection),
      (error) => onError('replicas', error),
    );
  }

  async #workUnder(name: string, lease: HeldLock): Promise<void> {
    const open = this.#options.openWorker(name, lease);
    const ended = AbortSignal.any([this.#options.signal, lease.lost]);
    const stopAtOnce = (): void => silence(open);
    lease.lost.addEventListener('abort', stopAtOnce);
    this.#worker = open.worker;
    this.#mayOwnClusters = false;
    try {
      while (!ended.aborted) await this.#follow(open.worker, AbortSignal.any([ended, this.#term.signal]));
      lease.lost.throwIfAborted();
    } catch (error) {
      throw new Error(`replica ${name} has given up its clusters, because ${messageOf(error)}`);
    } finally {
      this.#worker = undefined;
      await open.worker.stop();
      lease.lost.removeEventListener('abort', stopAtOnce);
      await open.disconnect();
      await lease.release();
    }
  }

  /**
   * Works for one leader, and connects again whenever their connection closes. Throws if that leader lives on and
   * cannot be reached, since no other replica may take the clusters while this one's Lease lasts.
   */
  async #follow(worker: OpenWorker['worker'], term: AbortSignal): Promise<void> {
    const { membership, onError } = this.#options;
    const { clock, durationMs } = membership;
    let givesUpAt = clock.now() + durationMs * givingUpShare;
    while (!term.aborted) {
      try {
        await this.#workFor(worker, term);
        this.#mayOwnClusters = true;
        givesUpAt = clock.now() + durationMs * givingUpShare;
      } catch (error) {
        if (!term.aborted && (membership.leader()?.renewedAt ?? 0) > givesUpAt) {
          const cause = `it cannot work for the leader: ${messageOf(error)}`;
          if (this.#mayOwnClusters) throw new Error(cause);
          onError('worker', new Error(`this replica gets no clusters, because ${cause}`));
          givesUpAt = Infinity;
        }
      }
      await delay(clock, durationMs * redialShare, term);
    }
  }

  /** Works for the present leader until their connection closes. Throws if they could not connect. */
  async #workFor(worker: OpenWorker['worker'], term: AbortSignal): Promise<undefined> {
    const { membership, dial } = this.#options;
    if (this.#leading) return workInProcess(worker, this.#leading, term);
    const address = membership.leader()?.address;
    if (!address) throw new Error('the leader is not a replica of this version of sluice serve');
    const stream = await dial(address, term);
    const closed = new AbortController();
    // Every request that is passed on to the leader listens to this signal.
    setMaxListeners(0, closed.signal);
    const { clock, durationMs } = membership;
    const onAccepted = (): void => {
      this.#following = { address, ended: closed.signal };
      this.#options.onFollowing?.();
    };
    await workForLeader(stream, {
      connect: (leader) => worker.connect(leader),
      onAccepted,
      clock,
      durationMs,
      signal: term,
    });
    const wasAccepted = this.#following !== undefined;
    this.#following = undefined;
    closed.abort();
    if (!wasAccepted) throw new Error(`${address} did not accept it`);
  }

  #noteLeader(): void {
    const name = this.#options.membership.leader()?.term;
    if (name !== this.#termName && !this.#leading) this.#endTerm();
    this.#termName = name;
  }

  #endTerm(): void {
    const ending = this.#term;
    this.#term = new AbortController();
    ending.abort();
  }
}

async function workInProcess(worker: OpenWorker['worker'], controller: Leading, term: AbortSignal): Promise<undefined> {
  const connection = worker.connect(controller.leader);
  controller.addWorker(connection);
  const ended = AbortSignal.any([term, connection.closed]);
  if (!ended.aborted) await once(ended, 'abort');
  connection.close();
}
