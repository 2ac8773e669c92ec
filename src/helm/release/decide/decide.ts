// Decides the next action for the releases of one change on one cluster. They are a list of steps, and the first step
// that is not complete decides.

import type { Decision, Outcome } from '../../../engine/kind/decision.ts';
import type { ObjectHealth } from '../../../model/kubernetes/health.ts';
import { because } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import type { Unit } from '../../../model/resources/delivery.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ReconcilerAction, StepAction } from '../spec/actions.ts';
import { isAddon } from '../spec/advice.ts';
import type { ManagedRelease, ReleaseCheckpoint } from '../spec/checkpoint.ts';
import type { ObservedRelease, ReleaseObservation } from '../spec/observation.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import { decideOnAction } from './attempts.ts';
import { decideOnRepair, driftedReason, driftIn } from './drift.ts';
import { displayedHealthOf, evidenceOf, type HealthEvidence, healthBeforeGoal } from './evidence.ts';
import { decideOnHealth } from './health.ts';
import { jobRunsAfter, markReruns } from './job-runs.ts';
import { isConflict } from './ownership.ts';
import { type ReleaseState, releaseStateOf } from './release-state.ts';
import type { ObservedState, ReleaseGoal, ReleaseStepContext, ReleaseStepResult } from './state.ts';
import { missingStepOf, withVersionSteps } from './version-step-progress.ts';
import { waitForDeletion, waitForLock } from './waits.ts';

/** An observation that finds nothing new is worth a write to the store only this often. */
const observedAtGrainMs = 60 * 60_000;

/** The steps that a change adds for its `OwnedObjects`. They share the attempts, timeouts and health of the releases. */
export interface ObjectSteps {
  /** Must come from `releaseGoalOf`, with the digest of the objects. */
  readonly goal: ReleaseGoal;
  /** Names the objects at the start of a message. */
  readonly title: string;
  readonly beforeReleases: readonly ObservedState[];
  readonly afterReleases: readonly ObservedState[];
  /** These steps come after the releases that are no longer wanted have gone. */
  readonly afterUninstalls: readonly ObservedState[];
  readonly health: readonly ObjectHealth[];
  /** The titles of the objects that the change has given up, and that stay in the cluster. */
  readonly leftRunning: readonly string[];
  readonly units: readonly Unit[];
}

export type ReleaseDecision<Action = ReconcilerAction> = Decision<Action, ReleaseCheckpoint> & {
  checkpoint: ReleaseCheckpoint;
};

type ReconcileStep = { title: string } & (
  | { state: ObservedState; release?: undefined }
  | { state: ReleaseState; release: ObservedRelease }
);

export function releaseGoalOf(
  { target, edit, checkpoint }: ReleaseRequest,
  { releases }: ReleaseObservation,
  objectsDigest?: string,
): ReleaseGoal {
  const digests = releases.flatMap(({ desired }) => desired?.digest ?? []);
  const key = digestOfJson([{ ...target, edit }, objectsDigest ? [...digests, objectsDigest] : digests]);
  return { key, isSettled: checkpoint?.settled?.key === key };
}

