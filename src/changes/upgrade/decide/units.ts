import { isReady } from '../../../model/kubernetes/conditions.ts';
import { keyOf, type Node } from '../../../model/kubernetes/schemas.ts';
import { counted } from '../../../model/reporting/wording.ts';
import type { Unit } from '../../../model/resources/delivery.ts';
import { withoutV } from '../../../model/values/version.ts';
import { upgradeMarksOn } from '../../../nodes/marks/decide/upgrade-marks.ts';
import type { Pool } from '../../../providers/contract/pools.ts';
import { nodesIn, poolNamed, type UpgradeContext } from './step.ts';
import type { BlueGreenOperation } from './types.ts';
import { hasOlderKubelet, kubeletOf } from './versions.ts';

type UpgradeState = Pick<UpgradeContext, 'checkpoint' | 'inventory' | 'snapshot'>;

const maxParts = 100;

function stateOf(node: Node, { batch, quarantined }: BlueGreenOperation): string {
  if (quarantined.includes(keyOf(node))) return 'Quarantined';
  if (batch.includes(keyOf(node))) return 'Draining';
  if (upgradeMarksOn(node).includes('leave')) return 'Drained';
  return node.spec?.unschedulable ? 'Cordoned' : isReady(node) ? 'Ready' : 'NotReady';
}

function blueGreenUnit(name: string, operation: BlueGreenOperation, context: UpgradeState): Unit {
  const sides = { blue: operation.pool, green: operation.green };
  const [blue = [], green = []] = Object.entries(sides).map(([group, pool]) =>
    nodesIn(context, poolNamed(context, pool)).map((node) => ({
      name: keyOf(node),
      group,
      state: stateOf(node, operation),
    })),
  );
  const drained = blue.filter(({ state }) => state === 'Drained').length;
  return {
    name: `pool/${name}`,
    state: operation.phase,
    version: [...new Set([poolNamed(context, sides.blue)?.version ?? operation.version, operation.version])].join(
      ' → ',
    ),
    message: `${drained} of ${counted(blue.length, 'node')} of ${sides.blue} drained; the new pool ${sides.green} has ${counted(green.length, 'node')}.`,
    parts: [...blue.slice(0, maxParts / 2), ...green.slice(0, maxParts / 2)],
  };
}

/**
 * Returns the versions that a pool's nodes run, oldest first. A provider shows a pool at its new version as soon as it
 * has accepted the upgrade, long before the nodes are replaced.
 */
function versionsOf(pool: Pool, context: UpgradeState): Pick<Unit, 'version' | 'message'> {
  const nodes = nodesIn(context, pool);
  const old = nodes.filter((node) => hasOlderKubelet(node, pool.version));
  if (old.length === 0) return { version: pool.version, message: pool.image?.name };
  const kubelets = new Set(old.map((node) => withoutV(kubeletOf(node) ?? '')));
  return {
    version: `${[...kubelets].sort().join(', ')} → ${pool.version}`,
    message: `${nodes.length - old.length} of ${counted(nodes.length, 'node')} at ${pool.version}.`,
  };
}

export function upgradeUnitsOf(context: UpgradeState): Unit[] {
  const { inventory, checkpoint } = context;
  const { version, state } = inventory.controlPlane;
  const names = [...new Set(inventory.pools.map(({ logicalName }) => logicalName))].sort();
  const pools = names.map((name): Unit => {
    const operation = checkpoint.pools[name];
    if (operation?.strategy === 'BlueGreen') return blueGreenUnit(name, operation, context);
    const pool = inventory.pools.find(({ logicalName }) => logicalName === name);
    return {
      name: `pool/${name}`,
      state: operation?.strategy === 'Drift' ? operation.phase : (operation?.strategy ?? pool?.state ?? 'Ready'),
      ...(pool && versionsOf(pool, context)),
    };
  });
  return [{ name: 'control-plane', state, version }, ...pools];
}
