import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { becomeLeader } from '../../../../../src/store/kubernetes/leases/election.ts';
import { LeaseMembership } from '../../../../../src/store/kubernetes/leases/membership.ts';
import { delay } from '../../../../../src/system/time/delay.ts';
import { LeaderClock } from '../../../../../src/worker/leader-clock.ts';
import { Replica } from '../../../../../src/worker/replica.ts';
import { Fault } from '../faults/pending.ts';
import { SimulatedProcess } from '../runtime/process.ts';
import { Gate } from './gate.ts';

const storeTimeoutMs = 30_000;

/** A replica of `sluice serve`, with the real election, Leases and calls between replicas. */
export class ReplicaProcess extends SimulatedProcess {
  /** While one of these is closed, the process is frozen, or cut off from the hub, or from the other replicas. */
  gates = { running: new Gate(), hub: new Gate(), peers: new Gate() };
  /** How far the clock of this machine is from the leader's. */
  skewMs = 0;
  streams = new Set();
  replica;
  #hub;
  #timers = new Gate();
  #stopping = new AbortController();
  #running;
  #leaseOptions;

  /** `rate` is how fast the machine's steady clock runs. */
  constructor(hub, name, rate) {
    super(hub.simulation, name);
    const { clock: truth, wall } = hub.simulation;
    const born = truth.now();
    const timed = (clock, time, callback) => {
      let isDue = true;
      const cancel = clock.at(time, () => this.#timers.pass(() => isDue && this.isAlive && callback()));
      return () => {
        isDue = false;
        cancel();
      };
    };
    this.#hub = hub;
    this.wall = { now: () => wall.now(), at: (time, callback) => timed(wall, time, callback) };
    this.#leaseOptions = {
      leases: this.#leasesClient(),
      durationMs: hub.durationMs,
      clock: { now: () => wall.now() + this.skewMs, at: (time, callback) => timed(wall, time - this.skewMs, callback) },
      steadyClock: {
        now: () => (truth.now() - born) * rate,
        at: (time, callback) => timed(truth, born + Math.ceil(time / rate) + 1, callback),
      },
    };
  }

  get isFrozen() {
    return this.#timers.isClosed;
  }

  get isDeaf() {
    return super.isDeaf || this.isFrozen || this.gates.hub.isClosed;
  }

  start() {
    const { signal } = this.#stopping;
    const onError = (subject, error) => this.simulation.note(`${this.name} ${subject}: ${error.message}`);
    const membership = new LeaseMembership({ ...this.#leaseOptions, signal, onError: () => {} });
    let joins = 0;
    this.replica = new Replica({
      membership,
      newName: () => `${this.name}-${++joins}`,
      openWorker: (name, lease) => this.newWorker({ name, lease, clock: new LeaderClock(this.#leaseOptions.clock) }),
      dial: (address, ended) => this.#hub.dial(this, address, ended),
      signal,
      onError,
    });
    this.#running = Promise.all([this.replica.run(), this.#campaign(membership, signal)]);
  }

  /** Stops as it does on SIGTERM. */
  shutDown() {
    this.#stopping.abort();
    return this.#running;
  }

  end() {
    const ended = super.end();
    for (const stream of this.streams) stream.destroy();
    return Promise.all([ended, this.shutDown()]);
  }

  freeze() {
    this.gates.running.close();
    this.#timers.close();
  }

  /** What has arrived meanwhile comes before the timers, so that no timer has yet told the process how late it is. */
  thaw() {
    this.gates.running.open();
    setImmediate(() => this.gates.running.isClosed || this.#timers.open());
  }

  whenRunning(callback) {
    this.gates.running.pass(callback);
  }

  untilRunning() {
    return this.gates.running.isClosed ? this.waitFor((done) => this.whenRunning(done)) : undefined;
  }

  fromStore(callback) {
    setImmediate(() => this.gates.hub.pass(() => this.whenRunning(callback)));
  }

  /** A request and its reply each take a turn of the event loop, so the requests of a process overlap. */
  async callStore(request, lock = undefined, signal = undefined) {
    // A process that was frozen would have made this check only after its thaw.
    if (this.gates.running.isClosed) await this.untilRunning().then(() => lock?.throwIfLost());
    await nextTurn();
    if (this.gates.hub.isClosed) {
      await (signal ? this.waitFor((done) => signal.addEventListener('abort', done)) : this.sleep(storeTimeoutMs));
      throw new Fault('the hub does not answer');
    }
    if (!this.isAlive) throw new Fault('the process has ended');
    const [reply] = await Promise.allSettled([(async () => request())()]);
    await nextTurn();
    await this.untilRunning();
    if (reply.status === 'rejected') throw reply.reason;
    return reply.value;
  }

  #leasesClient() {
    const call = (method, args, signal) =>
      this.callStore(
        () => this.simulation.pendingFaults.pass('lease', () => this.#hub.leases[method](...args), method, this),
        undefined,
        signal,
      );
    return {
      find: (name, signal) => call('find', [name], signal),
      list: ({ signal }) => call('list', [], signal),
      create: (lease) => call('create', [lease]),
      patch: (read, edits, { signal } = {}) => call('patch', [read, edits], signal),
      delete: (read) => call('delete', [read]),
    };
  }

  async #campaign(membership, signal) {
    const { steadyClock, durationMs } = this.#leaseOptions;
    const candidacy = { signal, address: this.name, hasHadLeader: async () => this.#hub.hasHadLeader };
    while (!signal.aborted) {
      const lock = await becomeLeader(this.#leaseOptions, this.name, candidacy).catch(() => {});
      if (lock) await this.#lead(lock, membership, AbortSignal.any([signal, lock.lost]));
      await delay(steadyClock, durationMs / 30, signal);
    }
  }

  async #lead(lock, membership, ended) {
    const controller = this.newController({ lock, membership });
    const over = new AbortController();
    const stopped = ended.aborted ? undefined : once(ended, 'abort');
    ended.addEventListener('abort', () => controller.stop());
    this.controller = controller;
    this.termEnded = ended;
    this.#hub.elect(this);
    this.replica.lead(controller, AbortSignal.any([ended, over.signal]));
    // If the store cannot be read, `serve` gives the lock up too.
    await controller.start().then(
      () => stopped,
      () => {},
    );
    over.abort();
    this.#hub.depose(this);
    await controller.stop();
    this.controller = this.feed = this.termEnded = undefined;
    await lock.release();
  }
}
