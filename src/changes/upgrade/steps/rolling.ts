import { because } from '../../../model/reporting/reason.ts';
import { isOlder } from '../../../model/values/version.ts';
import { isReady } from '../../../nodes/scheduling/objects.ts';
import type { Rolling } from '../types.ts';
import { isBehind } from './goal.ts';
import { ruleFor } from './settings.ts';
import { advance, explainProblem, nodesIn, poolNamed, request, type Scene, type Step, wasAccepted } from './step.ts';
import { awaitNodes } from './waits.ts';

/** The provider replaces the nodes. Sluice asks once, and watches. */
export function roll(operation: Rolling, scene: Scene): Step {
  const { version, image } = operation;
  const pool = poolNamed(scene, operation.pool);
  const ended = because('PoolUpgraded', `Pool ${operation.pool} is done.`);
  if (!pool) return advance(null, ended, scene);
  const nodes = nodesIn(scene, pool);
  const current = nodes.filter((node) => isReady(node) && !isBehind(node, version)).length;
  const why = because('RollingPool', `Rolling pool ${pool.logicalName} to ${image ?? version}.`);
  const waiting: Step = {
    do: 'wait',
    why: { ...why, message: `${why.message} ${current} of ${pool.size} nodes have ${version}.` },
  };
  if (pool.state === 'Changing' || pool.state === 'Deleting') return waiting;
  // A rollback cannot undo it, and only waits for what the provider has begun.
  if (scene.request.target.intent !== 'Deliver') return advance(null, ended, scene);

  const call = {
    verb: 'upgradePool',
    pool,
    to: { version, image, ...ruleFor(scene.request.spec, pool.logicalName).rolling },
  } as const;
  const isAccepted = wasAccepted(scene, call);
  if (pool.problem && isAccepted) return { do: 'fail', why: explainProblem(`Pool ${pool.logicalName}`, pool.problem) };
  const hasTarget = !isOlder(pool.version, version) && (image === undefined || pool.image?.name === image);
  if (!hasTarget || pool.problem || (current < nodes.length && !isAccepted)) return request(scene, call, why);
  if (nodes.some((node) => isReady(node) && isBehind(node, version))) return waiting;
  return awaitNodes(nodes, scene) ?? advance(null, ended, scene);
}
