import { hostname } from 'node:os';
import type { Runtime } from '../../../operations/runtime/runtime.ts';
import type { PeerSettings } from '../../../server/replicas/peer-listener.ts';
import type { Address } from '../../../server/server.ts';
import { inCluster } from '../../../store/kubernetes/installation.ts';
import { KubernetesStore } from '../../../store/kubernetes/store.ts';

export interface PeerFlags {
  readonly hub?: string;
  readonly listen: Address;
  readonly peerListen?: Address;
  readonly advertiseAddress?: string;
}

/** Without a hub, every process of Sluice is on this machine, so loopback is enough. */
export function peerSettingsOf(
  { store }: Runtime,
  { hub, listen, peerListen, advertiseAddress }: PeerFlags,
): PeerSettings {
  const isPod = hub === inCluster && store instanceof KubernetesStore;
  return {
    listen: peerListen ?? { host: hub ? listen.host : '127.0.0.1', port: 0 },
    advertise: advertiseAddress,
    pod: isPod ? { namespace: store.namespace, name: hostname() } : undefined,
  };
}
