import type { AgentPool, KubernetesVersion, ManagedCluster } from '@azure/arm-containerservice';
import type { Finding } from '../../model/reporting/reason.ts';
import { autoUpgrade, lineageOf } from '../cloud/pools.ts';
import type { Autoscaling, Inventory, Pool, Progress } from '../contract.ts';
import { frozenTag, parseBounds } from '../frozen.ts';
import { problemOf } from './account.ts';

const poolLabel = 'kubernetes.azure.com/agentpool';

export function progressOf({ provisioningState: state, status }: AgentPool | ManagedCluster): Progress {
  if (state === 'Succeeded') return { state: 'Ready' };
  if (state !== 'Failed' && state !== 'Canceled') return { state: state === 'Deleting' ? 'Deleting' : 'Changing' };
  const problem = problemOf(status?.provisioningError ?? { message: `its last operation ended as ${state}` });
  return { state: 'Failed', problem };
}

export const versionOf = (pool: AgentPool): string => pool.currentOrchestratorVersion ?? pool.orchestratorVersion ?? '';

export const controlPlaneVersionOf = (cluster: ManagedCluster): string =>
  cluster.currentKubernetesVersion ?? cluster.kubernetesVersion ?? '';

/** AKSUbuntu-2204gen2containerd-202601.13.0 is of the family AKSUbuntu-2204gen2containerd. */
export const familyOf = (image: string): string => image.replace(/-[\d.]+$/, '');

export const autoscalingOf = ({ enableAutoScaling, minCount = 0, maxCount = 0 }: AgentPool): Autoscaling | undefined =>
  enableAutoScaling ? { min: minCount, max: maxCount } : undefined;

function poolOf(pool: AgentPool, cluster: ManagedCluster): Pool {
  const { name = '', nodeImageVersion: image } = pool;
  return {
    ...lineageOf(name, pool.tags, cluster.tags),
    ...progressOf(pool),
    version: versionOf(pool),
    image: image ? { family: familyOf(image), name: image } : undefined,
    size: pool.count ?? 0,
    autoscaling: autoscalingOf(pool),
    frozenAutoscaling: parseBounds(pool.tags?.[frozenTag]),
    nodes: { label: poolLabel, value: name },
    nameLabels: [poolLabel, 'agentpool'],
    naming: { longest: pool.osType === 'Windows' ? 6 : 12, separator: '' },
    rollsUndrained: pool.scaleSetPriority === 'Spot',
  };
}

function autoUpgradeFindings({ autoUpgradeProfile }: ManagedCluster, flags: string): Finding[] {
  const { upgradeChannel: channel = 'none', nodeOSUpgradeChannel: nodeChannel = 'None' } = autoUpgradeProfile ?? {};
  const turnOff = (flag: string): string => `To turn that off: az aks update ${flags} ${flag}`;
  const findings: Finding[] = [];
  if (channel === 'node-image')
    findings.push(autoUpgrade(`AKS replaces node images by itself. ${turnOff('--auto-upgrade-channel none')}`));
  else if (channel !== 'none') {
    const cause = `AKS upgrades it on the channel ${channel}, and so will not upgrade its control plane alone.`;
    findings.push(autoUpgrade(`${cause} ${turnOff('--auto-upgrade-channel none')}`, 'Blocker'));
  }
  if (nodeChannel === 'NodeImage' || nodeChannel === 'SecurityPatch') {
    const cause = `AKS updates its nodes on the channel ${nodeChannel}, ahead of any sequence.`;
    findings.push(autoUpgrade(`${cause} ${turnOff('--node-os-upgrade-channel None')}`));
  }
  return findings;
}

/** Why a pool is left out of upgrades. */
function obstacleOf({ powerState, typePropertiesType }: AgentPool): string | undefined {
  if (powerState?.code === 'Stopped') return 'is stopped';
  return typePropertiesType === 'VirtualMachines' ? 'is of the type VirtualMachines, not a scale set' : undefined;
}

export function inventoryOf(cluster: ManagedCluster, pools: readonly AgentPool[], resourceGroup: string): Inventory {
  const flags = `--resource-group ${resourceGroup} --name ${cluster.name}`;
  const unsupported = pools.flatMap((pool): Finding | [] => {
    const obstacle = obstacleOf(pool);
    const message = `Pool ${pool.name} ${obstacle}, so Sluice does not upgrade it.`;
    return obstacle ? { severity: 'Blocker', code: 'PoolUnsupported', object: `pool/${pool.name}`, message } : [];
  });
  return {
    controlPlane: { ...progressOf(cluster), version: controlPlaneVersionOf(cluster) },
    pools: pools.filter((pool) => !obstacleOf(pool)).map((pool) => poolOf(pool, cluster)),
    maxSkew: 3,
    findings: [...autoUpgradeFindings(cluster, flags), ...unsupported],
  };
}

/** A cluster with long-term support may also have the versions that only that plan covers. */
export function versionsFor({ supportPlan }: ManagedCluster, catalogue: readonly KubernetesVersion[]): string[] {
  const isCovered = (plan: string): boolean => plan === 'KubernetesOfficial' || plan === supportPlan;
  return catalogue
    .filter(({ isPreview, capabilities }) => !isPreview && (capabilities?.supportPlan?.some(isCovered) ?? true))
    .flatMap(({ patchVersions = {} }) => Object.keys(patchVersions));
}
