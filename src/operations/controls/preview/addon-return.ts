// Says what a kill switch does to an addon on one cluster, and when the addon returns once the switch is cleared.
import { describeLeftRunning } from '../../../changes/addon/decide/withdrawal.ts';
import type { Cache } from '../../../engine/cache/cache.ts';
import type { ChangeView } from '../../../engine/cache/change-view.ts';
import { type Move, nextMove } from '../../../engine/delivery/admission.ts';
import type { DeliveryContext } from '../../../engine/delivery/context.ts';
import { holdOnStart } from '../../../engine/ordering/windows.ts';
import { isInstalled } from '../../../engine/state/delivery-facts.ts';
import { selects } from '../../../model/expressions/selector.ts';
import type { Code } from '../../../model/reporting/codes.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import { shortTime } from '../../../model/reporting/wording.ts';
import { toTimestamp } from '../../../model/resources/resource.ts';
import type { Advice } from '../report.ts';

interface SwitchEffect extends Advice {
  readonly message: string;
  readonly returnsAt?: string;
}

/** Returns when the change's withdrawal from the cluster began, if that is the last thing that happened to it there. */
export function withdrawalStart(view: ChangeView, cluster: string, now: number): string | undefined {
  const { wanted, work } = view.deliveryContext(cluster, now)?.status ?? {};
  return wanted?.intent === 'Withdraw' ? work?.start : undefined;
}

/** Returns the move that brings the addon back, as if it had been withdrawn and its switch then cleared. */
function returnMoveOf({ placement, facts }: DeliveryContext, atOnce: boolean, now: number): Move | undefined {
  const wanted = facts.wanted && ({ ...facts.wanted, intent: 'Withdraw' } as const);
  const withdrawn = { ...facts, wanted, progress: wanted && ('Finished' as const), slot: false };
  const move = nextMove(placement, { ...withdrawn, disabled: false, returnsNow: atOnce && wanted !== undefined }, now);
  return move?.target.intent === 'Withdraw' ? undefined : move;
}

export const isCalendarHold = (hold: Reason | undefined): boolean =>
  hold?.reason === 'OutsideWindow' || hold?.reason === 'InExclusion';

/** Returns whether an addon that is enabled again would be back sooner if an operator restored it now. */
export function awaitsReturn(view: ChangeView, cluster: string, now: number): boolean {
  const context = view.deliveryContext(cluster, now);
  if (context?.facts.wanted?.intent !== 'Withdraw' || context.facts.disabled || context.facts.returnsNow) return false;
  const [usual, atOnce] = [returnMoveOf(context, false, now), returnMoveOf(context, true, now)];
  return usual?.hold !== undefined && atOnce !== undefined && atOnce.hold?.reason !== usual.hold.reason;
}

/** The engine's own messages for these holds name commands. */
const awaited: Partial<Record<Code, string>> = {
  AwaitingApproval: 'Its stage needs an approval first.',
  RolloutPaused: 'Its rollout is paused, and must be resumed first.',
  RolloutCancelled: 'Its rollout was cancelled, and must be retried first.',
};

export function describeHold({ reason, message, until }: Reason): string {
  if (!isCalendarHold({ reason, message })) return awaited[reason] ?? message;
  const window =
    reason === 'InExclusion' ? 'the first maintenance window after an exclusion' : 'the next maintenance window';
  return until
    ? `It waits for ${window}, at ${shortTime(until)}.`
    : 'It waits for a maintenance window, and none is scheduled.';
}

/** Returns the warning that a switch has no effect for now, because Sluice cannot or may not write to the cluster. */
function whySwitchWaits(cache: Cache, cluster: string): string | undefined {
  const { member, reachability } = cache.clusters.get(cluster) ?? {};
  const waits = (cause: string, until: string) => `${cause}, so the switch waits until ${until}.`;
  if (cache.pauseAll()) return waits('Everything is paused', 'that pause ends');
  if (member?.paused) return waits('The cluster is paused', 'it is resumed');
  if (member?.observeOnly) return waits('Sluice only observes the cluster', 'it leaves Observe mode');
  return reachability === 'Unreachable' ? waits('The cluster is unreachable', 'it answers again') : undefined;
}

/** Returns when the open window ends, and the wait that begins then. */
function nextClosing({ placement: { scopeState }, facts }: DeliveryContext, { target }: Move, now: number) {
  const calendar = facts.policy === undefined ? undefined : scopeState.environment.calendar(facts.policy);
  const query = { scopeState, facts: { ...facts, disabled: false, returnsNow: false }, target };
  // Windows may adjoin, and exclusions may be for other kinds of work, so a few changes can leave the calendar open.
  for (let time = calendar?.nextChange(now), left = 20; time !== undefined && left > 0; left--) {
    const hold = holdOnStart(query, time);
    if (hold) return { time: toTimestamp(time), hold };
    time = calendar?.nextChange(time);
  }
  return undefined;
}