/** The decision's checkpoint must be stored before its action is taken. */
export function decideReleases(request: ReleaseRequest, observation: ReleaseObservation, now: number): ReleaseDecision;
export function decideReleases(
  request: ReleaseRequest,
  observation: ReleaseObservation,
  now: number,
  objects: ObjectSteps | undefined,
): ReleaseDecision<StepAction>;
export function decideReleases(
  request: ReleaseRequest,
  observation: ReleaseObservation,
  now: number,
  objects?: ObjectSteps,
): ReleaseDecision<StepAction> {
  const { checkpoint, target } = request;
  const { obstacles = [], findings = [] } = observation;
  const goal = objects?.goal ?? releaseGoalOf(request, observation);
  const { key } = goal;
  const releases = observation.releases.map((release) => withReruns(request, goal, release));
  const health = [...releases.flatMap(healthOfWanted), ...(objects?.health ?? [])];
  const progress = checkpoint?.effort?.key === key ? checkpoint.effort : { key, tries: 0 };

  const steps = stepsOf(releases, objects, { ...goal, request, now });
  const { result: first, managed } = firstIncompleteStep(steps, { request, progress, obstacles, findings, now });
  const { result, startedSteps } = withVersionSteps(releases, first, { request, progress, now });
  const leftRunning = [...releasesLeftRunning(steps), ...(objects?.leftRunning ?? []), ...(progress.kept ?? [])];
  const outcome = result?.outcome ?? doneOutcome(request, steps, leftRunning, evidenceOf(request, health));
  const units = [...releases.filter(({ desired, latest }) => desired ?? latest).map(unitOf), ...(objects?.units ?? [])];
  return {
    ...outcome,
    safePoint: !(outcome.outcome === 'act' && outcome.action.verb === 'unlock'),
    wakeAt: nextWakeAt(outcome, result?.wakeAt, health),
    awaitsOtherChange: outcome.outcome === 'stalled' && isConflict(outcome.why),
    disruption: 'Workloads',
    hasBaseline: [...managed.values()].some(({ baseline }) => baseline !== undefined),
    drift: driftIn(
      steps.map(({ state }) => state),
      goal.isSettled || !result,
    ),
    units,
    failedContainers: result?.failedContainers,
    checkpoint: {
      releases: Object.fromEntries(managed),
      effort: result?.progress,
      startedSteps,
      settled: result || goal.isSettled ? checkpoint?.settled : { key, attempt: target.attempt, at: now },
      before: healthBeforeGoal(request, key, health),
      runs: jobRunsAfter(request, key, health, outcome),
      repairs: result?.repairs ?? checkpoint?.repairs,
      observed: observedAs(digestOfJson([key, units, outcome.outcome, !result]).slice(-12), checkpoint?.observed, now),
    },
  };
}

const withReruns = (
  request: ReleaseRequest,
  goal: ReleaseGoal,
  { latest, ...release }: ObservedRelease,
): ObservedRelease => ({
  ...release,
  latest: latest && { ...latest, objects: markReruns(request, goal, latest.objects) },
});

const healthOfWanted = ({ desired, latest }: ObservedRelease): readonly ObjectHealth[] =>
  (desired && latest?.health.objects) ?? [];

function stepsOf(
  releases: readonly ObservedRelease[],
  objects: ObjectSteps | undefined,
  context: ReleaseGoal & { request: ReleaseRequest; now: number },
): ReconcileStep[] {
  const objectSteps = (states: readonly ObservedState[] = []): ReconcileStep[] =>
    states.map((state) => ({ state, title: objects?.title ?? '' }));
  const releaseStep = (release: ObservedRelease): ReconcileStep => ({
    release,
    title: `Release ${releaseKey(release)}`,
    state: releaseStateOf(release, context.request.checkpoint?.releases[releaseKey(release)], context),
  });
  const why = missingStepOf(releases);
  if (why) return [{ state: { state: 'Unmanaged', why }, title: '' }];
  // What follows the releases is meant for their final versions, and so waits until they have taken all their steps.
  if (releases.some(({ versionStep }) => versionStep)) {
    const moving = releases.filter(({ desired, versionStep }) => desired && versionStep?.is !== 'Held');
    return [...objectSteps(objects?.beforeReleases), ...moving.map(releaseStep)];
  }
  return [
    ...objectSteps(objects?.beforeReleases),
    ...releases.filter(({ desired }) => desired).map(releaseStep),
    ...objectSteps(objects?.afterReleases),
    ...releases.filter(({ desired }) => !desired).map(releaseStep),
    ...objectSteps(objects?.afterUninstalls),
  ];
}

/** Returns undefined if the step is complete. */
function decideOnStep(state: ObservedState, context: ReleaseStepContext): ReleaseStepResult | undefined {
  const { progress } = context;
  switch (state.state) {
    case 'OutOfSync':
      return state.drift ? decideOnRepair(state, context) : decideOnAction(state, context);
    case 'InSync':
      return decideOnHealth(state.health, context);
    case 'Locked':
      return waitForLock(state, context);
    case 'Terminating':
      return waitForDeletion(state, context);
    case 'Drifted':
      return { outcome: { outcome: 'done', unhealthy: driftedReason(context.request, state.drift) }, progress };
    case 'Unmanaged':
      return { outcome: { outcome: 'stalled', why: state.why }, progress };
    case 'Ignored':
      return undefined;
  }
}

