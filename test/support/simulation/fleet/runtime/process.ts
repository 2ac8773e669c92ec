import { Controller } from '../../../../../src/controller/controller.ts';
import { ClusterWorker } from '../../../../../src/worker/cluster-worker.ts';
import { simulatedKinds } from '../drivers/index.ts';
import { Fault, isFault } from '../faults/pending.ts';
import { guardedStore } from './guarded-store.ts';
import { SimulatedNetwork } from './network.ts';

/** One process of Sluice, with the real controller and worker. By itself it works alone, as it does on SQLite. */
export class SimulatedProcess {
  isAlive = true;
  /** These are set while the process leads. */
  controller;
  feed;
  simulation;
  #worker;
  #networks = new Set();
  #waiting = new Set();

  constructor(simulation, name = 'the process') {
    this.simulation = simulation;
    this.name = name;
    this.wall = simulation.wall;
  }

  /** Whether the process may not hear of what the operator does now. */
  get isDeaf() {
    return this.feed?.isHeld === true;
  }

  start() {
    this.controller = this.newController();
    this.#worker = this.newWorker().worker;
    this.controller.addWorker(this.#worker.connect(this.controller.leader));
    this.simulation.referee.controllerStarted();
    return this.controller.start();
  }

  /** Kills the process, and resolves when none of its work runs any more. */
  end() {
    this.isAlive = false;
    const stopped = Promise.all([this.controller?.stop(), this.#worker?.stop()]);
    for (const network of this.#networks) network.close();
    for (const interrupt of this.#waiting) interrupt(new Fault('the process has ended'));
    return stopped;
  }

  newController({ lock, membership } = {}) {
    const { simulation } = this;
    return new Controller({
      store: guardedStore(simulation, this, lock),
      clock: this.wall,
      kinds: simulation.kinds,
      driverFor: (kind) => kind.loadDriver(),
      sender: {},
      lock,
      membership,
      onError: (subject, error) =>
        isFault(error) ||
        lock?.lost.aborted ||
        simulation.referee.require('the controller throws nothing of its own', false, `${subject}: ${error.stack}`),
    });
  }

  newWorker({ name, lease, clock = this.wall } = {}) {
    const { simulation } = this;
    const network = new SimulatedNetwork(simulation, this, { name: name ?? this.name, lease });
    this.#networks.add(network);
    const worker = new ClusterWorker({
      name,
      store: guardedStore(simulation, this),
      clock,
      kinds: simulatedKinds(network),
      parallel: simulation.fleet.parallel,
      throwIfLost: () => lease?.throwIfLost(),
      driverFor: (kind) => kind.loadDriver(),
      probe: (cluster) => network.probe(cluster),
      readVersion: async (cluster) => network.clusterOf({ cluster }).state.controlPlane.version,
      checkGate: async (_, cluster) => ({ result: network.clusterOf({ cluster }).gate, message: 'it says so' }),
      release: async (cluster) => network.release(cluster),
    });
    return { worker, disconnect: async () => network.close() };
  }

  /** Resolves when `schedule` calls back, unless the process has ended by then. */
  waitFor(schedule) {
    if (!this.isAlive) throw new Fault('the process has ended');
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      schedule(() => resolve(void this.#waiting.delete(reject)));
    });
  }

  sleep(ms, signal = undefined) {
    const { clock } = this.simulation;
    return this.waitFor((done) => {
      signal?.addEventListener('abort', done);
      clock.at(clock.now() + ms, () => {
        signal?.removeEventListener('abort', done);
        this.whenRunning(done);
      });
    });
  }

  /** Hands the process something from outside. */
  whenRunning(callback) {
    callback();
  }

  /** Returns a promise only if the process is frozen. */
  untilRunning() {}

  fromStore(callback) {
    callback();
  }

  async callStore(request) {
    return request();
  }

  /** `subject` is the resource or the cluster that is written to. */
  async write(place, perform, subject = undefined) {
    const { simulation } = this;
    simulation.step();
    if (!this.isAlive) throw new Fault('the process has ended');
    if (place !== 'cluster' && simulation.onFullDisk) throw simulation.onFullDisk();
    simulation.writes[place]++;
    return simulation.pendingFaults.pass(place, perform, subject, this);
  }
}
