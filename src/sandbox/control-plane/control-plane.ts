import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import getPort from 'get-port';
import { request } from 'undici';
import { ExecPlugins } from '../../kube/auth/exec-plugin.ts';
import type { Access } from '../../kube/auth/kubeconfig.ts';
import { KubeClient } from '../../kube/client/client.ts';
import { Transport } from '../../kube/client/transport.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { kubeconfigOf } from '../files.ts';
import type { Programs } from '../programs/install.ts';
import type { ClusterNetwork } from './network.ts';
import type { Processes, Running } from './processes.ts';

export interface Machine {
  readonly processes: Processes;
  readonly programs: Programs;
  /** The sandbox's own folder. */
  readonly root: string;
}

export interface ControlPlane {
  readonly name: string;
  /** For the user. What is written with it goes into the cluster's audit.log. */
  readonly admin: Access;
  /** For the simulated parts. */
  readonly client: KubeClient;
  /** Stops its programs and starts these, on the same port and data. */
  restart(programs: Programs): Promise<void>;
}

const loopback = '127.0.0.1';
const freePort = (): Promise<number> => getPort({ host: loopback });

/** A port that was free a moment ago may have been taken by another sandbox since. */
async function onFreePorts<Result>(start: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (attempt === 5 || !messageOf(error).includes('address already in use')) throw error;
    }
  }
}

/** One etcd serves every cluster. Gives its URL. */
export function startEtcd({ processes, programs, root }: Machine): Promise<string> {
  return onFreePorts(async () => {
    const [url, peerUrl] = [`http://${loopback}:${await freePort()}`, `http://${loopback}:${await freePort()}`];
    const args = [
      `--data-dir=${join(root, 'etcd')}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--unsafe-no-fsync',
      // Without it, a watch that names no resourceVersion ends with "Too large resource version".
      '--experimental-watch-progress-notify-interval=1s',
    ];
    await processes.start(programs.etcd ?? '', args, join(root, 'etcd.log')).until(async () => {
      const { body } = await request(`${url}/health`, { signal: AbortSignal.timeout(2000), reset: true });
      return (await body.text()).includes('true');
    });
    return url;
  });
}

const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    // Asking what one may do is a POST, but no write.
    { level: 'None', resources: [{ group: 'authorization.k8s.io' }] },
    { level: 'Metadata', users: ['admin'], verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  ],
};

/** An API server by itself, which runs no workload and collects no garbage. */
export async function startApiServer(
  machine: Machine,
  name: string,
  etcdUrl: string,
  network?: ClusterNetwork,
): Promise<ControlPlane> {
  const { processes, root } = machine;
  const folder = join(root, 'clusters', name);
  const at = (file: string): string => join(folder, file);
  const tokens = { admin: randomBytes(24).toString('hex'), system: randomBytes(24).toString('hex') };
  await mkdir(folder, { recursive: true });
  await writeFile(
    at('tokens.csv'),
    Object.entries(tokens).map(([user, token]) => `${token},${user},${user},system:masters\n`),
  );
  await writeFile(
    at('signing.key'),
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }),
  );
  await writeFile(at('audit-policy.json'), JSON.stringify(auditPolicy));
  const egress = network ? [`--egress-selector-config-file=${await network.start(folder)}`] : [];

  return onFreePorts(async () => {
    const port = await freePort();
    const server = `https://${loopback}:${port}`;
    const access = {
      server,
      cluster: { 'certificate-authority': at('apiserver.crt') },
      user: { token: tokens.system },
    };
    const client = new KubeClient(new Transport(access, new ExecPlugins({})));
    const args = [
      `--secure-port=${port}`,
      `--etcd-servers=${etcdUrl}`,
      `--etcd-prefix=/${name}`,
      ...apiServerFlags(folder),
      ...egress,
    ];
    let running: Running | undefined;
    const restart = async (programs: Programs): Promise<void> => {
      await running?.stop();
      running = processes.start(programs['kube-apiserver'] ?? '', args, at('kube-apiserver.log'));
      await running.until(async () => (await client.text('/readyz', { timeoutMs: 5000 })) === 'ok');
    };
    await restart(machine.programs);
    await writeFile(at('system.kubeconfig'), kubeconfigOf([{ name, access }]));
    const cluster = { 'certificate-authority-data': await readFile(at('apiserver.crt'), 'base64') };
    return { name, client, restart, admin: { server, cluster, user: { token: tokens.admin } } };
  });
}

export async function startControlPlane(
  machine: Machine,
  name: string,
  etcdUrl: string,
  network: ClusterNetwork,
): Promise<ControlPlane> {
  const apiServer = await startApiServer(machine, name, etcdUrl, network);
  let running = await startControllers(machine, apiServer);
  return {
    ...apiServer,
    async restart(programs) {
      // No controller may be newer than its API server, or outlive the one that it watches.
      await Promise.all(running.map((each) => each.stop()));
      await apiServer.restart(programs);
      running = await startControllers({ ...machine, programs }, apiServer);
    },
  };
}

async function startControllers(
  { processes, programs, root }: Machine,
  { name, client }: ControlPlane,
): Promise<Running[]> {
  const at = (file: string): string => join(root, 'clusters', name, file);
  const shared = [
    `--kubeconfig=${at('system.kubeconfig')}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=500',
    '--kube-api-burst=1000',
  ];
  const own = [
    `--service-account-private-key-file=${at('signing.key')}`,
    `--root-ca-file=${at('apiserver.crt')}`,
    `--flex-volume-plugin-dir=${at('flex')}`,
    // The simulated nodes send no heartbeats, which the node lifecycle controller would take for their death.
    '--controllers=*,-node-lifecycle-controller',
  ];
  const scheduler = processes.start(programs['kube-scheduler'] ?? '', shared, at('kube-scheduler.log'));
  const manager = processes.start(
    programs['kube-controller-manager'] ?? '',
    [...shared, ...own],
    at('kube-controller-manager.log'),
  );
  await manager.until(
    async () => (await client.find('/api/v1/namespaces/default/serviceaccounts/default')) !== undefined,
  );
  return [scheduler, manager];
}

function apiServerFlags(folder: string): string[] {
  const signingKey = join(folder, 'signing.key');
  return [
    `--bind-address=${loopback}`,
    `--advertise-address=${loopback}`,
    '--endpoint-reconciler-type=none',
    // The API server dials the ClusterIP of any webhook that a chart registers, so that range is loopback too.
    '--service-cluster-ip-range=127.200.0.0/16',
    '--authorization-mode=RBAC',
    '--allow-privileged=true',
    // 1.34 removes kinds of this version, so that an upgrade's preflight has something real to find.
    '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
    `--cert-dir=${folder}`,
    `--token-auth-file=${join(folder, 'tokens.csv')}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    `--audit-policy-file=${join(folder, 'audit-policy.json')}`,
    `--audit-log-path=${join(folder, 'audit.log')}`,
  ];
}
