import { setImmediate as nextTurn } from 'node:timers/promises';
import { Unreachable } from '../../../../src/model/reporting/errors.ts';
import { Fault } from './traps.ts';

const timeoutMs = 30_000;
export const slownessMs = 20_000;
/** One delivery or probe may fail this often in a row. A delay that doubles from half a second allows seven. */
const mostFailuresInAMinute = 20;

/** Simulates the network from one process to the clusters. */
export class Link {
  #world;
  #process;
  /** Holds the identity that each name had when it was last probed. A credential is valid for no other cluster. */
  #identities = new Map();
  #failures = new Map();
  #calls = 0;

  constructor(world, process) {
    this.#world = world;
    this.#process = process;
  }

  clusterOf({ cluster: { name } }) {
    return this.#world.clusters.get(name);
  }

  async probe({ name }) {
    await this.#travel(name, name);
    const { identity } = this.#world.clusters.get(name);
    this.#identities.set(name, identity);
    return identity;
  }

  async read(request, wake) {
    await this.#world.traps.pass('observation', () => {});
    await this.#travel(request.cluster.name, request.id);
    const cluster = this.#reach(request);
    cluster.watchers.set(request.id, wake);
    return cluster.visible;
  }

  /** Returns what one action needs. `write` takes the effect, which WriteRules checks, and the edit that causes it. */
  async open(request) {
    const world = this.#world;
    const cluster = this.#reach(request);
    if (world.isInformed) world.referee.acting(request);
    if (['partition', 'expired'].includes(cluster.trouble?.kind)) await this.#travel(cluster.name, request.id);
    const write = (effect, edit) =>
      this.#process.write(
        'cluster',
        () => {
          world.note(`${request.id}: ${effect.what}`);
          world.conduct.judge(request, cluster, effect);
          // A real write returns once the watch shows it.
          const silence = effect.isUnwatched ? undefined : cluster.silence;
          if (silence) cluster.silence = undefined;
          cluster.change(edit);
          if (silence) cluster.fallSilent(silence);
        },
        cluster,
      );
    return { request, cluster, write };
  }

  /** Sends a request to a provider. These are few among the writes, so faults can aim at them separately. */
  request(write) {
    return this.#world.traps.pass('provider', write);
  }

  forget(id) {
    this.#world.clusters.get(id.split('/').at(-1)).watchers.delete(id);
  }

  #reach(request) {
    const cluster = this.clusterOf(request);
    if (!this.#process.isAlive) throw new Fault('the process has ended');
    if (cluster.identity !== this.#identities.get(cluster.name)) throw new Unreachable('its certificate is unknown');
    return cluster;
  }

  async #travel(name, caller) {
    this.#world.step();
    await nextTurn();
    const kind = this.#world.clusters.get(name).trouble?.kind;
    if (!kind) return;
    this.#world.clusters.get(name).trouble.onHit();
    if (kind === 'slowness') return this.#process.sleep(slownessMs);
    if (kind === 'errors' && ++this.#calls % 3 === 0) return void this.#failures.delete(caller);
    if (kind === 'partition') await this.#process.sleep(timeoutMs);
    const now = this.#world.clock.now();
    const recent = [...(this.#failures.get(caller) ?? []).filter((time) => now - time < 60_000), now];
    this.#failures.set(caller, recent);
    this.#world.referee.require('retries are bounded', recent.length <= mostFailuresInAMinute, caller);
    throw kind === 'errors' ? new Fault('503') : new Unreachable(kind === 'expired' ? '401' : 'no answer');
  }
}
