// Applies and prunes an addon's manifests.

import { locateObject, readObject } from '../../../helm/objects/read.ts';
import { secretTextsIn } from '../../../helm/objects/spec/declared.ts';
import { type Manifest, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import {
  adoptedAnnotation,
  appliedByLabel,
  appliedByValueOf,
  manifestManager,
  noReleaseMarks,
} from '../../../helm/objects/spec/marks.ts';
import { objectClaim, refersTo } from '../../../helm/objects/spec/names.ts';
import type { ObservedObject, WantedObject } from '../../../helm/objects/spec/observed.ts';
import { applyObject, deleteObject, transferObject } from '../../../helm/objects/write.ts';
import type { ActionAttempt } from '../../../helm/release/act/attempt.ts';
import { successorTestOf } from '../../../helm/release/act/successors.ts';
import { migrateCrdObjects } from '../../../helm/release/data-loss/crds.ts';
import type { ActionServices } from '../../../helm/release/services.ts';
import type { ObjectAction } from '../../../helm/release/spec/actions.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { CascadeGuard, whatStays } from '../../../kube/deletion/cascade.ts';
import { hasTtl } from '../../../model/kubernetes/objects.ts';
import { desiredObjects } from '../decide/desired.ts';
import { claimOfWanted } from '../decide/ownership.ts';
import type { AddonCheckpoint, AddonContent, AddonOwner, AddonReleaseRequest, AppliedObject } from '../spec/types.ts';
import { expectedManifestOf } from './observer.ts';

/** `replaced` is the content that the cluster is leaving. */
export function manifestAttemptOf(
  request: AddonReleaseRequest,
  action: ObjectAction,
  replaced: AddonContent | undefined,
): ActionAttempt<AddonCheckpoint> {
  return {
    request,
    action,
    secrets: action.verb === 'apply' ? action.objects.flatMap(({ desired }) => secretTextsIn(desired.manifest)) : [],
    run: async (services) => ({
      objects:
        action.verb === 'apply'
          ? await apply(request, { objects: action.objects, previous: manifestsByClaim(replaced, request) }, services)
          : await prune(request, action.objects, services),
    }),
  };
}

/** Returns no manifests if the cluster has been relabelled so that the content no longer renders. */
function manifestsByClaim(content: AddonContent | undefined, owner: AddonOwner): Map<string, Manifest> {
  try {
    return new Map(
      desiredObjects(content, owner).map(({ manifest }) => [objectClaim(objectNameOf(manifest)), manifest]),
    );
  } catch {
    return new Map();
  }
}

/** Returns the new inventory. */
async function apply(
  owner: AddonOwner,
  { objects, previous }: { objects: readonly WantedObject[]; previous: ReadonlyMap<string, Manifest> },
  session: KubeSession,
): Promise<AppliedObject[]> {
  const ran = new Map<string, string>();
  for (const each of objects) {
    const { manifest, digest } = each.desired;
    const claim = claimOfWanted(each);
    await migrateCrdObjects([manifest], session);
    // An object that the addon had before, and that has lost its label, was replaced by hand and is not adopted.
    const observed = previous.has(claim) ? each : await adoptIfUnlabelled(owner, each, session);
    await applyObject(observed, expectedManifestOf(each.desired, owner), previous.get(claim), session);
    if (hasTtl(manifest)) ran.set(claim, digest);
  }
  return (owner.checkpoint?.objects ?? []).map((each) => ({ ...each, ran: ran.get(objectClaim(each)) ?? each.ran }));
}

async function adoptIfUnlabelled(
  { change }: AddonOwner,
  observed: ObservedObject,
  session: KubeSession,
): Promise<ObservedObject> {
  const { found } = observed;
  if (!found || found.marks.appliedBy !== undefined) return observed;
  const appliedBy = appliedByValueOf(change);
  const marks = {
    labels: { [appliedByLabel]: appliedBy },
    annotations: { ...noReleaseMarks.annotations, [adoptedAnnotation]: 'true' },
  };
  await transferObject(observed, marks, manifestManager, session);
  return { ...observed, found: { ...found, marks: { ...found.marks, appliedBy } } };
}

/** Returns how the object can be deleted without taking data with it. */
async function prepareToDelete(observed: ObservedObject, cascades: CascadeGuard | undefined, services: ActionServices) {
  const live = cascades && (await readObject(await locateObject(observed.object, services), services));
  if (!cascades || !live || live.metadata.uid !== observed.found?.uid) return 'Cascade';
  const deletion = await cascades.prepare(live);
  if (deletion !== 'Cascade') services.onKept(whatStays(live, deletion));
  return deletion;
}

/** Returns the new inventory, without the objects that stay in the cluster. */
async function prune(
  request: AddonReleaseRequest,
  objects: readonly ObservedObject[],
  services: ActionServices,
): Promise<AppliedObject[]> {
  const hasSuccessor = successorTestOf(request, services);
  const spared: ObservedObject[] = [];
  const cascades = request.settings.deleteData ? undefined : new CascadeGuard(services.kube.client, services.signal);
  for (const each of objects) {
    const deletion = (await hasSuccessor(each.object)) ? 'Keep' : await prepareToDelete(each, cascades, services);
    if (deletion === 'Keep') spared.push(each);
    else await deleteObject(each, deletion === 'Orphan' ? 'Orphan' : 'Background', services);
  }
  return (request.checkpoint?.objects ?? []).filter((each) => !spared.some(({ object }) => refersTo(each, object)));
}
