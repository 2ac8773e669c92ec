import { sameJson } from '../../../model/values/digest.ts';
import { isDeferred } from '../../../providers/cluster-api/inventory.ts';
import {
  type CapiCluster,
  type ControlPlaneObject,
  capiAnnotations,
  capiLabels,
  entriesOf,
  type MachineDeployment,
  type TopologyEntry,
} from '../../../providers/cluster-api/objects.ts';
import type { CapiClient } from './client.ts';
import { createMachineDeployment, type MachineDeploymentOptions } from './create.ts';

/**
 * Returns the patch that makes a MachineDeployment match its entry in the topology, or undefined if it already does.
 */
function patchFor(
  entry: TopologyEntry,
  { metadata, spec }: MachineDeployment,
  version: string | undefined,
): object | undefined {
  const { replicas = spec?.replicas, rollout = spec?.rollout, strategy = spec?.strategy } = entry;
  const bounds = [capiAnnotations.min, capiAnnotations.max].map(
    (key) => [key, entry.metadata?.annotations?.[key] ?? null] as const,
  );
  const wanted = [replicas, rollout, strategy, version, bounds];
  const present = bounds.map(([key]) => [key, metadata.annotations?.[key] ?? null]);
  if (sameJson(wanted, [spec?.replicas, spec?.rollout, spec?.strategy, spec?.template.spec.version, present]))
    return undefined;
  return {
    metadata: { annotations: Object.fromEntries(bounds) },
    spec: { replicas, rollout, strategy, template: { spec: { version } } },
  };
}

const deploymentOptionsOf = (
  { name, replicas, metadata }: TopologyEntry,
  cluster: string,
  version: string,
): MachineDeploymentOptions => ({
  name: `${cluster}-${name}-x`,
  cluster,
  version,
  replicas,
  metadata: { annotations: metadata?.annotations, labels: { [capiLabels.topologyEntry]: name } },
  labels: metadata?.labels,
});

/**
 * Simulates the topology controller, which upgrades the control plane first, and then the workers that are not
 * deferred.
 */
export async function reconcileTopology(
  api: CapiClient,
  {
    cluster,
    controlPlane,
    deployments,
  }: { cluster: CapiCluster; controlPlane: ControlPlaneObject; deployments: readonly MachineDeployment[] },
): Promise<void> {
  const version = cluster.spec?.topology?.version;
  if (!version) return;
  if (controlPlane.spec?.version !== version)
    await api.patch('KubeadmControlPlane', controlPlane, { spec: { version } });
  const isUpgraded = controlPlane.status?.version === version;
  const owned = new Map(deployments.map((each) => [each.metadata.labels?.[capiLabels.topologyEntry], each]));
  owned.delete(undefined);
  for (const entry of entriesOf(cluster)) {
    const deployment = owned.get(entry.name);
    owned.delete(entry.name);
    const present = deployment?.spec?.template.spec.version;
    const patch = deployment && patchFor(entry, deployment, isUpgraded && !isDeferred(entry) ? version : present);
    if (deployment && patch) await api.patch('MachineDeployment', deployment, patch);
    if (!deployment && isUpgraded)
      await createMachineDeployment(api, deploymentOptionsOf(entry, cluster.metadata.name, version));
  }
  for (const deployment of owned.values()) await api.delete('MachineDeployment', deployment, 'Foreground');
}