/** Warns that undoing a kill switch takes longer than setting it. */
function returnWarning(
  context: DeliveryContext | undefined,
  now: number,
): { warning: string; until?: string } | undefined {
  const move = context && returnMoveOf(context, false, now);
  if (!context || !move) return undefined;
  const remedy = 'An operator can restore it sooner, with a reason.';
  if (move.hold && isCalendarHold(move.hold)) {
    const warning = `Enabling the addon again does not bring it back at once. ${describeHold(move.hold)} ${remedy}`;
    return { warning, until: move.hold.until };
  }
  const closing = nextClosing(context, move, now);
  if (!closing) return undefined;
  const warning = `If you enable the addon again after ${shortTime(closing.time)}, it does not come back at once. ${describeHold(closing.hold)} ${remedy}`;
  return { warning, until: closing.hold.until };
}

const restoreHint = (view: ChangeView, cluster: string): string =>
  `To restore it without waiting: sluice cluster enable-addon ${cluster} ${view.change?.metadata.name} --now --reason TEXT`;

export function describeSwitchOff(cache: Cache, view: ChangeView, cluster: string, now: number): SwitchEffect {
  const { id, change, deliveries } = view;
  const dependents = cache.dependencyGraph().dependents(id);
  const held = whySwitchWaits(cache, cluster);
  const returning = returnWarning(view.deliveryContext(cluster, now), now);
  const sentences = [
    `${id} is withdrawn from this cluster ${held ? 'as soon as Sluice can write to it' : 'at once'}.`,
    ...(change ? describeLeftRunning(change.spec, deliveries.get(cluster)?.status?.checkpoint) : []),
    ...(dependents.length > 0
      ? [
          `The changes that depend on ${id} stay installed, but get no updates on this cluster: ${dependents.join(', ')}.`,
        ]
      : []),
  ];
  return {
    message: sentences.join(' '),
    warnings: [held ?? [], returning?.warning ?? []].flat(),
    hint: returning && restoreHint(view, cluster),
    returnsAt: returning?.until,
  };
}

function describeReturn(
  view: ChangeView,
  context: DeliveryContext,
  { atOnce, isHeld, now }: { atOnce: boolean; isHeld: boolean; now: number },
): SwitchEffect {
  const move = returnMoveOf(context, atOnce, now);
  const { stage, scopeState } = context.placement;
  if (!move)
    return {
      message: `${view.id} is installed once a revision that can go to this cluster reaches stage ${stage.name}.`,
    };
  const { revision } = move.target;
  const summary = scopeState.history.rollout(revision)?.spec.summary;
  const title = summary ? `revision ${revision} (${summary})` : 'what the cluster had before Sluice';
  const usualHold = returnMoveOf(context, false, now)?.hold;
  const later = `${view.id} returns later, with ${title}.`;
  if (!move.hold) {
    if (isHeld) return { message: later };
    const overridden = usualHold?.reason === 'InExclusion' ? ' during an exclusion' : ' outside a maintenance window';
    return { message: `${view.id} returns now${isCalendarHold(usualHold) ? overridden : ''}, with ${title}.` };
  }
  const wouldHelp =
    !atOnce && context.facts.wanted && returnMoveOf(context, true, now)?.hold?.reason !== move.hold.reason;
  return {
    message: later,
    warnings: [`The addon is not installed at once. ${describeHold(move.hold)}`],
    hint: wouldHelp ? restoreHint(view, context.cluster.member.name) : undefined,
    returnsAt: isCalendarHold(move.hold) ? move.hold.until : undefined,
  };
}

export function describeSwitchOn(
  cache: Cache,
  view: ChangeView,
  { cluster, atOnce, now }: { cluster: string; atOnce: boolean; now: number },
): SwitchEffect {
  const context = view.deliveryContext(cluster, now);
  if (!view.change) return { message: `${view.id} does not exist, so nothing is installed.` };
  if (!context) return { message: `${view.id} has no stage for this cluster, so nothing is installed.` };
  if (!selects(view.change.spec.clusterSelector, context.cluster.member))
    return { message: "The addon's clusterSelector does not match this cluster, so nothing is installed." };
  const { facts } = context;
  if (isInstalled(facts) && facts.wanted?.intent !== 'Withdraw')
    return { message: `${view.id} has not been withdrawn from this cluster, and stays.` };
  const held = whySwitchWaits(cache, cluster);
  const effect = describeReturn(view, context, { atOnce: atOnce || facts.returnsNow === true, isHeld: !!held, now });
  return { ...effect, warnings: [held ?? [], effect.warnings ?? []].flat() };
}
