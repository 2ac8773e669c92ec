import { ApiError, hasStatus } from '../../kube/client/client.ts';
import type { KubeSession } from '../../kube/connections.ts';
import type { ServedKind } from '../../kube/discovery/discovery.ts';
import { hasTtl, isCustomGroup, type KubeObject, pathOf, writableContentOf } from '../../model/kubernetes/objects.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { sameJson } from '../../model/values/digest.ts';
import { parseManifest } from '../manifest.ts';
import { readHistory, readRecord } from '../storage/records.ts';
import { withAutoscaler } from './autoscalers.ts';
import { exclusionsFor } from './decide/exclusions.ts';
import { compareFields, type FieldComparison, type FieldEdit } from './decide/fields.ts';
import type { DriftExclusion } from './spec/drift-exclusion.ts';
import { type Manifest, type ObjectName, objectNameOf } from './spec/manifest.ts';
import { ownerMarksOf } from './spec/marks.ts';
import { refersTo } from './spec/names.ts';
import type { ObservedObject } from './spec/observed.ts';

/** What an object should be, and how that is written and compared. */
export interface ExpectedObject {
  readonly manifest: Manifest;
  readonly manager: string;
  readonly exclusions: readonly DriftExclusion[];
}

export interface LocatedObject {
  readonly object: ObjectName;
  /** The served version differs from the one that the object names if the cluster does not serve that one. */
  readonly served?: ServedKind;
}

export async function locateObject(declared: ObjectName, { kube, signal }: KubeSession): Promise<LocatedObject> {
  const { apiVersion, kind, namespace = 'default', name } = declared;
  const served = await kube.discovery.findAtAnyVersion(apiVersion, kind, signal);
  if (!served) return { object: declared };
  return { served, object: { apiVersion, kind, ...(served.namespaced && { namespace }), name } };
}

export async function readObject(
  { object, served }: LocatedObject,
  session: KubeSession,
): Promise<KubeObject | undefined> {
  const { kube, signal } = session;
  if (!served) return undefined;
  try {
    return await kube.client.call<KubeObject>('GET', pathOf(served, object), { signal });
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    // The server names an object that it lacks. Any other 404 means that the version is no longer served.
    if (messageOf(error).includes(`"${object.name}"`)) return undefined;
  }
  kube.discovery.forget(served.apiVersion, object.kind);
  const now = await locateObject(object, session);
  return now.served && kube.client.find<KubeObject>(pathOf(now.served, object), { signal });
}

export function compareWithExpected(
  object: ObjectName,
  live: KubeObject,
  { manifest, manager, exclusions }: ExpectedObject,
  previous?: Manifest,
): FieldComparison {
  const isExcluded = exclusionsFor(exclusions, object, manifest.metadata.labels);
  return compareFields(manifest, live, { manager, isExcluded }, previous);
}

/** Returns the body with the namespace that the server expects, which is none for a kind without namespaces. */
export const withAddress = (body: Record<string, unknown>, { namespace }: ObjectName, resourceVersion?: string) => ({
  ...body,
  metadata: { ...Object(body.metadata), namespace, resourceVersion },
});

export async function toObservedObject(
  located: LocatedObject,
  live: KubeObject | undefined,
  expected: ExpectedObject | undefined,
  session: KubeSession,
): Promise<ObservedObject> {
  const { object } = located;
  if (!live) {
    const isExcluded = expected && exclusionsFor(expected.exclusions, object, expected.manifest.metadata.labels)([]);
    // Kubernetes itself has removed the kind, as it did PodSecurityPolicy.
    const isRetired = !located.served && !isCustomGroup(object.apiVersion);
    return { object, mayBeAbsent: expected && (isExcluded || isRetired || hasTtl(expected.manifest)) };
  }
  const { uid = '', deletionTimestamp } = live.metadata;
  // Another version of a kind may have other fields.
  const isComparable = expected && !deletionTimestamp && live.apiVersion === object.apiVersion;
  const edits = isComparable ? await editsOf(located, live, expected, session) : [];
  return { object, found: { uid, isTerminating: deletionTimestamp !== undefined, marks: ownerMarksOf(live), edits } };
}

export async function observeObject(
  declared: ObjectName,
  expected: ExpectedObject | undefined,
  session: KubeSession,
): Promise<ObservedObject> {
  const located = await locateObject(declared, session);
  return toObservedObject(located, await readObject(located, session), expected, session);
}

/** Returns an object's edits. Where the field managers leave doubt, a dry run shows what applying would change. */
async function editsOf(
  { object, served }: LocatedObject,
  live: KubeObject,
  expected: ExpectedObject,
  { kube, signal }: KubeSession,
): Promise<FieldEdit[]> {
  const scaled = await withAutoscaler(
    live,
    { declared: expected.manifest, writer: expected.manager },
    { kube, signal },
  );
  const { edits, toApply } = compareWithExpected(object, scaled, expected);
  const certain = edits.filter(({ isUncertain }) => !isUncertain);
  if (certain.length > 0 || edits.length === 0 || !served) return certain.length > 0 ? edits : [];
  try {
    const options = { manager: expected.manager, dryRun: true };
    const result = await kube.client.apply(pathOf(served, object), withAddress(toApply, object), signal, options);
    return sameJson(writableContentOf(result), writableContentOf(live)) ? [] : edits;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // A field that the kind does not have was never stored.
    return /not declared in schema/.test(error.message) ? [] : edits;
  }
}

/**
 * Drops an object's release mark unless that release still lists the object. helm leaves its marks on what it keeps
 * after an uninstall.
 */
export async function confirmReleaseMark<Observed extends ObservedObject>(
  observed: Observed,
  { kube: { client }, signal }: KubeSession,
): Promise<Observed> {
  const { object, found } = observed;
  const release = found?.marks.release;
  if (!found || !release) return observed;
  try {
    const history = await readHistory(client, release, signal);
    const from = history.findLastIndex(({ status }) => status === 'deployed' || status === 'uninstalled');
    for (const version of history.slice(Math.max(from, 0)).filter(({ status }) => status !== 'uninstalled')) {
      const listed = parseManifest((await readRecord(client, release, version, signal))?.manifest ?? '');
      if (listed.some((each) => refersTo({ namespace: release.namespace, ...objectNameOf(each) }, object)))
        return observed;
    }
  } catch (error) {
    if (hasStatus(error, 403)) return observed;
    throw error;
  }
  return { ...observed, found: { ...found, marks: { ...found.marks, release: undefined } } };
}
