import { type ObjectPlan, planObjects } from '../../../changes/addon/decide/manifests.ts';
import { objectTitleOf, releaseKey } from '../../../changes/addon/spec/claims.ts';
import type {
  AddonAction,
  AddonCheckpoint,
  AddonObservation,
  AddonRequest,
  ManagedRelease,
  Need,
  ObservedManifests,
  ObservedRelease,
} from '../../../changes/addon/spec/types.ts';
import type { Decision, Outcome } from '../../../engine/kind/decision.ts';
import type { ObjectHealth } from '../../../model/kubernetes/health.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { counted, listNames } from '../../../model/reporting/wording.ts';
import type { Unit } from '../../../model/resources/delivery.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { judge, type Moment, type Verdict } from './attempts.ts';
import { drifted } from './drift.ts';
import { healthOfObjects, type Proof, proofOf, runsAfter, stateBefore, stateToShow, withReruns } from './evidence.ts';
import { needOf, type Occasion, type ReleaseNeed } from './release-state.ts';

/** An observation that finds nothing new is worth a write to the store only so often. */
const observationGrainMs = 60 * 60_000;

type Step = { need: Need; release?: undefined } | { need: ReleaseNeed; release: ObservedRelease };

/** The foundations among the manifests, the releases, the other manifests, and then what is to be removed. */
function stepsOf(releases: readonly ObservedRelease[], objects: ObjectPlan | undefined, occasion: Occasion): Step[] {
  const ofObjects = (needs: readonly Need[] = []): Step[] => needs.map((need) => ({ need }));
  const ofReleases = (areWanted: boolean): Step[] =>
    releases
      .filter(({ desired }) => (desired !== undefined) === areWanted)
      .map((release) => ({
        release,
        need: needOf(release, occasion.request.checkpoint?.releases[releaseKey(release)], occasion),
      }));
  return [
    ...ofObjects(objects?.beforeReleases),
    ...ofReleases(true),
    ...ofObjects(objects?.afterReleases),
    ...ofReleases(false),
    ...ofObjects(objects?.last),
  ];
}

/** The first step that is not yet as it should be decides. */
function firstVerdict(steps: readonly Step[], moment: Omit<Moment, 'title'>) {
  const memories = new Map(Object.entries(moment.request.checkpoint?.releases ?? {}));
  for (const step of steps) {
    const { need, release } = step;
    const verdict = judge(need, {
      ...moment,
      title: release ? `Release ${releaseKey(release)}` : 'The set of manifests',
    });
    if (step.release && !letsGo(step)) remember(memories, releaseKey(step.release), step.need, verdict);
    if (verdict) return { verdict, memories };
  }
  // Only now, or the last decision could not say what is left running.
  for (const key of leftRunning(steps)) memories.delete(key);
  return { memories };
}

/** Stands for the target and all that it is rendered from. */
function keyOf({ target, edit }: AddonRequest, { releases, manifests }: AddonObservation): string {
  const digests = releases.flatMap(({ desired }) => desired?.digest ?? []);
  return digestOfJson([{ ...target, edit }, manifests?.wanted.length ? [...digests, manifests.digest] : digests]);
}

export function decide(
  request: AddonRequest,
  observation: AddonObservation,
  now: number,
): Decision<AddonAction, AddonCheckpoint> {
  const { checkpoint, target } = request;
  const key = keyOf(request, observation);
  const { releases, manifests, obstacles = [], findings = [] } = withReruns(request, key, observation);
  const judged = healthOfObjects(observation);
  const effort = checkpoint?.effort?.key === key ? checkpoint.effort : { key, tries: 0 };
  const isSettled = checkpoint?.settled?.key === key;
  const objects = manifests && planObjects(request, manifests, isSettled);
  const steps = stepsOf(releases, objects, { request, isSettled, now });
  const { verdict, memories } = firstVerdict(steps, { request, effort, obstacles, findings, now });
  const outcome = verdict?.outcome ?? doneWith(steps, remarkOn(steps, objects, effort.kept), proofOf(request, judged));
  const action = outcome.outcome === 'act' ? outcome.action : undefined;
  const units = [
    ...releases.filter(({ desired, latest }) => desired ?? latest).map(unitOf),
    ...manifestUnits(manifests),
  ];
  const applied = objects?.inventory(action);
  return {
    ...outcome,
    safePoint: action?.verb !== 'unlock',
    wakeAt: nextLook(outcome, verdict?.wakeAt, judged),
    disruption: 'Workloads',
    hasBaseline: [...memories.values()].some(({ baseline }) => baseline !== undefined),
    units,
    checkpoint: {
      releases: Object.fromEntries(memories),
      objects: applied?.length ? applied : undefined,
      effort: verdict?.effort,
      settled: verdict ? checkpoint?.settled : { key, attempt: target.attempt },
      before: stateBefore(request, key, judged),
      runs: runsAfter(request, key, judged, outcome),
      repairs: verdict?.repairs ?? checkpoint?.repairs,
      observed: observedAs(digestOfJson([key, units, outcome.outcome, !verdict]).slice(-12), checkpoint?.observed, now),
    },
  };
}

