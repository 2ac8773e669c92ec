import pLimit from 'p-limit';
import type { RenderedObject } from '../../../helm/manifest.ts';
import { locateObject, observeObject, readObject } from '../../../helm/objects/read.ts';
import { digestAnnotation, ownerMarksOf, sourceAnnotation } from '../../../helm/objects/spec/marks.ts';
import { onCluster, ownersOfData } from '../../../helm/release/compare/data-loss.ts';
import { diffObjects } from '../../../helm/release/compare/diff.ts';
import { driftWarnings, refusalFindings } from '../../../helm/release/compare/findings.ts';
import { manifestFindings } from '../../../helm/release/data-loss/action-findings.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { digestOf } from '../../../model/values/digest.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { desiredObjects } from '../decide/desired.ts';
import { fateOfObject, rightsTo, staleOf, titlesOf } from '../decide/manifests.ts';
import { objectClaim } from '../spec/claims.ts';
import { type Manifest, type ObjectName, objectNameOf } from '../spec/manifest-source.ts';
import type { AddonCase, AddonTools, DesiredObject, ObservedObject } from '../spec/types.ts';
import { expectationOf, sortOut, subjectsOf } from './observer.ts';

/** How an addon's manifests would change on one cluster. */
export interface ManifestChange {
  readonly summary: string;
  readonly creates: boolean;
  /** Equal for clusters that would change alike, apart from their names. */
  readonly likeness: string;
  diff(): Promise<string>;
}

const byClaim = (objects: readonly DesiredObject[]) =>
  new Map(objects.map((each) => [objectClaim(objectNameOf(each.manifest)), each]));

/** Without `reach`, the cluster is taken to have what Sluice last gave it. */
export async function compareManifests(
  subject: AddonCase,
  reach: (AddonTools & KubeSession) | undefined,
): Promise<{ change?: ManifestChange; findings: Finding[] }> {
  const desired = desiredObjects(subject.wanted, subject);
  const applied = byClaim(desiredObjects(subject.applied, subject));
  const observe = async (object: ObjectName, index: number): Promise<ObservedObject> => {
    if (reach) return observeObject(object, desired[index] && expectationOf(desired[index], subject), reach);
    const had = applied.get(objectClaim(object))?.manifest;
    return { object, found: had && { uid: '', isTerminating: false, marks: ownerMarksOf(had), edits: [] } };
  };
  const { wanted, unwanted } = await sortOut(
    desired,
    await pLimit(8).map(subjectsOf(desired, subject.checkpoint), observe),
    reach,
  );
  const { own } = rightsTo(subject, wanted);
  // What is missing from a cluster that has the revision has drifted, and is no change.
  const stale = staleOf(subject, own).filter(({ found }) => !subject.finished || found?.marks.digest);
  const findings = [
    ...refusalFindings(subject, (stake) => rightsTo(stake, wanted, Infinity).refusal),
    ...(reach ? onCluster(subject, await manifestFindings(subject, stale, reach)) : []),
    ...driftWarnings(
      subject,
      own.filter((each) => !stale.includes(each)),
    ),
  ];
  const dropped = unwanted.filter(({ found }) => found);
  const deletable = dropped.filter((each) => fateOfObject(subject, each, subject.wanted === undefined) === 'Delete');
  const owners =
    reach &&
    (await ownersOfData(
      subject,
      deletable.map(({ object }) => object),
      reach,
    ));
  const doomed = deletable.filter(({ object }) => !owners?.has(object));
  const groups = Object.entries({
    create: stale.filter(({ found }) => !found),
    adopt: stale.filter(({ found }) => found && !found.marks.addon),
    update: stale.filter(({ found }) => found?.marks.addon),
    DELETE: doomed,
    leave: dropped.filter((each) => !doomed.includes(each)),
  }).filter(([, objects]) => objects.length > 0);
  if (groups.length === 0) return { findings };

  const summary = `Manifests: ${groups.map(([verb, objects]) => `${verb} ${titlesOf(objects)}`).join('; ')}`;
  const after = stale.map(({ desired }) => shown(desired.manifest));
  const earlier = (object: ObjectName) => applied.get(objectClaim(object))?.manifest;
  const replaced = [
    ...stale.filter(({ found }) => found).map(({ desired }) => desired.manifest),
    ...doomed.flatMap(({ object }) => earlier(object) ?? []),
  ];
  const diff = async (): Promise<string> => {
    const before = replaced.map(
      async (manifest) => earlier(objectNameOf(manifest)) ?? (reach ? asLive(manifest, reach) : manifest),
    );
    return diffObjects((await Promise.all(before)).map(shown), after, { texts: [], places: new Set() });
  };
  const likeness = JSON.stringify([summary, after, replaced.map((each) => shown(earlier(objectNameOf(each)) ?? each))]);
  const creates = groups.every(([verb]) => verb === 'create');
  return {
    findings,
    change: { summary, creates, likeness: digestOf(likeness.replaceAll(subject.cluster.name, '\0')), diff },
  };
}

function shown(manifest: Manifest): RenderedObject {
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

/** An object that is about to be adopted, in the fields that the manifest declares. */
async function asLive(manifest: Manifest, reach: KubeSession): Promise<Manifest> {
  const within = (declared: unknown, live: unknown): unknown => {
    if (Array.isArray(declared) && Array.isArray(live)) return live.map((item, index) => within(declared[index], item));
    if (!isMapping(declared) || !isMapping(live)) return live;
    return Object.fromEntries(Object.keys(declared).map((key) => [key, within(declared[key], live[key])]));
  };
  const live = await readObject(await locateObject(objectNameOf(manifest), reach), reach);
  return live ? (within(manifest, live) as Manifest) : manifest;
}
