// A fleet of any size on one machine: a real hub, replicas of the built `sluice serve`, and one real API server that a
// proxy shows as many clusters.
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { times, until } from '../measure.js';
import { addonOf, clustersOf, listOf, resource, stage } from '../resources.js';
import { withHub } from './hub.js';
import { addonNamespace, withProxy } from './proxy.js';
import { startReplica } from './replica.js';

export const hubApi = '/apis/sluice.dev/v1alpha1';

/** Returns the whole number in an environment variable. */
export function sizeFrom(variable, fallback) {
  const text = process.env[variable] ?? String(fallback);
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${variable} must be a whole number above 0, and is "${text}"`);
  return Number(text);
}

const sequence = resource(
  'Sequence',
  { name: 'standard' },
  { stages: [stage('dev', { soak: '1s' }), stage('int', { soak: '1s' }), { name: 'ope' }] },
);

/** Returns an addon of three kinds of object, and so three watches. It needs neither helm nor a controller manager. */
export function manifestAddon(name, level, spec = { clusterSelector: {}, sequence: 'standard' }) {
  const metadata = () => ({ name, namespace: addonNamespace });
  const objects = [
    { kind: 'ServiceAccount' },
    { kind: 'ConfigMap', data: { level } },
    { kind: 'Service', spec: { clusterIP: 'None', ports: [{ port: 8080 }] } },
  ];
  const manifests = objects.map((object) => ({ inline: { apiVersion: 'v1', metadata: metadata(), ...object } }));
  return resource('Addon', { name }, { manifests, ...spec });
}

/** Returns an addon with a release of bench/chart, whose Deployment needs a cluster with nodes. */
export const chartAddon = (name, level) =>
  addonOf(name, { namespace: addonNamespace, values: { level }, sequence: 'standard' });

class Fleet {
  replicas = [];

  constructor(parts) {
    Object.assign(this, parts);
  }

  apply(resources) {
    return this.sandbox.sluice('apply -f - --hub=admin', {
      input: listOf(resources),
      env: { KUBECONFIG: this.hub.kubeconfig },
    });
  }

  /** Polls, and fails if a replica exits by itself. */
  until(what, holds, options) {
    const check = () => {
      for (const replica of this.replicas) replica.requireAlive();
      return holds();
    };
    return until(what, check, options);
  }

  /** Waits for the rollouts of the addons, and then checks what the real API server holds. */
  async untilDelivered(addons, { level, revision = 1, clusterCount = this.clusters.length }) {
    const changes = addons.map((name) => `addon/${name}`);
    const isDone = async () => {
      const { items } = await this.hub.client.list(`${hubApi}/rollouts`);
      const rollouts = items.filter(({ spec }) => changes.includes(spec.change) && spec.revision === revision);
      const halted = rollouts.find(({ status }) => status?.state === 'Halted');
      if (halted) throw new Error(`${halted.spec.change} has halted: ${halted.status.message}`);
      return rollouts.filter(({ status }) => status?.state === 'Done').length === addons.length;
    };
    await this.until('the rollouts to end', isDone, { intervalMs: 500, timeoutMs: 4 * 3_600_000 });
    const delivered = (await this.proxy.configMaps()).filter(
      ({ metadata, data }) => addons.includes(metadata.name) && data.level === level,
    );
    const expected = addons.length * clusterCount;
    if (delivered.length !== expected) throw new Error(`the clusters have ${delivered.length} of ${expected} addons`);
  }

  /** Says what the replicas have warned of, since that may explain a figure. */
  printWarnings() {
    const warnings = this.replicas.flatMap((replica) => replica.warnings());
    if (warnings.length > 0) console.log(`       ${warnings.length} warnings, of which the first is ${warnings[0]}`);
  }
}

/** Runs `work` with a new hub that has a Sequence and the Clusters, which all lead to one context of the sandbox. */
export async function withFleet(sandbox, { context, clusterCount, replicaCount = 1 }, work) {
  const members = clustersOf(clusterCount);
  const clusters = members.map(({ metadata }) => metadata.name);
  const access = (await Kubeconfig.load([sandbox.paths.kubeconfig])).access(context);
  return withHub(sandbox, (hub) =>
    withProxy(access, clusters, async (proxy) => {
      const fleet = new Fleet({ sandbox, hub, proxy, clusters });
      try {
        for (const name of times(replicaCount, (index) => `replica-${index}`)) {
          const flags = fleet.replicas.length === 0 ? ` --webhook-listen=${hub.webhook}` : '';
          fleet.replicas.push(await startReplica(fleet, name, flags));
        }
        // The Clusters come last, or the first replica would connect to all of them before it has peers.
        await fleet.apply([sequence, ...members]);
        return await work(fleet);
      } finally {
        fleet.printWarnings();
        await Promise.all(fleet.replicas.map((replica) => replica.end('SIGTERM')));
      }
    }),
  );
}
