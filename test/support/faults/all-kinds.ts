// The fault tests run all four kinds of change on a fleet of their own, with a proxy between Sluice and each API
// server.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { deliveryType, labelOfCluster } from '../../../src/model/resources/delivery.ts';
import { clusterNames, renderKubeconfig } from '../../../src/sandbox/files.ts';
import { packageRoot } from '../../../src/system/process/package.ts';
import { resource, workspace } from '../cli/workspace.ts';
import { meshOn } from '../mesh/mesh.ts';
import { app, newChart, rev } from '../mesh/migration.ts';
import { nodePool } from '../nodes/node-pool.ts';
import { budget, taint, workload } from '../nodes/objects.ts';
import { autoscaled, blueGreen, startUpgradeFleet } from '../nodes/upgrade.ts';
import { withStore } from '../sandbox/accounts.ts';
import { cluster, sandbox } from '../sandbox/fleet.ts';
import { faultProxy, passOn } from './proxy.ts';

export const kinds = ['addon', 'upgrade', 'mesh', 'taint'];
export const releases = ['old', 'fresh'];
export const meshed = { shop: ['cart', 'search'], bank: ['ledger'] };
export const replicas = { web: 3, tenant: 4 };
const chart = join(packageRoot, 'test/fixtures/charts/app');

/** Matches a write in the middle of each kind's work: a helm upgrade, a drain, a restart wave and a drain. */
export const midway = {
  addon: /deployments\/old/,
  upgrade: /web-.*\/eviction/,
  mesh: /deployments\/cart/,
  taint: /\/eviction/,
};

/** Returns the kind of change that a write belongs to. */
export function kindOf({ url, body }) {
  if (/\/(namespaces|nodes)\/tenants/.test(url)) return 'taint';
  if (/\/nodes\/|\/eviction|cluster\.x-k8s\.io/.test(url)) return 'upgrade';
  return /namespaces\/addon|"name":"addon"/.test(url + body) ? 'addon' : 'mesh';
}

/**
 * Starts clusters that each have the pool `workers` at 1.33.4, Istio's revision `old`, and workloads for every change
 * to move.
 */
export async function startFleet({ clusters, version }) {
  const fleet = await startUpgradeFleet({ clusters, version });
  onTestFinished(() => fleet.stop());
  const helm = (name, args) =>
    execa(sandbox.helm4, [`--kubeconfig=${fleet.kubeconfig}`, `--kube-context=${name}`, ...args]);
  const get = async (name, ...args) => JSON.parse((await fleet.kubectl(name, ['get', ...args, '-o', 'json'])).stdout);
  const withHelpers = { ...fleet, names: clusterNames(clusters), helm, get };
  const fewestReady = await Promise.all(
    withHelpers.names.map(async (name) => [name, await installWorkloads(withHelpers, name)]),
  );
  return { ...withHelpers, fewestReady: Object.fromEntries(fewestReady) };
}

/** Returns a function that reports the fewest ready pods that each workload under a budget has had since this call. */
async function installWorkloads(fleet, name) {
  const { kubeconfig } = fleet;
  await fleet.resetPools(name, { workers: { replicas: 2, metadata: autoscaled(1, 9) } });
  const namespace = (metadata) => ({ apiVersion: 'v1', kind: 'Namespace', metadata });
  const pool = await nodePool({ kubeconfig, kubectl: sandbox.kubectl }, name, 'tenants');
  onTestFinished(() => pool.client.transport.close());
  await Promise.all([
    meshOn(name, { kubeconfig }).install(),
    fleet.helm(name, ['install', 'old', chart, '-n', 'addon', '--create-namespace']),
    pool.addNodes('blue', [1, 2]),
  ]);
  await fleet.apply(
    name,
    namespace({ name: 'shop', labels: { [rev]: 'old' } }),
    namespace({ name: 'bank', labels: { 'istio-injection': 'enabled' } }),
    ...Object.entries(meshed).flatMap(([within, apps]) =>
      apps.map((each) => ({ ...app(`Deployment/${each}`), metadata: { name: each, namespace: within } })),
    ),
    workload('Deployment/web', { namespace: 'default', replicas: replicas.web }),
    budget('web', { namespace: 'default', maxUnavailable: 1 }),
    pool.workload('Deployment/tenant', { replicas: replicas.tenant }),
    pool.budget('tenant', { maxUnavailable: 1 }),
  );
  const deployments = async () => (await pool.client.list('/apis/apps/v1/deployments')).items;
  await expect.poll(async () => (await deployments()).filter(isShort)).toEqual([]);
  await pool.addNodes('spare', [1]);
  const fewest = { ...replicas };
  await fleet.watch(name, { path: '/api/v1/pods' }, (pods) => {
    for (const each of Object.keys(fewest))
      fewest[each] = Math.min(fewest[each], pods.filter((pod) => isServing(pod, each)).length);
  });
  return () => fewest;
}

