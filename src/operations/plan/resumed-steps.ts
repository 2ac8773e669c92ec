import { z } from 'zod';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { nextMove } from '../../engine/delivery/admission.ts';
import { contextForRollout, type DeliveryContext } from '../../engine/delivery/context.ts';
import { isInFlight } from '../../engine/state/delivery-facts.ts';
import { optionalReason } from '../../model/reporting/reason.ts';

export const resumedStep = z.object({
  change: z.string(),
  intent: z.enum(['Deliver', 'Withdraw', 'Restore']),
  from: z.int().optional(),
  to: z.int(),
  summary: z.string().optional(),
  ...optionalReason,
});
export type ResumedStep = z.infer<typeof resumedStep>;

/** Returns the next step of the change's revisions on the cluster, and the next step of each of its edits. */
export function stepsOf(view: ChangeView, cluster: string, now: number): { own?: ResumedStep; edits: ResumedStep[] } {
  const whole = view.deliveryContext(cluster, now);
  if (!whole) return { edits: [] };
  const edits = whole.placement.scopeState.edits.flatMap(
    (scopeState) => stepOf(contextForRollout(scopeState, whole, now), now) ?? [],
  );
  return { own: stepOf(whole, now), edits };
}

function stepOf({ placement, facts, status, directive }: DeliveryContext, now: number): ResumedStep | undefined {
  if (directive.do === 'forget' || directive.do === 'preview') return undefined;
  const { change, history, edit } = placement.scopeState;
  const move = nextMove(placement, facts, now);
  const target = move?.target ?? (isInFlight(facts) ? facts.wanted : undefined);
  if (!target) return undefined;
  const summary = target.intent === 'Withdraw' ? undefined : (edit ?? history.rollout(target.revision))?.spec.summary;
  const { intent, revision } = target;
  const isUndoingEdit = edit !== undefined && intent === 'Restore';
  const [from, to] = isUndoingEdit ? [edit.spec.revision, status.applied ?? revision] : [status.applied, revision];
  return { change, intent, from, to, summary, ...move?.hold };
}

export function describeStep({ change, intent, from, to, summary }: ResumedStep): string {
  const destination = to === 0 ? 'what it had before Sluice' : `revision ${to} (${summary})`;
  const origin = from === undefined || from === to ? '' : ` from revision ${from}`;
  const move = {
    Deliver: `goes${origin} to ${destination}`,
    Restore: `goes back to ${destination}`,
    Withdraw: 'is withdrawn',
  };
  return `${change} ${move[intent]}.`;
}
