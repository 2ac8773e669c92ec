// What the stored state of a change has to tell. The same state always gives the same occasions.
import { type ChangeView, deliveryStatusIn } from '../../engine/cache/change-view.ts';
import type { Stage } from '../../engine/kind/scope.ts';
import { earliestStart } from '../../engine/policies/schedule.ts';
import type { ClusterSet } from '../../engine/state/cohorts.ts';
import { isAvailable } from '../../engine/state/delivery-facts.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { counted } from '../../model/reporting/wording.ts';
import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import type { Details, NotifiedEvent } from '../../model/resources/notifier.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isWithdrawal, type Rollout, type RolloutStatus } from '../../model/resources/rollout.ts';

interface News extends Omit<Details, 'title'> {
  readonly event: NotifiedEvent;
  /** A rollout has a few topics for each stage, and none for a cluster. */
  readonly topic: string;
  /** A topic is news again when this has grown. */
  readonly turn: number;
  /** Ends the title, which holds nothing but names and numbers. */
  readonly predicate: string;
}

export interface Occasion extends News {
  readonly rollout: Rollout;
}

/** Without a track, as while its Sequence is missing, a rollout says nothing of its clusters. */
interface Subject {
  readonly view: ChangeView;
  readonly scopeState: ScopeState | undefined;
  readonly rollout: Rollout;
  readonly status: RolloutStatus;
}

const named = 5;

/** Clusters in the same trouble make one turn for each day, however many they are. */
const dayOf = (time: string | undefined): number => (time ? Math.floor(Date.parse(time) / 86_400_000) : 0);

/** When the rollout entered its present phase. */
const phaseStart = ({ conditions = [] }: RolloutStatus): number =>
  Date.parse(conditions.find(({ status }) => status === 'True')?.lastTransitionTime ?? '') || 0;

/** The first cluster speaks for the group. */
function sample(
  { view, scopeState }: Subject,
  group: ClusterSet | undefined,
): { first?: DeliveryStatus; about?: Partial<Details> } {
  const clusters = group?.first(named) ?? [];
  const first = deliveryStatusIn(view, scopeState, clusters[0]);
  return first ? { first, about: { count: group?.size, clusters } } : {};
}

function halt(subject: Subject): News[] {
  const { scopeState, rollout, status } = subject;
  const { state, reason, halt: stop } = status;
  const common = { event: 'Halted', stage: stop?.stage, message: status.message } as const;
  if (reason === 'RollbackFailed')
    return [{ ...common, topic: 'unrestored', turn: phaseStart(status), predicate: 'could not be rolled back' }];
  if (!stop || stop.calledOff || (state !== 'Halted' && !stop.rollBackAll)) return [];
  const everyone = scopeState?.clustersIn(...scopeState.scope.stages);
  const { first, about } = sample(
    subject,
    everyone?.where(({ failure }) => failure?.revision === rollout.spec.revision),
  );
  const message = [first?.failure?.message, status.message].filter(Boolean).join('\n');
  // A rollout that takes itself back is never stored as Halted, and passes through several phases.
  const [topic, since] = stop.rollBackAll ? ['abandoned', 0] : ['halted', phaseStart(status)];
  const predicate = `has halted in stage ${stop.stage}`;
  return [{ ...common, ...about, topic, turn: since + stop.retries, predicate, message }];
}

/** Only the rollout that holds the rollback tells of it, not each revision that it goes back past. */
function rollback({ rollout, status }: Subject): News[] {
  const { state, message, halt: stop } = status;
  if (state !== 'RollingBack' && state !== 'RolledBack') return [];
  if (!rollout.spec.rollback && !stop?.rollBackAll) return [];
  // A fleet that is deferred before it has begun has nothing to take back.
  if (!status.stages.some(({ start }) => start)) return [];
  const turn = stop?.calledOff ? phaseStart(status) : (stop?.retries ?? 0);
  const predicate = state === 'RollingBack' ? 'is being rolled back' : 'has been rolled back';
  return [{ event: state, topic: state, turn, predicate, message }];
}

function completion({ rollout, status }: Subject): News[] {
  if (status.state !== 'Done' || status.aside || status.stages.every(({ reason }) => reason === 'NotAffected'))
    return [];
  const predicate = isWithdrawal(rollout) ? 'has withdrawn the change' : 'has passed every stage';
  return [{ event: 'Completed', topic: 'done', turn: phaseStart(status), predicate }];
}

/** The engine has already decided when degraded clusters are worth a report, and when they have recovered. */
function degradation({ status }: Subject): News[] {
  const { report, end } = status.degradation ?? {};
  if (!report) return [];
  const { time, count, clusters, message } = report;
  const about = { count, clusters };
  const predicate = `has failed or is unhealthy on ${counted(count, 'cluster')}`;
  const news: News[] = [{ event: 'Degraded', topic: 'degraded', turn: Date.parse(time), predicate, message, ...about }];
  if (!end) return news;
  const recovered = 'is no longer failed or unhealthy on any cluster';
  return [...news, { event: 'Recovered', topic: 'recovered', turn: Date.parse(end), predicate: recovered, ...about }];
}

