// The supervisor is the process behind a sandbox. It owns the control planes, and simulates their kubelets, Cluster
// API, istiod and prometheus-operator.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { messageOf } from '../../model/reporting/errors.ts';
import { withoutV } from '../../model/values/version.ts';
import { type ControlPlane, startApiServer } from '../control-plane/api-server.ts';
import { startControlPlane } from '../control-plane/control-plane.ts';
import { startEtcd } from '../control-plane/etcd.ts';
import { ClusterNetwork } from '../control-plane/network.ts';
import { SandboxProcesses } from '../control-plane/processes.ts';
import type { WorkloadCluster } from '../controllers/cluster-api/controllers.ts';
import { addWorkloadCluster, startManagementCluster } from '../controllers/cluster-api/management-cluster.ts';
import { Istiods } from '../controllers/istio/istiods.ts';
import { PrometheusOperator } from '../controllers/prometheus-operator.ts';
import { managementContext, renderClusters, renderKubeconfig, sandboxPaths } from '../files.ts';
import { Kubelets } from '../kubelet/kubelets.ts';
import { findOrInstall } from '../programs/install.ts';
import { kubernetesServer } from '../programs/packages.ts';
import type { SupervisorMessage, SupervisorOptions, SupervisorRecord } from './protocol.ts';

const options: SupervisorOptions = JSON.parse(process.argv[2] ?? '');
const paths = sandboxPaths(options.stateDirectory);
const processes = new SandboxProcesses();
let isInBackground = false;

const sendToParent = (message: SupervisorMessage): Promise<unknown> =>
  new Promise((resolve) => process.send?.(message, resolve));

async function shutDown(): Promise<never> {
  await processes.stopAll();
  process.exit();
}

async function listenForStop(): Promise<void> {
  const [greeting, stopToken] = [randomUUID(), randomUUID()];
  const server = createServer((socket) => {
    socket.on('error', () => {}).on('data', (data) => data.toString() === stopToken && shutDown());
    socket.write(greeting);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const record: SupervisorRecord = {
    pid: process.pid,
    port: (server.address() as AddressInfo).port,
    greeting,
    stopToken,
  };
  await writeFile(paths.supervisor, JSON.stringify(record));
}

function asWorkloadCluster({ client, restart }: ControlPlane): WorkloadCluster {
  const installOptions = { env: process.env, signal: new AbortController().signal, onProgress: () => {} };
  return {
    client,
    async upgrade(version) {
      const { gitVersion } = await client.call<{ gitVersion: string }>('GET', '/version');
      if (gitVersion !== version)
        await restart(await findOrInstall(kubernetesServer, withoutV(version), installOptions));
    },
  };
}

async function startFleet(): Promise<void> {
  const controlPlaneOptions = { processes, programs: options.programs, root: paths.root };
  const etcd = await startEtcd(controlPlaneOptions);
  const workloadClusters = new Map<string, WorkloadCluster>();
  const management = startApiServer(controlPlaneOptions, managementContext, etcd).then(async ({ client, admin }) => ({
    admin,
    api: await startManagementCluster(client, workloadClusters),
  }));
  const starting = pLimit(2 * availableParallelism()).map(options.clusters, async (name) => {
    const network = new ClusterNetwork();
    const controlPlane = await startControlPlane(controlPlaneOptions, name, etcd, network);
    const workload = asWorkloadCluster(controlPlane);
    workloadClusters.set(name, workload);
    await new Kubelets(workload.client).start();
    await new Istiods(workload.client, network).requestReconcile();
    await new PrometheusOperator(workload.client).requestReconcile();
    await addWorkloadCluster((await management).api, name, workload, options.nodeQuota);
    await sendToParent({ type: 'progress', step: `${name} is ready at ${controlPlane.admin.server}` });
    return { name, access: controlPlane.admin };
  });
  const [fleet, { admin }] = await Promise.all([starting, management]);
  await writeFile(paths.kubeconfig, renderKubeconfig([...fleet, { name: managementContext, access: admin }]));
  await writeFile(paths.clusters, renderClusters(options.clusters));
}

process.umask(0o077);
process.on('SIGTERM', shutDown).on('SIGINT', shutDown).on('SIGHUP', shutDown);
process.on('disconnect', () => isInBackground || shutDown());
if (!process.connected) await shutDown();
try {
  await listenForStop();
  await startFleet();
  isInBackground = !options.attached;
  await sendToParent({ type: 'ready' });
} catch (error) {
  await sendToParent({ type: 'failed', message: messageOf(error) });
  await shutDown();
}
