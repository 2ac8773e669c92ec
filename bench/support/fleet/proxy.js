import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import pLimit from 'p-limit';
import { ExecPlugins } from '../../../src/kube/auth/exec-plugin.ts';
import { KubeClient } from '../../../src/kube/client/client.ts';
import { Transport } from '../../../src/kube/client/transport.ts';
import { selfSignedCertificate } from '../../../src/sandbox/control-plane/certificate.ts';
import { renderKubeconfig } from '../../../src/sandbox/files.ts';

/** Every cluster seems to have this namespace. */
export const addonNamespace = 'fleet-xxxx-xxxxx';

async function namespacedLists(client) {
  const { groups } = await client.call('GET', '/apis');
  const roots = ['/api/v1', ...groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`)];
  const lists = await Promise.all(roots.map((root) => client.call('GET', root)));
  return lists.flatMap(({ resources }, index) =>
    resources.filter(({ namespaced }) => namespaced).map(({ name }) => `${roots[index]}/${name}`),
  );
}

/** Runs `work` with a proxy, in a process of its own, that shows the API server of `access` as the named clusters. */
export async function withProxy(access, names, work) {
  const client = new KubeClient(new Transport(access, new ExecPlugins({})));
  const prefix = `fleet-${randomBytes(2).toString('hex')}-`;
  const realNamespaces = Object.fromEntries(names.map((name, index) => [name, prefix + `${index}`.padStart(5, '0')]));
  await pLimit(8).map(Object.values(realNamespaces), (name) =>
    client.call('POST', '/api/v1/namespaces', { body: { metadata: { name } } }),
  );
  const certificate = await selfSignedCertificate('127.0.0.1');
  const ca = Buffer.from(access.cluster['certificate-authority-data'], 'base64').toString();
  const upstream = { server: access.server, ca, token: access.user.token };
  const settings = { upstream, certificate, shownNamespace: addonNamespace, realNamespaces };
  const child = fork('bench/support/fleet/proxy-process.js');
  const nextMessage = (isWanted) =>
    new Promise((resolve) => {
      const listener = (message) => isWanted(message) && resolve(child.off('message', listener) && message);
      child.on('message', listener);
    });
  try {
    child.send({ ...settings, namespacedLists: await namespacedLists(client) });
    const [{ port }] = await once(child, 'message');
    const cluster = { 'certificate-authority-data': btoa(certificate.cert) };
    return await work({
      kubeconfigFor: (token) =>
        renderKubeconfig(
          names.map((name) => ({
            name,
            access: { server: `https://127.0.0.1:${port}/${name}`, cluster: { ...cluster }, user: { token } },
          })),
        ),
      /** Returns, by token, the requests, connections and created ConfigMaps so far, and the watched clusters. */
      async counts() {
        child.send('counts');
        return (await nextMessage(({ counts }) => counts)).counts;
      },
      untilDeleted: (name, path) =>
        nextMessage(({ deleted }) => deleted?.cluster === name && deleted.path.includes(path)),
      /** Returns the ConfigMaps of all the clusters, from the real API server. */
      async configMaps() {
        const { items } = await client.list('/api/v1/configmaps');
        return items.filter(({ metadata }) => metadata.namespace.startsWith(prefix));
      },
    });
  } finally {
    child.kill();
    await client.transport.close();
  }
}
