import pLimit from 'p-limit';
import { z } from 'zod';
import { Refused } from '../../model/reporting/errors.ts';
import { type Finding, finding } from '../../model/reporting/reason.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import { listNames } from '../../model/reporting/wording.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { isPinnedCopyName } from '../../model/resources/inputs.ts';
import { type Pause, pauseType } from '../../model/resources/pause.ts';
import { newResource, type ResourceType } from '../../model/resources/resource.ts';
import { isDecryptedSecretName } from '../../model/secrets/decrypted.ts';
import { isInlineSecretName } from '../../model/secrets/inline-secret.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { isMapping } from '../../model/values/merge.ts';
import { createdAnnotation, type Store } from '../../store/contract.ts';
import { restoringName, takeLock } from '../run/lock.ts';
import { type Runtime, recorderOf } from '../runtime/runtime.ts';
import { storedTypes } from '../runtime/stored-types.ts';
import { type DumpedResource, type OpenedDump, openDump } from './dump.ts';
import { withLostPinsAwaited } from './lost-pins.ts';

const restoreReport = z.object({
  resources: z.int(),
  secrets: z.int(),
  events: z.int(),
  findings: z.array(finding),
});
export type RestoreReport = z.infer<typeof restoreReport>;

/**
 * Fills an empty store from a dump. No transaction covers that, so a Pause marks the store from the first write to the
 * last. While that Pause exists nothing drives, and only the same dump may resume the restore.
 */
export async function restore(
  runtime: Runtime,
  { file, text }: { file: string; text: string },
): Promise<RestoreReport> {
  const { store, kinds } = runtime;
  const dump = await openDump(file, text, kinds);
  const lock = await takeLock(runtime);
  try {
    const marker = await markAsRestoring(runtime, dump);
    await fill({ ...runtime, signal: AbortSignal.any([runtime.signal, lock.lost]) }, dump);
    await recorderOf(runtime).record({ action: 'Restored', object: 'state', reason: `As of ${dump.exported}.` });
    await store.delete(marker);
  } finally {
    await lock.release();
  }
  return {
    resources: dump.resources.length,
    secrets: dump.secrets.filter(({ name, data }) => data && !isPinnedCopyName(name)).length,
    events: dump.events.length,
    findings: [...(await absentSecrets(store, dump)), ...(await trustedAgents(store, dump))],
  };
}

async function markAsRestoring({ store, kinds }: Runtime, { id }: OpenedDump): Promise<Pause> {
  const reason = `restoring the dump ${id}`;
  const marker = await store.get(pauseType, restoringName);
  if (marker?.spec.reason === reason) return marker;
  if (marker)
    throw new Refused(
      'this state is partly restored from another file; run sluice restore with that file again, or restore into an empty state',
    );
  const existing = (await Promise.all(storedTypes(kinds).map((type) => store.list(type)))).flat().map(titleOf);
  if (existing.length > 0) {
    throw new Refused(`restore needs an empty state, and this one has ${listNames(existing, existing.length)}`);
  }
  return store.create(pauseType, newResource(pauseType, { name: restoringName }, { reason }));
}

async function fill({ store, kinds, signal }: Runtime, dump: OpenedDump): Promise<void> {
  const forEach = <Item>(items: readonly Item[], concurrency: number, write: (item: Item) => Promise<unknown>) =>
    pLimit(concurrency).map(items, (item) => {
      signal.throwIfAborted();
      return write(item);
    });
  await forEach(dump.content, 1, (bytes) => store.content.put(bytes));
  await forEach(dump.secrets, 16, async ({ data, ...secret }) => data && store.secrets.put({ ...secret, data }));
  const resources = withLostPinsAwaited(dump.resources, new Set((await store.secrets.list()).map(({ name }) => name)));
  for (const type of storedTypes(kinds)) {
    const ofKind = resources.filter(({ kind }) => kind === type.kind);
    await forEach(ofKind, 16, (resource) => restoreResource(store, type, resource));
  }
  await forEach(await missingEvents(store, dump.events), 1, (event) => store.audit.append(event));
  await store.audit.flush?.();
}

async function restoreResource(store: Store, type: ResourceType, dumped: DumpedResource): Promise<void> {
  const { generation, creationTimestamp, deletionTimestamp, ...metadata } = dumped.metadata;
  if (type.author === 'sluice')
    metadata.annotations = { ...metadata.annotations, [createdAnnotation]: creationTimestamp };
  let stored = (await store.get(type, metadata.name)) ?? (await store.create(type, { ...dumped, metadata }));
  if (dumped.status !== undefined && !stored.metadata.deletionTimestamp) {
    // The deletion below raises the generation by one.
    const renumbered = stored.metadata.generation + (deletionTimestamp ? 1 : 0);
    stored = await store.updateStatus(stored, withGeneration(dumped.status, generation, renumbered));
  }
  if (deletionTimestamp) await store.delete(stored);
}

/**
 * Generations start again in a new store. An observedGeneration that was current stays current, and any other becomes
 * 0.
 */
function withGeneration(status: unknown, before: number, after: number): unknown {
  if (!isMapping(status)) return status;
  const { observedGeneration, conditions } = status;
  return {
    ...status,
    ...(observedGeneration !== undefined && { observedGeneration: observedGeneration === before ? after : 0 }),
    ...(Array.isArray(conditions) && { conditions: conditions.map((each) => withGeneration(each, before, after)) }),
  };
}

/** Returns the events that an earlier, interrupted restore did not append. */
async function missingEvents({ audit }: Store, events: readonly AuditEvent[]): Promise<AuditEvent[]> {
  const recorded = new Map<string, number>();
  for (const key of (await audit.list({ limit: Number.MAX_SAFE_INTEGER })).map(canonicalJson)) {
    recorded.set(key, (recorded.get(key) ?? 0) + 1);
  }
  return events.filter((event) => {
    const copies = recorded.get(canonicalJson(event)) ?? 0;
    recorded.set(canonicalJson(event), copies - 1);
    return copies <= 0;
  });
}

/** A backup cannot know of a revocation that came after it. */
async function trustedAgents(store: Store, { exported }: OpenedDump): Promise<Finding[]> {
  const names = (await store.list(clusterType)).flatMap(({ metadata, status }) =>
    status?.agent?.key || status?.agent?.token ? metadata.name : [],
  );
  const message = `Sluice now accepts the keys and tokens that the agents of ${listNames(names, names.length)} had at ${exported}. If you have revoked one since, run "sluice agent revoke" again before you start sluice serve.`;
  return names.length > 0 ? [{ severity: 'Warning', code: 'AgentKeysRestored', message }] : [];
}

function remedyFor(secret: string): string {
  if (isDecryptedSecretName(secret))
    return 'It holds what SOPS decrypted. To bring it back, apply the encrypted files again.';
  return isInlineSecretName(secret)
    ? "It holds the data of a Secret in an Addon's manifests. To bring it back, apply that Addon's files again."
    : 'Create it before you start the controller.';
}

async function absentSecrets({ secrets }: Store, dump: OpenedDump): Promise<Finding[]> {
  const present = new Set((await secrets.list()).map(({ name }) => name));
  const messageFor = (name: string): string =>
    `The export was made without --secrets, so this Secret was not restored. ${remedyFor(name)}`;
  return dump.secrets
    .filter(({ name }) => !present.has(name) && !isPinnedCopyName(name))
    .map(({ name }) => ({
      severity: 'Warning',
      code: 'SecretMissing',
      object: `Secret/${name}`,
      message: messageFor(name),
    }));
}
