import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../../kube/client/client.ts';
import { namespaces, pathOf } from '../../../model/kubernetes/objects.ts';
import { isOlder } from '../../../model/values/version.ts';
import { capiLabels, isRolledOut, type MachineDeployment } from '../../../providers/cluster-api/objects.ts';
import { fleetNamespace } from '../../files.ts';
import { kubernetesVersions } from '../../programs/packages.ts';
import { Api } from './client.ts';
import { Controllers, type Host } from './controllers.ts';
import { createCluster, createDeployment, poolLabel } from './create.ts';

const poolSizes = { system: 1, workers: 2 };
const startTimeoutMs = 120_000;

async function until(what: string, isDone: () => Promise<boolean>): Promise<void> {
  const deadline = performance.now() + startTimeoutMs;
  while (!(await isDone().catch(() => false))) {
    if (performance.now() > deadline) throw new Error(`${what} did not become ready`);
    await sleep(50);
  }
}

/** Makes an API server the management cluster of the sandbox. */
export async function startManagement(client: KubeClient, hosts: ReadonlyMap<string, Host>): Promise<Api> {
  const api = new Api(client, 'v1beta2', fleetNamespace);
  await api.define();
  await client.call('POST', pathOf(namespaces), { body: { metadata: { name: fleetNamespace } } });
  await new Controllers(api, (name) => hosts.get(name)).start();
  return api;
}

/** Describes a control plane that runs, gives it its pools, and waits for their nodes. */
export async function enrol(api: Api, name: string, { client }: Host, nodeQuota: number | undefined): Promise<void> {
  const { gitVersion: version } = await client.call<{ gitVersion: string }>('GET', '/version');
  const offered = [version, ...kubernetesVersions.filter((each) => isOlder(version, each)).map((each) => `v${each}`)];
  await createCluster(api, { name, version, offered, nodeQuota });
  for (const [pool, replicas] of Object.entries(poolSizes)) {
    await createDeployment(api, {
      name: `${name}-${pool}`,
      cluster: name,
      version,
      replicas,
      labels: { [poolLabel]: pool },
    });
  }
  await until(`The nodes of ${name}`, async () =>
    (await api.list<MachineDeployment>('MachineDeployment', `${capiLabels.cluster}=${name}`)).every(isRolledOut),
  );
}
