import type { Access } from '../kube/auth/kubeconfig.ts';
import { type ConnectionSources, Connections, type ProviderRoutes } from '../kube/connections.ts';
import type { FleetMember } from '../model/resources/cluster.ts';
import { digestOfJson } from '../model/values/digest.ts';

/** Returns connections that reach a cluster through a kubeconfig, a Secret or its cloud. The caller must close them. */
export function createConnections(sources: ConnectionSources): Connections {
  return new Connections(sources, new CloudRoutes(sources.env));
}

/** This age bounds how long a rotated certificate authority goes unnoticed. */
const routeMaxAgeMs = 5 * 60_000;

/** Asks a cluster's cloud for its API server, and caches the answer. */
class CloudRoutes implements ProviderRoutes {
  readonly #env: NodeJS.ProcessEnv;
  readonly #known = new Map<string, { access: Access; at: number }>();

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  /** While a cloud's own API is down or throttling, its last answer is used, so that the cluster is not cut off. */
  async to(
    { provider, connection }: Pick<FleetMember, 'provider' | 'connection'>,
    signal: AbortSignal,
  ): Promise<Access> {
    const key = digestOfJson([provider, connection]);
    const known = this.#known.get(key);
    if (known && performance.now() - known.at < routeMaxAgeMs) return known.access;
    const { accessTo } = await import('./index.ts');
    const access = await accessTo({ provider, connection }, { env: this.#env, signal, last: known?.access });
    this.#known.set(key, { access, at: performance.now() });
    return access;
  }
}