/** Returns the result of the first step that is not complete, and what is to be recorded of the releases up to there. */
function firstIncompleteStep(steps: readonly ReconcileStep[], context: Omit<ReleaseStepContext, 'title'>) {
  const managed = new Map(Object.entries(context.request.checkpoint?.releases ?? {}));
  for (const step of steps) {
    const result = decideOnStep(step.state, { ...context, title: step.title });
    if (step.release && !isLeftRunning(step)) record(managed, releaseKey(step.release), step.state, result);
    if (result) return { result, managed };
  }
  // These are forgotten only now, or the last decision could not say what is left running.
  for (const key of releasesLeftRunning(steps)) managed.delete(key);
  return { managed };
}

/** The record that comes with an action is the intent to take that action, so it is stored only if the action is taken. */
function record(
  all: Map<string, ManagedRelease>,
  key: string,
  { state, managed }: ReleaseState,
  result: ReleaseStepResult | undefined,
): void {
  const action = result?.outcome.outcome === 'act' ? result.outcome.action : undefined;
  const adopts =
    action?.verb === 'upgrade' &&
    (action.installsOver || action.takes?.some(({ found }) => !found?.marks.appliedBy || found.marks.isAdopted));
  // A release whose history is moved is adopted afterwards, like any other.
  if (action?.verb === 'moveHistory') return;
  if (action?.verb === 'adopt') all.set(key, { baseline: 1, writes: [], hasAdoptedObjects: true });
  else if (!managed) all.delete(key);
  else if (state !== 'OutOfSync' || action) all.set(key, adopts ? { ...managed, hasAdoptedObjects: true } : managed);
}

const isLeftRunning = (step: ReconcileStep): boolean =>
  step.release !== undefined &&
  step.release.latest?.status === 'deployed' &&
  !step.release.desired &&
  !step.state.managed;

const releasesLeftRunning = (steps: readonly ReconcileStep[]): string[] =>
  steps.filter(isLeftRunning).flatMap(({ release }) => (release ? releaseKey(release) : []));

const observedAs = (what: string, known: ReleaseCheckpoint['observed'], now: number): ReleaseCheckpoint['observed'] =>
  known?.what === what && now - known.at < observedAtGrainMs ? known : { what, at: now };

/** Returns when to decide again although no watch has fired. */
function nextWakeAt(outcome: Outcome<StepAction>, asked: number | undefined, health: readonly ObjectHealth[]) {
  const isAboutHealth =
    outcome.outcome === 'done' || ['AwaitingHealth', 'BlockedByNode', 'WebhookFailing'].includes(outcome.why.reason);
  const rechecks = isAboutHealth ? health.flatMap(({ recheckAt }) => recheckAt ?? []) : [];
  if (rechecks.length === 0) return asked;
  const deadline = outcome.outcome === 'wait' && outcome.why.until ? Date.parse(outcome.why.until) : Infinity;
  return Math.min(asked ?? deadline, ...rechecks);
}

function doneOutcome(
  request: ReleaseRequest,
  steps: readonly ReconcileStep[],
  leftRunning: readonly string[],
  { unproven, remark }: HealthEvidence,
): Outcome<never> {
  const drifts = steps.flatMap(({ state }) => (state.state === 'InSync' && state.drift) || []);
  if (drifts.length > 0)
    return { outcome: 'done', drifted: true, unproven, remark: driftedReason(request, drifts.join('; ')) };
  if (unproven || leftRunning.length === 0) return { outcome: 'done', unproven, remark };
  const causes = isAddon(request)
    ? 'another change uses it, it holds or owns data, or onWithdraw is Leave (the default for what was adopted)'
    : 'it was adopted, holds or owns data, or may still be in use';
  const message = `Left running: ${listNames(leftRunning, leftRunning.length)}. Sluice leaves a release or an object in place if ${causes}.`;
  return { outcome: 'done', remark: because('LeftInPlace', message) };
}

function unitOf(release: ObservedRelease): Unit {
  const { latest } = release;
  const state = latest?.status === 'deployed' ? displayedHealthOf(latest.health) : (latest?.status ?? 'Absent');
  return { name: releaseKey(release), state, version: latest?.chart };
}
