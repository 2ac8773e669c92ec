// Takes a cluster's workloads along a route, wave by wave.

import { because } from '../../../../model/reporting/reason.ts';
import { counted, listNames } from '../../../../model/reporting/wording.ts';
import { formatDuration } from '../../../../model/values/duration.ts';
import { waveSoakOf } from '../../spec/schema.ts';
import type { LabelSwitch, MeshCheckpoint, MigrationRoute, SwitchRecord, Wave, WaveRun } from '../../spec/types.ts';
import { switchKeyOf } from '../istio/switches.ts';
import { injectionTrouble, preconditionTrouble } from '../preconditions.ts';
import { isRollingBack, type MigrationContext, type MigrationStep } from '../step.ts';
import { restartedAtOf, WavePlanner } from './planner.ts';
import { blockingPods, downBeforeWave, regressionIn, unreadyAfterMove, waveProgressOf } from './progress.ts';

interface WaveContext extends MigrationContext {
  readonly planner: WavePlanner;
  readonly run: WaveRun;
  readonly records: readonly SwitchRecord[];
}

/** Returns no `step` when no wave is under way or due. `update` must be stored either way. */
export function advanceWaves(
  context: MigrationContext,
  route: MigrationRoute,
  switches: readonly LabelSwitch[],
): { step?: MigrationStep; update: MigrationStep['update'] } {
  const planner = new WavePlanner(context, route, switches, context.request.spec);
  const waveContext = waveContextOf(context, route, planner);
  const undone = revertedSwitchStep(waveContext, route);
  const { run, records } = waveContext;
  if (undone) return { step: undone, update: { run: { ...run, wasPutBack: true }, switches: records } };
  // Once a reverted switch is mended, the waves start again: pods that were created meanwhile are on the old revision.
  const proceeding = { ...waveContext, run: run.wasPutBack ? restartWaves(run, context) : run };
  const wave = proceeding.run.waves.length > proceeding.run.firstValid ? proceeding.run.waves.at(-1) : undefined;
  const { step, run: next = proceeding.run } = wave && !wave.settledAt ? stepInWave(wave, proceeding) : {};
  return { step: step ?? stepBetweenWaves({ ...proceeding, run: next }), update: { run: next, switches: records } };
}

const restartWaves = (run: WaveRun, context: MigrationContext): WaveRun => ({
  ...run,
  firstValid: run.waves.length,
  wasPutBack: undefined,
  again: unreadyAfterMove(run, context).map(({ object }) => object),
});

/** A retry or an edit makes the switches again, and restarts what has not moved or has not come up. */
function waveContextOf(context: MigrationContext, { to: goal }: MigrationRoute, planner: WavePlanner): WaveContext {
  const { run: stored, switches = [] } = context.checkpoint;
  const { revision, attempt } = context.request.target;
  const effort = `${revision}.${attempt}`;
  if (stored?.goal === goal && stored.effort === effort) return { ...context, planner, run: stored, records: switches };
  const blank = {
    goal,
    total: planner.toRestart.length,
    waves: [],
    firstValid: 0,
    downBefore: stored?.downBefore ?? [],
  };
  const run = { ...(stored?.goal === goal ? restartWaves(stored, context) : blank), effort };
  return { ...context, planner, run, records: switches.map((each) => ({ ...each, isMade: undefined })) };
}

function revertedSwitchStep(
  { planner, records, request }: WaveContext,
  route: MigrationRoute,
): MigrationStep | undefined {
  const made = new Set(records.flatMap((each) => (each.isMade ? each.uid : [])));
  const undone = planner.switches.filter(({ uid }) => made.has(uid)).map(switchKeyOf);
  if (undone.length === 0) return undefined;
  const retry = `sluice retry ${request.change} --cluster ${request.cluster.name}`;
  const message = `Something outside Sluice has pointed ${listNames(undone, undone.length)} back to Istio revision ${route.from}. Set the label to ${route.to} where it is declared, such as in Git. Or stop whatever reverts it, then run: ${retry}`;
  return { do: 'trouble', is: 'Definite', why: because('LabelPutBack', message) };
}

const withLast = (run: WaveRun, wave: Wave): WaveRun => ({ ...run, waves: [...run.waves.slice(0, -1), wave] });

function sendWaveStep(wave: Wave, { planner, workloads, run }: WaveContext): MigrationStep & { do: 'act' } {
  const [switches, restarts] = [new Set(wave.switches), new Set(wave.restarts)];
  return {
    do: 'act',
    action: {
      verb: 'wave',
      goal: run.goal,
      stamp: wave.at,
      switches: planner.switches.filter((each) => switches.has(switchKeyOf(each))),
      restarts: workloads.filter(
        (each) => each.controller && restarts.has(each.object) && restartedAtOf(each) !== wave.at,
      ),
    },
    why: because('MovingWorkloads', `Moving ${wave.title} to Istio revision ${run.goal}.`),
    disruption: 'Restarts',
  };
}

/** A wave is overdue once no pod of it has moved for the timeout. */
const deadlineOf = ({ at, progress }: Wave, { timeoutMs }: MigrationContext): number =>
  (progress?.at ?? Date.parse(at)) + timeoutMs;

