import { Controller } from '../../../../src/controller/controller.ts';
import { simulatedKinds } from './drivers/index.ts';
import { Feed } from './feed.ts';
import { Link } from './link.ts';
import { Fault } from './traps.ts';

const titleOf = ({ kind, metadata, spec }) =>
  spec.change
    ? `${kind} ${spec.change} ${spec.cluster ?? `${spec.scope} ${spec.revision}`}`
    : `${kind} ${metadata.name}`;

function gistOf({ state, wanted, work, reason, message } = {}) {
  const target =
    wanted && `[${wanted.intent} ${wanted.revision}.${wanted.pass} ${work?.progress}${work?.slot ? ' slot' : ''}]`;
  return [state, target, reason, message].filter(Boolean).join(' ');
}

/** Runs the real controller until it is killed. Each of its writes passes the pending faults and the referee. */
export class Process {
  isAlive = true;
  controller;
  feed;
  #world;
  #sleepers = new Set();

  constructor(world, maxActions) {
    const link = new Link(world, this);
    this.#world = world;
    this.controller = new Controller({
      store: this.#guarded(world.store),
      clock: world.wall,
      kinds: simulatedKinds(link),
      driverFor: (kind) => kind.loadDriver(),
      probe: (cluster) => link.probe(cluster),
      checkGate: async (_, cluster) => ({
        result: link.clusterOf({ cluster }).gate,
        message: 'it says so',
      }),
      sender: {},
      maxActions,
      onError: (subject, error) =>
        error instanceof Fault ||
        world.referee.require('the controller throws nothing of its own', false, `${subject}: ${error.stack}`),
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
    const { clock } = this.#world;
    if (!this.isAlive) throw new Fault('the process has ended');
    return new Promise((resolve, reject) => {
      this.#sleepers.add(reject);
      clock.at(clock.now() + ms, () => resolve(void this.#sleepers.delete(reject)));
    });
  }

  /** `subject` is the resource or the cluster that is written to. */
  async write(place, perform, subject = undefined) {
    this.#world.step();
    if (!this.isAlive) throw new Fault('the process has ended');
    if (place !== 'cluster' && this.#world.onFullDisk) throw this.#world.onFullDisk();
    this.#world.writes[place]++;
    return this.#world.traps.pass(place, perform, subject);
  }

  /** Writes to the store. `judge` is skipped when the process could not have known that its decision was outdated. */
  #storing(resource, what, perform, judge = () => {}) {
    const world = this.#world;
    const write = async () => {
      if (world.isInformed && this.isAlive) judge();
      const stored = await perform();
      world.note(`${titleOf(resource)} ${what}`);
      return stored;
    };
    return this.write('store', write, resource);
  }

  #guarded(store) {
    const { referee } = this.#world;
    return {
      content: store.content,
      secrets: store.secrets,
      audit: { append: (event) => this.write('audit', () => store.audit.append(event)) },
      get: (...args) => store.get(...args),
      list: (...args) => store.list(...args),
      watch: (types, listener, signal) => {
        this.feed = new Feed(listener);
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
          gistOf(status),
          () => store.updateStatus(resource, status),
          () => referee.writing(resource, status),
        ),
    };
  }
}
