import type { LoadedBundle, LoadedResource } from '../../load/bundle.ts';
import { userTypes } from '../../load/user-types.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { RemovalReport } from '../../model/reporting/report.ts';
import { type Change, resolvedAnnotation } from '../../model/resources/change.ts';
import { setAnnotation } from '../../model/resources/metadata.ts';
import { prerequisitesFirst } from '../../model/resources/order.ts';
import { pollRequestAnnotation, syncRequestAnnotation } from '../../model/resources/source.ts';
import { isDecryptedSecretName } from '../../model/secrets/decrypted.ts';
import { isInlineSecretName } from '../../model/secrets/inline-secret.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import { requireRole } from '../runtime/access.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import { overwriteWarnings, refuseToPruneSource } from './ownership.ts';
import { installedChanges, removalsSince } from './removals.ts';
import { type ResolvedChanges, resolveEditedChanges } from './resolve.ts';
import { openRevisions, pinInputs } from './revisions.ts';
import { prunableBy, type ValidatedBundle, validateBundle } from './validate.ts';
import { type AppliedResource, removeResource, writeResource, writeSecret } from './write.ts';

export interface ApplyRequest {
  readonly bundle: LoadedBundle;
  /** The name of the set that the resources are marked with. */
  readonly set?: string;
  /** Whether to delete the resources of that set which the bundle no longer has. */
  readonly prune?: boolean;
  readonly reason?: string;
}

export interface ApplyReport {
  readonly resources: AppliedResource[];
  readonly findings: Finding[];
  readonly removals: RemovalReport[];
}

interface WriteOptions extends Pick<ApplyRequest, 'set' | 'reason'> {
  readonly resolved?: ResolvedChanges;
  /** No further write is begun once this has aborted. */
  readonly stop?: AbortSignal;
}

/**
 * Validates, fetches and renders everything, and only then stores anything. It can be repeated after a failure at any
 * point, and can run while a controller drives, in this process or in another.
 */
export async function apply(runtime: Runtime, request: ApplyRequest): Promise<ApplyReport> {
  requireRole(runtime, 'operator');
  const validated = await validateBundle(runtime, request.bundle, prunableBy(request));
  refuseToPruneSource(validated, request);
  const resolved = await resolveEditedChanges(runtime, validated, { concurrency: 4 });
  const { resources, removals } = await storeBundle(runtime, validated, { ...request, resolved });
  const findings = [...validated.findings, ...resolved.findings, ...overwriteWarnings(validated.existing, resources)];
  return { resources, findings, removals };
}

/**
 * Makes every write of an apply, and contacts nothing but the store. `plan` runs this on a throwaway store. An edited
 * change that `resolved` lacks is stored without a revision, as in a hub, and a controller opens that later.
 */
export async function storeBundle(
  runtime: Runtime,
  validated: ValidatedBundle,
  { set, reason, resolved }: WriteOptions = {},
): Promise<Omit<ApplyReport, 'findings'>> {
  const before = await readCache(runtime);
  // A shared cache follows the writes below, so this must be taken first.
  const installed = installedChanges(runtime.kinds, before);
  await pinInputs(runtime, before);

  for (const bytes of (resolved ?? validated.bundle).content.values()) await runtime.store.content.put(bytes);
  const resources = await writeResources(runtime, validated, { set, reason, resolved });

  const after = resources.every(({ result }) => result === 'unchanged') ? before : await readCache(runtime);
  const removals = removalsSince(installed, after);
  if (!after.partialCommit()) await openRevisions(runtime, after);
  return { resources, removals };
}

/** Stores the Secrets and resources of a bundle, whose content must be stored already, and deletes those to prune. */
export async function writeResources(
  runtime: Runtime,
  { bundle, removed }: ValidatedBundle,
  { set, reason, resolved, stop }: WriteOptions,
): Promise<AppliedResource[]> {
  const annotationsOf = ({ resource }: LoadedResource) => ({
    [setAnnotation]: set,
    [resolvedAnnotation]: resolved?.digests.get(titleOf(resource)),
    [syncRequestAnnotation]: undefined,
    [pollRequestAnnotation]: undefined,
  });
  const writes = [
    ...bundle.secrets.map((each) => () => writeSecret(runtime, isShared(each) ? each : { ...each, set }, reason)),
    ...inStoringOrder(runtime, bundle.resources).map(
      (each) => () => writeResource(runtime, each, { annotations: annotationsOf(each), reason }),
    ),
    ...removed.toReversed().map((each) => () => removeResource(runtime, each, reason)),
  ];
  const results: AppliedResource[] = [];
  for (const write of writes) {
    stop?.throwIfAborted();
    results.push(await write());
  }
  return results;
}

/** The names of these Secrets follow from their data, so several sets may have the same one. */
const isShared = ({ name }: { name: string }): boolean => isInlineSecretName(name) || isDecryptedSecretName(name);

/** Sorts each resource after those that it names or waits for, since a process may be driving while they are stored. */
function inStoringOrder({ kinds }: Runtime, resources: readonly LoadedResource[]): LoadedResource[] {
  const order = userTypes(kinds);
  const changes = kinds.flatMap(({ type, prefix }) =>
    resources.flatMap((each) => (each.type === type ? { each, prefix, resource: each.resource as Change } : [])),
  );
  const others = resources.filter((each) => !kinds.some(({ type }) => type === each.type));
  return [
    ...others.toSorted((a, b) => order.indexOf(a.type) - order.indexOf(b.type)),
    ...prerequisitesFirst(changes).map(({ each }) => each),
  ];
}
