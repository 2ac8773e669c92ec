// Shows one real API server as many clusters.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Agent, request } from 'node:https';
import { parseYaml, toYaml } from '../../src/yaml/index.ts';

/** Writes a kubeconfig with a context for each name, whose cluster is what `clusterOf` returns. */
function writeKubeconfig(path, names, user, clusterOf) {
  const clusters = names.map((name) => ({ name, cluster: clusterOf(name) }));
  const contexts = names.map((name) => ({ name, context: { cluster: name, user: 'user' } }));
  writeFileSync(
    path,
    toYaml({ apiVersion: 'v1', kind: 'Config', clusters, contexts, users: [{ name: 'user', user }] }),
  );
  return path;
}

/**
 * Runs `work` with two kubeconfigs that lead every name to the first cluster of `kubeconfig`. `direct` leads straight
 * there. `proxied` gives each name its own `kube-system` UID, without which a controller takes them for duplicates.
 */
export async function withManyClusters(kubeconfig, names, work) {
  const { clusters, users, contexts } = parseYaml(readFileSync(kubeconfig, 'utf8'));
  const { cluster } = clusters.find(({ name }) => name === contexts[0].context.cluster);
  const { user } = users.find(({ name }) => name === contexts[0].context.user);
  const agent = new Agent({ keepAlive: true, ca: Buffer.from(cluster['certificate-authority-data'], 'base64') });
  const proxy = createServer((incoming, response) => {
    const [, name, path] = /^\/([^/]+)(.*)/.exec(incoming.url);
    if (path === '/api/v1/namespaces/kube-system')
      return response.end(JSON.stringify({ metadata: { name: 'kube-system', uid: name } }));
    const { host: _, ...headers } = { ...incoming.headers, authorization: `Bearer ${user.token}` };
    const upstream = request(cluster.server + path, { method: incoming.method, headers, agent }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    response.once('close', () => response.writableFinished || upstream.destroy());
    incoming.pipe(upstream.on('error', () => response.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const server = `http://127.0.0.1:${proxy.address().port}`;
  try {
    return await work({
      direct: writeKubeconfig(`${kubeconfig}.direct`, names, user, () => cluster),
      proxied: writeKubeconfig(`${kubeconfig}.proxied`, names, {}, (name) => ({ server: `${server}/${name}` })),
    });
  } finally {
    proxy.close().closeAllConnections();
    agent.destroy();
  }
}
