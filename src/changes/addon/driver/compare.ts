import pLimit from 'p-limit';
import { observeObject } from '../../../helm/objects/read.ts';
import { type ObjectName, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { ownerMarksOf } from '../../../helm/objects/spec/marks.ts';
import { listObjects, objectClaim } from '../../../helm/objects/spec/names.ts';
import type { DesiredObject, ObservedObject } from '../../../helm/objects/spec/observed.ts';
import { ownersOfData, withCluster } from '../../../helm/release/compare/check/data-loss.ts';
import { driftWarnings, refusalFindings, takenBackFindings } from '../../../helm/release/compare/check/findings.ts';
import type { ObjectsChange, ReleaseComparison } from '../../../helm/release/compare/request.ts';
import { manifestFindings } from '../../../helm/release/data-loss/action-findings.ts';
import type { ClusterServices } from '../../../helm/release/services.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { desiredObjects } from '../decide/desired.ts';
import { staleObjects } from '../decide/manifests.ts';
import { isPruned, ownershipOfManifests } from '../decide/ownership.ts';
import { addonOwnerOf } from '../decide/release-request.ts';
import type { AddonComparisonRequest, AddonOwner } from '../spec/types.ts';
import { type ManifestChange, manifestsDetail, manifestsGroupKey } from './manifest-diff.ts';
import { expectedManifestOf, objectsToObserve, splitByWanted } from './observer.ts';

/** Describes one cluster of a plan to the release reconciler, which calls back to have the manifests compared. */
export function addonComparisonOf(request: AddonComparisonRequest): ReleaseComparison {
  const { wanted, applied, secrets, finished } = request;
  const owner = addonOwnerOf(request, { wanted, isWithdrawal: wanted === undefined });
  return {
    ...owner,
    secrets,
    finished,
    kubeVersion: request.kubeVersion,
    wanted: wanted?.releases ?? [],
    applied: applied?.releases ?? [],
    compareObjects: (services) => compareManifests(owner, request, services),
  };
}

const byClaim = (objects: readonly DesiredObject[]) =>
  new Map(objects.map((each) => [objectClaim(objectNameOf(each.manifest)), each]));

/** If `session` is undefined, the cluster is taken to have what Sluice last gave it. */
async function compareManifests(
  owner: AddonOwner,
  request: AddonComparisonRequest,
  session: ClusterServices | undefined,
): Promise<{ change?: ObjectsChange; findings: Finding[] }> {
  const desired = desiredObjects(request.wanted, owner);
  const applied = byClaim(desiredObjects(request.applied, owner));
  const observe = async (object: ObjectName, index: number): Promise<ObservedObject> => {
    if (session) return observeObject(object, desired[index] && expectedManifestOf(desired[index], owner), session);
    const had = applied.get(objectClaim(object))?.manifest;
    return { object, found: had && { uid: '', isTerminating: false, marks: ownerMarksOf(had), edits: [] } };
  };
  // Two past revisions are compared without a checkpoint.
  const inventory = owner.checkpoint ?? {
    objects: [...applied.values()].map(({ manifest }) => objectNameOf(manifest)),
  };
  const { wanted, unwanted } = await splitByWanted(
    desired,
    await pLimit(8).map(objectsToObserve(desired, inventory), observe),
    session,
  );
  const { own } = ownershipOfManifests(owner, wanted);
  // What is missing from a cluster that has the revision has drifted, and is no change.
  const stale = staleObjects(owner, own).filter(({ found }) => !request.finished || found?.marks.digest);
  const findings = [
    ...refusalFindings(owner, (each) => ownershipOfManifests(each, wanted, Infinity).refusal),
    ...takenBackFindings(
      owner,
      session ? own.filter(({ found }) => found?.marks.appliedBy) : [],
      stale.length > 0 ? 'Blocker' : 'Warning',
    ),
    ...(session ? withCluster(owner, await manifestFindings(owner, stale, session)) : []),
    ...driftWarnings(
      owner,
      own.filter((each) => !stale.includes(each)),
    ),
  ];
  const dropped = unwanted.filter(({ found }) => found);
  const deletable = dropped.filter((each) => isPruned(owner, each, request.wanted === undefined));
  const owners =
    session &&
    (await ownersOfData(
      owner,
      deletable.map(({ object }) => object),
      session,
    ));
  const toPrune = deletable.filter(({ object }) => !owners?.has(object));
  const groups = Object.entries({
    create: stale.filter(({ found }) => !found),
    adopt: stale.filter(({ found }) => found && !found.marks.appliedBy),
    update: stale.filter(({ found }) => found?.marks.appliedBy),
    DELETE: toPrune,
    leave: dropped.filter((each) => !toPrune.includes(each)),
  }).filter(([, objects]) => objects.length > 0);
  if (groups.length === 0) return { findings };

  const summary = `Manifests: ${groups.map(([verb, objects]) => `${verb} ${listObjects(objects)}`).join('; ')}`;
  const earlier = (object: ObjectName) => applied.get(objectClaim(object))?.manifest;
  const changes: ManifestChange[] = [
    ...stale.map(({ object, found, desired: { manifest } }): ManifestChange => {
      const action = !found ? 'Create' : found.marks.appliedBy ? 'Update' : 'TakeOver';
      return {
        object,
        action,
        before: action === 'Update' ? earlier(objectNameOf(manifest)) : undefined,
        after: manifest,
      };
    }),
    ...dropped.map((each): ManifestChange => {
      return { object: each.object, action: toPrune.includes(each) ? 'Delete' : 'Leave', before: earlier(each.object) };
    }),
  ];
  const groupKey = await manifestsGroupKey(owner, changes, session);
  const creates = groups.every(([verb]) => verb === 'create');
  return { findings, change: { summary, creates, groupKey, detail: () => manifestsDetail(owner, changes, session) } };
}
