import { setMaxListeners } from 'node:events';
import { type KubeObject, namespaces, pathOf } from '../model/kubernetes/objects.ts';
import { InvalidInput, Unreachable } from '../model/reporting/errors.ts';
import type { FleetMember } from '../model/resources/cluster.ts';
import type { Connection } from '../model/resources/connection.ts';
import type { StoredSecret } from '../model/resources/secret.ts';
import { digestOfJson, sameJson } from '../model/values/digest.ts';
import { withStallTimer } from '../system/time/deadline.ts';
import { ExecPlugins } from './auth/exec-plugin.ts';
import { type Access, Kubeconfig } from './auth/kubeconfig.ts';
import { KubeClient } from './client/client.ts';
import { briefRetries } from './client/retrier.ts';
import { Transport } from './client/transport.ts';
import { Discovery } from './discovery/discovery.ts';
import { type AgentSources, AgentTunnel } from './tunnel/agent-tunnel.ts';
import { tunnelledServer } from './tunnel/pool.ts';
import { Watches } from './watch/watches.ts';

/** The client, watches and discovery cache that stay open for one cluster. */
export interface KubeConnection {
  readonly access: Access;
  readonly client: KubeClient;
  readonly watches: Watches;
  readonly discovery: Discovery;
}

/** A cluster's connection, with the signal that cancels one piece of work on it. */
export interface KubeSession {
  readonly kube: KubeConnection;
  readonly signal: AbortSignal;
}

export interface ConnectionSources {
  readonly kubeconfigPaths: readonly string[];
  readonly secrets: { get(name: string): Promise<StoredSecret | undefined> };
  readonly env: NodeJS.ProcessEnv;
  /** This is called before each request, and throws to prevent it. */
  beforeRequest?(): void;
  /** Without this, no cluster is reached through its agent. */
  readonly agents?: AgentSources;
}

/** Finds the API server and the credential of a cluster that has `connection: {provider: true}`. */
export interface ProviderRoutes {
  to(cluster: Pick<FleetMember, 'provider' | 'connection'>, signal: AbortSignal): Promise<Access>;
}

type ConnectionTarget = Pick<FleetMember, 'name' | 'connection' | 'provider'>;

const probeTimeoutMs = 10_000;
const maxProbeTries = 4;
const kubeconfigMaxAgeMs = 2000;
/**
 * Reads are limited because all addons read all their objects at the start, and over HTTP/1.1 each concurrent call
 * needs its own socket.
 */
const maxConcurrentReads = 12;

/** Keeps one connection for each cluster, shared by every change. Build it with `createConnections`. */
export class Connections {
  readonly #sources: ConnectionSources;
  readonly #plugins: ExecPlugins;
  readonly #routes: ProviderRoutes;
  readonly #closing = new AbortController();
  readonly #links = new Map<string, KubeConnection>();
  readonly #readKubeconfig: () => Promise<Kubeconfig>;
  #kubeconfig: { loading: Promise<Kubeconfig>; at: number } | undefined;

