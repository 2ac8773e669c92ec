// This simulation runs the real controller, upgrade driver, provider adapter and cloud SDK against a cloud's stand-in,
// over HTTP on loopback. Time is virtual, and each cluster's Kubernetes API is a list of nodes in memory.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { UpgradeDriver } from '../../../src/changes/upgrade/driver/driver.ts';
import { upgradeKind } from '../../../src/changes/upgrade/kind.ts';
import { parseDuration } from '../../../src/model/values/duration.ts';
import { accessTo } from '../../../src/providers/index.ts';
import { resource } from '../cli/workspace.ts';
import { startCloud } from '../clouds/index.ts';
import { absentReferee } from './referee/absent.ts';
import { Simulation, sequenceOf } from './simulation.ts';

const merged = (before, patch) =>
  Object.fromEntries(
    Object.entries({ ...before, ...patch }).flatMap(([key, value]) => {
      if (value === null) return [];
      const isMap = key in patch && typeof value === 'object' && !Array.isArray(value);
      return [[key, isMap ? merged(before?.[key], value) : value]];
    }),
  );

/** Returns a connection to a cluster that has only these nodes, and a pod on each node that cannot be drained. */
function connectionTo({ nodes }, versionOf) {
  let watched = {};
  const read = async () => ({
    '/api/v1/nodes': structuredClone(await nodes.list()),
    '/api/v1/pods': [...nodes.held].map((nodeName) => ({
      metadata: { name: `db-${nodeName}`, namespace: 'shop' },
      spec: { nodeName, containers: [] },
      status: { phase: 'Running' },
    })),
  });
  const client = {
    text: async () => '',
    find: async () => undefined,
    list: async (path) => ({ items: (await read())[path] ?? [] }),
    async call(method, path, { body }) {
      if (path === '/version') return { gitVersion: `v${versionOf()}` };
      const node = (await nodes.list()).find(({ metadata }) => path === `/api/v1/nodes/${metadata.name}`);
      if (method === 'PATCH') Object.assign(node, merged(node, JSON.parse(JSON.stringify(body))));
      return structuredClone(node);
    },
  };
  const watches = {
    async follow() {
      watched = await read();
    },
    items: ({ path }) => watched[path] ?? [],
    until: async () => {},
    unfollow() {},
  };
  return { client, watches };
}

/** Counts the HTTP requests of this process that await their answer, until the test ends. */
function watchRequests() {
  const open = new Set();
  const onStart = ({ request }) => {
    open.add(request);
    request.once('close', () => open.delete(request));
  };
  subscribe('http.client.request.start', onStart);
  onTestFinished(() => unsubscribe('http.client.request.start', onStart));
  return open;
}

class CloudSimulation extends Simulation {
  #requests = watchRequests();

  #waits = new Set();
  #operations = 0;

