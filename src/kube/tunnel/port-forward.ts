import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { WebSocket } from 'ws';
import { pathOf, pods } from '../../model/kubernetes/objects.ts';
import { proxyFor } from '../../system/network/proxy-rules.ts';
import { trustingIntermediates } from '../../system/network/tls.ts';
import { credentialsFor } from '../auth/credentials.ts';
import { ExecPlugins } from '../auth/exec-plugin.ts';
import { type Access, Kubeconfig } from '../auth/kubeconfig.ts';

/** Each message begins with the number of its channel. The first one on a channel holds only the port. */
const [dataChannel, errorChannel] = [0, 1];

/** Opens connections to pods through their API server, as `kubectl port-forward` does. */
export class PortForwarder {
  readonly #access: Access;
  readonly #plugins: ExecPlugins;

  static async forContext(context: string, from: { kubeconfigPaths: readonly string[]; env: NodeJS.ProcessEnv }) {
    return new PortForwarder((await Kubeconfig.load(from.kubeconfigPaths)).access(context), new ExecPlugins(from.env));
  }

  private constructor(access: Access, plugins: ExecPlugins) {
    this.#access = access;
    this.#plugins = plugins;
  }

  async connect(pod: { namespace: string; name: string }, port: number, signal: AbortSignal): Promise<Duplex> {
    const { server, cluster } = this.#access;
    const { headers, tls } = await credentialsFor(this.#access, this.#plugins);
    const proxy = cluster['proxy-url'] || proxyFor(new URL(server), process.env);
    const options = {
      ...trustingIntermediates(tls),
      servername: cluster['tls-server-name'] ?? undefined,
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
      headers: headers as Record<string, string>,
      agent: proxy ? new HttpsProxyAgent(proxy) : undefined,
    };
    const url = `${server.replace(/\/$/, '')}${pathOf(pods, pod)}/portforward?ports=${port}`;
    const socket = new WebSocket(url, 'v4.channel.k8s.io', options);
    const connection = connectionOver(socket);
    socket.once('unexpected-response', (_, { statusCode }) => {
      const remedy = statusCode === 403 ? `; you need the right to use pods/portforward in ${pod.namespace}` : '';
      socket.emit('error', new Error(`the hub answered a port-forward with status ${statusCode}${remedy}`));
    });
    await once(socket, 'open', { signal }).catch((error) => {
      connection.destroy();
      throw error;
    });
    return connection;
  }
}

function connectionOver(socket: WebSocket): Duplex {
  const connection = new Duplex({
    read: () => socket.resume(),
    write: (chunk, _, done) => socket.send(Buffer.concat([Buffer.of(dataChannel), chunk]), done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  }).on('error', () => {});
  const begun = new Set<number | undefined>();
  socket.on('message', (message: Buffer) => {
    const [channel, content] = [message[0], message.subarray(1)];
    if (!begun.has(channel)) begun.add(channel);
    else if (channel === errorChannel) connection.destroy(new Error(content.toString()));
    else if (!connection.push(content)) socket.pause();
  });
  socket.on('error', (error) => connection.destroy(error));
  socket.once('close', () => connection.push(null));
  return connection;
}
