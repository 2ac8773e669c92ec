import type { Cache } from '../../engine/cache/cache.ts';
import type { Leader } from '../../worker/contract.ts';
import type { RunnerOptions } from '../deliveries/runner.ts';
import { mayProject } from '../projections/reconciler.ts';
import { parseDeliveryKey } from '../runtime/delivery-key.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';

interface LeaderOptions extends Pick<RunnerOptions, 'actions' | 'scopeTotals' | 'clock' | 'signal'> {
  readonly cache: Cache;
  readonly recorder: EventRecorder;
  wake(key: string): void;
}

/** Answers the calls that workers make to the controller. */
export function leaderOf({ cache, recorder, clock, signal, actions, scopeTotals, wake }: LeaderOptions): Leader {
  return {
    wake,
    reportWait: ({ id, why }) => actions.get(id)?.onWait(why),
    reportFailedContainers: async (id, containers) => actions.get(id)?.onFailedContainers(containers),
    async sumOverScope(id, usage) {
      const { change, cluster } = parseDeliveryKey(id);
      const scope = cache.view(change).deliveryContext(cluster, clock.now())?.placement.scopeState.scope;
      return scope ? scopeTotals.add(id, `${change} ${scope.name}`, usage) : usage.amounts;
    },
    mayProject: async (cluster) => !signal.aborted && mayProject(cache, cluster),
    record: (entry) => recorder.record(entry),
  };
}
