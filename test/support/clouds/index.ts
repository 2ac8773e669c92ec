import { cloudOf } from '../../../src/providers/index.ts';
import { AksStandIn } from './aks.ts';
import { EksStandIn } from './eks.ts';
import { GkeStandIn } from './gke.ts';

const standIns = { aks: AksStandIn, gke: GkeStandIn, eks: EksStandIn };
export const cloudNames = Object.keys(standIns);

/** Starts a cloud with the cluster "shop" and its pool "workers", until the test ends. `env` points an SDK at it. */
export async function startCloud(name, options = {}) {
  const cloud = await new standIns[name](options).start(options);
  cloud.env.SLUICE_CLOUD_POLL = '1s';
  return cloud;
}

/** Starts a cloud like `startCloud`, and adds its provider adapter with shorthands for calling it. */
export async function startCloudWithProvider(name, options) {
  const cloud = await startCloud(name, options);
  const provider = await cloudOf(cloud.spec, cloud.env);
  const { signal } = new AbortController();
  const read = () => provider.read(signal);
  return {
    cloud,
    provider,
    signal,
    read,
    pool: async (wanted = 'workers') => (await read()).pools.find((each) => each.name === wanted),
    next: (await provider.offer(signal)).versions.findLast((each) => each.startsWith('1.34')),
    request: () => ({ token: crypto.randomUUID(), signal }),
  };
}
