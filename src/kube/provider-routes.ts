import type { Member } from '../model/cluster.ts';
import { digestOfJson } from '../model/digest.ts';
import { InvalidInput, messageOf, Unreachable } from '../model/errors.ts';
import type { Access } from './kubeconfig.ts';

/** Bounds how long a rotated certificate authority goes unnoticed. */
const routeMaxAgeMs = 5 * 60_000;

/** How clusters with `connection: {provider: true}` are reached, by their clouds' word. */
export class ProviderRoutes {
  readonly #env: NodeJS.ProcessEnv;
  readonly #known = new Map<string, { access: Access; at: number }>();

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  /** A cloud whose own API is away or throttling does not cut off a cluster that it has described before. */
  async to({ provider, connection }: Pick<Member, 'provider' | 'connection'>, signal: AbortSignal): Promise<Access> {
    const key = digestOfJson([provider, connection]);
    const known = this.#known.get(key);
    if (known && performance.now() - known.at < routeMaxAgeMs) return known.access;
    const cloud = await (await import('../providers/index.ts')).cloudOf(provider, this.#env);
    if (!cloud?.access) throw new InvalidInput('connection.provider needs a spec.provider of aks, gke or eks');
    const access = await cloud.access(connection, signal).catch((error) => {
      if (known) return known.access;
      throw error instanceof InvalidInput ? error : new Unreachable(`cannot find its endpoint: ${messageOf(error)}`);
    });
    this.#known.set(key, { access, at: performance.now() });
    return access;
  }
}
