// Server-side apply refuses some changes that `kubectl apply` and Helm 3 accept. They are applied client side.

import { ApiError, hasStatus } from '../../kube/client/client.ts';
import { isUnfitForServerSideApply } from '../../kube/client/faults.ts';
import type { KubeSession } from '../../kube/connections.ts';
import type { KubeObject } from '../../model/kubernetes/objects.ts';
import type { Mapping } from '../../model/values/merge.ts';
import { withUpdatesAsApplied } from './decide/field-managers.ts';
import { threeWayMerge } from './decide/three-way-merge.ts';

export interface RefusedApply {
  readonly path: string;
  readonly declared: Mapping;
  /** What the previous revision declared, if it had the object. */
  readonly previous: Mapping | undefined;
  readonly manager: string;
  readonly refusal: unknown;
}

const maxTries = 5;

/** Returns whether the object repeats a key in a list, as with two `env` entries of one name, or the live one does. */
const repeatsKeys = ({ message }: ApiError): boolean => message.includes('duplicate entries for key');

/**
 * Writes an object whose server-side apply was refused, if a client-side apply would be accepted. That is so where a
 * list repeats a key, and where a field that the writer does not own, such as a default, makes the change invalid.
 * Otherwise it throws the refusal.
 */
export async function applyClientSide(apply: RefusedApply, session: KubeSession): Promise<KubeObject> {
  const { path, manager, refusal } = apply;
  await writeClientSide(apply, session);
  const written = await retryOnConflict(() => recordAsApplied(path, manager, session));
  // Only an apply gives the writer the fields that had the declared value already.
  return hasStatus(refusal, 422)
    ? session.kube.client.apply(path, withoutVersion(apply.declared), session.signal, { manager })
    : written;
}

/** Returns what `applyClientSide` would store, or throws what it would. */
export const dryRunClientSide = (apply: RefusedApply, session: KubeSession): Promise<KubeObject> =>
  writeClientSide({ ...apply, dryRun: 'All' }, session);

const withoutVersion = (declared: Mapping): Mapping => ({
  ...declared,
  metadata: { ...Object(declared.metadata), resourceVersion: undefined },
});

type ClientSideWrite = RefusedApply & { readonly dryRun?: 'All' };

async function writeClientSide(apply: ClientSideWrite, session: KubeSession): Promise<KubeObject> {
  const { refusal } = apply;
  if (!(refusal instanceof ApiError) || !(refusal.status === 422 || isUnfitForServerSideApply(refusal.message)))
    throw refusal;
  const declared = withoutVersion(apply.declared);
  const attempt = (failure: ApiError) => retryOnConflict(() => write({ ...apply, declared }, failure, session));
  return attempt(refusal).catch((error) => {
    // An object that repeats a key was refused before its validation, which only now tells the fields in the way.
    if (repeatsKeys(refusal) && hasStatus(error, 422)) return attempt(error);
    throw hasStatus(error, 400, 422) && !repeatsKeys(refusal) ? refusal : error;
  });
}

async function write(apply: ClientSideWrite, failure: ApiError, session: KubeSession): Promise<KubeObject> {
  const { path, declared, manager, dryRun } = apply;
  const { kube, signal } = session;
  const live = await kube.client.find<KubeObject>(path, { signal });
  const merged = live && threeWayMerge({ ...apply, live, failure });
  if (failure.status === 422 && !merged?.removesMore) throw failure;
  const query = { fieldManager: manager, fieldValidation: 'Strict', dryRun };
  return merged
    ? kube.client.call('PUT', path, { body: merged.object, query, signal })
    : kube.client.call('POST', path.slice(0, path.lastIndexOf('/')), { body: declared, query, signal });
}

/** The server keeps a manager's updates apart from its applies, and a later apply would not remove their fields. */
async function recordAsApplied(
  path: string,
  manager: string,
  { kube: { client }, signal }: KubeSession,
): Promise<KubeObject> {
  const live = await client.call<KubeObject>('GET', path, { signal });
  const managedFields = withUpdatesAsApplied(live, manager);
  if (!managedFields) return live;
  const body = { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } };
  const query = { fieldManager: manager };
  return client.call('PATCH', path, { body, contentType: 'application/merge-patch+json', query, signal });
}

export async function retryOnConflict<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 409) || tries === maxTries) throw error;
    }
  }
}
