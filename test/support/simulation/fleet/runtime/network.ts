import { setImmediate } from 'node:timers/promises';
import { Unreachable } from '../../../../../src/model/reporting/errors.ts';
import { Fault } from '../faults/pending.ts';

const timeoutMs = 30_000;
export const slownessMs = 20_000;
/** One delivery or probe may fail this often in a row. A delay that doubles from half a second allows seven. */
const mostFailuresInAMinute = 20;

/** Simulates the network from one worker to the clusters. */
export class SimulatedNetwork {
  #simulation;
  process;
  #lease;
  #isClosed = false;
  /** Holds the identity that each name had when it was last probed. A credential is valid for no other cluster. */
  #identities = new Map();
  #failures = new Map();
  #calls = 0;

  constructor(simulation, process, { name, lease }) {
    this.name = name;
    this.#lease = lease;
    this.#simulation = simulation;
    this.process = process;
  }

  clusterOf({ cluster: { name } }) {
    return this.#simulation.clusters.get(name);
  }

  async probe({ name }) {
    this.#touch(name);
    this.#simulation.ownership.probed(name);
    await this.#crossNetwork(name, name);
    const { identity } = this.#simulation.clusters.get(name);
    this.#identities.set(name, identity);
    return identity;
  }

  async read(request, wake) {
    await this.#simulation.pendingFaults.pass('observation', () => {}, undefined, this.process);
    await this.#crossNetwork(request.cluster.name, request.id);
    const cluster = this.#connect(request);
    cluster.watchers.set(`${this.name} ${request.id}`, () => this.process.whenRunning(wake));
    return cluster.visible;
  }

  /** Returns what one action needs. `write` takes the effect, which WriteRules checks, and the edit that causes it. */
  async open(request) {
    const simulation = this.#simulation;
    if (this.process.isFrozen) await this.process.untilRunning();
    const cluster = this.#connect(request);
    if (simulation.isInformed) simulation.referee.acting(request);
    if (['partition', 'expired'].includes(cluster.networkFault?.kind))
      await this.#crossNetwork(cluster.name, request.id);
    const write = (effect, edit) =>
      this.process.write(
        'cluster',
        async () => {
          if (this.process.isFrozen) await this.process.untilRunning();
          this.#touch(cluster.name);
          simulation.note(`${request.id}: ${effect.what}`);
          simulation.writeRules.judge(request, cluster, effect);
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
    return this.#simulation.pendingFaults.pass('provider', write, undefined, this.process);
  }

  forget(id) {
    this.#simulation.clusters.get(id.split('/').at(-1)).watchers.delete(`${this.name} ${id}`);
  }

  release(name) {
    this.#identities.delete(name);
    this.#simulation.ownership.release(name, this);
  }

  close() {
    this.#isClosed = true;
    this.#simulation.ownership.releaseAll(this);
    for (const { watchers } of this.#simulation.clusters.values())
      for (const key of watchers.keys()) if (key.startsWith(`${this.name} `)) watchers.delete(key);
  }

  /** Like the real transport, this checks the Lease just before each request. */
  #touch(name) {
    this.#lease?.throwIfLost();
    if (this.#isClosed) throw new Fault('the connection has been closed');
    this.#simulation.ownership.touch(name, this);
  }

  #connect(request) {
    const cluster = this.clusterOf(request);
    this.#touch(cluster.name);
    if (cluster.identity !== this.#identities.get(cluster.name)) throw new Unreachable('its certificate is unknown');
    return cluster;
  }

  async #crossNetwork(name, caller) {
    this.#simulation.step();
    await setImmediate();
    if (this.process.isFrozen) await this.process.untilRunning();
    const kind = this.#simulation.clusters.get(name).networkFault?.kind;
    if (!kind) return;
    this.#simulation.clusters.get(name).networkFault.onHit();
    if (kind === 'slowness') return this.process.sleep(slownessMs);
    if (kind === 'errors' && ++this.#calls % 3 === 0) return void this.#failures.delete(caller);
    if (kind === 'partition') await this.process.sleep(timeoutMs);
    const now = this.#simulation.clock.now();
    const recent = [...(this.#failures.get(caller) ?? []).filter((time) => now - time < 60_000), now];
    this.#failures.set(caller, recent);
    this.#simulation.referee.require('retries are bounded', recent.length <= mostFailuresInAMinute, caller);
    throw kind === 'errors' ? new Fault('503') : new Unreachable(kind === 'expired' ? '401' : 'no answer');
  }
}
