import { because, type Reason } from '../../../model/reporting/reason.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { Budgets } from '../../../nodes/scheduling/budgets.ts';
import { fateInDrain } from '../../../nodes/scheduling/drain/filters.ts';
import { isClosedTo, planDrain } from '../../../nodes/scheduling/drain/plan.ts';
import type { DrainFilters, DrainingNode, DrainPlan, NodeProgress } from '../../../nodes/scheduling/drain/types.ts';
import { keyOf, type Node } from '../../../nodes/scheduling/objects.ts';
import { hasEnded } from '../../../nodes/scheduling/pods.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot.ts';
import { Workloads } from '../../../nodes/scheduling/workloads.ts';
import type { UpgradeSpec } from '../schema.ts';
import type { BlueGreen } from '../types.ts';
import { ownMarks } from './marks.ts';
import { type BlueGreenSettings, batchSizeOf, blueGreenOf, ruleFor } from './settings.ts';
import { nodesIn, poolNamed, type Scene } from './step.ts';

/** An emptyDir goes with its pod in every provider's own upgrade too, so preflight only warns of it. */
export const filtersOf = ({ acknowledge }: UpgradeSpec): DrainFilters => ({
  ignoreDaemonSets: true,
  deleteEmptyDirData: true,
  keepHostPathData: !acknowledge?.includes('LocalData'),
  force: acknowledge?.includes('BarePod'),
});

/** Edits to the settings apply at once. */
export function settingsOf(logicalName: string, { settings }: BlueGreen, spec: UpgradeSpec): BlueGreenSettings {
  const rule = ruleFor(spec, logicalName);
  return blueGreenOf(rule.strategy === 'BlueGreen' ? rule.blueGreen : settings);
}

/** Those of the nodes that have a pod which would be lost with them. A controller's that tolerates a cordon would only come back. */
export function occupied(nodes: readonly Node[], snapshot: Snapshot): Node[] {
  const surroundings = { workloads: new Workloads(snapshot), budgets: new Budgets([]) };
  const byName = new Map(nodes.map((node) => [keyOf(node), node]));
  const inUse = new Set(
    snapshot.pods.flatMap((pod) => {
      const node = byName.get(pod.spec.nodeName ?? '');
      if (!node || hasEnded(pod) || fateInDrain(pod, { ignoreDaemonSets: true }, surroundings) === 'Stays') return [];
      const wouldReturn = surroundings.workloads.of(pod) && !isClosedTo(node, pod);
      return wouldReturn && node.spec?.unschedulable && ownMarks(node).includes('leave') ? [] : node;
    }),
  );
  return nodes.filter((node) => inUse.has(node));
}

/** The nodes that have not had their turn, and after those any that have been given pods since. */
export function nextBatch(
  nodes: readonly Node[],
  operation: BlueGreen,
  settings: BlueGreenSettings,
  snapshot: Snapshot,
): string[] {
  const free = nodes.filter((node) => !operation.quarantined.includes(keyOf(node)));
  const waiting = free.filter((node) => !ownMarks(node).includes('leave'));
  const due = waiting.length > 0 ? waiting : occupied(free, snapshot);
  return due.slice(0, batchSizeOf(settings, operation.size)).map(keyOf);
}

/** The planner has one timeout for all nodes, so each starts as long before its own deadline. */
const longestTimeoutMs = 86_400_000;

export const deadlineOf = ({ since }: BlueGreen, limitMs: number, { activeSince }: Pick<Scene, 'activeSince'>) =>
  Math.max(since, activeSince) + limitMs;

function drainingNodes(name: string, operation: BlueGreen, scene: Scene): DrainingNode[] {
  const { phase, batch, quarantined } = operation;
  const deadline = deadlineOf(operation, settingsOf(name, operation, scene.request.spec).drainTimeoutMs, scene);
  const pool = poolNamed(scene, phase === 'Evacuating' ? operation.green : operation.pool);
  const closed = nodesIn(scene, pool)
    .filter((node) => node.spec?.unschedulable && ownMarks(node).includes('leave'))
    .map(keyOf);
  if (phase === 'Draining' || phase === 'Evacuating')
    return closed.flatMap((node) =>
      batch.includes(node)
        ? { name: node, startedAt: deadline - longestTimeoutMs, isSuspect: phase === 'Evacuating' }
        : [],
    );
  // Whatever held a quarantined node may have let go since.
  return phase === 'FinalSoak'
    ? closed.flatMap((node) => (quarantined.includes(node) ? { name: node, startedAt: scene.now } : []))
    : [];
}

export function planBatches(scene: Scene): DrainPlan | undefined {
  const { checkpoint, request, snapshot, now } = scene;
  const nodes = Object.entries(checkpoint.pools).flatMap(([name, operation]) =>
    operation.strategy === 'BlueGreen' ? drainingNodes(name, operation, scene) : [],
  );
  const options = { ...filtersOf(request.spec), timeoutMs: longestTimeoutMs };
  return nodes.length > 0 ? planDrain(snapshot, { nodes, options, memory: checkpoint.drain }, now) : undefined;
}

export const undrained = (names: readonly string[], { drain }: Scene): NodeProgress[] =>
  (drain?.nodes ?? []).filter(({ name, state }) => names.includes(name) && state !== 'Drained');

export const whatHolds = ({ name, reasons }: NodeProgress): string => `${name}: ${reasons[0]?.message ?? ''}`;

export function drainTimedOut(
  nodes: readonly NodeProgress[],
  { drainTimeoutMs }: BlueGreenSettings,
  outcome: string,
): Reason {
  const causes = nodes.slice(0, 3).map(whatHolds).join(' ');
  return because('DrainTimedOut', `Not drained within ${formatDuration(drainTimeoutMs)}. ${causes} ${outcome}`);
}
