import type { AgentPool, AgentPoolUpgradeSettings, ManagedCluster } from '@azure/arm-containerservice';
import type { Amount } from '../../model/values/amount.ts';
import { lineageTags, withoutKeys } from '../cloud/pools.ts';
import type { Autoscaling, Pool, RollingSettings } from '../contract/pools.ts';
import { formatBounds, savedBoundsTag } from '../saved-bounds.ts';

/**
 * A PUT replaces the whole pool. It must not name an image, which AKS would take as a request to roll back to that
 * image.
 */
export function writableFields(pool: AgentPool): AgentPool {
  const { nodeImageVersion, status, virtualMachineNodesStatus, ...rest } = pool;
  return rest;
}

/**
 * Returns the body that upgrades only the control plane. Each pool names its version, or it would follow. The service
 * principal is left out, since it was read without its secret.
 */
export function withControlPlaneAt(cluster: ManagedCluster, kubernetesVersion: string): ManagedCluster {
  const { servicePrincipalProfile, status, ...rest } = cluster;
  const agentPoolProfiles = cluster.agentPoolProfiles?.map(({ nodeImageVersion, status: _, ...profile }) => ({
    ...profile,
    orchestratorVersion: profile.currentOrchestratorVersion ?? profile.orchestratorVersion,
  }));
  return { ...rest, kubernetesVersion, agentPoolProfiles };
}

const isSome = (amount: Amount | undefined): boolean => Number.parseInt(String(amount), 10) > 0;

const defaultSurge = '10%';

/**
 * A pool uses either maxSurge or maxUnavailable, since both at once is a preview feature. A system pool must surge, and
 * a spot pool uses neither.
 */
export function upgradeSettingsFor(
  { upgradeSettings: own, scaleSetPriority, mode }: AgentPool,
  { maxSurge, maxUnavailable }: RollingSettings,
): AgentPoolUpgradeSettings | undefined {
  if (scaleSetPriority === 'Spot' || (maxSurge === undefined && maxUnavailable === undefined)) return own;
  const surges = mode === 'System' || isSome(maxSurge) || (maxUnavailable !== undefined && !isSome(maxUnavailable));
  return surges
    ? { ...own, maxSurge: String([maxSurge, own?.maxSurge].find(isSome) ?? defaultSurge), maxUnavailable: '0' }
    : { ...own, maxSurge: '0', maxUnavailable: String([maxUnavailable, own?.maxUnavailable].find(isSome) ?? 1) };
}

/** Fills in the defaults, which AKS may leave out. */
export const rollingSettingsOf = ({
  maxSurge = defaultSurge,
  maxUnavailable = '0',
}: AgentPoolUpgradeSettings = {}): RollingSettings => ({
  maxSurge,
  maxUnavailable,
});

/** AKS wants the count within the bounds, and a pool is never shrunk to get it there. */
export function scalingFields(count: number, bounds: Autoscaling | undefined): Partial<AgentPool> {
  if (!bounds) return { count, enableAutoScaling: false, minCount: undefined, maxCount: undefined };
  const { min, max } = bounds;
  return { count: Math.max(count, min), enableAutoScaling: true, minCount: min, maxCount: Math.max(max, count) };
}

/** Returns a pool's tags with these bounds saved in them, or with none saved. */
export function tagsWithSavedBounds({ tags }: AgentPool, savedBounds: Autoscaling | undefined): Record<string, string> {
  const { [savedBoundsTag]: _, ...others } = tags ?? {};
  return savedBounds ? { ...others, [savedBoundsTag]: formatBounds(savedBounds) } : others;
}

export function cloneAgentPool(
  source: AgentPool,
  blue: Pool,
  { version, size }: { version: string; size: number },
): AgentPool {
  // A snapshot in `creationData` would give green blue's image and version.
  const { powerState, creationData, ...rest } = writableFields(source);
  return {
    ...rest,
    ...scalingFields(size, undefined),
    orchestratorVersion: version,
    // AKS sets these labels itself, as on spot pools, and refuses them from others.
    nodeLabels: withoutKeys(source.nodeLabels, /^kubernetes\.azure\.com\//),
    tags: { ...withoutKeys(tagsWithSavedBounds(source, undefined), /^aks-managed-/), ...lineageTags(blue) },
  };
}
