import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import type {
  AddonAction,
  AddonCheckpoint,
  AddonRequest,
  Need,
  ObservedObject,
  StepProgress,
} from '../../../changes/addon/spec/types.ts';
import type { Outcome } from '../../../engine/kind/decision.ts';
import type { Health, ObjectHealth } from '../../../model/kubernetes/health.ts';
import { acknowledges, because, type Finding, type Reason } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { digestOf } from '../../../model/values/digest.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { drifted } from './drift.ts';
import { progressSince } from './evidence.ts';
import { refusalOfObstacles } from './ownership.ts';

/** A step that keeps being interrupted may be what brings Sluice, or the cluster's API, down. */
const mostTries = 5;

/** Any crash, outage or full disk can cut helm short. That says nothing of the release, which slows down and stalls. */
const helmTriesUntilStall = 20;
const pauseMsAfter = (tries: number): number => Math.min(5000 * (tries - mostTries + 1), 5 * 60_000);

/** A step whose writes were retried in vain stalls for this long, in which another revision can take over. */
const holdupPauseMs = 15_000;

/** The same drift that comes back so often is another controller's doing, and repairing it would be a flip-flop. */
const fight = { repairs: 5, withinMs: 10 * 60_000 };

/** Nothing watches the objects whose data blocks an action, so they are read again this often. */
const recheckMs = 60_000;

export interface Verdict {
  outcome: Outcome<AddonAction>;
  effort: StepProgress;
  /** When to look again, where no watch would tell. */
  wakeAt?: number;
  repairs?: AddonCheckpoint['repairs'];
}

export interface Moment {
  readonly request: AddonRequest;
  readonly title: string;
  readonly effort: StepProgress;
  readonly obstacles: readonly ObservedObject[];
  /** The data that the action would lose. */
  readonly findings: readonly Finding[];
  readonly now: number;
}

/** What follows from a need, given what has been tried and for how long. Undefined if the next need may be looked at. */
export function judge(need: Need, moment: Moment): Verdict | undefined {
  const { effort } = moment;
  switch (need.need) {
    case 'action':
      return need.drift ? judgeRepair(need, need.drift, moment) : judgeAction(need, moment);
    case 'health':
      return judgeHealth(need, moment);
    case 'turn': {
      const situation = `${moment.title} is ${need.latest.status} at version ${need.latest.version}, which Sluice did not write.`;
      return awaiting('lock', moment, {
        meanwhile: because('ReleaseLocked', `${situation} Sluice waits for it to end.`),
        afterwards: because(
          'ReleaseLocked',
          `${situation} If its writer is gone, free it with helm rollback or helm uninstall.`,
        ),
      });
    }
    case 'patience':
      return awaiting(need.message, moment, {
        meanwhile: because('AwaitingDeletion', need.message),
        afterwards: because(
          'AwaitingDeletion',
          `${need.message} A finalizer holds it; see to the controller that should remove that.`,
        ),
      });
    case 'attention':
      return { outcome: { outcome: 'done', unhealthy: drifted(need.drift) }, effort };
    case 'consent':
      return { outcome: { outcome: 'stalled', why: need.why }, effort };
    case 'nothing':
      return undefined;
  }
}

function judgeRepair(need: Need & { need: 'action' }, drift: string, moment: Moment): Verdict {
  const { request, effort, now } = moment;
  const of = digestOf(`${request.target.attempt} ${drift}`).slice(-12);
  const recent = (request.checkpoint?.repairs ?? []).filter(({ at }) => now - at < fight.withinMs);
  if (recent.filter((each) => each.of === of).length >= fight.repairs) {
    const message = `${drift}, again after ${fight.repairs} repairs within ${formatDuration(fight.withinMs)}, so Sluice holds off. Stop what changes it and retry that cluster, or list it in driftExclusions.`;
    return { outcome: { outcome: 'done', unhealthy: because('Drifted', message) }, effort };
  }
  const verdict = judgeAction(need, { ...moment, effort: { ...effort, tries: 0 } });
  return verdict.outcome.outcome === 'act'
    ? { ...verdict, repairs: [...recent, { of, at: now }].slice(-4 * fight.repairs) }
    : verdict;
}

