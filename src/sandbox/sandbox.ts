import { fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { mkdir, readFile, rm, symlink } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { join, resolve } from 'node:path';
import { Refused } from '../model/reporting/errors.ts';
import { packageRoot } from '../system/package.ts';
import { makeStateDirectory } from '../system/state-directory.ts';
import { clusterNames, sandboxPaths } from './files.ts';
import { type Programs, type Provisioning, provide } from './programs/install.ts';
import { etcd, helm, kubectl, kubernetesServer } from './programs/packages.ts';
import type { SandboxPlan, SupervisorMessage, SupervisorRecord } from './supervisor/protocol.ts';

export interface SandboxRequest extends Provisioning {
  readonly stateDirectory: string;
  readonly clusters: number;
  /** Of Kubernetes. */
  readonly version?: string;
  /** How many nodes each cluster may have. */
  readonly nodeQuota?: number;
  /** End with this process, however it ends. */
  readonly attached?: boolean;
}

export interface Sandbox {
  readonly clusters: readonly string[];
  readonly kubeconfig: string;
  /** The file with its Cluster resources. */
  readonly resources: string;
  /** A folder with helm and kubectl. */
  readonly bin: string;
}

/** Starts a fleet of real control planes on loopback. If that fails or is aborted, nothing is left of it. */
export async function sandboxUp(request: SandboxRequest): Promise<Sandbox> {
  const stateDirectory = resolve(request.stateDirectory);
  const paths = sandboxPaths(stateDirectory);
  const programs: Programs = {};
  await refuseIfRunning(stateDirectory);
  for (const pack of [etcd, kubernetesServer, kubectl, helm]) {
    Object.assign(programs, await provide(pack, pack === kubernetesServer ? request.version : undefined, request));
  }
  await claimFolder(stateDirectory);
  const clusters = clusterNames(request.clusters);
  try {
    await mkdir(paths.bin);
    for (const name of ['helm', 'kubectl']) await symlink(programs[name] ?? name, join(paths.bin, name));
    const { nodeQuota, attached = false } = request;
    await supervise({ stateDirectory, clusters, programs, nodeQuota, attached }, request);
  } catch (error) {
    await rm(paths.root, { recursive: true, force: true });
    throw error;
  }
  return { clusters, kubeconfig: paths.kubeconfig, resources: paths.clusters, bin: paths.bin };
}

/** Makes the sandbox's folder. One that is there is removed only if a supervisor that has died left it. */
async function claimFolder(stateDirectory: string): Promise<void> {
  const { root, supervisor: record } = sandboxPaths(stateDirectory);
  makeStateDirectory(stateDirectory);
  if (existsSync(record)) {
    await refuseIfRunning(stateDirectory);
    await rm(root, { recursive: true, force: true });
  }
  await mkdir(root, { mode: 0o700 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error;
    throw new Refused(`${root} is in the way; unless a sandbox is starting there, move it, or use another --state`);
  });
}

async function refuseIfRunning(stateDirectory: string): Promise<void> {
  const supervisor = await reachSupervisor(stateDirectory);
  supervisor?.socket.destroy();
  if (supervisor)
    throw new Refused(`a sandbox is already running in ${stateDirectory}; take it down, or use another --state`);
}

/** Resolves when the fleet is ready, and rejects only once every process is gone. */
async function supervise(plan: SandboxPlan, { signal, env, onProgress }: Provisioning): Promise<void> {
  signal.throwIfAborted();
  onProgress(`Starting ${plan.clusters.join(', ')}`);
  const logPath = sandboxPaths(plan.stateDirectory).log;
  const log = openSync(logPath, 'w');
  const entry = join(packageRoot, 'dist', 'sandbox-supervisor.js');
  const supervisor = fork(entry, [JSON.stringify(plan)], {
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
    execArgv: [],
    env,
  });
  closeSync(log);
  const abort = (): boolean => supervisor.kill('SIGTERM');
  signal.addEventListener('abort', abort);
  let failure: string | undefined;
  const isReady = await new Promise<boolean>((settle) => {
    supervisor.once('exit', () => settle(false));
    supervisor.on('message', (message: SupervisorMessage) => {
      if (message.type === 'progress') onProgress(message.step);
      if (message.type === 'failed') failure = message.message;
      if (message.type === 'ready' && !signal.aborted) settle(true);
    });
  });
  signal.removeEventListener('abort', abort);
  signal.throwIfAborted();
  if (!isReady) throw new Refused(failure ?? `the sandbox ended as it started:\n${await readFile(logPath, 'utf8')}`);
  if (!plan.attached) supervisor.disconnect();
  supervisor.channel?.unref();
  supervisor.unref();
}

/** Stops the sandbox of a state directory and removes its files. Says whether there was one. */
export async function sandboxDown(stateDirectory: string): Promise<boolean> {
  const { root, supervisor: recordPath } = sandboxPaths(stateDirectory);
  if (!existsSync(recordPath)) return false;
  const supervisor = await reachSupervisor(stateDirectory);
  if (supervisor) {
    const { socket, record } = supervisor;
    await new Promise((closed) => socket.on('close', closed).resume().write(record.stopToken));
  }
  await rm(root, { recursive: true, force: true });
  return true;
}

/** Undefined if it is gone, in which case its processes have gone with it. */
async function reachSupervisor(
  stateDirectory: string,
): Promise<{ socket: Socket; record: SupervisorRecord } | undefined> {
  const path = sandboxPaths(stateDirectory).supervisor;
  if (!existsSync(path)) return undefined;
  const record: SupervisorRecord = JSON.parse(await readFile(path, 'utf8'));
  const socket = connect(record.port, '127.0.0.1').on('error', () => {});
  const [greeting] = await once(socket, 'data', { signal: AbortSignal.timeout(10_000) }).catch(() => []);
  if (String(greeting) === record.greeting) return { socket, record };
  socket.destroy();
  return undefined;
}
