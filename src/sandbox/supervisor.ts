// The process behind a sandbox: it owns the control planes and plays their kubelets.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { messageOf } from '../model/errors.ts';
import { startControlPlane, startEtcd } from './control-plane.ts';
import { clusterResources, kubeconfigOf, sandboxPaths } from './files.ts';
import { addNode, Kubelets } from './kubelet.ts';
import { Processes } from './processes.ts';
import type { SandboxPlan, SupervisorMessage, SupervisorRecord } from './protocol.ts';

const nodesPerCluster = 3;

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

async function startFleet(): Promise<void> {
  const machine = { processes, programs: plan.programs, root: paths.root };
  const etcdUrl = await startEtcd(machine);
  const fleet = await pLimit(2 * availableParallelism()).map(plan.clusters, async (name) => {
    const { client, admin } = await startControlPlane(machine, name, etcdUrl);
    for (let node = 1; node <= nodesPerCluster; node++) await addNode(client, `${name}-node-${node}`);
    await new Kubelets(client).start();
    await tell({ type: 'progress', step: `${name} is ready at ${admin.server}` });
    return { name, access: admin };
  });
  await writeFile(paths.kubeconfig, kubeconfigOf(fleet));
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
