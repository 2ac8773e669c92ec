import type { Impact } from '../../../calendar/calendar.ts';
import { keyOf } from '../../../model/kubernetes/schemas.ts';
import { because } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { isOlder, minorOf } from '../../../model/values/version.ts';
import type { DrainPlan } from '../../../nodes/drain/decide/types.ts';
import { nodesToMark } from '../../../nodes/marks/decide/upgrade-marks.ts';
import { planBatches } from './pools/batches.ts';
import { markStep } from './pools/blue-green.ts';
import { beginPool, poolStep, poolsToBegin } from './pools/dispatch.ts';
import { callProvider, nodesIn, poolNamed, type UpgradeContext, type UpgradeStep } from './step.ts';
import type { UpgradeCheckpoint } from './types.ts';
import { type DesiredVersions, hopsTo, poolsDue, poolsOutOfSkew } from './versions.ts';
import { awaitHealth } from './waits.ts';

/** The one step that is taken now, and the checkpoint that goes with it. Without a step, nothing is left to do. */
export interface PlannedStep {
  readonly step?: UpgradeStep;
  readonly checkpoint: UpgradeCheckpoint;
  readonly impact?: Impact;
}

const precedence = ['fail', 'act', 'wait', 'stall'];

/** The waits of all pools are stored, but only the chosen step's action or failure. */
function withOperations(
  { checkpoint, now }: UpgradeContext,
  steps: ReadonlyMap<string, UpgradeStep>,
  chosen: UpgradeStep | undefined,
): UpgradeCheckpoint {
  const pools = { ...checkpoint.pools };
  for (const [name, { becomes }] of [...steps].filter(([, step]) => step === chosen || step.do === 'wait')) {
    if (becomes) pools[name] = becomes;
    if (becomes === null) delete pools[name];
  }
  const hasEndedOne = Object.keys(checkpoint.pools).some((name) => !pools[name]);
  return { ...checkpoint, pools, settledAt: hasEndedOne ? now : checkpoint.settledAt };
}

function evictStep({ evictions }: DrainPlan): UpgradeStep | undefined {
  const nodes = new Set(evictions.map(({ node }) => node));
  const why = because('Draining', `Evicting pods from ${listNames(nodes, nodes.size)}.`);
  return evictions.length > 0 ? { do: 'act', action: { verb: 'evict', evictions }, why } : undefined;
}

/** One wait that stands for all: it ends with the first of them, and `complete` cuts all their soaks short. */
function mergeWaits(
  first: UpgradeStep & { do: 'wait' | 'stall' },
  steps: Iterable<UpgradeStep>,
  drain: DrainPlan | undefined,
): UpgradeStep {
  const waits = [...steps].filter((step) => step.do === 'wait');
  const ends = waits.map(({ wakeAt, why }) => wakeAt ?? (why.until ? Date.parse(why.until) : Infinity));
  const soaks = waits.flatMap(({ soak }) => (soak ? Number(soak) : []));
  const wakeAt = Math.min(drain?.wakeAt ?? Infinity, ...ends);
  return first.do === 'wait' && soaks.length > 0
    ? { ...first, wakeAt, soak: String(Math.max(...soaks)) }
    : { ...first, wakeAt };
}

/** Of the pools' steps the most pressing counts. */
function mergeSteps(steps: ReadonlyMap<string, UpgradeStep>, scene: UpgradeContext): PlannedStep {
  const { drain } = scene;
  const [name = '', first] =
    [...steps].sort(([, a], [, b]) => precedence.indexOf(a.do) - precedence.indexOf(b.do))[0] ?? [];
  const checkpoint = withOperations(scene, steps, first);
  const impact = (checkpoint.pools[name] ?? scene.checkpoint.pools[name])?.impact;
  if (!first || first.do === 'fail' || first.do === 'act') return { step: first, checkpoint, impact };
  const step = (drain && evictStep(drain)) ?? mergeWaits(first, steps.values(), drain);
  return { step, checkpoint: { ...checkpoint, drain: drain?.memory ?? {} }, impact };
}

/** The provider goes on deleting blue even if the record of its operation is lost. */
const bluesBeingDeleted = ({ inventory: { pools } }: UpgradeContext): string[] =>
  pools.flatMap(({ name, state }) =>
    state === 'Deleting' && pools.some((each) => each.replaces === name) ? name : [],
  );

