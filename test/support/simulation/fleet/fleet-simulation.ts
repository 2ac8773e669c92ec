import { setImmediate } from 'node:timers/promises';
import { SqliteStore } from '../../../../src/store/sqlite/store.ts';
import { VirtualClock } from '../clock.ts';
import { Referee } from '../referee/referee.ts';
import { Ownership } from './checks/ownership.ts';
import { subjectsOf } from './checks/subjects.ts';
import { WriteRules } from './checks/write-rules.ts';
import { Cluster } from './cluster.ts';
import { simulatedKinds } from './drivers/index.ts';
import { PendingFaults } from './faults/pending.ts';
import { isInWindow, startOf } from './files.ts';
import { SimulatedHub } from './hub/hub.ts';
import { Leases } from './hub/leases.ts';
import { SimulatedProcess } from './runtime/process.ts';
import { WallClock } from './runtime/wall-clock.ts';

const mostStepsAtOneTime = 5000;
/** A turn of the event loop counts too, since a queue can spin without reading or writing. */
const stepsPerTurn = 0.1;

/** Holds one generated fleet, its store and Sluice's processes: one, or the replicas of `fleet.hub`. Only `run` lets time pass. */
export class FleetSimulation {
  kinds = simulatedKinds();
  pendingFaults = new PendingFaults();
  /** Has a line for everything that has happened. */
  trace = [];
  writes = { store: 0, audit: 0, cluster: 0 };
  ownership = new Ownership(this);
  hub = undefined;
  #loneProcess = undefined;
  /**
   * Is false while the process may not have heard of the operator's last action, and so cannot be blamed for ignoring
   * it.
   */
  isInformed = true;
  /** Is set while the disk is full, and returns the error of a write. */
  onFullDisk = undefined;
  #downUntil = 0;
  #ending = [];
  #steps = { at: 0, count: 0 };

  constructor(fleet) {
    this.fleet = { inputs: { token: 'token-0', size: 'size-0' }, ...fleet };
    this.clock = new VirtualClock(new Date(startOf(fleet)).toISOString());
    this.wall = new WallClock(this.clock);
    this.store = this.#newStore();
    this.clusters = new Map(fleet.clusters.map(({ name }) => [name, new Cluster(name, name, this.clock)]));
    this.subjects = subjectsOf(this);
    this.referee = new Referee(this);
    this.writeRules = new WriteRules(this);
    this.hub = fleet.hub && new SimulatedHub(this, fleet.hub);
  }

  /** Returns the process that leads. */
  get process() {
    return this.hub ? this.hub.leader : this.#loneProcess;
  }

  /** Returns how long it may take until every cluster is worked on again, once Sluice has been restarted. */
  get failoverMs() {
    return 2 * (this.hub?.durationMs ?? 0);
  }

  unownedPeriodsOf(cluster) {
    return this.ownership.gapsOf(cluster);
  }

  /** Returns the runtime for operations, which run beside the process and do not suffer its faults. */
  get runtime() {
    const { store, wall: clock, kinds } = this;
    return {
      actor: 'operator',
      store,
      clock,
      kinds,
      kubeconfigPaths: [],
      scratch: '',
      env: {},
      signal: new AbortController().signal,
    };
  }

  get secrets() {
    return { token: this.fleet.inputs.token };
  }

  /** The simulated process takes no lock, but operations must still find that a controller runs. */
  #newStore() {
    return Object.assign(SqliteStore.ephemeral(this.wall), { lockHolder: async () => this.process && 'the process' });
  }

  isInWindow(policy) {
    return policy && isInWindow(this.wall.now());
  }

  onStored(type, resource) {
    if (resource.kind === 'Delivery' && resource.status) this.writeRules.follow(resource, type === 'removed');
  }

  note(line) {
    this.trace.push(`${new Date(this.clock.now()).toISOString().slice(8, 23)} ${line}`);
  }

  /** Counts a read, a write or a timer, so that a loop ends the run and does not hang it. */
  step(weight = 1) {
    if (this.#steps.at !== this.clock.now()) this.#steps = { at: this.clock.now(), count: 0 };
    this.#steps.count += weight;
    if (this.#steps.count < mostStepsAtOneTime) return;
    this.#steps.count = -Infinity;
    this.referee.require('the controller comes to rest between two moments', false, `${mostStepsAtOneTime} steps`);
    this.kill();
  }

  after(ms, callback) {
    this.clock.at(this.clock.now() + ms, callback);
  }

  /** Ends every process. Others start after `downMs`. */
  kill(downMs = 0) {
    this.#downUntil = Math.max(this.#downUntil, this.clock.now() + downMs);
    this.after(downMs, () => {});
    this.hub?.postpone(downMs);
    for (const process of this.hub?.replicas ?? [this.#loneProcess]) this.crash(process, downMs);
  }

  /** Ends one process. Another starts after `downMs`. */
  crash(process, downMs = 0) {
    if (!process?.isAlive) return;
    this.note(`${process.name} ends`);
    this.#ending.push(process.end());
    if (this.hub) {
      this.hub.replicas.delete(process);
      this.hub.depose(process);
      return this.hub.add(downMs);
    }
    this.#loneProcess = undefined;
    this.referee.controllerStopped();
    this.kill(downMs);
  }

  /** Ends the process, and puts an empty store in place of the present one. */
  async loseStore() {
    await this.close();
    this.store = this.#newStore();
    if (this.hub) this.hub.leases = new Leases();
    await this.referee.start();
  }

  /** Lets `ms` pass, and throws the first violation. */
  async run(ms) {
    const end = this.clock.now() + ms;
    do await this.#settle();
    while (this.clock.tick(end));
  }

  /** Runs until `holds()` is true, for a quarter of an hour at most. */
  async runUntil(holds, stepMs = 60_000) {
    for (let waitedMs = 0; waitedMs < 15 * 60_000 && !holds(); waitedMs += stepMs) await this.run(stepMs);
  }

  async close() {
    this.kill();
    await Promise.all(this.#ending.splice(0));
    this.referee.stop();
    await this.store.close();
  }

  /**
   * Runs until all remaining work waits for a timer. The controller cannot tell that itself, because it counts as busy
   * during a slow call.
   */
  async #settle() {
    this.step();
    do {
      await Promise.all(this.#ending.splice(0));
      if (this.#isDueToStart()) await this.#start();
      do {
        await setImmediate();
        this.step(stepsPerTurn);
      } while (process.getActiveResourcesInfo().includes('Immediate'));
      if (this.referee.violations.length > 0) throw this.referee.violations[0];
    } while (this.#isDueToStart());
    if (!this.process?.isDeaf) this.isInformed = true;
    if (this.hub?.mayBeUnaware) return;
    for (const cluster of this.clusters.values())
      if (!cluster.isStale && !cluster.networkFault) cluster.lastSeen = undefined;
  }

  #isDueToStart() {
    const isDue = this.hub ? this.hub.isDueToStart : !this.process && this.clock.now() >= this.#downUntil;
    return isDue && this.referee.violations.length === 0;
  }

  async #start() {
    if (this.hub) return this.hub.start();
    this.#loneProcess = new SimulatedProcess(this);
    await this.#loneProcess.start();
  }
}
