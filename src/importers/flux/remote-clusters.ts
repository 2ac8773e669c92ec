// Flux on a hub reaches other clusters through `kubeConfig`. Each of those is an environment of its own.
import type { ConvertedAddon } from '../converted.ts';
import { UniqueNames } from '../output/names.ts';
import type { WithSpec } from './objects.ts';
import type { KubeConfig } from './schema/common.ts';

/** Returns `NAMESPACE/NAME` of the Secret or ConfigMap that leads to an object's cluster, if that is another one. */
export function remoteClusterOf(owner: WithSpec<{ kubeConfig?: KubeConfig }> | undefined): string | undefined {
  const { secretRef, configMapRef } = owner?.spec.kubeConfig ?? {};
  const reference = secretRef ?? configMapRef;
  return reference && `${owner?.object.value.metadata.namespace}/${reference.name}`;
}

/** An addon as Flux identifies it, and the other cluster that it goes to, if any. */
export interface PlacedAddon extends Omit<ConvertedAddon, 'environment'> {
  readonly remote?: string;
}

export class RemoteClusters {
  readonly #names: UniqueNames;

  constructor(environments: readonly string[]) {
    this.#names = new UniqueNames(environments);
  }

  /** Gives each addon of one `-f` its environment. */
  place(addons: readonly PlacedAddon[], own: string): ConvertedAddon[] {
    const remotes = new Set(addons.flatMap(({ remote }) => remote ?? []));
    const names = new Map([...remotes].map((remote) => [remote, this.#nameFor(remote)]));
    const ids = sharedIds(addons);
    const byId = new Map(addons.map((addon) => [addon.id, addon]));
    return addons.map(({ remote, dependsOn = [], ...addon }) => {
      const beside = dependsOn.filter((id) => byId.get(id)?.remote === remote);
      if (beside.length < dependsOn.length)
        addon.location.warn('FluxBehaviourDiffers', 'A dependency on something in another cluster is left out.');
      return {
        ...addon,
        id: ids.get(addon.id) ?? addon.id,
        dependsOn: beside.map((id) => ids.get(id) ?? id),
        environment: { name: (remote && names.get(remote)) || own },
      };
    });
  }

  /** Cluster API calls the Secret `CLUSTER-kubeconfig`. Others give each cluster a namespace. */
  #nameFor(remote: string): string {
    const [namespace = '', secret = ''] = remote.split('/');
    const name = secret.replace(/-?kubeconfig$/, '');
    return this.#names.take(...(/^(cluster)?$/.test(name) ? [namespace] : [name, `${namespace}-${name}`]));
  }
}

/** Returns ids without the namespace in the hub, so that the same release of several clusters becomes one Addon. */
function sharedIds(addons: readonly PlacedAddon[]): Map<string, string> {
  const taken = new Set<string>();
  const ids = new Map<string, string>();
  for (const { id, remote } of addons) {
    const shared = id.replace(/\/.*\//, '/remote/');
    if (remote && !taken.has(`${remote} ${shared}`)) ids.set(id, shared);
    taken.add(`${remote} ${shared}`);
  }
  return ids;
}
