import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { onTestFinished } from 'vitest';
import { changeKinds } from '../../../src/changes/index.ts';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { storedTypes } from '../../../src/operations/runtime/stored-types.ts';
import { renderKubeconfig } from '../../../src/sandbox/files.ts';
import { sandboxDown, sandboxUp } from '../../../src/sandbox/sandbox.ts';
import { bulkTypes } from '../../../src/store/kubernetes/definitions.ts';
import { KubernetesStore } from '../../../src/store/kubernetes/store.ts';
import { packageRoot } from '../../../src/system/process/package.ts';
import { systemClock } from '../../../src/system/time/clock.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { tcpProxy } from '../servers/tcp.ts';
import { untilEstablished } from './established.ts';
import { sandbox } from './fleet.ts';

export const hubNamespace = 'sluice-system';
const types = storedTypes(changeKinds);

/**
 * Starts a separate control plane, and installs Sluice's chart there with helm. The kubeconfig has the contexts "admin"
 * and "account", which is the chart's ServiceAccount. The webhook is expected on `webhookPort`, and nothing serves it
 * yet.
 */
export async function startHub() {
  const stateDirectory = await mkdtemp(join(tmpdir(), 'sluice-hub-'));
  const request = { env: process.env, signal: new AbortController().signal, onProgress() {} };
  const own = await sandboxUp({ ...request, stateDirectory, clusters: 1, attached: true });
  const target = [`--kubeconfig=${own.kubeconfig}`, `--namespace=${hubNamespace}`];
  const kubectl = (args, options = {}) => execa(sandbox.kubectl, [...target, ...args], options);
  const webhookPort = await getPort({ host: '127.0.0.1' });
  const install = () =>
    execa(sandbox.helm4, [
      ...[...target, 'upgrade', '--install', 'sluice', join(packageRoot, 'deploy/sluice')],
      `--set=webhook.url=https://127.0.0.1:${webhookPort}/validate`,
    ]);

  await kubectl(['create', 'namespace', hubNamespace]);
  await kubectl(['label', 'namespace', hubNamespace, 'pod-security.kubernetes.io/enforce=restricted']);
  await install();
  await untilEstablished(kubectl);
  const admin = (await Kubeconfig.load([own.kubeconfig])).access();
  const account = { ...admin, user: { token: (await kubectl(['create', 'token', 'sluice'])).stdout } };
  const kubeconfig = join(stateDirectory, 'kubeconfig');
  await writeFile(
    kubeconfig,
    renderKubeconfig([
      { name: 'admin', access: admin },
      { name: 'account', access: account },
    ]),
  );
  const open = (access, options) =>
    KubernetesStore.open(access, { clock: systemClock, env: {}, types, writes: true, ...options });

  return {
    admin,
    account,
    kubeconfig,
    webhookPort,
    install,
    kubectl,
    json: async (...args) => JSON.parse((await kubectl([...args, '-o', 'json'])).stdout),
    /** Runs `kubectl apply`, and resolves to its result even if it fails. */
    apply: (resources, ...flags) =>
      kubectl(['apply', '-f', '-', ...flags], { input: [resources].flat().map(toYaml).join('---\n'), reject: false }),
    /** Opens the hub's store until the test ends. */
    async store({ access = admin, ...options } = {}) {
      const store = await open(access, options);
      onTestFinished(() => store.close());
      return store;
    },
    /** Removes all state. Call it only while no controller runs. */
    async empty() {
      const store = await open(admin, { writes: false });
      for (const { type } of changeKinds) {
        for (const each of await store.list(type)) {
          await store.update({ ...each, metadata: { ...each.metadata, finalizers: undefined } });
        }
      }
      const ours = [...types, ...bulkTypes].map(({ plural }) => `/apis/sluice.dev/v1alpha1/${plural}`);
      for (const path of [...ours, `/apis/coordination.k8s.io/v1/namespaces/${hubNamespace}/leases`]) {
        await store.client.call('DELETE', path);
      }
      // The next leader would otherwise wait for the holder of the deleted Lease.
      const record = `/api/v1/namespaces/${hubNamespace}/configmaps/sluice-format`;
      const edit = { body: { data: { hasHadLeader: null } }, contentType: 'application/merge-patch+json' };
      if (await store.client.find(record)) await store.client.call('PATCH', record, edit);
      for (const { name } of await store.secrets.list()) await store.secrets.delete(name);
      await store.close();
    },
    async stop() {
      await sandboxDown(stateDirectory);
      await rm(stateDirectory, { recursive: true, force: true });
    },
  };
}

/** Returns access to an API server through a proxy that a test can `stop` and `start`. */
export async function stoppableAccess(access) {
  const proxy = await tcpProxy(Number(new URL(access.server).port));
  const server = `https://127.0.0.1:${proxy.port}`;
  return { ...proxy, access: { ...access, server, cluster: { ...access.cluster, server } } };
}
