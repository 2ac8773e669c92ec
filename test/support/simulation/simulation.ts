import { setImmediate } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { parseDuration } from '../../../src/model/values/duration.ts';
import { NotificationSender } from '../../../src/notifications/sender.ts';
import { apply } from '../../../src/operations/apply/apply.ts';
import { deleteResource } from '../../../src/operations/apply/delete.ts';
import { sendControl } from '../../../src/operations/controls/send.ts';
import { status } from '../../../src/operations/status/status.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { resource } from '../cli/workspace.ts';
import { bundleOf } from '../inputs/bundles.ts';
import { VirtualClock } from './clock.ts';
import { LoneController } from './lone-controller.ts';
import { Referee } from './referee/referee.ts';
import { SimulatedCluster, widgetKind, widgetSubject } from './widget.ts';

export const change = 'widget/w';

const isMorning = (time) => [2, 3, 4, 5].includes(new Date(time).getUTCHours());

/** Marks a write that the test made fail. */
export class Fault extends Error {}

/**
 * Runs the real store, engine, controller and operations on a virtual clock and simulated clusters. A referee checks
 * the engine's rules at every write, and `settle` throws if one has been broken.
 */
export class Simulation {
  clock;
  clusters = new Map();
  hooks = {
    acting: (request, perform) => this.#write(() => this.referee.acting(request), perform),
    configuring: (request, config) => this.referee.configuring(request, config),
  };
  /** Holds the value of each Secret as it was last applied. */
  secrets = {};
  controller = undefined;
  /** A test sets this to make a later write of the controller fail: `{ after: 3, lands: true, kills: true }`. */
  fault = undefined;
  writes = 0;
  #errors = [];
  #stopping = [];

  constructor({ start, widgets = ['w'], ...controllerOptions } = {}) {
    this.clock = new VirtualClock(start);
    this.controllerOptions = controllerOptions;
    this.store = SqliteStore.ephemeral(this.clock);
    this.sender = new NotificationSender({ secrets: this.store.secrets, clock: this.clock, env: {} });
    this.kind = widgetKind(this);
    this.referee = new Referee({
      store: this.store,
      clock: this.clock,
      wall: this.clock,
      kinds: [this.kind],
      subjects: widgets.map((name) => widgetSubject(this, name)),
      secrets: this.secrets,
      isInWindow: (policy) => (policy === 'mornings' ? isMorning(this.clock.now()) : undefined),
    });
    const { signal } = new AbortController();
    this.runtime = {
      actor: 'tester',
      store: this.store,
      clock: this.clock,
      kinds: [this.kind],
      kubeconfigPaths: [],
      scratch: '',
      env: {},
      signal,
    };
  }

  /**
   * Starts a simulation that ends with the test. `clusters` are names such as dev-1, whose first part becomes the label
   * `stage`.
   */
  static async of({ clusters, stages, widget, sequence, resources = [], ...options }) {
    const simulation = new Simulation(options);
    onTestFinished(() => simulation.close());
    await simulation.referee.start();
    const members = clusters.map((each) =>
      typeof each === 'string' ? simulation.cluster(each) : simulation.cluster(...each),
    );
    await simulation.apply(...resources, ...members, sequenceOf(stages, sequence));
    if (widget) await simulation.edit(widget);
    return simulation;
  }

  /** Returns a Cluster resource, and creates the simulated cluster behind it. */
  cluster(name, { labels, annotations, ...spec } = {}) {
    if (!this.clusters.has(name)) this.clusters.set(name, new SimulatedCluster(`uid-${name}`));
    const metadata = { labels: { stage: name.split('-')[0], ...labels }, annotations };
    return resource('Cluster', name, { connection: { context: name }, ...spec }, metadata);
  }

  async apply(...items) {
    for (const { kind, metadata, stringData } of items)
      if (kind === 'Secret') this.secrets[metadata.name] = stringData.value;
    return apply(this.runtime, { bundle: await bundleOf(this.runtime, items) });
  }

  /** Applies the widget with these fields changed, and `others` in the same commit. */
  edit(fields, ...others) {
    this.widget = { clusterSelector: {}, sequence: 'standard', ...this.widget, ...fields };
    return this.apply(resource('Widget', 'w', this.widget), ...others);
  }

  control(name, request = {}) {
    return sendControl(this.runtime, name, { change, ...request });
  }

  delete(kind, name) {
    return deleteResource(this.runtime, { kind, name });
  }

  status() {
    return status(this.runtime);
  }

