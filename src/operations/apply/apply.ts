import type { LoadedBundle, LoadedResource } from '../../load/bundle.ts';
import { userTypes } from '../../load/user-types.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { RemovalReport } from '../../model/reporting/report.ts';
import { type Change, resolvedAnnotation } from '../../model/resources/change.ts';
import { setAnnotation } from '../../model/resources/metadata.ts';
import { prerequisitesFirst } from '../../model/resources/order.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import { requireRole } from '../runtime/access.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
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

/**
 * Validates, fetches and renders everything, and only then stores anything. It can be repeated after a failure at any
 * point, and can run while a controller drives, in this process or in another.
 */
export async function apply(runtime: Runtime, request: ApplyRequest): Promise<ApplyReport> {
  requireRole(runtime, 'operator');
  const validated = await validateBundle(runtime, request.bundle, prunableBy(request));
  const resolved = await resolveEditedChanges(runtime, validated);
  const { resources, removals } = await storeBundle(runtime, validated, { ...request, resolved });
  return { resources, findings: [...validated.findings, ...resolved.findings], removals };
}

/**
 * Makes every write of an apply, and contacts nothing but the store. `plan` runs this on a throwaway store. An edited
 * change that `resolved` lacks is stored without a revision, as in a hub, and a controller opens that later.
 */
export async function storeBundle(
  runtime: Runtime,
  { bundle, removed }: ValidatedBundle,
  { set, reason, resolved }: { set?: string; reason?: string; resolved?: ResolvedChanges } = {},
): Promise<Omit<ApplyReport, 'findings'>> {
  const before = await readCache(runtime);
  // A shared cache follows the writes below, so this must be taken first.
  const installed = installedChanges(runtime.kinds, before);
  await pinInputs(runtime, before);

  for (const bytes of (resolved ?? bundle).content.values()) await runtime.store.content.put(bytes);
  const resources: AppliedResource[] = [];
  for (const secret of bundle.secrets) resources.push(await writeSecret(runtime, secret, reason));
  for (const each of inStoringOrder(runtime, bundle.resources)) {
    const annotations = { [setAnnotation]: set, [resolvedAnnotation]: resolved?.digests.get(titleOf(each.resource)) };
    resources.push(await writeResource(runtime, each, { annotations, reason }));
  }
  for (const resource of removed.toReversed()) resources.push(await removeResource(runtime, resource, reason));

  const after = resources.every(({ result }) => result === 'unchanged') ? before : await readCache(runtime);
  const removals = removalsSince(installed, after);
  await openRevisions(runtime, after);
  return { resources, removals };
}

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