/** Marks outlive their pool's operation on green, and are taken off here. */
function removeLeftoverMarks(scene: UpgradeContext): UpgradeStep | undefined {
  const pools = Object.values(scene.checkpoint.pools)
    .flatMap((each) => (each.strategy === 'BlueGreen' ? [each.pool, each.green] : []))
    .concat(bluesBeingDeleted(scene));
  const inUse = new Set(pools.flatMap((name) => nodesIn(scene, poolNamed(scene, name)).map(keyOf)));
  const others = scene.snapshot.nodes.filter((node) => !inUse.has(keyOf(node)));
  const step = markStep(
    nodesToMark(others, () => ({ marks: [] })),
    'Taking the marks of the upgrade off its nodes.',
  );
  return step?.do === 'act' ? { ...step, finishes: true } : undefined;
}

/** Gives its bounds back to a pool that is still frozen for a blue-green upgrade whose record was lost. */
function restoreLeftoverAutoscaling(scene: UpgradeContext): UpgradeStep | undefined {
  const pool = scene.inventory.pools.find(({ savedAutoscaling, state }) => savedAutoscaling && state !== 'Deleting');
  if (!pool) return undefined;
  const why = because('FreezingPool', `Ending the freeze of the autoscaling of pool ${pool.name}.`);
  return callProvider(scene, { verb: 'setAutoscaling', pool, bounds: pool.autoscaling ?? pool.savedAutoscaling }, why);
}

/** When the oldest ailment fails the upgrade. */
export function healthDeadline({ ailments: [oldest], request, activeSince }: UpgradeContext): number | undefined {
  return oldest && Math.max(oldest.since, activeSince) + timeoutOf(request);
}

function failedHealth(scene: UpgradeContext): UpgradeStep | undefined {
  const deadline = healthDeadline(scene);
  if (deadline === undefined || scene.now < deadline || scene.request.held) return undefined;
  const length = formatDuration(timeoutOf(scene.request));
  return { do: 'fail', why: because('WorkloadUnhealthy', `For ${length}, ${scene.ailments[0]?.message}.`) };
}

function beginHop(version: string, scene: UpgradeContext): PlannedStep {
  const {
    checkpoint,
    inventory: { controlPlane },
  } = scene;
  if (controlPlane.state === 'Changing')
    return {
      step: { do: 'wait', why: because('ProviderBusy', 'Something else is changing the control plane.') },
      checkpoint,
    };
  const hold = awaitHealth(scene);
  if (hold) return { step: hold, checkpoint };
  const why = because('UpgradingControlPlane', `Upgrading the control plane to ${version}.`);
  // Gates judge what has been done, so the first step needs none.
  const gatedSince = checkpoint.wroteFor === scene.request.target.revision ? checkpoint.settledAt : undefined;
  return {
    step: { do: 'act', action: { verb: 'begin' }, why, gatedSince },
    checkpoint: { ...checkpoint, controlPlane: version },
    impact: impactOfHop(version, controlPlane.version),
  };
}

export const impactOfHop = (to: string, from: string): Impact =>
  minorOf(to) > minorOf(from) ? 'MinorUpgrade' : 'ControlPlanePatch';

/** Without `aim`, only what is under way is brought to an end. */
export function nextStep(given: UpgradeContext, aim: DesiredVersions | undefined): PlannedStep {
  const scene = { ...given, drain: planBatches(given) };
  const { checkpoint, inventory, snapshot } = scene;
  const urgent = failedHealth(scene) ?? removeLeftoverMarks(scene);
  if (urgent) return { step: urgent, checkpoint };
  const steps = new Map(
    Object.entries(checkpoint.pools).map(([name, operation]) => [name, poolStep(name, operation, scene)]),
  );
  if (!aim) return mergeSteps(steps, scene);

  const isBehind = isOlder(inventory.controlPlane.version, aim.goal);
  const [hop = aim.goal] = hopsTo(aim.goal, inventory.controlPlane.version, aim.pinned);
  const due = isBehind ? poolsOutOfSkew(hop, inventory) : poolsDue(aim, inventory, snapshot.nodes);
  if (isBehind && due.length === 0 && steps.size === 0) return beginHop(hop, scene);
  for (const each of poolsToBegin(due, new Map(steps), scene)) steps.set(each.pool.logicalName, beginPool(each, scene));
  if (steps.size > 0) return mergeSteps(steps, scene);
  const [blue] = bluesBeingDeleted(scene);
  if (blue) return { step: { do: 'wait', why: because('DeletingPool', `Deleting pool ${blue}.`) }, checkpoint };
  const hasWritten = checkpoint.wroteFor === scene.request.target.revision;
  return { step: restoreLeftoverAutoscaling(scene) ?? (hasWritten ? awaitHealth(scene) : undefined), checkpoint };
}
