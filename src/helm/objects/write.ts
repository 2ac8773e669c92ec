import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, hasStatus, WebhookFailed } from '../../kube/client/client.ts';
import { isRefusalWith500 } from '../../kube/client/faults.ts';
import type { KubeSession } from '../../kube/connections.ts';
import type { ServedKind } from '../../kube/discovery/discovery.ts';
import { type KubeObject, namespaces, pathOf } from '../../model/kubernetes/objects.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Mapping } from '../../model/values/merge.ts';
import { withAutoscaler } from './autoscalers.ts';
import { applyClientSide } from './client-side.ts';
import { inheritedFields, managersAfterAdoption, withFieldsReassigned } from './decide/field-managers.ts';
import type { FieldComparison } from './decide/fields.ts';
import { compareWithExpected, type ExpectedObject, locateObject, readObject, withAddress } from './read.ts';
import type { Manifest, ObjectName } from './spec/manifest.ts';
import { type MetadataPatch, type OwnerMarks, ownerMarksOf, releasedAnnotation } from './spec/marks.ts';
import { objectTitleOf } from './spec/names.ts';
import type { ObservedObject } from './spec/observed.ts';

/** The cluster will not take an object as it is written, so trying again is of no use. */
export class ObjectRejected extends Error {}

/** The object is no longer the one that an action was decided on. The next observation decides what follows. */
export class ObjectChanged extends Error {}

/**
 * Returns whether the API server refused the object itself. A missing permission and a terminating namespace are not
 * the object's fault. A webhook's failure gets here only if the webhook is the change's own, and has not come up in
 * time.
 */
export function isRejection(error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  if (error.status === 403) return !/cannot \w+ resource|attempting to grant RBAC|terminat/.test(error.message);
  if (error instanceof WebhookFailed) return true;
  return [400, 413, 422].includes(error.status) || isRefusalWith500(error.message);
}

/** How long a kind may take to be served once its CRD has been applied. */
const servingTimeoutMs = 15_000;

async function locateServed(
  declared: ObjectName,
  session: KubeSession,
  { atItsVersion = false } = {},
): Promise<{ object: ObjectName; served: ServedKind }> {
  const deadline = performance.now() + servingTimeoutMs;
  for (;;) {
    const { object, served } = await locateObject(declared, session);
    if (served && (!atItsVersion || served.apiVersion === object.apiVersion)) return { object, served };
    if (performance.now() > deadline)
      throw new ObjectRejected(
        `${objectTitleOf(object)}: the cluster does not serve ${object.apiVersion} ${object.kind}. Add the CRD to this change, or list the change that installs it in dependsOn`,
      );
    await sleep(100, undefined, { signal: session.signal });
  }
}

function isAsObserved(live: KubeObject | undefined, { found }: ObservedObject): boolean {
  const owner = (marks: OwnerMarks | undefined) => [marks?.appliedBy, marks?.foreign];
  return live?.metadata.uid === found?.uid && sameJson(owner(live && ownerMarksOf(live)), owner(found?.marks));
}

/** Runs `write` on the object as it is now, and again if its controller updates it in between. */
async function writeOnLatest(
  seen: ObservedObject,
  session: KubeSession,
  write: (current: { path: string; object: ObjectName; live?: KubeObject }) => Promise<unknown>,
): Promise<void> {
  const located = await locateServed(seen.object, session);
  const { object, served } = located;
  for (let tries = 1; ; tries++) {
    const live = await readObject(located, session);
    if (!isAsObserved(live, seen)) throw new ObjectChanged();
    try {
      return void (await write({ path: pathOf(served, object), object, live }));
    } catch (error) {
      if (isRejection(error)) throw new ObjectRejected(`${objectTitleOf(object)}: ${error.message}`);
      if (hasStatus(error, 404)) session.kube.discovery.forget(served.apiVersion, object.kind);
      if (!hasStatus(error, 409) || tries === 5) throw error;
    }
  }
}

/**
 * Applies an object server side. It leaves the fields that others control, removes what was added by hand, and creates
 * a missing namespace.
 */
