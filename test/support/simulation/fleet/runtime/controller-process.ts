import { LoneController } from '../../lone-controller.ts';
import { simulatedKinds } from '../drivers/index.ts';
import { Fault } from '../faults/pending.ts';
import { SimulatedNetwork } from './network.ts';
import { StoreWatch } from './store-watch.ts';

const titleOf = ({ kind, metadata, spec }) =>
  spec.change
    ? `${kind} ${spec.change} ${spec.cluster ?? `${spec.scope} ${spec.revision}`}`
    : `${kind} ${metadata.name}`;

function summaryOf({ state, wanted, work, reason, message } = {}) {
  const target =
    wanted && `[${wanted.intent} ${wanted.revision}.${wanted.pass} ${work?.progress}${work?.slot ? ' slot' : ''}]`;
  return [state, target, reason, message].filter(Boolean).join(' ');
}

/** Runs the real controller until it is killed. Each of its writes passes the pending faults and the referee. */
export class ControllerProcess {
  isAlive = true;
  controller;
  feed;
  #simulation;
  #sleepers = new Set();

  constructor(simulation, parallel) {
    const network = new SimulatedNetwork(simulation, this);
    this.#simulation = simulation;
    this.controller = new LoneController({
      store: this.#guarded(simulation.store),
      clock: simulation.wall,
      kinds: simulatedKinds(network),
      driverFor: (kind) => kind.loadDriver(),
      probe: (cluster) => network.probe(cluster),
      readVersion: async (cluster) => network.clusterOf({ cluster }).state.controlPlane.version,
      checkGate: async (_, cluster) => ({
        result: network.clusterOf({ cluster }).gate,
        message: 'it says so',
      }),
      sender: {},
      parallel,
      onError: (subject, error) =>
        error instanceof Fault ||
        simulation.referee.require('the controller throws nothing of its own', false, `${subject}: ${error.stack}`),
    });
  }

  /** Kills the process, and resolves when none of its work runs any more. */
  end() {
    this.isAlive = false;
    const stopped = this.controller.stop();
    for (const interrupt of this.#sleepers) interrupt(new Fault('the process has ended'));
    return stopped;
  }

  sleep(ms) {
    const { clock } = this.#simulation;
    if (!this.isAlive) throw new Fault('the process has ended');
    return new Promise((resolve, reject) => {
      this.#sleepers.add(reject);
      clock.at(clock.now() + ms, () => resolve(void this.#sleepers.delete(reject)));
    });
  }

  /** `subject` is the resource or the cluster that is written to. */
  async write(place, perform, subject = undefined) {
    this.#simulation.step();
    if (!this.isAlive) throw new Fault('the process has ended');
    if (place !== 'cluster' && this.#simulation.onFullDisk) throw this.#simulation.onFullDisk();
    this.#simulation.writes[place]++;
    return this.#simulation.pendingFaults.pass(place, perform, subject);
  }

  /** Writes to the store. `judge` is skipped when the process could not have known that its decision was outdated. */
  #storing(resource, what, perform, judge = () => {}) {
    const simulation = this.#simulation;
    const write = async () => {
      if (simulation.isInformed && this.isAlive) judge();
      const stored = await perform();
      simulation.note(`${titleOf(resource)} ${what}`);
      return stored;
    };
    return this.write('store', write, resource);
  }

  #guarded(store) {
    const { referee } = this.#simulation;
    return {
      content: store.content,
      secrets: store.secrets,
      audit: { append: (event) => this.write('audit', () => store.audit.append(event)) },
      get: (...args) => store.get(...args),
      list: (...args) => store.list(...args),
      watch: (types, listener, signal) => {
        this.feed = new StoreWatch(listener);
        return store.watch(types, (event) => this.feed.receive(event), signal);
      },
      create: (type, resource) => this.#storing(resource, 'is created', () => store.create(type, resource)),
      update: (resource) => this.#storing(resource, 'is updated', () => store.update(resource)),
      delete: (resource) =>
        this.#storing(
          resource,
          'is deleted',
          () => store.delete(resource),
          () => referee.deleting(resource),
        ),
      updateStatus: (resource, status) =>
        this.#storing(
          resource,
          summaryOf(status),
          () => store.updateStatus(resource, status),
          () => referee.writing(resource, status),
        ),
    };
  }
}
