import { onTestFinished } from 'vitest';
import { formatTaint } from '../../../src/model/kubernetes/taints.ts';
import { resource } from '../cli/workspace.ts';
import { cluster, fleetWorkspace, sandbox, uniqueName } from '../sandbox/fleet.ts';
import { nodePool } from './node-pool.ts';
import { taint } from './objects.ts';

export const toleratesTeam = { key: 'team', operator: 'Exists' };

/**
 * Returns a workspace for one test. It has one registered cluster, nodes of the test's own, and a policy for their pool
 * `blue`.
 */
export async function policyWorkspace(context, prefix = 'taint') {
  const pool = await nodePool(sandbox, context, uniqueName(prefix));
  onTestFinished(() => pool.close());
  const space = fleetWorkspace();
  const shown = (node) => (node.spec.taints ?? []).filter(({ key }) => key !== pool.fence.key).map(formatTaint);
  return {
    ...space,
    pool,
    /** Returns taints as kubectl writes them, without the taint that keeps other tests off the pool. */
    shown,
    taintsOn: async (name) => shown(await pool.node(name)),
    writePolicy({ taints = ['team=blue:NoExecute'], ...spec } = {}) {
      const nodeSelector = { matchLabels: { 'sluice.test/fence': pool.id, pool: 'blue' } };
      const usual = { clusterSelector: {}, nodeSelector, owner: 'platform', purpose: 'Blue team', stepSoak: '0s' };
      space.write(
        'fleet.yaml',
        cluster(context),
        resource('TaintPolicy', 'blue', { ...usual, taints: taints.map(taint), ...spec }),
      );
    },
    /** Returns the cluster's entry in `sluice status`. */
    clusterStatus: async () => (await space.json('status')).rollouts[0].stages[0].clusters[0],
  };
}
