import type { Decision, Outcome } from '../../engine/decision.ts';
import { defaultTimeout } from '../../model/change.ts';
import type { Unit } from '../../model/delivery.ts';
import { digestOfJson } from '../../model/digest.ts';
import { formatDuration, parseDuration } from '../../model/duration.ts';
import { because, type Reason } from '../../model/reason.ts';
import { releaseKey } from './claims.ts';
import { type Need, needOf } from './releases/plan-release.ts';
import type { AddonAction, AddonCheckpoint, AddonJob, AddonObservation, Effort, ObservedRelease } from './types.ts';

/** A step that keeps being interrupted may be what brings Sluice, or the cluster's API, down. */
const mostTries = 5;

export const timeoutOf = ({ spec }: AddonJob): number => parseDuration(spec.timeout ?? defaultTimeout);

interface Verdict {
  outcome: Outcome<AddonAction>;
  effort: Effort;
}

interface Moment {
  readonly job: AddonJob;
  readonly title: string;
  readonly effort: Effort;
  readonly now: number;
}

/** Takes the releases in order. The first that is not yet as it should be, and healthy, decides. */
export function decide(
  job: AddonJob,
  observation: AddonObservation,
  now: number,
): Decision<AddonAction, AddonCheckpoint> {
  const key = digestOfJson([job.target, observation.flatMap(({ desired }) => desired?.digest ?? [])]);
  const effort = job.checkpoint?.effort?.key === key ? job.checkpoint.effort : { key, tries: 0 };
  const memories = new Map(Object.entries(job.checkpoint?.releases ?? {}));
  let verdict: Verdict | undefined;
  for (const release of observation) {
    const need = needOf(job, release, memories.get(releaseKey(release)), now);
    verdict = judge(need, { job, title: `Release ${releaseKey(release)}`, effort, now });
    // The memory that comes with an action is the intent to take it.
    const isDropped = need.need === 'action' && verdict?.outcome.outcome !== 'act';
    if (!isDropped && need.memory) memories.set(releaseKey(release), need.memory);
    if (!need.memory) memories.delete(releaseKey(release));
    if (verdict) break;
  }
  const left = observation.filter(
    (each) => !each.desired && each.latest?.status === 'deployed' && !memories.has(releaseKey(each)),
  );
  const outcome = verdict?.outcome ?? { outcome: 'done', remark: remarkOn(left) };
  return {
    ...outcome,
    safePoint: outcome.outcome !== 'act' || outcome.action.verb !== 'unlock',
    disruption: 'Workloads',
    hasBaseline: [...memories.values()].some(({ baseline }) => baseline !== undefined),
    units: observation.filter(({ desired, latest }) => desired ?? latest).map(unitOf),
    checkpoint: { releases: Object.fromEntries(memories), effort: verdict?.effort },
  };
}

function remarkOn(left: readonly ObservedRelease[]): Reason | undefined {
  const message = `Left running: ${left.map(releaseKey).join(', ')}. Another addon has it, or onWithdraw is Leave, as by default for an adopted release.`;
  return left.length > 0 ? because('LeftInPlace', message) : undefined;
}

function unitOf(release: ObservedRelease): Unit {
  const { latest } = release;
  const state = latest?.status === 'deployed' ? latest.health.state : (latest?.status ?? 'Absent');
  return { name: releaseKey(release), state, version: latest?.chart };
}

function judge(need: Need, moment: Moment): Verdict | undefined {
  const { title, effort } = moment;
  switch (need.need) {
    case 'action':
      return judgeAction(need, moment);
    case 'health':
      return judgeHealth(need, moment);
    case 'turn':
      return judgeTurn(need, moment);
    case 'attention':
      return {
        outcome: {
          outcome: 'done',
          unhealthy: because('Drifted', `${title} ${need.message}. To deliver it again, retry that cluster.`),
        },
        effort,
      };
    case 'nothing':
      return undefined;
  }
}

function judgeAction({ action, description }: Need & { need: 'action' }, { title, effort }: Moment): Verdict {
  const creates =
    action.verb === 'upgrade' &&
    action.release.history.every(({ status }) => ['failed', 'uninstalled'].includes(status));
  const act = { outcome: 'act', action, creates, why: because('RunningHelm', `${title}: ${description}.`) } as const;
  if (action.verb === 'unlock') return { outcome: act, effort };
  const step = `${action.verb} ${releaseKey(action.release)}`;
  const tries = effort.step === step ? effort.tries : 0;
  const error = effort.error ?? (tries >= mostTries ? `helm was interrupted ${tries} times` : undefined);
  if (error) return { outcome: { outcome: 'failed', why: because('HelmFailed', `${title}: ${error}`) }, effort };
  return { outcome: act, effort: { key: effort.key, step, tries: tries + 1 } };
}

/** Each thing that is waited for has the whole timeout. */
function waited(subject: string, { job, title, effort, now }: Moment): { effort: Effort; deadline: number } {
  const what = `${title} ${subject}`;
  const waiting = effort.waiting?.what === what ? effort.waiting : { what, since: now };
  return { effort: { ...effort, waiting }, deadline: waiting.since + timeoutOf(job) };
}

function judgeHealth({ latest: { health } }: Need & { need: 'health' }, moment: Moment): Verdict | undefined {
  const { job, title, now } = moment;
  if (health.state === 'Healthy') return undefined;
  if (job.finished) {
    return { outcome: { outcome: 'done', unhealthy: because('Unhealthy', health.message) }, effort: moment.effort };
  }
  const { effort, deadline } = waited('health', moment);
  if (health.state === 'Failed')
    return { outcome: { outcome: 'failed', why: because('Unhealthy', health.message) }, effort };
  if (now < deadline)
    return { outcome: { outcome: 'wait', why: because('AwaitingHealth', health.message, deadline) }, effort };
  const message = `${title} was not healthy within ${formatDuration(timeoutOf(job))}. ${health.message}`;
  return { outcome: { outcome: 'failed', why: because('HealthTimeout', message) }, effort };
}

function judgeTurn({ latest }: Need & { need: 'turn' }, moment: Moment): Verdict {
  const { effort, deadline } = waited('lock', moment);
  const situation = `${moment.title} is ${latest.status} at version ${latest.version}, which Sluice did not write.`;
  if (moment.now < deadline) {
    return {
      outcome: { outcome: 'wait', why: because('ReleaseLocked', `${situation} Sluice waits for it to end.`, deadline) },
      effort,
    };
  }
  const why = because(
    'ReleaseLocked',
    `${situation} If its writer is gone, free it with helm rollback or helm uninstall.`,
  );
  return { outcome: { outcome: 'stalled', why }, effort };
}