  constructor(sources: ConnectionSources, routes: ProviderRoutes) {
    this.#sources = sources;
    this.#plugins = new ExecPlugins(sources.env);
    this.#routes = routes;
    this.#readKubeconfig = Kubeconfig.loader(sources.kubeconfigPaths);
    setMaxListeners(0, this.#closing.signal);
  }

  async of(cluster: FleetMember): Promise<KubeConnection> {
    return this.#links.get(cluster.name) ?? this.#connect(cluster);
  }

  /** Returns the connection to a management cluster. All clusters that name the same management cluster share it. */
  async to(connection: Connection): Promise<KubeConnection> {
    // Nothing probes a management cluster, so a renewed kubeconfig is noticed here.
    return this.#connect({ name: digestOfJson(connection), connection });
  }

  /** Reads the cluster's kubeconfig again, in case it has been renewed, and returns the cluster's identity. */
  async probe(cluster: FleetMember, signal: AbortSignal): Promise<string> {
    const { client, access } = await this.#connect(cluster);
    const identity = await identityOf(client, signal).catch((error) => {
      // The other sockets may be dead too. Left open, they would keep watches stale and helm waiting long after the
      // cluster is back.
      if (error instanceof Unreachable) client.transport.hangUp(new Error('the API server has stopped answering'));
      throw error;
    });
    await access.tunnel?.verify(identity);
    return identity;
  }

  /**
   * Swaps a renewed token or client certificate into the open connection, and returns the identity of the cluster that
   * accepts it. Returns undefined if anything else has changed or no connection is open. The cluster then needs a
   * probe.
   */
  async renewCredential(cluster: FleetMember, signal: AbortSignal): Promise<string | undefined> {
    const kube = this.#renewed(cluster.name, throughProxy(await this.#accessOf(cluster), cluster.connection));
    return kube && identityOf(kube.client, signal);
  }

  /** Closes and forgets the connection to a cluster, if there is one. */
  async release(name: string): Promise<void> {
    const kube = this.#links.get(name);
    this.#links.delete(name);
    if (kube) await disconnect(kube);
  }

  async releaseAll(): Promise<void> {
    await Promise.all([...this.#links.keys()].map((name) => this.release(name)));
  }

  /** Closes every connection for good. */
  async close(): Promise<void> {
    this.#plugins.close();
    this.#closing.abort();
    await Promise.all([...this.#links.values()].map(disconnect));
    this.#links.clear();
  }

  async #connect(target: ConnectionTarget): Promise<KubeConnection> {
    const { name, connection } = target;
    const access = throughProxy(await this.#accessOf(target), connection);
    const renewed = this.#renewed(name, access);
    if (renewed) return renewed;
    const known = this.#links.get(name);
    const { beforeRequest } = this.#sources;
    const transport = new Transport(access, this.#plugins, { prefersHttp2: true, beforeRequest });
    const client = new KubeClient(transport, { maxConcurrentReads, retries: briefRetries });
    const kube = { access, client, watches: new Watches(client), discovery: new Discovery(client) };
    this.#links.set(name, kube);
    known?.watches.wakeAll();
    if (known) await disconnect(known);
    return kube;
  }

  /**
   * Gives the open connection the credential of `access` and returns it, if nothing else differs. Its watches and helm
   * runs go on.
   */
  #renewed(name: string, access: Access): KubeConnection | undefined {
    const known = this.#links.get(name);
    if (!known || !sameJson(withoutRenewables(known.access), withoutRenewables(access))) return undefined;
    Object.assign(known.access.user, Object.fromEntries(renewables.map((field) => [field, access.user[field]])));
    return known;
  }

  async #accessOf(target: ConnectionTarget): Promise<Access> {
    const { context, secretRef, provider, agent, agentOf } = target.connection;
    if (agent || agentOf) return throughAgent(agentOf ?? target.name, this.#sources.agents);
    if (provider) return this.#routes.to(target, this.#closing.signal);
    if (!secretRef) return (await this.#loadKubeconfig()).access(context);
    const source = `key "${secretRef.key}" of Secret ${secretRef.name}`;
    const content = (await this.#sources.secrets.get(secretRef.name))?.data[secretRef.key];
    if (content === undefined) throw new InvalidInput(`there is no ${source}`);
    return Kubeconfig.selfContained(content, source).access();
  }

  /** A whole fleet is probed at once on start, and shares one reading of the files. */
  #loadKubeconfig(): Promise<Kubeconfig> {
    if (!this.#kubeconfig || performance.now() - this.#kubeconfig.at > kubeconfigMaxAgeMs) {
      this.#kubeconfig = { loading: this.#readKubeconfig(), at: performance.now() };
    }
    return this.#kubeconfig.loading;
  }
}

function throughAgent(cluster: string, agents: AgentSources | undefined): Access {
  if (agents) return { server: tunnelledServer, cluster: {}, user: {}, tunnel: new AgentTunnel(cluster, agents) };
  throw new InvalidInput(`cluster ${cluster} is reached through an agent, and this needs a kubeconfig; give --context`);
}

/** Whoever can store a Cluster chooses the proxy, so it must get nothing but a tunnel to a server that is verified. */
function throughProxy(access: Access, { proxyURL }: Connection): Access {
  if (!proxyURL) return access;
  if (!access.server.startsWith('https:') || access.cluster['insecure-skip-tls-verify'])
    throw new InvalidInput(
      'proxyURL needs an https server with a verified certificate; otherwise the proxy could read all traffic',
    );
  return { ...access, cluster: { ...access.cluster, 'proxy-url': proxyURL } };
}

const renewables = ['token', 'client-certificate-data', 'client-key-data'] as const;

const withoutRenewables = (access: Access): Access => ({
  ...access,
  user: { ...access.user, ...Object.fromEntries(renewables.map((field) => [field, undefined])) },
});

/** A server drops a connection that has waited too long for this process, so a try that spans a stall is repeated. */
function identityOf(client: KubeClient, signal: AbortSignal, triesLeft = maxProbeTries): Promise<string> {
  return withStallTimer(async (stalledMs) => {
    try {
      const path = pathOf(namespaces, { name: 'kube-system' });
      const { metadata } = await client.call<KubeObject>('GET', path, { signal, timeoutMs: probeTimeoutMs });
      if (!metadata?.uid) throw new Error(`${client.transport.origin} is not a Kubernetes API server`);
      return metadata.uid;
    } catch (error) {
      if (error instanceof Unreachable && stalledMs() > 0 && triesLeft > 1)
        return identityOf(client, signal, triesLeft - 1);
      throw error;
    }
  });
}

async function disconnect({ watches, client }: KubeConnection): Promise<void> {
  watches.close();
  await client.transport.close();
}