function heldStages({ status }: Subject): News[] {
  if (status.aside || (status.state !== 'Pending' && status.state !== 'Progressing')) return [];
  return status.stages.flatMap(({ name: stage, state, reason, message }): News[] => {
    const common = { topic: `${state}/${stage}`, turn: 0, stage, message };
    if (state === 'AwaitingApproval')
      return [{ ...common, event: 'ApprovalNeeded', predicate: `needs approval for stage ${stage}` }];
    const isBlocked = state === 'Blocked' && reason !== 'PromotionLimit';
    return isBlocked ? [{ ...common, event: 'Stalled', predicate: `is blocked in stage ${stage}` }] : [];
  });
}

function schedule({ scopeState, rollout, status }: Subject): News[] {
  const start = scopeState && !status.aside ? earliestStart(scopeState, rollout) : undefined;
  if (start === undefined || !status.noticeGiven) return [];
  const predicate = `is scheduled, and starts no earlier than ${toTimestamp(start).slice(0, 16)}Z`;
  const turn = Date.parse(status.noticeGiven);
  return [{ event: 'AdvanceNotice', topic: 'scheduled', turn, predicate, earliestStart: toTimestamp(start) }];
}

/** Clusters are announced one by one. The stage is told of once none that is fit still waits for that. */
function announcement(subject: Subject, stage: Stage, clusters: ClusterSet): News[] {
  const { rollout, status } = subject;
  const vetted = clusters.where(({ precheck }) => precheck?.revision === rollout.spec.revision);
  const isUnderWay = vetted.where((each) => each.precheck?.state === 'Fit' && isAvailable(each)).size > 0;
  const announced = vetted.where(({ precheck }) => precheck?.state === 'Announced' || precheck?.state === 'Cleared');
  const { first, about } = sample(subject, announced);
  const why = first?.vetting?.announced?.why;
  if (!why || isUnderWay || !status.noticeGiven) return [];
  const predicate = `is about to reach ${counted(announced.size, 'cluster')} of stage ${stage.name}`;
  const common = { topic: `announced/${stage.name}`, turn: Date.parse(status.noticeGiven), predicate };
  return [{ event: 'AdvanceNotice', ...common, ...about, message: why.message, earliestStart: why.until }];
}

function stall(subject: Subject, stage: Stage, clusters: ClusterSet): News[] {
  const { revision } = subject.rollout.spec;
  const stalled = clusters.where(
    ({ progress, wanted }) => progress === 'Stalled' && (wanted?.undoes ?? wanted?.revision) === revision,
  );
  const { first, about } = sample(subject, stalled);
  if (!first) return [];
  const common = { topic: `stalled/${stage.name}`, turn: dayOf(first.work?.start), message: first.note?.message };
  return [{ event: 'Stalled', ...common, ...about, predicate: `has stalled in stage ${stage.name}` }];
}

function heldRemoval(subject: Subject, stage: Stage, clusters: ClusterSet): News[] {
  if (subject.rollout !== subject.scopeState?.history.current) return [];
  const held = clusters.where(({ removal }) => removal === 'Held');
  const { first, about } = sample(subject, held);
  if (!first) return [];
  const common = { topic: `removal/${stage.name}`, turn: dayOf(first.removal?.since), message: first.message };
  const predicate = `needs approval to leave relabelled clusters of stage ${stage.name}`;
  return [{ event: 'ApprovalNeeded', ...common, ...about, predicate }];
}

function newsOfClusters(subject: Subject): News[] {
  const { scopeState } = subject;
  if (!scopeState) return [];
  return scopeState.scope.stages.flatMap((stage) => {
    const clusters = scopeState.clustersIn(stage);
    const news = [announcement, stall, heldRemoval].flatMap((find) => find(subject, stage, clusters));
    return news.map((each) => ({ ...each, stage: stage.name }));
  });
}

/** Oldest revision first. It costs the same in any size of fleet. */
export function occasionsOf(view: ChangeView): Occasion[] {
  const rollouts = [...view.rollouts.values()].sort((a, b) => a.spec.revision - b.spec.revision);
  return rollouts.flatMap((rollout) => {
    const { status } = rollout;
    if (!status) return [];
    const subject = { view, scopeState: view.scopeStateOf(rollout), rollout, status };
    const news = [schedule, heldStages, newsOfClusters, halt, rollback, completion, degradation].flatMap((find) =>
      find(subject),
    );
    return news.map((each) => ({ ...each, rollout }));
  });
}
