import { disconnected, type NoOwner } from './contract.ts';

/**
 * Keeps track of the calls under way on each cluster. A call outlives the leader that made it, so that a failover
 * interrupts no helm. The next leader's calls about that cluster wait until it has ended.
 */
export class Calls {
  readonly #running = new Map<string, Set<Promise<unknown>>>();

  /** Returns a function that runs the calls of one leader. Once `closed` aborts, they throw NoOwner to their caller. */
  forLeader(closed: AbortSignal): <Result>(cluster: string, call: () => Promise<Result>) => Promise<Result> {
    const earlier = new Map([...this.#running.keys()].map((cluster) => [cluster, this.ended(cluster)]));
    const callers = new Set<(error: NoOwner) => void>();
    closed.addEventListener('abort', () => {
      for (const reject of callers) reject(disconnected());
    });
    return (cluster, call) => {
      const begin = async () => {
        if (earlier.has(cluster)) await earlier.get(cluster);
        if (closed.aborted) throw disconnected();
        return call();
      };
      return new Promise((resolve, reject) => {
        callers.add(reject);
        this.#track(cluster, begin())
          .then(resolve, reject)
          .finally(() => callers.delete(reject));
      });
    };
  }

  /** Resolves when the calls that are now under way on a cluster have ended. */
  async ended(cluster: string): Promise<void> {
    await Promise.allSettled(this.#running.get(cluster) ?? []);
  }

  async allEnded(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((cluster) => this.ended(cluster)));
  }

  #track<Result>(cluster: string, call: Promise<Result>): Promise<Result> {
    const running = (this.#running.get(cluster) ?? new Set()).add(call);
    this.#running.set(cluster, running);
    return call.finally(() => {
      running.delete(call);
      if (running.size === 0) this.#running.delete(cluster);
    });
  }
}