function judgeAction({ action, description }: Need & { need: 'action' }, moment: Moment): Verdict {
  const { request, title, effort, obstacles } = moment;
  const runsHelm = action.release !== undefined && action.verb !== 'repair';
  const message = `${title}: ${description}.`;
  const why = runsHelm ? because('RunningHelm', message) : because('Applying', message);
  if (action.verb === 'unlock') return { outcome: { outcome: 'act', action, creates: false, why }, effort };
  const blocker = moment.findings.find(
    ({ severity, code }) => severity === 'Blocker' && !acknowledges(request.spec, code),
  );
  if (blocker) {
    const outcome = { outcome: 'stalled', why: because(blocker.code, blocker.message) } as const;
    return { outcome, effort, wakeAt: moment.now + recheckMs };
  }
  const step = `${action.verb} ${action.release ? releaseKey(action.release) : description}`;
  const tries = effort.step === step ? effort.tries : 0;
  const completedTries = tries > 0 ? effort.completedTries : undefined;
  const hindrance =
    judgeHoldup(step, moment) ??
    (runsHelm ? judgeHelmTries(tries, action, moment) : judgeApplyTries(completedTries ?? 0, description, moment));
  if (hindrance) return hindrance;
  const takes = effort.step === step ? obstacles.filter(({ found }) => found) : [];
  const refusal = refusalOfObstacles(request, takes);
  if (refusal) return { outcome: { outcome: 'stalled', why: refusal }, effort };
  const taking = withTakings(action, takes, moment);
  return {
    outcome: { outcome: 'act', action: taking, creates: onlyCreates(taking), why },
    effort: { key: effort.key, kept: effort.kept, step, tries: tries + 1, completedTries },
  };
}

function judgeHoldup(step: string, { effort, now }: Moment): Verdict | undefined {
  if (!effort.holdup || effort.step !== step) return undefined;
  const waiting = effort.waiting?.what === 'holdup' ? effort.waiting : { what: 'holdup', since: now };
  const wakeAt = waiting.since + holdupPauseMs;
  if (now >= wakeAt) return undefined;
  return { outcome: { outcome: 'stalled', why: effort.holdup }, effort: { ...effort, waiting }, wakeAt };
}

function judgeApplyTries(tries: number, description: string, { title, effort }: Moment): Verdict | undefined {
  const exhausted = `${description} did not take effect in ${tries} attempts`;
  const error = effort.error ?? (tries >= mostTries ? exhausted : undefined);
  if (!error) return undefined;
  return { outcome: { outcome: 'failed', why: because('ApplyFailed', `${title}: ${error}`) }, effort };
}

function judgeHelmTries(tries: number, { verb }: AddonAction, { title, effort, now }: Moment): Verdict | undefined {
  const what = `helm was interrupted ${tries} times`;
  const { error } = effort;
  const code = verb === 'test' ? 'TestFailed' : 'HelmFailed';
  if (error) return { outcome: { outcome: 'failed', why: because(code, `${title}: ${error}`) }, effort };
  const waiting = effort.waiting?.what === what ? effort.waiting : { what, since: now };
  const until = waiting.since + pauseMsAfter(tries);
  if (tries < mostTries || now >= until) return undefined;
  const why = because('HelmInterrupted', `${title}: ${what}. Sluice tries again after a pause.`, until);
  const outcome = tries < helmTriesUntilStall ? 'wait' : 'stalled';
  return { outcome: { outcome, why }, effort: { ...effort, waiting } };
}

/** Adds to an upgrade what it takes over. */
function withTakings(action: AddonAction, takes: readonly ObservedObject[], { findings }: Moment): AddonAction {
  if (action.verb !== 'upgrade') return action;
  const installsOver = findings.some(({ code }) => code === 'RecordElsewhere');
  return { ...action, ...(takes.length > 0 && { takes }), ...(installsOver && { installsOver }) };
}

