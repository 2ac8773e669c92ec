import type { LoadedResource } from '../../load/bundle.ts';
import { userTypes } from '../../load/user-types.ts';
import { auditAnnotation } from '../../model/resources/metadata.ts';
import { pauseType } from '../../model/resources/pause.ts';
import type { Stored } from '../../model/resources/resource.ts';
import type { Secret } from '../../model/resources/secret.ts';
import { withSwitchesKept } from '../../model/resources/switches.ts';
import { sameJson } from '../../model/values/digest.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import {
  appendPending,
  deletePause,
  deleteWithPending,
  isResumed,
  withControlEvents,
} from '../../store/audited-controls.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { type Runtime, recorderOf } from '../runtime/runtime.ts';

// The writes of single resources that `apply` and `delete` share. Each one is recorded in the audit log.

export interface AppliedResource {
  readonly kind: string;
  readonly name: string;
  readonly result: 'created' | 'configured' | 'unchanged' | 'deleted' | 'withdrawing';
}

/** The audit log names a change by its id, such as `addon/policy`, and any other resource like `cluster/dev-1`. */
export async function recordWrite(
  runtime: Runtime,
  { kind, name, result }: AppliedResource,
  reason: string | undefined,
): Promise<void> {
  if (result === 'unchanged') return;
  const prefix = runtime.kinds.find(({ type }) => type.kind === kind)?.prefix ?? kind.toLowerCase();
  const action = result === 'created' ? 'Created' : result === 'configured' ? 'Configured' : 'Deleted';
  await recorderOf(runtime).record({ action, object: `${prefix}/${name}`, reason });
}

export async function writeSecret(runtime: Runtime, secret: Secret, reason?: string): Promise<AppliedResource> {
  const before = await runtime.store.secrets.get(secret.name);
  await runtime.store.secrets.put(secret);
  const result = before ? (sameJson(before.data, secret.data) ? 'unchanged' : 'configured') : 'created';
  const applied = { kind: 'Secret', name: secret.name, result } as const;
  await recordWrite(runtime, applied, reason);
  return applied;
}

/** Sluice's own annotations on a resource. An annotation whose value is undefined keeps its stored value. */
type OwnAnnotations = Record<string, string | undefined>;

export async function writeResource(
  runtime: Runtime,
  loaded: LoadedResource,
  { annotations, reason }: { annotations: OwnAnnotations; reason?: string },
): Promise<AppliedResource> {
  const result = await retryOnConflict(() => createOrUpdate(runtime, loaded, { annotations, reason }));
  const applied = { kind: loaded.resource.kind, name: loaded.resource.metadata.name, result };
  await recordWrite(runtime, applied, reason);
  return applied;
}

async function createOrUpdate(
  runtime: Runtime,
  { type, resource }: LoadedResource,
  { annotations: own, reason }: { annotations: OwnAnnotations; reason?: string },
): Promise<AppliedResource['result']> {
  const { store } = runtime;
  const { metadata, spec } = resource;
  const { name } = metadata;
  const found = await store.get(type, name);
  const before = found && isResumed(found) ? void (await deletePause(runtime, found)) : found;
  const ours = Object.entries({ ...own, [auditAnnotation]: undefined }).map(([key, value]) => [
    key,
    value ?? before?.metadata.annotations?.[key],
  ]);
  const given = withSwitchesKept(metadata.annotations, before?.metadata.annotations);
  const annotations = unlessEmpty({ ...given, ...Object.fromEntries(ours.filter(([, value]) => value)) });
  const labels = unlessEmpty(metadata.labels);
  if (!before || before.metadata.deletionTimestamp) {
    // A deletion cannot be taken back, so the old resource is let go. Its Rollouts and Deliveries know the
    // change by name and stay, and the new revision supersedes the withdrawal like any other.
    if (before) await store.update({ ...before, metadata: { ...before.metadata, finalizers: undefined } });
    const after = { ...resource, metadata: { name, labels, annotations } };
    await appendPending(store, await store.create(type, await withControlEvents(runtime, { after }, { reason })));
    return 'created';
  }
  const after = { ...before, metadata: { ...before.metadata, labels, annotations }, spec };
  if (sameJson(before, after)) return 'unchanged';
  await appendPending(store, await store.update(await withControlEvents(runtime, { before, after }, { reason })));
  return 'configured';
}

/** Deletes the resource, unless another one has taken its name since it was read. */
export async function removeResource(
  runtime: Runtime,
  { kind, metadata: { name, uid } }: Stored,
  reason?: string,
): Promise<AppliedResource> {
  const { store, kinds } = runtime;
  const type = userTypes(kinds).find((each) => each.kind === kind);
  const before = await retryOnConflict(async () => {
    const current = type && (await store.get(type, name));
    if (current?.metadata.uid !== uid) return current;
    if (type === pauseType) await deletePause(runtime, current, reason);
    else await deleteWithPending(store, current);
    return current;
  });
  const applied = { kind, name, result: before?.metadata.finalizers?.length ? 'withdrawing' : 'deleted' } as const;
  if (before && !before.metadata.deletionTimestamp) await recordWrite(runtime, applied, reason);
  return applied;
}
