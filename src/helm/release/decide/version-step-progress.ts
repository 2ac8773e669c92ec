// What follows from the health of releases that are at a step of `maxVersionStep`, short of their revision's version.

import { describeObjects, type ObjectHealth } from '../../../model/kubernetes/health.ts';
import { acknowledges, because, type Reason } from '../../../model/reporting/reason.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ReleaseCheckpoint, StepProgress } from '../spec/checkpoint.ts';
import type { ObservedRelease } from '../spec/observation.ts';
import { isRollback, type ReleaseRequest } from '../spec/request.ts';
import { chartLabelOf } from '../spec/resolved.ts';
import type { StartedStep } from '../spec/version-steps.ts';
import type { ReleaseStepResult } from './state.ts';

interface StepContext {
  readonly request: ReleaseRequest;
  readonly progress: StepProgress;
  readonly now: number;
}

export const missingStepOf = (releases: readonly ObservedRelease[]): Reason | undefined =>
  releases.flatMap(({ versionStep }) => (versionStep?.is === 'Missing' ? versionStep.why : []))[0];

/**
 * Takes the result of reconciling the releases at their present steps, which is undefined once all are healthy. Returns
 * the result for the cluster, which is never done while it is at a step, and the steps that are not yet complete.
 */
export function withVersionSteps(
  releases: readonly ObservedRelease[],
  result: ReleaseStepResult | undefined,
  context: StepContext,
): { result?: ReleaseStepResult; startedSteps?: ReleaseCheckpoint['startedSteps'] } {
  const { request, progress, now } = context;
  const place = describeSteps(releases);
  if (!place) return { result, startedSteps: startedStepsOf(releases, request, { areComplete: false }) };
  const incomplete = result ?? stallForOldPods(releases, context);
  const startedSteps = startedStepsOf(releases, request, { areComplete: !incomplete });
  if (incomplete) return { result: withPlace(incomplete, place), startedSteps };
  const why = because('VersionSteps', `${place} The step is healthy, and the next one follows.`);
  return { result: { outcome: { outcome: 'wait', why }, progress, wakeAt: now }, startedSteps };
}

/** Releases that move together usually share their versions, and then one sentence does for all. */
function describeSteps(releases: readonly ObservedRelease[]): string {
  const sentences = releases.flatMap(({ versionStep: step }) =>
    step?.is === 'Step'
      ? `At the step ${step.version}, on the way ${step.isDowngrade ? 'back ' : ''}to ${step.to}.`
      : [],
  );
  return [...new Set(sentences)].join(' ');
}

function withPlace(result: ReleaseStepResult, place: string): ReleaseStepResult {
  const { outcome } = result;
  if (outcome.outcome === 'done') return result;
  const why = { ...outcome.why, ...because(outcome.why.reason, `${place} ${outcome.why.message}`) };
  return { ...result, outcome: { ...outcome, why } };
}

/** Pods that an update strategy keeps at the version before would skip this one if the release went on. */
function objectsWithOldPods({ latest }: ObservedRelease, request: ReleaseRequest): ObjectHealth[] {
  if (isRollback(request) || acknowledges(request.settings, 'NotProven')) return [];
  return (latest?.health.objects ?? []).filter(
    ({ verdict }) => verdict.state === 'NotProven' && verdict.cause === 'OldPods',
  );
}

function stallForOldPods(
  releases: readonly ObservedRelease[],
  { request, progress }: StepContext,
): ReleaseStepResult | undefined {
  const old = releases.flatMap((each) => (each.versionStep?.is === 'Step' ? objectsWithOldPods(each, request) : []));
  if (old.length === 0) return undefined;
  const message = `No pod has been seen running this version. ${describeObjects(old)}.`;
  return { outcome: { outcome: 'stalled', why: because('NotProven', message) }, progress };
}

/** The revision's own version counts as a step too, since a newer revision may arrive before the release is healthy there. */
function startedStepsOf(
  releases: readonly ObservedRelease[],
  request: ReleaseRequest,
  { areComplete }: { areComplete: boolean },
): ReleaseCheckpoint['startedSteps'] {
  const startedOf = (release: ObservedRelease): StartedStep | undefined => {
    const { versionStep: step, lastStep, desired, latest } = release;
    const known = request.checkpoint?.startedSteps?.[releaseKey(release)];
    if (step?.is === 'Step')
      return areComplete ? undefined : { version: step.version, isDowngrade: step.isDowngrade || undefined };
    if (step || !desired) return step && known;
    const isHealthy = latest?.chart === chartLabelOf(desired.chart) && latest.health.state === 'Healthy';
    return isHealthy && objectsWithOldPods(release, request).length === 0 ? undefined : (lastStep ?? known);
  };
  const entries = releases.flatMap((release) => {
    const started = startedOf(release);
    return started ? [[releaseKey(release), started] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
