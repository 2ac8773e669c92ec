// Whether the action that a step needs is taken now, given the attempts so far and the data that it would lose.

import { acknowledges, because } from '../../../model/reporting/reason.ts';
import { takenBack } from '../../objects/decide/handover.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { StepAction } from '../spec/actions.ts';
import { isAddon } from '../spec/advice.ts';
import { refusalOfObstacles, refusalToTakeOver } from './ownership.ts';
import type { ReleaseStepContext, ReleaseStepResult, StateOf } from './state.ts';
import { isInstalledWithoutRelease } from './takeover.ts';
import { waitFor } from './waits.ts';

/** After this many attempts, applying objects fails and helm backs off. The step may be what brings Sluice or the API server down. */
const maxPromptTries = 5;

/** Any crash, outage or full disk can interrupt helm. That says nothing of the release, so it stalls and does not fail. */
const helmTriesUntilStall = 20;
const backoffMsAfter = (tries: number): number => Math.min(5000 * (tries - maxPromptTries + 1), 5 * 60_000);

/** A step whose writes were retried in vain stalls for this long, so that another revision can take over. */
const exhaustedRetriesPauseMs = 15_000;

/** Nothing watches the objects whose data blocks an action, so they are read again this often. */
const dataLossRecheckMs = 60_000;

export function decideOnAction(
  { action, description }: StateOf<'OutOfSync'>,
  context: ReleaseStepContext,
): ReleaseStepResult {
  const { request, title, progress } = context;
  const runsHelm = action.release !== undefined && action.verb !== 'repair';
  const whyOf = ({ verb }: StepAction) =>
    because(runsHelm ? 'RunningHelm' : 'Applying', `${title}: ${takeoverDescriptions[verb] ?? description}.`);
  if (action.verb === 'unlock')
    return { outcome: { outcome: 'act', action, creates: false, why: whyOf(action) }, progress };

  const step = `${action.verb} ${action.release ? releaseKey(action.release) : description}`;
  const isRepeat = progress.step === step;
  const tries = isRepeat ? progress.tries : 0;
  const completedTries = tries > 0 ? progress.completedTries : undefined;
  const hold =
    stallForDataLoss(context) ??
    (isRepeat ? pauseAfterExhaustedRetries(context) : undefined) ??
    (runsHelm
      ? (helmFailure(action, context) ?? helmBackoff(tries, context))
      : applyFailure(completedTries ?? 0, description, context));
  if (hold) return hold;

  const obstacles = isRepeat ? context.obstacles.filter(({ found }) => found) : [];
  const refusal =
    refusalToTakeOver(request, takenBack(objectsWrittenBy(action))) ?? refusalOfObstacles(request, obstacles);
  if (refusal) return { outcome: { outcome: 'stalled', why: refusal }, progress };
  const next = withAdoptions(action, obstacles, context);
  return {
    outcome: { outcome: 'act', action: next, creates: onlyCreates(next), why: whyOf(next) },
    progress: { key: progress.key, kept: progress.kept, step, tries: tries + 1, completedTries },
  };
}

const objectsWrittenBy = (action: StepAction): readonly ObservedObject[] =>
  'objects' in action ? action.objects : (action.release?.latest?.objects ?? []);

function stallForDataLoss({ request, findings, progress, now }: ReleaseStepContext): ReleaseStepResult | undefined {
  const blocker = findings.find(
    ({ severity, code }) => severity === 'Blocker' && !acknowledges(request.settings, code),
  );
  if (!blocker) return undefined;
  const why = because(blocker.code, blocker.message);
  return { outcome: { outcome: 'stalled', why }, progress, wakeAt: now + dataLossRecheckMs };
}

function pauseAfterExhaustedRetries(context: ReleaseStepContext): ReleaseStepResult | undefined {
  const { progress, now } = context;
  const waiting = waitFor('holdup', context);
  const wakeAt = waiting.since + exhaustedRetriesPauseMs;
  if (!progress.holdup || now >= wakeAt) return undefined;
  return { outcome: { outcome: 'stalled', why: progress.holdup }, progress: { ...progress, waiting }, wakeAt };
}

function applyFailure(
  tries: number,
  description: string,
  { title, progress }: ReleaseStepContext,
): ReleaseStepResult | undefined {
  const exhausted = `${description} did not take effect in ${tries} attempts`;
  const error = progress.error ?? (tries >= maxPromptTries ? exhausted : undefined);
  if (!error) return undefined;
  return { outcome: { outcome: 'failed', why: because('ApplyFailed', `${title}: ${error}`) }, progress };
}

function helmFailure({ verb }: StepAction, { title, progress }: ReleaseStepContext): ReleaseStepResult | undefined {
  if (!progress.error) return undefined;
  const why = because(verb === 'test' ? 'TestFailed' : 'HelmFailed', `${title}: ${progress.error}`);
  return { outcome: { outcome: 'failed', why }, progress };
}

function helmBackoff(tries: number, context: ReleaseStepContext): ReleaseStepResult | undefined {
  const { title, progress, now } = context;
  const waiting = waitFor(`helm was interrupted ${tries} times`, context);
  const until = waiting.since + backoffMsAfter(tries);
  if (tries < maxPromptTries || now >= until) return undefined;
  const why = because('HelmInterrupted', `${title}: ${waiting.what}. Sluice tries again after a delay.`, until);
  const outcome = tries < helmTriesUntilStall ? 'wait' : 'stalled';
  return { outcome: { outcome, why }, progress: { ...progress, waiting } };
}

/** Adds to an upgrade the existing objects that it adopts, or replaces an install of what is installed already. */
function withAdoptions(
  action: StepAction,
  takes: readonly ObservedObject[],
  { findings, request }: ReleaseStepContext,
): StepAction {
  if (action.verb !== 'upgrade') return action;
  const { release, desired } = action;
  if (findings.some(({ code }) => code === 'HistoryMoved')) return { verb: 'moveHistory', release };
  if (!release.latest && isAddon(request) && isInstalledWithoutRelease(takes))
    return { verb: 'adopt', release, desired, takes };
  const installsOver = findings.some(({ code }) => code === 'RecordElsewhere');
  return { ...action, ...(takes.length > 0 && { takes }), ...(installsOver && { installsOver }) };
}

const takeoverDescriptions: Partial<Record<StepAction['verb'], string>> = {
  adopt: 'Adopting the running objects as Helm revision 1',
  moveHistory: "Moving its Helm history out of Flux's namespace",
};

/** Returns whether the action touches nothing that exists. */
function onlyCreates(action: StepAction): boolean {
  if (action.verb === 'test') return true;
  if (action.verb === 'apply') return action.objects.every(({ found }) => !found);
  return (
    action.verb === 'upgrade' &&
    !action.takes &&
    !action.installsOver &&
    action.release.history.every(({ status }) => ['failed', 'uninstalled'].includes(status))
  );
}
