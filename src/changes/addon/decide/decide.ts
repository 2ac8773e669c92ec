import type { Decision } from '../../../engine/kind/decision.ts';
import { decideReleases, releaseGoalOf } from '../../../helm/release/decide/decide.ts';
import type { StepAction } from '../../../helm/release/spec/actions.ts';
import { releaseKey } from '../../../helm/spec/release-name.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import type { AddonCheckpoint, AddonObservation, AddonRequest } from '../spec/types.ts';
import { planManifests } from './manifests.ts';
import { addonReleaseRequestOf } from './release-request.ts';

export function decideAddon(
  delivery: AddonRequest,
  observation: AddonObservation,
  now: number,
): Decision<StepAction, AddonCheckpoint> {
  const decision = decideSteps(delivery, observation, now);
  return decision.outcome === 'done' && delivery.content ? { ...decision, digest: digestOf(observation) } : decision;
}

/** Identifies the releases and objects that the cluster is to have. */
function digestOf({ releases, manifests }: AddonObservation): string {
  const ofReleases = releases.flatMap((each) => (each.desired ? [[releaseKey(each), each.desired.digest]] : []));
  return digestOfJson([ofReleases, manifests?.wanted.length ? manifests.digest : undefined]).slice(-32);
}

/** Decides on an addon's releases, with the steps of its manifests placed around them. */
function decideSteps(
  delivery: AddonRequest,
  observation: AddonObservation,
  now: number,
): Decision<StepAction, AddonCheckpoint> {
  const { manifests, releaseClaimants = delivery.releaseClaimants } = observation;
  const request = addonReleaseRequestOf({ ...delivery, releaseClaimants });
  if (!manifests) return decideReleases(request, observation, now);
  const goal = releaseGoalOf(request, observation, manifests.wanted.length > 0 ? manifests.digest : undefined);
  const plan = planManifests(request, manifests, goal);
  const decision = decideReleases(request, observation, now, plan.steps);
  const inventory = plan.inventoryAfter(decision.outcome === 'act' ? decision.action : undefined);
  return { ...decision, checkpoint: { ...decision.checkpoint, objects: inventory.length > 0 ? inventory : undefined } };
}
