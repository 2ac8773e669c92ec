// The steps that apply and prune an addon's manifests.

import { describeDrift, driftsOf } from '../../../helm/objects/decide/drift.ts';
import { objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { listObjects, objectTitleOf } from '../../../helm/objects/spec/names.ts';
import type { ObservedObject, WantedObject } from '../../../helm/objects/spec/observed.ts';
import type { ObjectSteps } from '../../../helm/release/decide/decide.ts';
import { objectsToRepair, stateWithoutRepair } from '../../../helm/release/decide/drift.ts';
import { displayedHealthOf } from '../../../helm/release/decide/evidence.ts';
import { markReruns } from '../../../helm/release/decide/job-runs.ts';
import type { ObservedState, ReleaseGoal } from '../../../helm/release/decide/state.ts';
import type { StepAction } from '../../../helm/release/spec/actions.ts';
import { isRollback } from '../../../helm/release/spec/request.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import type { Unit } from '../../../model/resources/delivery.ts';
import type { AddonOwner, AddonReleaseRequest, AppliedObject, ObservedManifests } from '../spec/types.ts';
import { isCrd, isPrerequisite } from './order.ts';
import { claimOfWanted, hasAddonLabel, inventoryOf, isPruned, ownershipOfManifests } from './ownership.ts';

/** Returns the objects that were not applied as they are now desired. A Job that has run and been removed by its TTL is not stale. */
export function staleObjects(owner: AddonOwner, objects: readonly WantedObject[]): WantedObject[] {
  const inventory = inventoryOf(owner);
  return objects.filter((each) => {
    const { found, desired } = each;
    return found
      ? !hasAddonLabel(owner, each) || found.marks.digest !== desired.digest
      : inventory.get(claimOfWanted(each))?.ran !== desired.digest;
  });
}

interface ManifestPlan {
  readonly steps: ObjectSteps;
  /** Returns the inventory that must be stored before `action` is taken. */
  inventoryAfter(action: StepAction | undefined): AppliedObject[];
}

/** Prerequisites, such as CRDs and namespaces, are applied before the releases and pruned after them. */
export function planManifests(
  request: AddonReleaseRequest,
  manifests: ObservedManifests,
  goal: ReleaseGoal,
): ManifestPlan {
  const { unwanted, health } = manifests;
  const wanted = markReruns(request, goal, manifests.wanted);
  const { own: allOwn, refusal, laterRefusal } = ownershipOfManifests(request, wanted);
  // An older CRD could drop fields or versions that stored objects use, so a rollback leaves CRDs as they are.
  const own = allOwn.filter(({ object, found }) => !(isRollback(request) && found && isCrd(object)));
  const toApply = objectsToApply(request, own, goal);
  const toPrune = unwanted.filter(
    (each) => each.found && isPruned(request, each, request.target.intent === 'Withdraw'),
  );
  const isEarly = ({ object }: ObservedObject): boolean => isPrerequisite(object);
  const isLate = (each: ObservedObject): boolean => !isEarly(each);
  const leftRunning = unwanted.filter((each) => hasAddonLabel(request, each) && !toPrune.includes(each));
  return {
    steps: {
      goal,
      title: 'The set of manifests',
      beforeReleases: [refusalState(refusal), applyState(toApply.filter(isEarly), goal)],
      afterReleases: [applyState(toApply.filter(isLate), goal), pruneState(toPrune.filter(isLate))],
      afterUninstalls: [
        refusalState(laterRefusal),
        pruneState(toPrune.filter(isEarly)),
        own.length > 0 ? stateWithoutRepair(request, own, health) : { state: 'Ignored' },
      ],
      health: health.objects ?? [],
      leftRunning: leftRunning.map(({ object }) => objectTitleOf(object)),
      units: wanted.length > 0 ? [unitOf(manifests)] : [],
    },
    inventoryAfter(action) {
      const inventory = inventoryOf(request);
      const intended = new Set(action?.verb === 'apply' ? action.objects : []);
      const kept = wanted.filter(
        (each) =>
          inventory.has(claimOfWanted(each)) || intended.has(each) || (!refusal && hasAddonLabel(request, each)),
      );
      return [
        ...kept.map((each) => ({ ...inventory.get(claimOfWanted(each)), ...objectNameOf(each.desired.manifest) })),
        ...toPrune.toReversed().map(({ object }) => object),
      ];
    },
  };
}

function objectsToApply(
  request: AddonReleaseRequest,
  own: readonly WantedObject[],
  { isSettled }: ReleaseGoal,
): WantedObject[] {
  const due = new Set([...(isSettled ? [] : staleObjects(request, own)), ...objectsToRepair(request, own)]);
  // An object that another addon has given up still has that addon's label.
  const isHandedOver = (each: WantedObject): boolean =>
    Boolean(each.found?.marks.appliedBy) && !hasAddonLabel(request, each);
  return own.filter((each) => (due.has(each) || isHandedOver(each)) && !each.found?.isTerminating);
}

const refusalState = (why: Reason | undefined): ObservedState =>
  why ? { state: 'Unmanaged', why } : { state: 'Ignored' };

function applyState(objects: readonly WantedObject[], { isSettled }: ReleaseGoal): ObservedState {
  if (objects.length === 0) return { state: 'Ignored' };
  return {
    state: 'OutOfSync',
    action: { verb: 'apply', objects },
    description: `${isSettled ? 'Repairing' : 'Applying'} ${listObjects(objects)}`,
    drift: isSettled ? describeDrift(objects) : undefined,
    drifts: isSettled ? driftsOf(objects) : undefined,
  };
}

/** Deletions are waited for, since a custom resource must be gone before the controller that finalizes it is uninstalled. */
function pruneState(toPrune: readonly ObservedObject[]): ObservedState {
  const objects = toPrune.filter(({ found }) => !found?.isTerminating);
  if (objects.length > 0)
    return { state: 'OutOfSync', action: { verb: 'prune', objects }, description: `Deleting ${listObjects(objects)}` };
  return toPrune.length > 0
    ? { state: 'Terminating', message: `Waiting for ${listObjects(toPrune)} to be gone.` }
    : { state: 'Ignored' };
}

function unitOf({ wanted, health }: ObservedManifests): Unit {
  const present = wanted.filter(({ found }) => found).length;
  return {
    name: 'manifests',
    state: present > 0 ? displayedHealthOf(health) : 'Absent',
    version: present > 0 ? counted(present, 'object') : undefined,
  };
}