const isShort = ({ spec, status }) => status.readyReplicas !== spec.replicas;

const isServing = ({ metadata, status }, name) =>
  metadata.labels.app === name &&
  !metadata.deletionTimestamp &&
  status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

/**
 * `specs` adds to the spec of one kind, or of `all`. A mesh waits for the rest of its fleet, and a pool for the other
 * control planes of its upgrade. So each cluster has a fleet and an upgrade of its own.
 */
function changes(names, specs) {
  const spec = (kind, own) => ({ clusterSelector: {}, ...own, ...specs.all, ...specs[kind] });
  const helmCharts = releases.map((releaseName) => ({ releaseName, releaseNamespace: 'addon', path: '../chart' }));
  const migration = {
    from: { revision: 'old', release: { name: 'istiod-old', namespace: 'istio-system' } },
    to: { revision: 'new', helmCharts: [newChart()] },
    fleets: names.map((name) => ({ name, strategy: 'Automatic' })),
    waves: { sizes: [1], soak: '0s' },
    finalizeAfter: '1s',
  };
  const policy = {
    nodeSelector: { matchLabels: { pool: 'blue' } },
    taints: [taint('team=blue:NoExecute')],
    stepSoak: '0s',
    batchSize: 1,
    verify: { namespace: 'tenants' },
  };
  return [
    ...names.map((name) => resource('Fleet', name, {})),
    resource('Addon', 'app', spec('addon', { helmCharts })),
    ...names.map((name) => {
      const clusterSelector = { matchLabels: { 'sluice.dev/fleet': name } };
      // The nodes that the taint policy works on are in no pool of Cluster API.
      const acknowledge = ['UnmanagedNodes'];
      const own = { clusterSelector, version: '1.34.3', nodePools: [blueGreen(specs.blueGreen)], acknowledge };
      return resource('ClusterUpgrade', name, spec('upgrade', own));
    }),
    resource('MeshMigration', 'istio', spec('mesh', migration)),
    resource('TaintPolicy', 'blue', spec('taint', policy)),
  ];
}

/** Returns a workspace with the four changes in `fleet/`. Its commands reach each API server through a proxy. */
export async function allKindsWorkspace(fleet, { specs = {}, env = {}, launcher = undefined } = {}) {
  const direct = await Kubeconfig.load([fleet.kubeconfig]);
  const contexts = [...fleet.names, 'management'];
  const faultProxies = Object.fromEntries(
    await Promise.all(contexts.map(async (name) => [name, await faultProxy(direct.access(name))])),
  );
  const space = workspace({ SLUICE_HELM: sandbox.helm4, ...env }, { launcher });
  const provider = (name) => ({ clusterApi: { connection: { context: 'management' }, namespace: 'fleet', name } });
  const own = {
    ...space,
    faultProxies,
    writeKubeconfig: () =>
      space.write(
        'kubeconfig',
        renderKubeconfig(contexts.map((name) => ({ name, access: faultProxies[name].access }))),
      ),
    writeChanges: (edited, isWanted = () => true) =>
      space.write('fleet/changes.yaml', ...changes(fleet.names, edited).filter(isWanted)),
    /** Sends every write to `handle`, with its kind of change and its context. */
    onWrite(handle = passOn) {
      for (const [context, proxy] of Object.entries(faultProxies))
        proxy.onWrite = (write) => handle({ ...write, context, kind: kindOf(write) });
    },
    /** Returns the stored status of each kind of change on a cluster. It starts no process, so it suits polling. */
    async stored(name) {
      const deliveries = await withStore(space, (store) => store.list(deliveryType, labelOfCluster(name)));
      return Object.fromEntries(deliveries.map(({ spec, status }) => [spec.change.split('/')[0], status]));
    },
  };
  cpSync(chart, join(space.root, 'chart'), { recursive: true });
  space.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'app', version: '2.0.0', appVersion: '2.0.0' });
  own.writeKubeconfig();
  space.write(
    'fleet/clusters.yaml',
    ...fleet.names.map((name) => cluster(name, { fleet: name, provider: provider(name) })),
  );
  own.writeChanges(specs);
  return own;
}