/** The memory that comes with an action is the intent to take it. */
function remember(
  memories: Map<string, ManagedRelease>,
  key: string,
  { need, memory }: ReleaseNeed,
  verdict: Verdict | undefined,
): void {
  const action = verdict?.outcome.outcome === 'act' ? verdict.outcome.action : undefined;
  const adopts =
    action?.verb === 'upgrade' &&
    (action.installsOver || action.takes?.some(({ found }) => !found?.marks.addon || found.marks.isAdopted));
  if (!memory) memories.delete(key);
  else if (need !== 'action' || action) memories.set(key, adopts ? { ...memory, hasAdoptedObjects: true } : memory);
}

const observedAs = (what: string, known: AddonCheckpoint['observed'], now: number): AddonCheckpoint['observed'] =>
  known?.what === what && now - known.at < observationGrainMs ? known : { what, at: now };

const letsGo = (step: Step): boolean =>
  step.release !== undefined &&
  step.release.latest?.status === 'deployed' &&
  !step.release.desired &&
  !step.need.memory;

const leftRunning = (steps: readonly Step[]): string[] =>
  steps.filter(letsGo).flatMap(({ release }) => (release ? releaseKey(release) : []));

/** When to look again although no watch has fired. */
function nextLook(outcome: Outcome<AddonAction>, asked: number | undefined, judged: readonly ObjectHealth[]) {
  const isAboutHealth =
    outcome.outcome === 'done' || ['AwaitingHealth', 'BlockedByNode', 'WebhookFailing'].includes(outcome.why.reason);
  const rechecks = isAboutHealth ? judged.flatMap(({ recheckAt }) => recheckAt ?? []) : [];
  if (rechecks.length === 0) return asked;
  const deadline = outcome.outcome === 'wait' && outcome.why.until ? Date.parse(outcome.why.until) : Infinity;
  return Math.min(asked ?? deadline, ...rechecks);
}

function doneWith(
  steps: readonly Step[],
  leftovers: Reason | undefined,
  { unproven, remark }: Proof,
): Outcome<AddonAction> {
  const drifts = steps.flatMap(({ need }) => (need.need === 'health' && need.drift) || []);
  return drifts.length > 0
    ? { outcome: 'done', drifted: true, unproven, remark: drifted(drifts.join('; ')) }
    : { outcome: 'done', unproven, remark: unproven ? remark : (leftovers ?? remark) };
}

function remarkOn(
  steps: readonly Step[],
  objects: ObjectPlan | undefined,
  kept: readonly string[] = [],
): Reason | undefined {
  const left = [...leftRunning(steps), ...(objects?.left ?? []).map(({ object }) => objectTitleOf(object)), ...kept];
  const message = `Left running: ${listNames(left, left.length)}. Another addon has it, it holds or owns data, or onWithdraw is Leave, as by default for what was adopted.`;
  return left.length > 0 ? because('LeftInPlace', message) : undefined;
}

function unitOf(release: ObservedRelease): Unit {
  const { latest } = release;
  const state = latest?.status === 'deployed' ? stateToShow(latest.health) : (latest?.status ?? 'Absent');
  return { name: releaseKey(release), state, version: latest?.chart };
}

function manifestUnits(manifests: ObservedManifests | undefined): Unit[] {
  const present = manifests?.wanted.filter(({ found }) => found).length ?? 0;
  if (!manifests?.wanted.length) return [];
  return [
    {
      name: 'manifests',
      state: present > 0 ? stateToShow(manifests.health) : 'Absent',
      version: present > 0 ? counted(present, 'object') : undefined,
    },
  ];
}
