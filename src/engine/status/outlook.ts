// Tells whether a change will go on by itself, from which `sluice run` knows when to end and with which exit status.
import { resolveAmount } from '../../model/values/amount.ts';
import { nextMove, operatorHold } from '../delivery/admission.ts';
import type { Admit, Drive } from '../delivery/directive.ts';
import { isRelabelled } from '../delivery/relabelling.ts';
import { rolloutDirective } from '../delivery/rollout-directive.ts';
import {
  type DeliveryFacts,
  failedRevision,
  hasReached,
  isAvailable,
  isInFlight,
  isInstalled,
  isSkipped,
} from '../state/delivery-facts.ts';
import { stateOf } from '../state/rollout-history.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';

/** The outlooks in order of precedence. Where several apply, the first describes the whole. */
const outlooks = [
  /** The rollout will change without anyone's help. */
  'moving',
  'failed',
  /** The rollout waits for something outside Sluice that may clear by itself, such as an unreachable cluster. */
  'stuck',
  /** The rollout waits for a person. */
  'waiting',
  'done',
] as const;
export type Outlook = (typeof outlooks)[number];

export const combineOutlooks = (parts: readonly Outlook[]): Outlook =>
  outlooks.find((each) => parts.includes(each)) ?? 'done';

/** Returns what can be expected of a scope once the controller has nothing left to do for the moment. */
export function outlookOf(scopeState: ScopeState, now: number): Outlook {
  const clusters = scopeState.scope.stages.flatMap((stage) => [
    localFailures({ scopeState, stage }),
    ...scopeState.clustersIn(stage).cohorts.map(({ facts }) => clusterOutlook({ scopeState, stage }, facts, now)),
  ]);
  return combineOutlooks([rolloutOutlook(scopeState), ...clusters]);
}

function rolloutOutlook({ history: { current } }: ScopeState): Outlook {
  if (!current || current.status?.aside) return 'done';
  switch (stateOf(current)) {
    case 'Halted':
      return 'failed';
    case 'RolledBack':
      return current.spec.rollback ? 'done' : 'failed';
    case 'Done':
    case 'Cancelled':
    case 'Superseded':
      return 'done';
    default:
      return current.status?.until ? 'moving' : 'waiting';
  }
}

/** Returns `failed` if more than `maxFailures` clusters have failed since their stage passed. They halt nothing. */
export function localFailures({ scopeState, stage }: Placement): Outlook {
  const { history } = scopeState;
  const passed = history.passed(stage)?.revision;
  const clusters = scopeState.clustersIn(stage).where(({ wanted }) => wanted !== undefined);
  const failed = clusters.where(
    (facts) =>
      facts.refresh === 'Failed' ||
      (passed !== undefined && failedRevision(facts, history) === passed && facts.skipped !== passed),
  );
  return failed.size > resolveAmount(stage.maxFailures, clusters.size, Math.floor) ? 'failed' : 'done';
}

function clusterOutlook(placement: Placement, facts: DeliveryFacts, now: number): Outlook {
  const directive = rolloutDirective(placement, facts, now);
  if (facts.reachability === 'Unknown') return directive.do === 'forget' ? 'done' : 'moving';

  // A wait with an end, as for a window, is over by itself.
  if ('notice' in directive && directive.notice?.why?.until) return 'moving';
  if (directive.do === 'precheck') return precheckOutlook(placement, facts);
  if (directive.do === 'wait')
    return directive.skip || isFixDue(placement, facts, now) ? 'moving' : waitingOutlook(placement, facts);
  if (directive.do === 'admit') return admittedOutlook(placement, directive);
  if (isBusyElsewhere(facts)) return 'done';
  return directive.do === 'drive' ? drivenOutlook(placement, directive, facts) : 'done';
}

/** Returns whether a failed cluster's fix only waits for a window. The cluster shows its failure meanwhile. */
const isFixDue = (placement: Placement, facts: DeliveryFacts, now: number): boolean =>
  facts.progress === 'Failed' && isAvailable(facts) && nextMove(placement, facts, now)?.hold?.until !== undefined;

const admittedOutlook = ({ scopeState, stage }: Placement, { needsSlot }: Admit): Outlook =>
  scopeState.freeSlots(stage) > 0 || !needsSlot ? 'moving' : 'waiting';

function precheckOutlook({ scopeState }: Placement, { precheck }: DeliveryFacts): Outlook {
  if (precheck?.state === 'Announced') return 'moving';
  return precheck?.state === 'Unfit' && !scopeState.history.current?.status?.aside ? 'stuck' : 'done';
}

function waitingOutlook(placement: Placement, facts: DeliveryFacts): Outlook {
  if (isRelabelled(placement.scopeState, facts) && isInstalled(facts))
    return facts.progress === 'Failed' ? 'failed' : 'waiting';
  if (!isAwaited(placement, facts)) return 'done';
  if (facts.reachability !== 'Unreachable') return 'waiting';
  return facts.plannedOutage ? 'moving' : 'stuck';
}

/** Returns whether the cluster's work is for another rollout of the change, whose outlook then speaks for it. */
const isBusyElsewhere = ({ progress, editing, whole }: DeliveryFacts): boolean =>
  progress === 'Finished' && (editing !== undefined || (whole !== undefined && whole.progress !== 'Finished'));

function drivenOutlook(placement: Placement, { act, onTrial, target }: Drive, facts: DeliveryFacts): Outlook {
  const { scopeState } = placement;
  if (isInFlight(facts) && act === 'Never') return 'waiting';
  // Work that stalls while its window is closed is judged anew once that opens.
  const awaitsWindow = act === 'UntilSafePointThenHold' && !operatorHold(placement, facts, target);
  if (facts.progress === 'Underway' || awaitsWindow) return 'moving';
  // Lasting ill health ends in a failure, except with `onFailure: Stall`.
  if (onTrial && facts.health === 'Unhealthy') return scopeState.scope.onFailure === 'Stall' ? 'stuck' : 'moving';
  if (onTrial && facts.gating === 'Holding') return 'moving';
  return facts.progress === 'Stalled' || facts.health === 'Unknown' ? 'stuck' : 'done';
}

/** Returns whether an unavailable cluster holds its stage open, or lacks what its stage has passed. */
function isAwaited({ scopeState: { history }, stage }: Placement, facts: DeliveryFacts): boolean {
  const { current } = history;
  if (
    !current ||
    facts.progress === 'Failed' ||
    facts.observeOnly ||
    facts.disabled ||
    isSkipped(facts, current, stage)
  ) {
    return false;
  }
  const passed = history.passed(stage);
  const lacksPassed = passed !== undefined && !hasReached(facts, passed.revision, passed.pass);
  return lacksPassed || history.candidate(stage) !== undefined || stateOf(current) === 'RollingBack';
}
