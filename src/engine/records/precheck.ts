import { because } from '../../model/reporting/reason.ts';
import type { DeliveryStatus, Vetting } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { earliest } from '../../model/values/duration.ts';
import type { DeliveryContext } from '../cache/change-view.ts';
import type { Precheck } from '../delivery/directive.ts';
import type { Decision } from '../kind/decision.ts';
import { holdOnStart } from '../ordering/windows.ts';
import { releaseSlot, type StatusUpdate } from './status.ts';

/** Stores what the driver found of a cluster that has yet to begin, and announces the cluster when that is due. */
export function recordPrecheck(
  context: DeliveryContext,
  directive: Precheck,
  decision: Decision,
  now: number,
): StatusUpdate {
  const { status } = context;
  const { revision } = directive.target;
  const before = status.vetting?.revision === revision ? status.vetting : undefined;
  const isFit = decision.outcome === 'done';
  const announced =
    directive.announce && (before?.announced ?? (isFit ? announce(context, directive, now) : undefined));
  const clearsAt = announced ? Date.parse(announced.clears) : Infinity;
  const vetting: Vetting = {
    revision,
    state: isFit ? stateOfFit(announced, now) : 'Unfit',
    why: isFit ? decision.remark : decision.why,
    announced,
  };
  const { work: idle } = releaseSlot(status);
  // Nobody watches the health of what it had before.
  const work: DeliveryStatus['work'] = idle && { ...idle, health: 'Unknown' };
  const wakeAt = earliest(decision.wakeAt, clearsAt > now ? clearsAt : undefined);
  return { status: { ...status, work, vetting }, wakeAt };
}

function stateOfFit(announced: Vetting['announced'], now: number): Vetting['state'] {
  if (!announced) return 'Fit';
  return Date.parse(announced.clears) > now ? 'Announced' : 'Cleared';
}

function announce({ placement: { scopeState }, facts }: DeliveryContext, { announce, target }: Precheck, now: number) {
  const clears = now + (announce?.ms ?? 0);
  const soonest = Math.max(clears, announce?.start ?? 0);
  const closed = holdOnStart({ scopeState, facts, target }, soonest);
  const start = closed?.until ?? toTimestamp(soonest);
  const window = facts.policy === undefined ? '' : `, in a window of ${facts.policy}`;
  const why = because('Announced', `Work on it starts at ${start} or later${window}.`, Date.parse(start));
  return { clears: toTimestamp(clears), why };
}