export async function applyObject(
  seen: ObservedObject,
  expected: ExpectedObject,
  previous: Manifest | undefined,
  session: KubeSession,
): Promise<void> {
  const {
    kube: { client },
    signal,
  } = session;
  await locateServed(seen.object, session, { atItsVersion: true });
  return writeOnLatest(seen, session, async ({ path, object, live }) => {
    const { manager } = expected;
    const apply = (declared: Mapping) =>
      client
        .apply(path, declared, signal, { manager })
        .catch((refusal) => applyClientSide({ path, declared, previous, manager, refusal }, session));
    if (!live) {
      const create = () => apply(withAddress(expected.manifest, object));
      return create().catch(async (error) => {
        if (!hasStatus(error, 404) || !object.namespace) throw error;
        await createNamespace(object.namespace, session);
        return create();
      });
    }
    const current = await disownAdditions(
      path,
      live,
      { ...compareWithExpected(object, live, expected), ...expected },
      session,
    );
    const scaled = await withAutoscaler(current, { declared: expected.manifest, writer: manager }, session);
    const { toApply } = compareWithExpected(object, scaled, expected, previous);
    // Values that were copied from the object must not be written back over newer ones.
    const precondition = sameJson(toApply, expected.manifest) ? undefined : current.metadata.resourceVersion;
    return apply(withAddress(toApply, object, precondition));
  });
}

async function createNamespace(name: string, { kube, signal }: KubeSession): Promise<void> {
  const body = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  await kube.client.call('POST', pathOf(namespaces), { body, signal }).catch((error) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

/**
 * Removes the fields that were added by hand, which an apply would leave. Where more has been edited, as when a port
 * has another number, the object may be invalid with the additions gone, so they only change hands and the apply undoes
 * everything at once.
 */
async function disownAdditions(
  path: string,
  live: KubeObject,
  { edits, adders, manager }: FieldComparison & { manager: string },
  { kube, signal }: KubeSession,
): Promise<KubeObject> {
  if (adders.length === 0) return live;
  // Removals go from the last to the first, so that removing one item does not move the next.
  const removals = edits
    .map((edit) => ({ op: 'remove', path: edit.path }))
    .sort((a, b) => b.path.localeCompare(a.path, 'en', { numeric: true }));
  const body = [
    { op: 'replace', path: '/metadata/resourceVersion', value: live.metadata.resourceVersion },
    ...(edits.every(({ isAddition }) => isAddition)
      ? removals
      : [{ op: 'replace', path: '/metadata/managedFields', value: withFieldsReassigned(live, adders, manager) }]),
  ];
  return kube.client.call('PATCH', path, {
    body,
    contentType: 'application/json-patch+json',
    query: { fieldManager: 'sluice' },
    signal,
  });
}

/**
 * Gives an object the marks of its next owner. Its fields stay, but are no longer its former writers', whose share
 * would keep them from being removed when a later revision drops them. With `inheritsFields`, they are the next owner's.
 */
export function transferObject(
  seen: ObservedObject,
  { inheritsFields, ...tags }: MetadataPatch & { inheritsFields?: boolean },
  manager: string,
  session: KubeSession,
): Promise<void> {
  return writeOnLatest(seen, session, async ({ path, live }) => {
    if (!live) return;
    const kept = [...managersAfterAdoption(live), ...(inheritsFields ? inheritedFields(live, manager) : [])];
    // An empty list would leave the managers as they are, and none at all would end their tracking.
    const placeholder = {
      manager,
      operation: 'Update',
      apiVersion: live.apiVersion,
      fieldsType: 'FieldsV1',
      fieldsV1: { 'f:metadata': { 'f:labels': {} } },
    };
    const managedFields = kept.length > 0 ? kept : [placeholder];
    const annotations = { ...tags.annotations, [releasedAnnotation]: null };
    const body = { metadata: { ...tags, annotations, managedFields, resourceVersion: live.metadata.resourceVersion } };
    const options = {
      body,
      contentType: 'application/merge-patch+json',
      query: { fieldManager: manager },
      signal: session.signal,
    };
    await session.kube.client.call('PATCH', path, options);
  });
}

export const deleteObject = (
  seen: ObservedObject,
  propagationPolicy: 'Background' | 'Orphan',
  session: KubeSession,
): Promise<void> =>
  writeOnLatest(seen, session, async ({ path, live }) => {
    const preconditions = { uid: live?.metadata.uid, resourceVersion: live?.metadata.resourceVersion };
    await session.kube.client.call('DELETE', path, {
      body: { preconditions, propagationPolicy },
      signal: session.signal,
    });
  });
