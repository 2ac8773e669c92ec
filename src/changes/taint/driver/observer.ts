import type { Watches } from '../../../kube/watch/watches.ts';
import { watchSnapshot, watchSourceOf } from '../../../nodes/read-snapshot.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import type { DriverContext } from '../../driver.ts';
import type { Observer } from '../../observers.ts';
import { isAtRest } from '../decide/decide.ts';
import type { TaintRequest } from '../decide/types.ts';

const restingSources = {
  nodes: watchSourceOf('nodes'),
  daemonSets: watchSourceOf('daemonSets'),
  pods: { ...watchSourceOf('pods'), fieldSelector: 'spec.nodeName=' },
};

/** Watches the nodes and pods of one cluster. While the cluster is at rest, only `restingSources` are watched. */
export class TaintObserver implements Observer {
  readonly #id: string;
  readonly #context: DriverContext;
  #watches: Watches | undefined;

  constructor(id: string, context: DriverContext) {
    this.#id = id;
    this.#context = context;
  }

  async observe(request: TaintRequest, wake: () => void): Promise<Snapshot> {
    const { watches } = await this.#context.connections.of(request.cluster);
    this.#watches = watches;
    const seen = request.finished && (await watchSnapshot(watches, `${this.#id} at rest`, wake, restingSources));
    if (!seen || !isAtRest(request, seen)) return watchSnapshot(watches, this.#id, wake);
    watches.unfollow(this.#id);
    return seen;
  }

  stop(): void {
    for (const follower of [this.#id, `${this.#id} at rest`]) this.#watches?.unfollow(follower);
  }
}
