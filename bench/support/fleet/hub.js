import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { Agent, request } from 'undici';
import { startApiServer } from '../../../src/sandbox/control-plane/api-server.ts';
import { startEtcd } from '../../../src/sandbox/control-plane/etcd.ts';
import { SandboxProcesses } from '../../../src/sandbox/control-plane/processes.ts';
import { renderKubeconfig } from '../../../src/sandbox/files.ts';
import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { etcd as etcdPackage, kubernetesServer } from '../../../src/sandbox/programs/packages.ts';
import { inTemporaryFolder, until } from '../measure.js';

const namespace = 'sluice-system';

/** Returns a function that calls etcd's HTTP API, and resolves to the text of the answer. */
function etcdCaller({ url, certFile, keyFile }) {
  const [cert, key] = [readFileSync(certFile), readFileSync(keyFile)];
  const dispatcher = new Agent({ connect: { ca: cert, cert, key } });
  return async (path, json) => {
    const call = json ? { method: 'POST', body: JSON.stringify(json) } : {};
    const { statusCode, body } = await request(url + path, { ...call, dispatcher, reset: true });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`etcd refused ${path}: ${text}`);
    return text;
  };
}

/**
 * Runs `work` with a new hub: an API server that has an etcd to itself, with Sluice's chart installed. In its
 * kubeconfig, the context "admin" is for people and "account" is the chart's ServiceAccount.
 */
export const withHub = (sandbox, work) =>
  inTemporaryFolder(async (root) => {
    const install = { env: process.env, signal: new AbortController().signal, onProgress() {} };
    const programs = {
      ...(await findOrInstall(etcdPackage, undefined, install)),
      ...(await findOrInstall(kubernetesServer, undefined, install)),
    };
    const options = { processes: new SandboxProcesses(), programs, root };
    try {
      const etcd = await startEtcd(options);
      const { admin, client } = await startApiServer(options, 'hub', etcd);
      const kubeconfig = join(root, 'kubeconfig');
      const contexts = [{ name: 'admin', access: admin }];
      writeFileSync(kubeconfig, renderKubeconfig(contexts));
      const target = `--kubeconfig=${kubeconfig} --namespace=${namespace}`;
      const webhook = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
      await sandbox.runner(sandbox.helm)(
        `${target} install sluice deploy/sluice --create-namespace --set=webhook.url=https://${webhook}/validate`,
      );
      await until("the hub's CRDs", async () => {
        const { items } = await client.list('/apis/apiextensions.k8s.io/v1/customresourcedefinitions');
        return items.every(({ status }) => status.conditions?.some(({ type }) => type === 'Established'));
      });
      const { stdout: token } = await sandbox.kubectl(`${target} create token sluice --duration=24h`);
      contexts.push({ name: 'account', access: structuredClone({ ...admin, user: { token } }) });
      writeFileSync(kubeconfig, renderKubeconfig(contexts));
      return await work({ root, kubeconfig, client, webhook, callEtcd: etcdCaller(etcd) });
    } finally {
      await options.processes.stopAll();
    }
  });
