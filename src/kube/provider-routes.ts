import type { Member } from '../model/resources/cluster.ts';
import { digestOfJson } from '../model/values/digest.ts';
import type { Access } from './auth/kubeconfig.ts';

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
    const { accessTo } = await import('../providers/index.ts');
    const access = await accessTo({ provider, connection }, { env: this.#env, signal, last: known?.access });
    this.#known.set(key, { access, at: performance.now() });
    return access;
  }
}
