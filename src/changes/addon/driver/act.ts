import { hasTtl, locateObject, readObject } from '../../../helm/objects/read.ts';
import { addonLabel, adoptedAnnotation, manifestManager, noReleaseMarks } from '../../../helm/objects/spec/marks.ts';
import { applyObject, deleteObject, transferObject } from '../../../helm/objects/write.ts';
import { successorsOf } from '../../../helm/release/act/successors.ts';
import { migrateFor } from '../../../helm/release/data-loss/crds.ts';
import { addonName } from '../../../helm/release/decide/ownership.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { CascadeGuard, whatStays } from '../../../kube/deletion/cascade.ts';
import { desiredObjects } from '../decide/desired.ts';
import { objectClaim, refersTo } from '../spec/claims.ts';
import { type Manifest, objectNameOf } from '../spec/manifest-source.ts';
import type {
  ActionTools,
  AddonRequest,
  AppliedObject,
  ManifestAction,
  ObservedManifests,
  ObservedObject,
} from '../spec/types.ts';
import { expectationOf } from './observer.ts';

/** Gives what is to be remembered as applied from now on. */
export function actOnManifests(
  request: AddonRequest,
  action: ManifestAction,
  tools: ActionTools,
): Promise<AppliedObject[]> {
  return action.verb === 'apply' ? apply(request, action.objects, tools) : prune(request, action.objects, tools);
}

/** What the revision being left declared. A cluster may have been relabelled so that it no longer renders. */
function previousObjects(request: AddonRequest): Map<string, Manifest> {
  try {
    return new Map(
      desiredObjects(request.leaving ?? request.applied, request).map(({ manifest }) => [
        objectClaim(objectNameOf(manifest)),
        manifest,
      ]),
    );
  } catch {
    return new Map();
  }
}

async function apply(
  request: AddonRequest,
  objects: ObservedManifests['wanted'],
  reach: KubeSession,
): Promise<AppliedObject[]> {
  const previous = previousObjects(request);
  const ran = new Map<string, string>();
  for (const each of objects) {
    const { manifest, digest } = each.desired;
    const claim = objectClaim(objectNameOf(manifest));
    await migrateFor([manifest], reach);
    await applyObject(
      await adopted(request, each, previous.has(claim), reach),
      expectationOf(each.desired, request),
      previous.get(claim),
      reach,
    );
    if (hasTtl(manifest)) ran.set(claim, digest);
  }
  return (request.checkpoint?.objects ?? []).map((each) => ({ ...each, ran: ran.get(objectClaim(each)) ?? each.ran }));
}

/** An object that the addon had before, and that has lost its label, was replaced by hand and is not adopted. */
async function adopted(
  { change }: AddonRequest,
  seen: ObservedObject,
  wasOwn: boolean,
  reach: KubeSession,
): Promise<ObservedObject> {
  const { found } = seen;
  if (!found || found.marks.addon !== undefined || wasOwn) return seen;
  const addon = addonName(change);
  const tags = {
    labels: { [addonLabel]: addon },
    annotations: { ...noReleaseMarks.annotations, [adoptedAnnotation]: 'true' },
  };
  await transferObject(seen, tags, manifestManager, reach);
  return { ...seen, found: { ...found, marks: { ...found.marks, addon } } };
}

async function prepareToDelete(seen: ObservedObject, cascades: CascadeGuard | undefined, tools: ActionTools) {
  const live = cascades && (await readObject(await locateObject(seen.object, tools), tools));
  if (!cascades || !live || live.metadata.uid !== seen.found?.uid) return 'Cascade';
  const deletion = await cascades.prepare(live);
  if (deletion !== 'Cascade') tools.onKept(whatStays(live, deletion));
  return deletion;
}

async function prune(
  request: AddonRequest,
  objects: readonly ObservedObject[],
  tools: ActionTools,
): Promise<AppliedObject[]> {
  const hasSuccessor = successorsOf(request, tools);
  const spared: ObservedObject[] = [];
  const cascades = request.spec.deleteData ? undefined : new CascadeGuard(tools.kube.client, tools.signal);
  for (const each of objects) {
    const deletion = (await hasSuccessor(each.object)) ? 'Keep' : await prepareToDelete(each, cascades, tools);
    if (deletion === 'Keep') spared.push(each);
    else await deleteObject(each, deletion === 'Orphan' ? 'Orphan' : 'Background', tools);
  }
  return (request.checkpoint?.objects ?? []).filter((each) => !spared.some(({ object }) => refersTo(each, object)));
}
