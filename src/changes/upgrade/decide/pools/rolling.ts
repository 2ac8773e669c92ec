import { isReady } from '../../../../model/kubernetes/conditions.ts';
import { because } from '../../../../model/reporting/reason.ts';
import { isOlder } from '../../../../model/values/version.ts';
import { poolRuleFor } from '../../spec/settings.ts';
import {
  callProvider,
  explainProblem,
  nodesIn,
  poolNamed,
  transitionTo,
  type UpgradeContext,
  type UpgradeStep,
  wasAccepted,
} from '../step.ts';
import type { RollingOperation } from '../types.ts';
import { hasOlderKubelet } from '../versions.ts';
import { awaitNodes } from '../waits.ts';

/** The provider replaces the nodes. Sluice asks once, and watches. */
export function rollingStep(operation: RollingOperation, scene: UpgradeContext): UpgradeStep {
  const { version, image } = operation;
  const pool = poolNamed(scene, operation.pool);
  const ended = because('PoolUpgraded', `Pool ${operation.pool} is done.`);
  if (!pool) return transitionTo(null, ended, scene);
  const nodes = nodesIn(scene, pool);
  const current = nodes.filter((node) => isReady(node) && !hasOlderKubelet(node, version)).length;
  const why = because('RollingPool', `Rolling pool ${pool.logicalName} to ${image ?? version}.`);
  const waiting: UpgradeStep = {
    do: 'wait',
    why: { ...why, message: `${why.message} ${current} of ${pool.size} nodes have ${version}.` },
  };
  if (pool.state === 'Changing' || pool.state === 'Deleting') return waiting;
  // A rollback cannot undo it, and only waits for what the provider has begun.
  if (scene.request.target.intent !== 'Deliver') return transitionTo(null, ended, scene);

  const call = {
    verb: 'upgradePool',
    pool,
    to: { version, image, ...poolRuleFor(scene.request.spec, pool.logicalName).rolling },
  } as const;
  const isAccepted = wasAccepted(scene, call);
  if (pool.problem && isAccepted) return { do: 'fail', why: explainProblem(`Pool ${pool.logicalName}`, pool.problem) };
  const hasTarget = !isOlder(pool.version, version) && (image === undefined || pool.image?.name === image);
  if (!hasTarget || pool.problem || (current < nodes.length && !isAccepted)) return callProvider(scene, call, why);
  if (nodes.some((node) => isReady(node) && hasOlderKubelet(node, version))) return waiting;
  return awaitNodes(nodes, scene) ?? transitionTo(null, ended, scene);
}