  /** The driver and the adapter get this clock, which tells the simulation when they wait for time to pass. */
  adapterClock = {
    now: () => this.clock.now(),
    at: (time, callback) => {
      const wait = { time };
      this.#waits.add(wait);
      const cancel = this.clock.at(time, () => this.#waits.delete(wait) && callback());
      return () => this.#waits.delete(wait) && cancel();
    },
  };

  /** Lets time pass until `isDone`, or for `duration` at most. Time stands still while Sluice computes or sends. */
  async until(isDone, duration) {
    const end = this.clock.now() + parseDuration(duration);
    while (this.clock.now() < end) {
      this.#keepSettling();
      await this.#untilQuiet();
      if (this.failure) throw this.failure;
      const isIdle = this.controller?.idle && this.#operations === 0;
      if (!isIdle && this.#waits.size === 0) continue;
      if (await isDone()) return;
      const next = Math.min(end, this.clock.now() + this.strideMs, ...[...this.#waits].map(({ time }) => time));
      while (this.clock.tick(next));
    }
  }

  /** Resolves once no request has been under way for three turns of the event loop. */
  async #untilQuiet() {
    for (let quiet = 0; quiet < 3; quiet = this.#requests.size > 0 ? 0 : quiet + 1) await setImmediate();
  }

  #keepSettling() {
    this.settling ??= this.settle()
      .catch((error) => {
        this.failure = error;
      })
      .finally(() => {
        this.settling = undefined;
      });
  }

  /** `settle` must end first, or it would start a new controller in place of the one that is stopped. */
  async close() {
    while (this.settling) {
      await this.#untilQuiet();
      this.clock.tick(this.clock.now() + 1000);
    }
    await super.close();
  }

  run(duration) {
    return this.until(() => false, duration);
  }

  /** Lets time pass while `operation` runs, since it may have to wait for its turn at the cloud. */
  async during(operation) {
    this.#operations++;
    const end = () => this.#operations--;
    operation.then(end, end);
    await this.until(() => this.#operations === 0, '1h');
    if (this.#operations > 0) throw new Error('the operation has not ended within an hour');
    return operation;
  }

  apply(...items) {
    return this.during(super.apply(...items));
  }

  upgradeTo(spec) {
    return this.apply(resource('ClusterUpgrade', 'k', { clusterSelector: {}, sequence: 'standard', ...spec }));
  }

  send(name, request) {
    return this.control(name, { change: 'upgrade/k', ...request });
  }

  async state() {
    return (await this.status()).rollouts[0]?.state;
  }

  /** Lets time pass until the cluster "shop" shows this reason or state. */
  async untilShop(wanted, duration = '3h') {
    const isShown = async () => Object.values((await this.shop()) ?? {}).includes(wanted);
    await this.until(isShown, duration);
    if (!(await isShown())) throw new Error(`shop is not ${wanted}: ${JSON.stringify(await this.shop())}`);
  }

  /** Returns what `sluice status` says of the cluster "shop". */
  async shop() {
    return (await this.status()).rollouts[0]?.stages[0].clusters.find(({ name }) => name === 'shop');
  }
}

/**
 * Starts a cloud with the cluster "shop", and on AKS with `more` clusters beside it. All are in one stage. Each is first
 * reached by asking the cloud for its endpoint, as with `connection: {provider: true}`. While the controller is idle, time
 * moves in steps of `stride`.
 */
export async function simulateCloudUpgrade(name, { more = 0, stage, stride = '1s', poll = '15s', ...options } = {}) {
  const errors = [];
  const simulation = new CloudSimulation({ parallel: 16, onError: (_, error) => errors.push(error) });
  const clock = simulation.adapterClock;
  setMaxListeners(0, simulation.runtime.signal);
  const cloud = await startCloud(name, { clock: simulation.clock, ...options });
  onTestFinished(() => simulation.close());
  const env = { ...cloud.env, SLUICE_CLOUD_POLL: poll };
  const shopVersion = () =>
    cloud.cluster.currentKubernetesVersion ?? cloud.cluster.currentMasterVersion ?? `${cloud.cluster.version}.1`;
  const links = new Map([['shop', connectionTo(cloud.machines, shopVersion)]]);
  for (let index = 1; index <= more; index++) {
    const { name: own, machines, properties } = await cloud.addCluster(`shop-${index}`);
    links.set(
      own,
      connectionTo(machines, () => properties.currentKubernetesVersion),
    );
  }
  const driver = new UpgradeDriver({ env, clock, connections: { of: async (cluster) => links.get(cluster.name) } });
  simulation.kind = {
    ...upgradeKind,
    loadDriver: async () => driver,
    async probe(cluster, signal = simulation.runtime.signal) {
      await accessTo(cluster, { env, clock, signal });
      return cluster.name;
    },
  };
  simulation.runtime.kinds = [simulation.kind];
  Object.assign(simulation, { referee: absentReferee(), cloud, driver, errors, strideMs: parseDuration(stride) });
  const members = [...links.keys()].map((own) =>
    simulation.cluster(own, {
      connection: { provider: true },
      provider: { [name]: { ...cloud.spec[name], name: own } },
    }),
  );
  await simulation.apply(...members, sequenceOf({ all: { maxConcurrency: '100%', ...stage } }));
  return simulation;
}
