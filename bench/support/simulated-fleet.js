import { addonKind } from '../../src/changes/addon/kind.ts';
import { desiredReleaseFor } from '../../src/helm/release/render/desired.ts';
import { healthy, progressing } from '../../src/model/kubernetes/health.ts';
import { SqliteStore } from '../../src/store/sqlite/store.ts';
import { limitHeapGrowth } from '../../src/system/process/heap.ts';
import { VirtualClock } from '../../test/support/simulation/clock.ts';
import { LoneController } from '../../test/support/simulation/lone-controller.ts';
import { applyResources } from './apply.js';
import { addonNames, addonOf, clustersOf, resource, stage } from './resources.js';

/**
 * Runs the real store on disk, and the real controller, engine and addon rules. Only the clusters are simulated: helm
 * takes no time, and a release is healthy when it is observed the second time. The clock stands still.
 */
export class SimulatedFleet {
  /** Holds each release's mark and health, by the id of the delivery request. */
  releases = new Map();
  #wakes = new Map();

  constructor(folder) {
    const clock = new VirtualClock();
    const kinds = [{ ...addonKind, loadDriver: async (context) => this.#driver(await addonKind.loadDriver(context)) }];
    const store = SqliteStore.open(folder, clock);
    const { signal } = new AbortController();
    this.runtime = { actor: 'bench', store, clock, kinds, kubeconfigPaths: [], scratch: folder, env: {}, signal };
  }

  apply(items) {
    return applyResources(this.runtime, items);
  }

  /** Installs every addon on every cluster, in three stages. */
  async rollOut(clusterCount) {
    const { store, clock, kinds } = this.runtime;
    const stages = [stage('dev'), stage('int', { maxConcurrency: '25%' }), { name: 'ope', maxConcurrency: '10%' }];
    await this.apply([
      // The clock stands still, so the default soak would never end.
      resource('Sequence', { name: 'standard' }, { stages: stages.map((each) => ({ ...each, soak: '0s' })) }),
      ...clustersOf(clusterCount),
      ...addonNames.map((name) => addonOf(name, { sequence: 'standard' })),
    ]);
    limitHeapGrowth();
    const driver = await kinds[0].loadDriver({ content: store.content, secrets: store.secrets, env: {} });
    this.controller = new LoneController({
      store,
      clock,
      kinds,
      driverFor: async () => driver,
      probe: async ({ name }) => `uid-${name}`,
      parallel: 16,
      onError(subject, cause) {
        throw new Error(subject, { cause });
      },
    });
    await this.controller.start();
    await this.controller.settled();
    const installed = [...this.releases.values()].filter(({ isHealthy }) => isHealthy).length;
    if (this.controller.outlook() !== 'done' || installed !== clusterCount * addonNames.length)
      throw new Error(`the rollout ended with ${installed} releases`);
  }

  /** Changes a release's health and wakes the controller, as a cluster's watch would. */
  setHealth(id, isHealthy) {
    this.releases.get(id).isHealthy = isHealthy;
    this.#wakes.get(id)();
  }

  async close() {
    await this.controller?.stop();
    await this.runtime.store.close();
  }

  #driver(real) {
    return {
      resolve: (...args) => real.resolve(...args),
      preflight: async () => [],
      observe: (request, wake) => this.#observe(request, wake),
      decide: (...args) => real.decide(...args),
      act: async ({ id }, { mark }) => void this.releases.set(id, { mark, isHealthy: undefined }),
      forget: (id) => this.#wakes.delete(id),
    };
  }

  async #observe({ id, content, cluster }, wake) {
    this.#wakes.set(id, wake);
    const [{ name, namespace }] = content.releases;
    const release = { name, namespace, desired: await desiredReleaseFor(content.releases[0], cluster) };
    const found = this.releases.get(id);
    if (!found) return { releases: [{ ...release, history: [] }] };
    if (found.isHealthy === undefined) setImmediate(() => this.setHealth(id, true));
    found.isHealthy ??= false;
    const health = found.isHealthy ? healthy : progressing(`Deployment ${name}: 0 of 1 pods are available`);
    const latest = { version: 1, status: 'deployed', chart: 'agent-1.0.0', marks: [found.mark], health, objects: [] };
    return { releases: [{ ...release, history: [latest], latest }] };
  }
}
