// Takes a cluster's workloads along a route, wave by wave.

import { because } from '../../../../model/reporting/reason.ts';
import { counted, listNames } from '../../../../model/reporting/wording.ts';
import { formatDuration, parseDuration } from '../../../../model/values/duration.ts';
import { meshDefaults } from '../../spec/schema.ts';
import type { MeshCheckpoint, Route, Run, Switch, SwitchRecord, Wave } from '../../spec/types.ts';
import { keyOfSwitch } from '../istio/switches.ts';
import { injectionTrouble, unfitness } from '../preconditions.ts';
import { isGoingBack, type Scene, type Step } from '../step.ts';
import { Agenda, stampOf } from './planner.ts';
import { ailing, blockingPods, downBeforeWave, progressOf, relapseIn } from './progress.ts';

interface Course extends Scene {
  readonly agenda: Agenda;
  readonly run: Run;
  readonly records: readonly SwitchRecord[];
}

/** `step` is unset when no wave is under way or due. `run` is to be stored either way. */
export function followCourse(
  scene: Scene,
  route: Route,
  switches: readonly Switch[],
): { step?: Step; notes: Step['notes'] } {
  const agenda = new Agenda(scene, route, switches, scene.request.spec);
  const course = courseOf(scene, route, agenda);
  const undone = putBack(course, route);
  const { run, records } = course;
  if (undone) return { step: undone, notes: { run: { ...run, wasPutBack: true }, switches: records } };
  // Pods that were created meanwhile are on the old revision again.
  const going = { ...course, run: run.wasPutBack ? afresh(run, scene) : run };
  const wave = going.run.waves.length > going.run.firstValid ? going.run.waves.at(-1) : undefined;
  const { step, run: next = going.run } = wave && !wave.settledAt ? inWave(wave, going) : {};
  return { step: step ?? betweenWaves({ ...going, run: next }), notes: { run: next, switches: records } };
}

const afresh = (run: Run, scene: Scene): Run => ({
  ...run,
  firstValid: run.waves.length,
  wasPutBack: undefined,
  again: ailing(run, scene).map(({ object }) => object),
});

/** A retry or an edit makes the switches again, and restarts what has not moved or has not come up. */
function courseOf(scene: Scene, { to: goal }: Route, agenda: Agenda): Course {
  const { run: stored, switches = [] } = scene.checkpoint;
  const { revision, attempt } = scene.request.target;
  const effort = `${revision}.${attempt}`;
  if (stored?.goal === goal && stored.effort === effort) return { ...scene, agenda, run: stored, records: switches };
  const blank = { goal, total: agenda.movers.length, waves: [], firstValid: 0, downBefore: stored?.downBefore ?? [] };
  const run = { ...(stored?.goal === goal ? afresh(stored, scene) : blank), effort };
  return { ...scene, agenda, run, records: switches.map((each) => ({ ...each, isMade: undefined })) };
}

function putBack({ agenda, records, request }: Course, route: Route): Step | undefined {
  const made = new Set(records.flatMap((each) => (each.isMade ? each.uid : [])));
  const undone = agenda.switches.filter(({ uid }) => made.has(uid)).map(keyOfSwitch);
  if (undone.length === 0) return undefined;
  const retry = `sluice retry ${request.change} --cluster ${request.cluster.name}`;
  const message = `Something has pointed ${listNames(undone, undone.length)} back to revision ${route.from}. Make it ${route.to} where it is declared, such as in Git; or stop what does that, and: ${retry}`;
  return { do: 'trouble', is: 'Definite', why: because('LabelPutBack', message) };
}

const withLast = (run: Run, wave: Wave): Run => ({ ...run, waves: [...run.waves.slice(0, -1), wave] });

function sending(wave: Wave, { agenda, workloads, run }: Course): Step & { do: 'act' } {
  const [switches, restarts] = [new Set(wave.switches), new Set(wave.restarts)];
  return {
    do: 'act',
    action: {
      verb: 'wave',
      goal: run.goal,
      stamp: wave.at,
      switches: agenda.switches.filter((each) => switches.has(keyOfSwitch(each))),
      restarts: workloads.filter((each) => each.controller && restarts.has(each.object) && stampOf(each) !== wave.at),
    },
    why: because('MovingWorkloads', `Moving ${wave.title} to revision ${run.goal}.`),
    disruption: 'Restarts',
  };
}

/** A wave is overdue once no pod of it has moved for the timeout. */
const deadlineOf = ({ at, progress }: Wave, { timeoutMs }: Scene): number =>
  (progress?.at ?? Date.parse(at)) + timeoutMs;

