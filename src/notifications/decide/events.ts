// Finds the events that a change's stored state shows. The same state always gives the same events.
import { type ChangeView, deliveryStatusIn } from '../../engine/cache/change-view.ts';
import type { Stage } from '../../engine/kind/scope.ts';
import { earliestStart } from '../../engine/policies/schedule.ts';
import type { ClusterSet } from '../../engine/state/cohorts.ts';
import { isAvailable } from '../../engine/state/delivery-facts.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { counted } from '../../model/reporting/wording.ts';
import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import type { NotificationData, NotifiedEvent } from '../../model/resources/notifier.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isEdit, isWithdrawal, type Rollout, type RolloutStatus } from '../../model/resources/rollout.ts';

interface EventDetails extends Omit<NotificationData, 'title'> {
  readonly event: NotifiedEvent;
  /** What the event is about. A rollout has a few topics for each stage, and none for a single cluster. */
  readonly topic: string;
  /** A topic is notified again only when this number has grown. */
  readonly occurrence: number;
  /** The end of the notification's title, which holds nothing but names and numbers. */
  readonly predicate: string;
}

export interface RolloutEvent extends EventDetails {
  readonly rollout: Rollout;
}

/**
 * A rollout to find events in. Without `scopeState`, as while its Sequence is missing, it has none about its clusters.
 */
interface EventSource {
  readonly view: ChangeView;
  readonly scopeState: ScopeState | undefined;
  readonly rollout: Rollout;
  readonly status: RolloutStatus;
}

const mostNamed = 5;

/** Returns the day of a time. Clusters in the same trouble make one occurrence for each day, however many they are. */
const dayOf = (time: string | undefined): number => (time ? Math.floor(Date.parse(time) / 86_400_000) : 0);

/** Returns when the rollout became Ready, Stalled or Reconciling, whichever it is now. */
const lastTransitionTime = ({ conditions = [] }: RolloutStatus): number =>
  Date.parse(conditions.find(({ status }) => status === 'True')?.lastTransitionTime ?? '') || 0;

/** Returns the first few clusters of a set, and the status of the first, whose message stands for all of them. */
function sample(
  { view, scopeState }: EventSource,
  group: ClusterSet | undefined,
): { first?: DeliveryStatus; about?: Partial<NotificationData> } {
  const clusters = group?.first(mostNamed) ?? [];
  const first = deliveryStatusIn(view, scopeState, clusters[0]);
  return first ? { first, about: { count: group?.size, clusters } } : {};
}

/** Names the cluster that a message is about, since a notification is read without the table row that would. */
const onFirst = (clusters: readonly string[] | undefined, message: string | undefined): string | undefined =>
  message && clusters?.[0] ? `On ${clusters[0]}: ${message}` : message;

function halt(source: EventSource): EventDetails[] {
  const { scopeState, rollout, status } = source;
  const { state, reason, halt: stop } = status;
  const common = { event: 'Halted', stage: stop?.stage, message: status.message } as const;
  if (reason === 'RollbackFailed')
    return [
      { ...common, topic: 'unrestored', occurrence: lastTransitionTime(status), predicate: 'could not be rolled back' },
    ];
  if (!stop || stop.calledOff || (state !== 'Halted' && !stop.rollBackAll)) return [];
  const everyone = scopeState?.clustersIn(...scopeState.scope.stages);
  const { first, about } = sample(
    source,
    everyone?.where(({ failure }) => failure?.revision === rollout.spec.revision),
  );
  const message = [onFirst(about?.clusters, first?.failure?.message), status.message].filter(Boolean).join('\n');
  // A rollout that rolls itself back is never stored as Halted, and its conditions change several times.
  const [topic, since] = stop.rollBackAll ? ['abandoned', 0] : ['halted', lastTransitionTime(status)];
  const predicate = `has halted in stage ${stop.stage}`;
  return [{ ...common, ...about, topic, occurrence: since + stop.retries, predicate, message }];
}

/**
 * Finds the events of a rollback. Only the rollout that holds it has them, and not each revision that it goes back
 * past.
 */
function rollback({ rollout, status }: EventSource): EventDetails[] {
  const { state, message, halt: stop } = status;
  if (state !== 'RollingBack' && state !== 'RolledBack') return [];
  if (!rollout.spec.rollback && !stop?.rollBackAll) return [];
  // A fleet that is deferred before it has begun has nothing to take back.
  if (!status.stages.some(({ start }) => start)) return [];
  const occurrence = stop?.calledOff ? lastTransitionTime(status) : (stop?.retries ?? 0);
  const predicate = state === 'RollingBack' ? 'is being rolled back' : 'has been rolled back';
  return [{ event: state, topic: state, occurrence, predicate, message }];
}

function completion({ rollout, status }: EventSource): EventDetails[] {
  const isIdleEdit = isEdit(rollout) && status.stages.every(({ reason }) => reason === 'NotAffected');
  if (status.state !== 'Done' || status.aside || isIdleEdit) return [];
  const predicate = isWithdrawal(rollout) ? 'has finished withdrawing the change' : 'has passed every stage';
  return [{ event: 'Completed', topic: 'done', occurrence: lastTransitionTime(status), predicate }];
}

/**
 * Finds the events of degraded clusters. The engine has decided when they are worth a report, and when they have
 * recovered.
 */
