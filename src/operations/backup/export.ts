import { isLogSecretName } from '../../model/kubernetes/failed-container.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { peerKeyRef } from '../../model/resources/agent.ts';
import { type ClusterStatus, clusterType } from '../../model/resources/cluster.ts';
import { isA, type Stored, toTimestamp } from '../../model/resources/resource.ts';
import { InlineSecretSplitter } from '../../model/secrets/inline-secret.ts';
import { contentIfAny } from '../../store/content.ts';
import { formatVersion } from '../../store/format.ts';
import { compressContent } from '../../system/files/content-parts.ts';
import { withoutInlineSecrets } from '../apply/inline-secrets.ts';
import { digestsInUse } from '../run/content-in-use.ts';
import { refuseHalfRestored } from '../run/lock.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { storedTypes } from '../runtime/stored-types.ts';
import type { Dump, DumpedResource } from './dump.ts';

/** Reads the whole state. It takes no lock, so that a backup never holds up a rollout. */
export async function exportState(
  runtime: Runtime,
  { withSecrets }: { withSecrets: boolean },
): Promise<{ dump: Dump; findings: Finding[] }> {
  const { store, clock, kinds } = runtime;
  await refuseHalfRestored(runtime);
  const holder = await store.lockHolder();
  // Each kind is read before the kinds that it refers to, so that no Delivery is ahead of its Rollouts while a process
  // drives.
  const lists: Stored[][] = [];
  for (const type of storedTypes(kinds).toReversed()) lists.unshift(await store.list(type));
  const stored = new Map<string, Buffer>();
  for (const digest of await digestsInUse(runtime, lists.flat())) {
    const bytes = await contentIfAny(store.content, digest);
    if (bytes) stored.set(digest, bytes);
  }
  const splitter = new InlineSecretSplitter((digest) => stored.get(digest));
  const resources = withoutInlineSecrets(kinds, lists.flat(), splitter);
  const content: Dump['content'] = {};
  for (const [digest, bytes] of splitter.inPlaceOf(stored))
    content[digest] = (await compressContent(bytes)).toString('base64');
  const secrets = new Map<string, Dump['secrets'][number]>();
  for (const { name, data } of splitter.secrets) secrets.set(name, withSecrets ? { name, data } : { name });
  for (const { name } of await store.secrets.list()) {
    // `sluice serve` creates its key for peers anew.
    if (isLogSecretName(name) || name === peerKeyRef.name) continue;
    secrets.set(name, (withSecrets && (await store.secrets.get(name))) || { name });
  }
  const dump: Dump = {
    kind: 'SluiceDump',
    format: formatVersion,
    exported: toTimestamp(clock.now()),
    resources: resources.map(toDumpedResource),
    content,
    secrets: [...secrets.values()],
    events: await store.audit.list({ limit: Number.MAX_SAFE_INTEGER }),
  };
  const message = `The controller is running (${holder}), so the state may change after this export. That is fine for a backup. To move the state, stop the controller and export again.`;
  return { dump, findings: holder ? [{ severity: 'Warning', code: 'StillDriven', message }] : [] };
}

/** Leaves out a cluster's owner and its agent's tunnels, which name replicas that mean nothing to another store. */
const withoutReplicas = ({ owner: _, agent, ...status }: ClusterStatus): ClusterStatus => ({
  ...status,
  agent: agent && { ...agent, tunnels: undefined },
});

/**
 * Keeps only Sluice's own finalizers. Another program would never remove its finalizer in a store that it does not
 * watch.
 */
function toDumpedResource(resource: Stored): DumpedResource {
  const { apiVersion, kind, metadata, spec } = resource;
  const status = isA(clusterType, resource) && resource.status ? withoutReplicas(resource.status) : resource.status;
  const { name, labels, annotations, generation, creationTimestamp, deletionTimestamp } = metadata;
  const finalizers = metadata.finalizers?.filter((each) => each.startsWith('sluice.dev/'));
  const kept = { name, labels, annotations, finalizers, generation, creationTimestamp, deletionTimestamp };
  return { apiVersion, kind, metadata: kept, spec, status };
}
