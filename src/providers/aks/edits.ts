import type { AgentPool, ManagedCluster } from '@azure/arm-containerservice';
import { lineageTags, without } from '../cloud/pools.ts';
import type { Autoscaling, Pace, Pool } from '../contract.ts';

/** A PUT replaces a pool whole. It must not name an image, which AKS takes as the wish to roll back to it. */
export function writable(pool: AgentPool): AgentPool {
  const { nodeImageVersion, status, virtualMachineNodesStatus, ...rest } = pool;
  return rest;
}

/** A pool without a version of its own would follow the control plane, and a principal comes without its secret. */
export function withControlPlaneAt(cluster: ManagedCluster, kubernetesVersion: string): ManagedCluster {
  const { servicePrincipalProfile, status, ...rest } = cluster;
  const agentPoolProfiles = cluster.agentPoolProfiles?.map(({ nodeImageVersion, status: _, ...profile }) => ({
    ...profile,
    orchestratorVersion: profile.currentOrchestratorVersion ?? profile.orchestratorVersion,
  }));
  return { ...rest, kubernetesVersion, agentPoolProfiles };
}

export const paced = ({ upgradeSettings, scaleSetPriority }: AgentPool, { maxSurge, maxUnavailable }: Pace) =>
  // Spot pools cannot surge, and AKS refuses either setting on them.
  scaleSetPriority === 'Spot'
    ? upgradeSettings
    : {
        ...upgradeSettings,
        ...(maxSurge !== undefined && { maxSurge: String(maxSurge) }),
        ...(maxUnavailable !== undefined && { maxUnavailable: String(maxUnavailable) }),
      };

/** AKS wants the count within the bounds, and a pool is never shrunk to get it there. */
export function scaling(count: number, bounds: Autoscaling | undefined): Partial<AgentPool> {
  if (!bounds) return { count, enableAutoScaling: false, minCount: undefined, maxCount: undefined };
  const { min, max } = bounds;
  return { count: Math.max(count, min), enableAutoScaling: true, minCount: min, maxCount: Math.max(max, count) };
}

export function cloneOf(
  source: AgentPool,
  blue: Pool,
  { version, size }: { version: string; size: number },
): AgentPool {
  // A snapshot in `creationData` would give green blue's image and version.
  const { powerState, creationData, ...rest } = writable(source);
  return {
    ...rest,
    ...scaling(size, undefined),
    orchestratorVersion: version,
    // AKS sets these itself, as on spot pools, and refuses them from others.
    nodeLabels: without(source.nodeLabels, /^kubernetes\.azure\.com\//),
    tags: { ...without(source.tags, /^aks-managed-/), ...lineageTags(blue) },
  };
}