function stepInWave(wave: Wave, waveContext: WaveContext): { step?: MigrationStep; run?: WaveRun } {
  const { now, timeoutMs, checkpoint, request } = waveContext;
  if (!wave.isSent) return { step: { ...sendWaveStep(wave, waveContext), mustFinish: true } };
  const members = waveProgressOf(wave, waveContext.run, waveContext);
  const blocking = members.flatMap(({ workload }) => blockingPods(workload, wave, waveContext.run, waveContext));
  if (blocking.length > 0) {
    const why = because(
      'MovingWorkloads',
      `Deleting ${counted(blocking.length, 'unready pod')} that would block a rolling restart.`,
    );
    return { step: { do: 'act', action: { verb: 'unstick', pods: blocking }, why, disruption: 'Restarts' } };
  }
  const behind = members.filter(({ shortfall }) => shortfall);
  const [first] = behind;
  const pods = members.reduce((sum, { movedPods }) => sum + movedPods, 0);
  const progress = wave.progress && wave.progress.pods >= pods ? wave.progress : { pods, at: now };
  const deadline = deadlineOf({ ...wave, progress }, waveContext);
  // A workload that cannot be rolled back must not hold up the rollback of the others.
  if (!first || (isRollingBack(request) && now >= deadline))
    return { run: withLast(waveContext.run, { ...wave, settledAt: now }) };
  const run = withLast(waveContext.run, { ...wave, progress });
  const refused = behind.find(({ creationFailure }) => creationFailure);
  if (refused) {
    const why = because('PodsNotCreated', `${refused.workload.object} cannot create pods: ${refused.creationFailure}`);
    return { run, step: { do: 'trouble', is: 'Definite', why, wakeAt: deadline > now ? deadline : undefined } };
  }
  const cause = `${first.workload.object}: ${first.shortfall}.`;
  if (now >= deadline) {
    const why = because(
      'WaveStuck',
      `No pod has moved to Istio revision ${run.goal} for ${formatDuration(timeoutMs)}. ${cause}`,
    );
    return { run, step: { do: 'trouble', is: 'Overdue', why } };
  }
  const why = because(
    'MovingWorkloads',
    `${members.length - behind.length} of ${counted(members.length, 'workload')} in this wave moved. ${cause}`,
  );
  const step: MigrationStep = checkpoint.troubledSince
    ? { do: 'act', action: { verb: 'resume' }, why }
    : { do: 'wait', why };
  return { run, step: { ...step, disruption: 'Restarts', wakeAt: deadline } };
}

/** A wave that an earlier revision sent goes on disrupting the cluster, until it has arrived or is overdue. */
export function waveUnderWay(context: MigrationContext): MigrationStep | undefined {
  const { checkpoint, request, now } = context;
  const wave = checkpoint.run?.waves.at(-1);
  if (request.finished || !checkpoint.run || !wave?.isSent || wave.settledAt) return undefined;
  const deadline = deadlineOf(wave, context);
  if (now >= deadline || !waveProgressOf(wave, checkpoint.run, context).some(({ shortfall }) => shortfall))
    return undefined;
  const why = because('MovingWorkloads', `Waiting for ${wave.title} of an earlier wave to restart.`);
  return { do: 'wait', why, disruption: 'Restarts', wakeAt: deadline };
}

function stepBetweenWaves(waveContext: WaveContext): MigrationStep | undefined {
  const { request, run, planner, now } = waveContext;
  const rollsBack = isRollingBack(request);
  const hold = rollsBack ? undefined : holdAfterWave(waveContext);
  if (hold) return hold;
  const wave = planner.next(run, now, { labelsFirst: rollsBack });
  if (!wave) return undefined;
  return (
    injectionTrouble(waveContext) ??
    (rollsBack ? undefined : preconditionTrouble(waveContext)) ??
    beginWave(wave, waveContext)
  );
}

function holdAfterWave(waveContext: WaveContext): MigrationStep | undefined {
  const { request, run, now } = waveContext;
  const { at, settledAt: gatedSince } = run.waves.at(-1) ?? {};
  const regression = regressionIn(run, waveContext);
  if (regression) return { do: 'trouble', is: 'Passing', why: regression };
  const until = (gatedSince ?? -Infinity) + waveSoakOf(request.spec);
  if (until <= now || request.completed === at || request.finished) return undefined;
  const message = `Soaking after wave ${run.waves.length}. To end the soak early, run: sluice complete ${request.change} --cluster ${request.cluster.name}`;
  return { do: 'wait', why: because('WaveSoak', message, until), soak: at, gatedSince };
}

function beginWave(wave: Wave, waveContext: WaveContext): MigrationStep {
  const { run, records, request } = waveContext;
  const step = sendWaveStep(wave, waveContext);
  const members = new Set([...wave.restarts, ...wave.rolls]);
  const rollsBack = isRollingBack(request);
  const earlier = run.waves.map((each) => ({ ...each, switches: [], restarts: [], rolls: [], progress: undefined }));
  const planned = step.action.verb === 'wave' && !rollsBack ? step.action.switches : [];
  return {
    ...step,
    gatedSince: rollsBack ? undefined : run.waves.at(-1)?.settledAt,
    update: {
      run: {
        ...run,
        waves: [...earlier, wave],
        again: run.again?.filter((each) => !members.has(each)),
        downBefore: rollsBack ? run.downBefore : downBeforeWave(members, run, waveContext),
      },
      switches: withSwitchesRecorded(records, planned),
    },
  };
}

/** Adds the planned switches to the records. An object's first record is kept, since it says what was there before. */
export const withSwitchesRecorded = (
  records: readonly SwitchRecord[],
  planned: readonly LabelSwitch[],
): SwitchRecord[] => {
  const known = new Set(records.map(({ uid }) => uid));
  return [...records, ...planned.filter(({ uid }) => !known.has(uid))];
};

/** Returns the checkpoint with its last wave marked as sent. */
export function markWaveSent({ run, switches, ...rest }: MeshCheckpoint): MeshCheckpoint {
  const waves = run?.waves.map((wave) => ({ ...wave, isSent: true })) ?? [];
  const sent = new Set(waves.at(-1)?.switches);
  const made = switches?.map((each) => (sent.has(switchKeyOf(each)) ? { ...each, isMade: true } : each));
  return { ...rest, run: run && { ...run, waves }, switches: made };
}
