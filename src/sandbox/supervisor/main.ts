// The process behind a sandbox: it owns the control planes and plays their kubelets, Cluster API, istiod and prometheus-operator.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { messageOf } from '../../model/reporting/errors.ts';
import { withoutV } from '../../model/values/version.ts';
import { type ControlPlane, startApiServer, startControlPlane, startEtcd } from '../control-plane/control-plane.ts';
import { ClusterNetwork } from '../control-plane/network.ts';
import { Processes } from '../control-plane/processes.ts';
import type { Host } from '../controllers/cluster-api/controllers.ts';
import { enrol, startManagement } from '../controllers/cluster-api/management-cluster.ts';
import { Istiods } from '../controllers/istio/istiods.ts';
import { PrometheusOperator } from '../controllers/prometheus-operator.ts';
import { clusterResources, kubeconfigOf, managementContext, sandboxPaths } from '../files.ts';
import { Kubelets } from '../kubelet/kubelets.ts';
import { provide } from '../programs/install.ts';
import { kubernetesServer } from '../programs/packages.ts';
import type { SandboxPlan, SupervisorMessage, SupervisorRecord } from './protocol.ts';

const plan: SandboxPlan = JSON.parse(process.argv[2] ?? '');
const paths = sandboxPaths(plan.stateDirectory);
const processes = new Processes();
let isInBackground = false;

const tell = (message: SupervisorMessage): Promise<unknown> =>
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

function hostOf({ client, restart }: ControlPlane): Host {
  const provisioning = { env: process.env, signal: new AbortController().signal, onProgress: () => {} };
  return {
    client,
    async upgrade(version) {
      const { gitVersion } = await client.call<{ gitVersion: string }>('GET', '/version');
      if (gitVersion !== version) await restart(await provide(kubernetesServer, withoutV(version), provisioning));
    },
  };
}

async function startFleet(): Promise<void> {
  const machine = { processes, programs: plan.programs, root: paths.root };
  const etcdUrl = await startEtcd(machine);
  const hosts = new Map<string, Host>();
  const managing = startApiServer(machine, managementContext, etcdUrl).then(async ({ client, admin }) => ({
    admin,
    api: await startManagement(client, hosts),
  }));
  const starting = pLimit(2 * availableParallelism()).map(plan.clusters, async (name) => {
    const network = new ClusterNetwork();
    const controlPlane = await startControlPlane(machine, name, etcdUrl, network);
    const host = hostOf(controlPlane);
    hosts.set(name, host);
    await new Kubelets(host.client).start();
    await new Istiods(host.client, network).work();
    await new PrometheusOperator(host.client).work();
    await enrol((await managing).api, name, host, plan.nodeQuota);
    await tell({ type: 'progress', step: `${name} is ready at ${controlPlane.admin.server}` });
    return { name, access: controlPlane.admin };
  });
  const [fleet, { admin }] = await Promise.all([starting, managing]);
  await writeFile(paths.kubeconfig, kubeconfigOf([...fleet, { name: managementContext, access: admin }]));
  await writeFile(paths.clusters, clusterResources(plan.clusters));
}

process.umask(0o077);
process.on('SIGTERM', shutDown).on('SIGINT', shutDown).on('SIGHUP', shutDown);
process.on('disconnect', () => isInBackground || shutDown());
if (!process.connected) await shutDown();
try {
  await listenForStop();
  await startFleet();
  isInBackground = !plan.attached;
  await tell({ type: 'ready' });
} catch (error) {
  await tell({ type: 'failed', message: messageOf(error) });
  await shutDown();
}
