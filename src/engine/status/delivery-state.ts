import { because, type Reason, reasonOf } from '../../model/reporting/reason.ts';
import { counted } from '../../model/reporting/wording.ts';
import { whyUnowned } from '../../model/resources/cluster.ts';
import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { DeliveryContext } from '../delivery/context.ts';
import type { Directive, DisplayedState, Drive, Precheck } from '../delivery/directive.ts';
import { statusForEdit } from '../edits/record.ts';
import { skipTime } from '../records/status.ts';
import { observeOnly } from '../rollout/holds.ts';
import type { Placement } from '../state/scope-state.ts';

/** Returns why a cluster was rolled back, followed by what its driver has to add. */
const causeAndRemark = (failure: Reason | undefined, note: Reason | undefined): Reason | undefined =>
  failure && note ? because(note.reason, `${failure.message} ${note.message}`) : (note ?? failure);

function ownProgress({ wanted, work, note, failure }: DeliveryStatus): DisplayedState {
  const isRestore = wanted?.intent === 'Restore';
  switch (work?.progress) {
    case 'Finished':
      return isRestore ? { state: 'RolledBack', why: causeAndRemark(failure, note) } : { state: 'Done', why: note };
    case 'Stalled':
    case 'Failed':
      return { state: work.progress, why: note };
    default:
      return {
        state: isRestore ? 'RollingBack' : 'Working',
        why: note ?? because('Starting', isRestore ? 'Starting the rollback.' : 'Starting work on this cluster.'),
      };
  }
}

/**
 * Returns the state of a driven cluster. While it waits on the way to an irreversible phase, what is wrong with the
 * cluster itself says more than what its rollout waits for.
 */
function whileDriven(status: DeliveryStatus, { notice }: Drive, { scopeState }: Placement): DisplayedState {
  const { objects, health } = status.work ?? {};
  const isAtFault =
    scopeState.scope.phases.some(({ irreversible }) => irreversible) &&
    notice?.state === 'Waiting' &&
    (objects || health === 'Unhealthy');
  return isAtFault ? { ...notice, why: status.note } : (notice ?? ownProgress(status));
}

function whilePrechecked({ vetting, failure }: DeliveryStatus, { notice, target }: Precheck): DisplayedState {
  if (notice.state === 'RolledBack') return { ...notice, why: failure ?? notice.why };
  if (vetting?.revision !== target.revision || vetting.state === 'Cleared') return notice;
  return { ...notice, why: (vetting.state === 'Unfit' ? vetting.why : vetting.announced?.why) ?? notice.why };
}

/** Names the limit that makes a stage's clusters queue. It reads no count of free slots, which would keep changing. */
function concurrencyLimit({ stage: { name, maxConcurrency } }: Placement): string {
  if (maxConcurrency === '100%') return 'The controller limits how many clusters it updates at a time (--parallel).';
  const limit = String(maxConcurrency).endsWith('%')
    ? `${maxConcurrency} of its clusters`
    : counted(Number(maxConcurrency), 'cluster');
  return `Stage ${name} updates ${limit} at a time (maxConcurrency).`;
}

function stateUnder(
  status: DeliveryStatus,
  directive: Directive,
  placement: Placement,
  unreachable?: Reason,
): DisplayedState {
  switch (directive.do) {
    case 'drive':
      return whileDriven(status, directive, placement);
    case 'precheck':
      return whilePrechecked(status, directive);
    case 'preview':
      return { state: 'Waiting', why: status.note?.reason === 'ObserveOnly' ? status.note : observeOnly() };
    case 'admit': {
      if (!directive.needsSlot) return ownProgress(status);
      return { state: 'Waiting', why: because('AwaitingSlot', `Queued to start. ${concurrencyLimit(placement)}`) };
    }
    case 'wait': {
      // A switched-off cluster on which the driver left something must say so.
      const remark = directive.notice.state === 'Disabled' ? status.note : undefined;
      const why = remark ?? directive.notice.why ?? unreachable ?? status.note;
      const skipAt = skipTime(status, directive);
      return { ...directive.notice, why: why && skipAt ? { ...why, until: toTimestamp(skipAt) } : why };
    }
    case 'forget':
      return ownProgress(status);
  }
}

/** Adds the command that ends a wait. A directive is for a whole cohort, and so cannot name the cluster itself. */
function withCommand(why: Reason | undefined, { scopeState }: Placement, cluster: string): Reason | undefined {
  if (why?.reason === 'ClusterPaused')
    return { ...why, message: `${why.message} To resume it: sluice cluster resume ${cluster}` };
  if (why?.reason !== 'Disabled') return why;
  const [, name] = scopeState.change.split('/');
  return { ...why, message: `${why.message} To enable it again: sluice cluster enable-addon ${cluster} ${name}` };
}

/**
 * Returns the state and reason that people read. No rule depends on them, so readers derive them afresh, and see the
 * effect of a control even while no controller runs.
 */
export function displayedStateOf({ cluster, placement, status, directive }: DeliveryContext): DisplayedState {
  const shown = statusForEdit('edit' in directive ? directive.edit : undefined, status);
  const { state, why } = stateUnder(
    shown,
    directive,
    placement,
    cluster.resource.status?.unreachable ?? cluster.problem,
  );
  // The change that restarts the API server is at work meanwhile, and the others wait for it.
  if (state === 'Unreachable' && cluster.plannedOutage)
    return { state: shown.work?.restartsApiServer ? 'Working' : 'Waiting', why };
  if (directive.do === 'wait' && cluster.reachability === 'Unknown')
    return { state, why: whyUnowned(cluster.resource.status) ?? why };
  return { state, why: withCommand(why, placement, cluster.member.name) };
}

/** Returns the cluster's status with the state and reason that people read. */
export function withDisplayedState(context: DeliveryContext): DeliveryStatus {
  const { placement, status, directive } = context;
  const { state, why } = displayedStateOf(context);
  const unavailableSince = directive.do === 'wait' ? status.unavailableSince : undefined;
  return { ...status, state, ...reasonOf(why), stage: placement.stage.name, unavailableSince };
}

/**
 * Returns the status as it is stored. Readers work out which stage a cluster waits for, and until when. If that were
 * stored, each step of an early stage would rewrite every Delivery of the later ones.
 */
export function withStoredState(context: DeliveryContext): DeliveryStatus {
  const status = withDisplayedState(context);
  if (status.reason !== 'EarlierStage') return status;
  const message = `Waiting for an earlier stage to pass. For details: sluice why ${context.cluster.member.name}`;
  return { ...status, message, until: undefined };
}

/** Returns whether a status is worth a write. It is not if it only says that the controller is about to open a stage. */
export function isWorthStoring(stored: DeliveryStatus, next: DeliveryStatus): boolean {
  const { state, reason, message, until, conditions, observedGeneration } = stored;
  const shown = next.reason === 'StageNotOpen' && { state, reason, message, until, conditions, observedGeneration };
  return !sameJson(stored, { ...next, ...shown });
}
