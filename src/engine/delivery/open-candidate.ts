import { because, type Reason } from '../../model/reporting/reason.ts';
import { promotionLimit } from '../rollout/holds.ts';
import { whyStopped } from '../rollout/waits.ts';
import { isPermitted, type StageOffer } from '../state/rollout-history.ts';
import type { Placement } from '../state/scope-state.ts';
import { isOverBudget } from '../state/tally.ts';

/** Returns the stage's candidate if the stage admits clusters to it, with whatever delays the next admission. */
export function openCandidate({ scopeState, stage }: Placement): { offer: StageOffer; hold?: Reason } | undefined {
  const offer = scopeState.history.candidate(stage);
  const rollout = scopeState.history.current;
  const step = scopeState.steps.find((each) => each.stage === stage && each.phaseIndex === offer?.pass);
  if (!offer || !rollout || !step || whyStopped(scopeState, rollout)) return undefined;
  if (!isPermitted(rollout, stage)) return { offer, hold: promotionLimit(stage) };
  const tally = scopeState.tally(rollout, step);
  // The failure is stored before the halt is. No cluster may slip in between the two.
  if (isOverBudget(tally)) return undefined;
  if (tally.of('unhealthy', 'drifted', 'gated', 'unobserved').size === 0) return { offer };
  return {
    offer,
    hold: because(
      'PeersNotHealthy',
      `Waiting for the updated clusters of stage ${stage.name} to be healthy, free of drift and passing their gates.`,
    ),
  };
}