function inWave(wave: Wave, course: Course): { step?: Step; run?: Run } {
  const { now, timeoutMs, checkpoint, request } = course;
  if (!wave.isSent) return { step: { ...sending(wave, course), finishes: true } };
  const members = progressOf(wave, course.run, course);
  const blocking = members.flatMap(({ workload }) => blockingPods(workload, wave, course.run, course));
  if (blocking.length > 0) {
    const why = because(
      'MovingWorkloads',
      `Deleting ${counted(blocking.length, 'unready pod')} that a rollout would wait for.`,
    );
    return { step: { do: 'act', action: { verb: 'unstick', pods: blocking }, why, disruption: 'Restarts' } };
  }
  const behind = members.filter(({ lack }) => lack);
  const [first] = behind;
  const pods = members.reduce((sum, { movedPods }) => sum + movedPods, 0);
  const progress = wave.progress && wave.progress.pods >= pods ? wave.progress : { pods, at: now };
  const deadline = deadlineOf({ ...wave, progress }, course);
  // One workload that cannot go back must not keep the others from it.
  if (!first || (isGoingBack(request) && now >= deadline))
    return { run: withLast(course.run, { ...wave, settledAt: now }) };
  const run = withLast(course.run, { ...wave, progress });
  const refused = behind.find(({ creationFailure }) => creationFailure);
  if (refused) {
    const why = because('PodsNotCreated', `${refused.workload.object} cannot create pods: ${refused.creationFailure}`);
    return { run, step: { do: 'trouble', is: 'Definite', why, wakeAt: deadline > now ? deadline : undefined } };
  }
  const cause = `${first.workload.object}: ${first.lack}.`;
  if (now >= deadline) {
    const why = because(
      'WaveStuck',
      `No pod has moved to revision ${run.goal} for ${formatDuration(timeoutMs)}. ${cause}`,
    );
    return { run, step: { do: 'trouble', is: 'Overdue', why } };
  }
  const why = because('MovingWorkloads', `${members.length - behind.length} of ${members.length} have moved. ${cause}`);
  const step: Step = checkpoint.troubledSince ? { do: 'act', action: { verb: 'resume' }, why } : { do: 'wait', why };
  return { run, step: { ...step, disruption: 'Restarts', wakeAt: deadline } };
}

/** A wave that an earlier revision sent goes on disrupting the cluster, until it has arrived or is overdue. */
export function waveUnderWay(scene: Scene): Step | undefined {
  const { checkpoint, request, now } = scene;
  const wave = checkpoint.run?.waves.at(-1);
  if (request.finished || !checkpoint.run || !wave?.isSent || wave.settledAt) return undefined;
  const deadline = deadlineOf(wave, scene);
  if (now >= deadline || !progressOf(wave, checkpoint.run, scene).some(({ lack }) => lack)) return undefined;
  const why = because('MovingWorkloads', `It waits for ${wave.title} of an earlier wave to restart.`);
  return { do: 'wait', why, disruption: 'Restarts', wakeAt: deadline };
}

function betweenWaves(course: Course): Step | undefined {
  const { request, run, agenda, now } = course;
  const isBack = isGoingBack(request);
  const hold = isBack ? undefined : holdAfterWave(course);
  if (hold) return hold;
  const wave = agenda.next(run, now, { labelsFirst: isBack });
  if (!wave) return undefined;
  return injectionTrouble(course) ?? (isBack ? undefined : unfitness(course)) ?? begin(wave, course);
}

function holdAfterWave(course: Course): Step | undefined {
  const { request, run, now } = course;
  const { at, settledAt: gatedSince } = run.waves.at(-1) ?? {};
  const relapse = relapseIn(run, course);
  if (relapse) return { do: 'trouble', is: 'Passing', why: relapse };
  const until = (gatedSince ?? -Infinity) + parseDuration(request.spec.waves?.soak ?? meshDefaults.waveSoak);
  if (until <= now || request.completed === at || request.finished) return undefined;
  const message = `Wave ${run.waves.length} soaks. To end that early: sluice complete ${request.change} --cluster ${request.cluster.name}`;
  return { do: 'wait', why: because('WaveSoak', message, until), soak: at, gatedSince };
}

function begin(wave: Wave, course: Course): Step {
  const { run, records, request } = course;
  const step = sending(wave, course);
  const members = new Set([...wave.restarts, ...wave.rolls]);
  const isBack = isGoingBack(request);
  const earlier = run.waves.map((each) => ({ ...each, switches: [], restarts: [], rolls: [], progress: undefined }));
  const planned = step.action.verb === 'wave' && !isBack ? step.action.switches : [];
  return {
    ...step,
    gatedSince: isBack ? undefined : run.waves.at(-1)?.settledAt,
    notes: {
      run: {
        ...run,
        waves: [...earlier, wave],
        again: run.again?.filter((each) => !members.has(each)),
        downBefore: isBack ? run.downBefore : downBeforeWave(members, run, course),
      },
      switches: recording(records, planned),
    },
  };
}

/** The first record of an object says what was there. */
export const recording = (records: readonly SwitchRecord[], planned: readonly Switch[]): SwitchRecord[] => {
  const known = new Set(records.map(({ uid }) => uid));
  return [...records, ...planned.filter(({ uid }) => !known.has(uid))];
};

/** The checkpoint once its last wave has been sent. */
export function afterSending({ run, switches, ...rest }: MeshCheckpoint): MeshCheckpoint {
  const waves = run?.waves.map((wave) => ({ ...wave, isSent: true })) ?? [];
  const sent = new Set(waves.at(-1)?.switches);
  const made = switches?.map((each) => (sent.has(keyOfSwitch(each)) ? { ...each, isMade: true } : each));
  return { ...rest, run: run && { ...run, waves }, switches: made };
}