  /** Returns the newest rollout as `sluice status` shows it, with its stages and clusters by name. */
  async rollout(scope = 'all') {
    const report = (await this.status()).rollouts.find((each) => each.scope === scope);
    const byName = (items) => Object.fromEntries(items.map((item) => [item.name, item]));
    return {
      ...report,
      stage: byName(report.stages),
      cluster: byName(report.stages.flatMap(({ clusters }) => clusters)),
    };
  }

  /** Returns the version that each cluster really runs. */
  versions() {
    return Object.fromEntries([...this.clusters].map(([name, { version }]) => [name, version]));
  }

  /** Returns the value of one Secret or label that each cluster really runs with. */
  configs(input) {
    return Object.fromEntries([...this.clusters].map(([name, { config }]) => [name, config?.[input]]));
  }

  /** Lets time pass with a controller running, which is started if there is none. */
  async run(duration = '0s') {
    const end = this.clock.now() + (typeof duration === 'string' ? parseDuration(duration) : duration);
    do await this.settle();
    while (this.clock.tick(end));
  }

  /** Lets time pass with no controller. */
  async down(duration) {
    this.kill();
    const end = this.clock.now() + (typeof duration === 'string' ? parseDuration(duration) : duration);
    while (this.clock.tick(end));
  }

  async settle() {
    const limit = this.writes + 200 * (this.clusters.size + 5);
    this.writeLimit = limit;
    do {
      if (!this.controller) await this.#start();
      await this.controller?.settled().catch(() => {});
      if (this.#stopping.length > 0) await Promise.all(this.#stopping.splice(0));
      const [error] = [...this.referee.violations, ...this.#errors];
      if (error) throw error;
    } while (!this.controller?.idle);
  }

  kill() {
    if (!this.controller) return;
    this.#stopping.push(this.controller.stop());
    this.controller = undefined;
    for (const cluster of this.clusters.values()) cluster.listeners.clear();
    this.referee.controllerStopped();
  }

  async close() {
    this.kill();
    await Promise.all(this.#stopping);
    await setImmediate();
    this.referee.stop();
    await Promise.all([this.store.close(), this.sender.close()]);
  }

  async #start() {
    await Promise.all(this.#stopping.splice(0));
    const { store, kind, referee } = this;
    const guarded =
      (method, check = () => {}) =>
      async (...args) =>
        this.#write(
          () => check(...args),
          () => store[method](...args),
        );
    this.controller = new LoneController({
      store: {
        content: store.content,
        secrets: store.secrets,
        audit: store.audit,
        get: (...args) => store.get(...args),
        list: (...args) => store.list(...args),
        watch: (...args) => store.watch(...args),
        create: guarded('create'),
        update: guarded('update'),
        delete: guarded('delete', (target) => referee.deleting(target)),
        updateStatus: guarded('updateStatus', (target, next) => referee.writing(target, next)),
      },
      clock: this.clock,
      kinds: [kind],
      driverFor: (each) => each.loadDriver(),
      probe: kind.probe,
      reread: async (member) => {
        delete this.clusters.get(member.name)?.lastTold;
        await kind.probe(member);
      },
      checkGate: async (gate, { name }) => ({ result: this.clusters.get(name).gate, message: `${gate.name} says so` }),
      sender: this.sender,
      parallel: 4,
      onError: (subject, error) => error instanceof Fault || this.#errors.push(new Error(subject, { cause: error })),
      ...this.controllerOptions,
    });
    referee.controllerStarted();
    await this.controller.start();
  }

  /** Every write of the controller, to the store or to a cluster, goes through here. */
  async #write(check, perform) {
    if (++this.writes > this.writeLimit) {
      this.#errors.push(new Error('the controller keeps writing while no time passes'));
      this.kill();
    }
    const fault = this.fault && this.fault.after-- === 0 ? this.fault : undefined;
    if (fault && !fault.lands) this.#fail(fault);
    check();
    const result = await perform();
    if (fault) this.#fail(fault);
    return result;
  }

  #fail({ kills }) {
    this.fault = undefined;
    if (kills) this.kill();
    throw new Fault();
  }
}

export const secret = (name, value) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData: { value },
});

/**
 * Returns a Sequence. `stages` maps each name to its fields, and all but the last select by the label `stage`. `soak:
 * undefined` gives the default soak.
 */
export function sequenceOf(stages, fields = {}) {
  const list = Object.entries(stages).map(([name, stage], index, all) => ({
    name,
    selector: index < all.length - 1 ? { matchLabels: { stage: name } } : undefined,
    soak: '0s',
    ...stage,
  }));
  return resource('Sequence', 'standard', { stages: list, ...fields });
}
