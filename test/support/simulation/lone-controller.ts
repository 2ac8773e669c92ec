import { Controller } from '../../../src/controller/controller.ts';
import { leaderOf } from '../../../src/controller/owners/leader.ts';
import { ProjectionReconciler } from '../../../src/controller/projections/reconciler.ts';
import { ClusterWorker } from '../../../src/worker/cluster-worker.ts';

/** A controller with one worker in its own process, as `sluice run` has. `options` holds the options of both. */
export class LoneController extends Controller {
  #worker;

  constructor(options) {
    super(options);
    this.#worker = new ClusterWorker(options);
    this.addWorker(this.#worker.connect(this.leader));
  }

  async stop() {
    await Promise.all([super.stop(), this.#worker.stop()]);
  }
}

/** Returns the reconciler of projections alone, with a worker that owns every cluster. */
export function projectionReconciler(options) {
  const leader = leaderOf({ ...options, cache: options.cachedClient.cache });
  const { worker } = new ClusterWorker({ ...options, store: options.cachedClient.store, parallel: 1 }).connect(leader);
  return new ProjectionReconciler({ ...options, ownerOf: () => worker });
}