function onlyCreates(action: AddonAction): boolean {
  if (action.verb === 'test') return true;
  if (action.verb === 'apply') return action.objects.every(({ found }) => !found);
  return (
    action.verb === 'upgrade' &&
    !action.takes &&
    !action.installsOver &&
    action.release.history.every(({ status }) => ['failed', 'uninstalled'].includes(status))
  );
}

/** Each thing that is waited for has the whole timeout, and has it again whenever an object gets further than before. */
function waited(subject: string, moment: Moment, objects: readonly ObjectHealth[] = []) {
  const { request, title, effort, now } = moment;
  const what = `${title} ${subject}`;
  const before = effort.waiting?.what === what && !request.wasAway ? effort.waiting : undefined;
  const { best, hasGrown } = progressSince(before?.progress, objects);
  const waiting = { what, since: before && !hasGrown ? before.since : now, progress: best };
  const minReadyMs = Math.max(
    0,
    ...objects.map((each) => (best?.[each.title] === undefined ? 0 : (each.minReadyMs ?? 0))),
  );
  return { effort: { ...effort, waiting }, deadline: waiting.since + timeoutOf(request) + minReadyMs };
}

function deletionOfStuckPods({ objects = [] }: Health, { title, effort }: Moment): Verdict | undefined {
  const { deletedPods = [] } = effort;
  const pods = objects
    .flatMap(({ stuckPods = [] }) => stuckPods)
    .filter((pod) => !deletedPods.includes(releaseKey(pod)));
  if (pods.length === 0) return undefined;
  const names = pods.map(releaseKey);
  const message = `${title}: Deleting ${listNames(names, names.length)}, since a StatefulSet does not replace a broken pod of an earlier version.`;
  return {
    outcome: { outcome: 'act', action: { verb: 'deletePods', pods }, why: because('Applying', message) },
    effort: { ...effort, deletedPods: [...deletedPods, ...names] },
  };
}

function judgeHealth({ health }: Need & { need: 'health' }, moment: Moment): Verdict | undefined {
  const { request, title, now } = moment;
  if (health.state === 'Healthy') return undefined;
  const unhealthy = because('Unhealthy', health.message);
  if (health.state === 'Failed') return { outcome: { outcome: 'failed', why: unhealthy }, effort: moment.effort };
  const isWebhook = health.objects?.some(({ verdict }) => verdict.state === 'Blocked' && verdict.by === 'Webhook');
  const why = because(isWebhook ? 'WebhookFailing' : 'BlockedByNode', health.message);
  const blocked = health.state === 'Blocked' && ({ outcome: 'stalled', why } as const);
  // A stalled cluster holds its stage's soak, and unlike an unhealthy one does not fail in the end.
  if (request.finished)
    return { outcome: (request.onTrial && blocked) || { outcome: 'done', unhealthy }, effort: moment.effort };
  const deletion = deletionOfStuckPods(health, moment);
  if (deletion) return deletion;
  const { effort, deadline } = waited('health', moment, health.objects);
  if (now < deadline)
    return { outcome: { outcome: 'wait', why: because('AwaitingHealth', health.message, deadline) }, effort };
  if (blocked) return { outcome: blocked, effort };
  const message = `${title} was not healthy after ${formatDuration(timeoutOf(request))} without progress. ${health.message}`;
  return { outcome: { outcome: 'failed', why: because('HealthTimeout', message) }, effort };
}

/** For what only someone else can end. It stalls after the timeout, and never fails. */
function awaiting(
  subject: string,
  moment: Moment,
  { meanwhile, afterwards }: Record<'meanwhile' | 'afterwards', Reason>,
): Verdict {
  const { effort, deadline } = waited(subject, moment);
  if (moment.now >= deadline) return { outcome: { outcome: 'stalled', why: afterwards }, effort };
  return { outcome: { outcome: 'wait', why: because(meanwhile.reason, meanwhile.message, deadline) }, effort };
}
