import pLimit from 'p-limit';
import type { RenderedObject } from '../../../helm/manifest.ts';
import { locateObject, observeObject, readObject } from '../../../helm/objects/read.ts';
import { type Manifest, type ObjectName, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { digestAnnotation, ownerMarksOf, sourceAnnotation } from '../../../helm/objects/spec/marks.ts';
import { listObjects, objectClaim } from '../../../helm/objects/spec/names.ts';
import type { DesiredObject, ObservedObject } from '../../../helm/objects/spec/observed.ts';
import { ownersOfData, withCluster } from '../../../helm/release/compare/data-loss.ts';
import { diffObjects } from '../../../helm/release/compare/diff.ts';
import { driftWarnings, refusalFindings } from '../../../helm/release/compare/findings.ts';
import type { ObjectsChange, ReleaseComparison } from '../../../helm/release/compare/request.ts';
import { manifestFindings } from '../../../helm/release/data-loss/action-findings.ts';
import type { ClusterServices } from '../../../helm/release/services.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { digestOf } from '../../../model/values/digest.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { desiredObjects } from '../decide/desired.ts';
import { staleObjects } from '../decide/manifests.ts';
import { isPruned, ownershipOfManifests } from '../decide/ownership.ts';
import { addonOwnerOf } from '../decide/release-request.ts';
import type { AddonComparisonRequest, AddonOwner } from '../spec/types.ts';
import { expectedManifestOf, objectsToObserve, splitByWanted } from './observer.ts';

/** Describes one cluster of a plan to the release reconciler, which calls back to have the manifests compared. */
export function addonComparisonOf(request: AddonComparisonRequest): ReleaseComparison {
  const { wanted, applied, secrets, finished } = request;
  const owner = addonOwnerOf(request, { wanted, isWithdrawal: wanted === undefined });
  return {
    ...owner,
    secrets,
    finished,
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
  const { wanted, unwanted } = await splitByWanted(
    desired,
    await pLimit(8).map(objectsToObserve(desired, owner.checkpoint), observe),
    session,
  );
  const { own } = ownershipOfManifests(owner, wanted);
  // What is missing from a cluster that has the revision has drifted, and is no change.
  const stale = staleObjects(owner, own).filter(({ found }) => !request.finished || found?.marks.digest);
  const findings = [
    ...refusalFindings(owner, (each) => ownershipOfManifests(each, wanted, Infinity).refusal),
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
  const after = stale.map(({ desired }) => forDisplay(desired.manifest));
  const earlier = (object: ObjectName) => applied.get(objectClaim(object))?.manifest;
  const replaced = [
    ...stale.filter(({ found }) => found).map(({ desired }) => desired.manifest),
    ...toPrune.flatMap(({ object }) => earlier(object) ?? []),
  ];
  const diff = async (): Promise<string> => {
    const before = replaced.map(
      async (manifest) => earlier(objectNameOf(manifest)) ?? (session ? liveFieldsOf(manifest, session) : manifest),
    );
    return diffObjects((await Promise.all(before)).map(forDisplay), after, { texts: [], places: new Set() });
  };
  const groupKey = JSON.stringify([
    summary,
    after,
    replaced.map((each) => forDisplay(earlier(objectNameOf(each)) ?? each)),
  ]);
  const creates = groups.every(([verb]) => verb === 'create');
  return {
    findings,
    change: { summary, creates, groupKey: digestOf(groupKey.replaceAll(owner.cluster.name, '\0')), diff },
  };
}

function forDisplay(manifest: Manifest): RenderedObject {
  const { apiVersion, kind, metadata } = manifest;
  const source = metadata.annotations?.[sourceAnnotation];
  if (source) {
    const annotations = { [sourceAnnotation]: source };
    return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace, annotations } };
  }
  const { [digestAnnotation]: _, ...rest } = manifest.metadata.annotations ?? {};
  const annotations = Object.keys(rest).length > 0 ? rest : undefined;
  return JSON.parse(JSON.stringify({ ...manifest, metadata: { ...manifest.metadata, annotations } }));
}

/** Returns the live values of the fields that a manifest declares, for an object that is about to be adopted. */
async function liveFieldsOf(manifest: Manifest, session: KubeSession): Promise<Manifest> {
  const within = (declared: unknown, live: unknown): unknown => {
    if (Array.isArray(declared) && Array.isArray(live)) return live.map((item, index) => within(declared[index], item));
    if (!isMapping(declared) || !isMapping(live)) return live;
    return Object.fromEntries(Object.keys(declared).map((key) => [key, within(declared[key], live[key])]));
  };
  const live = await readObject(await locateObject(objectNameOf(manifest), session), session);
  return live ? (within(manifest, live) as Manifest) : manifest;
}
