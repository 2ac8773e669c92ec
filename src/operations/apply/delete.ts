import { Refused } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { listNames } from '../../model/reporting/wording.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { deliveryType, labelOfCluster } from '../../model/resources/delivery.ts';
import { isPinnedCopyName } from '../../model/resources/inputs.ts';
import { isDecryptedSecretName } from '../../model/secrets/decrypted.ts';
import { isInlineSecretName } from '../../model/secrets/inline-secret.ts';
import { ResourceSet } from '../../model/validation/consistency.ts';
import { notFound, typeNamed } from '../runtime/lookup.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import { openRevisions } from './revisions.ts';
import { newInconsistencies, readExisting } from './validate.ts';
import { type AppliedResource, recordWrite, removeResource } from './write.ts';

/**
 * Deletes one resource. A change is first withdrawn stage by stage. A Cluster is only forgotten, and keeps what it has.
 */
export async function deleteResource(
  runtime: Runtime,
  request: { kind: string; name: string; reason?: string },
): Promise<AppliedResource & { findings?: Finding[] }> {
  const { name, reason } = request;
  const type = typeNamed(runtime, request.kind);
  if (type !== 'Secret' && type.author === 'sluice') {
    throw new Refused(
      `a ${type.kind} is managed by Sluice and cannot be deleted; cancel, roll back or delete its change instead`,
    );
  }
  const kind = type === 'Secret' ? type : type.kind;
  const existing = await readExisting(runtime);
  const ofKind = existing.resources.filter((each) => each.kind === kind);
  const resource = ofKind.find(({ metadata }) => metadata.name === name);
  const names = type === 'Secret' ? [...existing.secretKeys.keys()] : ofKind.map(({ metadata }) => metadata.name);
  if (!names.includes(name)) throw notFound(kind, name, names);
  if (type === 'Secret' && (isInlineSecretName(name) || isDecryptedSecretName(name) || isPinnedCopyName(name))) {
    throw new Refused(`Secret/${name} belongs to a revision of an Addon; Sluice removes it once no revision uses it`);
  }

  const secretKeys = new Map([...existing.secretKeys].filter(([secret]) => type !== 'Secret' || secret !== name));
  const after = new ResourceSet(
    existing.resources.filter((each) => each !== resource),
    secretKeys,
  );
  const users = new Set(
    newInconsistencies(runtime, existing, after).map(({ resource: user }) => `${user.kind}/${user.metadata.name}`),
  );
  if (users.size > 0) throw new Refused(`${kind}/${name} is still used by ${listNames(users, users.size)}`);

  if (!resource) {
    await runtime.store.secrets.delete(name);
    const deleted = { kind, name, result: 'deleted' } as const;
    await recordWrite(runtime, deleted, reason);
    return deleted;
  }
  const findings = type === clusterType ? await strandedOn(runtime, name) : [];
  const result = await removeResource(runtime, resource, reason);
  await openRevisions(runtime, await readCache(runtime));
  return findings.length > 0 ? { ...result, findings } : result;
}

/**
 * Warns of work that deleting a Cluster leaves half done. The deletion is allowed, since the cluster may be gone for
 * good.
 */
async function strandedOn({ store }: Runtime, cluster: string): Promise<Finding[]> {
  const deliveries = await store.list(deliveryType, labelOfCluster(cluster));
  return deliveries.flatMap(({ spec, status }): Finding | [] => {
    if (!status?.work?.nodeLock && !status?.work?.undoable) return [];
    const message = `${spec.change} is left unfinished on ${cluster}, and any cordons, taints and node pools that it created remain. To finish or roll back that work, apply Cluster ${cluster} again.`;
    return { severity: 'Warning', code: 'WorkStranded', cluster, message };
  });
}
