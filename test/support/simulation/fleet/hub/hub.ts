import { Duplex } from 'node:stream';
import { Fault } from '../faults/pending.ts';
import { Leases } from './leases.ts';
import { ReplicaProcess } from './replica-process.ts';

/** The steady clocks of successive replicas run at these rates. */
const rates = [1, 1.05, 0.95];
const dialTimeoutMs = 10_000;

/** Simulates a Deployment of `sluice serve` in a hub: its replicas, their Leases, and the network between them. */
export class SimulatedHub {
  leases = new Leases();
  replicas = new Set();
  /** The replica that was elected last, while it leads. */
  leader = undefined;
  hasHadLeader = false;
  /** When each replica that has ended is replaced. */
  #restarts;
  #started = 0;
  /** When each freeze or partition that goes on has begun. */
  #silences = new Set();

  constructor(simulation, { replicas, leaseMs }) {
    this.simulation = simulation;
    this.durationMs = leaseMs;
    this.#restarts = Array(replicas).fill(0);
  }

  /** How long a process may go on trusting a silent one. */
  get longestSilenceMs() {
    return (this.durationMs * 2) / 3 / Math.min(...rates) + 10;
  }

  /** Whether the leader may not yet have noticed that a replica has fallen silent. */
  get mayBeUnaware() {
    return [...this.#silences].some(({ since }) => this.simulation.clock.now() - since <= this.longestSilenceMs);
  }

  get isDueToStart() {
    return this.#restarts.some((time) => time <= this.simulation.clock.now());
  }

  start() {
    while (this.isDueToStart) {
      this.#restarts.splice(
        this.#restarts.findIndex((time) => time <= this.simulation.clock.now()),
        1,
      );
      const replica = new ReplicaProcess(this, `r${this.#started}`, rates[this.#started++ % rates.length]);
      this.simulation.note(`${replica.name} starts`);
      this.replicas.add(replica);
      replica.start();
    }
  }

  /** Starts one more replica after `ms`. */
  add(ms = 0) {
    this.#restarts.push(this.simulation.clock.now() + ms);
    this.simulation.after(ms, () => {});
  }

  /** Keeps the replicas that are down from starting for `ms`. */
  postpone(ms) {
    this.#restarts = this.#restarts.map((time) => Math.max(time, this.simulation.clock.now() + ms));
  }

  elect(replica) {
    this.simulation.note(`${replica.name} leads`);
    // A frozen leader finds that its term has ended before it writes again.
    const rival = [...this.replicas].find(
      (each) => each !== replica && each.termEnded?.aborted === false && !each.isFrozen,
    );
    this.simulation.referee.require('one replica leads at a time', !rival, `${replica.name} and ${rival?.name}`);
    this.hasHadLeader = true;
    this.leader = replica;
    this.simulation.referee.controllerStarted();
  }

  depose(replica) {
    if (this.leader !== replica) return;
    this.leader = undefined;
    this.simulation.referee.controllerStopped();
  }

  /** Freezes a replica (`running`), or cuts it off from the `hub` or from its `peers`. Returns false if it is already. */
  silence(replica, gate, ms) {
    const { simulation } = this;
    if (replica.gates[gate].isClosed) return false;
    const silence = { since: simulation.clock.now() };
    const endGaps = simulation.ownership.fallSilent(replica, this.longestSilenceMs);
    this.#silences.add(silence);
    simulation.note(`${replica.name} has lost: ${gate}`);
    if (gate === 'running') replica.freeze();
    else replica.gates[gate].close();
    simulation.after(ms, () => {
      simulation.note(`${replica.name} has back: ${gate}`);
      // What was decided before is carried out now, whatever the operator and the calendar have said since.
      if (this.mayBeUnaware) simulation.isInformed = false;
      this.#silences.delete(silence);
      endGaps();
      if (gate === 'running') replica.thaw();
      else replica.gates[gate].open();
    });
    return true;
  }

  /** Opens a connection like TCP's: what a partition holds up arrives when the partition ends. */
  async dial(from, address, signal) {
    const to = [...this.replicas].find(({ name }) => name === address);
    if (!to) throw new Fault('connection refused');
    if ([from, to].some(({ gates }) => gates.peers.isClosed) || to.gates.running.isClosed) {
      await from.sleep(dialTimeoutMs, signal);
      throw new Fault('no answer');
    }
    const deliver = (receiver, callback) =>
      setImmediate(() => from.gates.peers.pass(() => to.gates.peers.pass(() => receiver.whenRunning(callback))));
    const endOf = (owner, other, otherEnd) => {
      const stream = new Duplex({
        read() {},
        write(chunk, _, done) {
          owner.whenRunning(() => deliver(other, () => otherEnd().push(chunk)));
          done();
        },
        destroy(error, done) {
          owner.streams.delete(stream);
          deliver(other, () => otherEnd().destroy());
          done(error);
        },
      });
      owner.streams.add(stream);
      return stream;
    };
    const [near, far] = [endOf(from, to, () => far), endOf(to, from, () => near)];
    to.replica.accept(far);
    return near;
  }
}