function degradation({ status }: EventSource): EventDetails[] {
  const { report, end } = status.degradation ?? {};
  if (!report) return [];
  const { time, count, clusters, message } = report;
  const about = { count, clusters };
  const predicate = `has failed or is unhealthy on ${counted(count, 'cluster')}`;
  const found: EventDetails[] = [
    {
      event: 'Degraded',
      topic: 'degraded',
      occurrence: Date.parse(time),
      predicate,
      message: onFirst(clusters, message),
      ...about,
    },
  ];
  if (!end) return found;
  const recovered = 'has recovered: no cluster is failed or unhealthy any more';
  return [
    ...found,
    { event: 'Recovered', topic: 'recovered', occurrence: Date.parse(end), predicate: recovered, ...about },
  ];
}

function heldStages({ status }: EventSource): EventDetails[] {
  if (status.aside || (status.state !== 'Pending' && status.state !== 'Progressing')) return [];
  return status.stages.flatMap(({ name: stage, state, reason, message }): EventDetails[] => {
    const common = { topic: `${state}/${stage}`, occurrence: 0, stage, message };
    if (state === 'AwaitingApproval')
      return [{ ...common, event: 'ApprovalNeeded', predicate: `needs approval for stage ${stage}` }];
    const isBlocked = state === 'Blocked' && reason !== 'PromotionLimit';
    return isBlocked ? [{ ...common, event: 'Stalled', predicate: `is blocked in stage ${stage}` }] : [];
  });
}

function schedule({ scopeState, rollout, status }: EventSource): EventDetails[] {
  const start = scopeState && !status.aside ? earliestStart(scopeState, rollout) : undefined;
  if (start === undefined || !status.noticeGiven) return [];
  const predicate = `is scheduled, and starts no earlier than ${toTimestamp(start).slice(0, 16)}Z`;
  const occurrence = Date.parse(status.noticeGiven);
  return [{ event: 'AdvanceNotice', topic: 'scheduled', occurrence, predicate, earliestStart: toTimestamp(start) }];
}

/**
 * Finds a stage's advance notice. Its clusters are announced one by one, and the event comes once all that can be are.
 */
function announcement(source: EventSource, stage: Stage, clusters: ClusterSet): EventDetails[] {
  const { rollout, status } = source;
  const prechecked = clusters.where(({ precheck }) => precheck?.revision === rollout.spec.revision);
  const isUnderWay = prechecked.where((each) => each.precheck?.state === 'Fit' && isAvailable(each)).size > 0;
  const announced = prechecked.where(
    ({ precheck }) => precheck?.state === 'Announced' || precheck?.state === 'Cleared',
  );
  const { first, about } = sample(source, announced);
  const why = first?.vetting?.announced?.why;
  if (!why || isUnderWay || !status.noticeGiven) return [];
  const predicate = `is about to reach ${counted(announced.size, 'cluster')} of stage ${stage.name}`;
  const common = { topic: `announced/${stage.name}`, occurrence: Date.parse(status.noticeGiven), predicate };
  return [{ event: 'AdvanceNotice', ...common, ...about, message: why.message, earliestStart: why.until }];
}

function stall(source: EventSource, stage: Stage, clusters: ClusterSet): EventDetails[] {
  const { revision } = source.rollout.spec;
  const stalled = clusters.where(
    ({ progress, wanted }) => progress === 'Stalled' && (wanted?.undoes ?? wanted?.revision) === revision,
  );
  const { first, about } = sample(source, stalled);
  if (!first) return [];
  const common = {
    topic: `stalled/${stage.name}`,
    occurrence: dayOf(first.work?.start),
    message: onFirst(about?.clusters, first.note?.message),
  };
  return [{ event: 'Stalled', ...common, ...about, predicate: `has stalled in stage ${stage.name}` }];
}

function heldRemoval(source: EventSource, stage: Stage, clusters: ClusterSet): EventDetails[] {
  if (source.rollout !== source.scopeState?.history.current) return [];
  const held = clusters.where(({ removal }) => removal === 'Held');
  const { first, about } = sample(source, held);
  if (!first) return [];
  const common = {
    topic: `removal/${stage.name}`,
    occurrence: dayOf(first.removal?.since),
    message: onFirst(about?.clusters, first.message),
  };
  const predicate = `needs approval to be withdrawn from relabelled clusters of stage ${stage.name}`;
  return [{ event: 'ApprovalNeeded', ...common, ...about, predicate }];
}

function clusterEvents(source: EventSource): EventDetails[] {
  const { scopeState } = source;
  if (!scopeState) return [];
  return scopeState.scope.stages.flatMap((stage) => {
    const clusters = scopeState.clustersIn(stage);
    const found = [announcement, stall, heldRemoval].flatMap((find) => find(source, stage, clusters));
    return found.map((each) => ({ ...each, stage: stage.name }));
  });
}

/** Lists the events of a change's rollouts, the oldest revision first. That costs the same in any size of fleet. */
export function rolloutEventsOf(view: ChangeView, rollouts = [...view.rollouts.values()]): RolloutEvent[] {
  return rollouts
    .toSorted((a, b) => a.spec.revision - b.spec.revision)
    .flatMap((rollout) => {
      const { status } = rollout;
      if (!status) return [];
      const source = { view, scopeState: view.scopeStateOf(rollout), rollout, status };
      const found = [schedule, heldStages, clusterEvents, halt, rollback, completion, degradation].flatMap((find) =>
        find(source),
      );
      return found.map((each) => ({ ...each, rollout }));
    });
}
