import { z } from 'zod';
import { resolveRevision } from '../../controller/revisions/resolve.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import { DryRunCache } from '../../engine/cache/dry-run-cache.ts';
import { fingerprintOf } from '../../engine/kind/definition.ts';
import type { Inputs } from '../../load/files.ts';
import type { LoadedResource } from '../../load/load.ts';
import { userTypes } from '../../load/user-types.ts';
import { InvalidInput, type Problem } from '../../model/reporting/errors.ts';
import { type Finding, finding } from '../../model/reporting/reason.ts';
import { type RemovalReport, removalReport } from '../../model/reporting/report.ts';
import { type Change, type ChangeSpec, frozenAnnotation } from '../../model/resources/change.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import { setAnnotation } from '../../model/resources/metadata.ts';
import { prerequisitesFirst } from '../../model/resources/order.ts';
import { isA, type Resource } from '../../model/resources/resource.ts';
import type { Secret } from '../../model/resources/secret.ts';
import { keepingSwitches } from '../../model/resources/switches.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import { sameJson } from '../../model/values/digest.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { applyTo } from '../plan/hypothesis.ts';
import { openDrivers } from '../runtime/drivers.ts';
import { type Runtime, readCache, recorderOf } from '../runtime/runtime.ts';
import { removeResource } from './delete.ts';
import { auditName, openRevisions, pinInputs } from './records.ts';
import { removalsBetween } from './removals.ts';
import { Staging, secretResult } from './staging.ts';
import { loadAndValidate, prunableBy, type Validated } from './validate.ts';

export interface ApplyRequest {
  readonly inputs: Inputs;
  /** Marks the resources as one set. */
  readonly set?: string;
  /** Deletes the resources of that set which the files no longer have. */
  readonly prune?: boolean;
  readonly reason?: string;
}

const applied = z.object({
  kind: z.string(),
  name: z.string(),
  result: z.enum(['created', 'configured', 'unchanged', 'deleted', 'withdrawing']),
});
export type Applied = z.infer<typeof applied>;

const applyReport = z.object({
  resources: z.array(applied),
  findings: z.array(finding),
  removals: z.array(removalReport),
});
export type ApplyReport = z.infer<typeof applyReport>;

/** Validates, fetches and renders everything, and only then stores anything. It can be repeated at any point. */
export async function apply(runtime: Runtime, { inputs, set, prune, reason }: ApplyRequest): Promise<ApplyReport> {
  const validated = await loadAndValidate(runtime, inputs, prunableBy({ set, prune }));
  const { loaded, removed } = validated;
  const staging = new Staging(runtime.store, loaded);
  const { frozen, findings } = await freezeEdited(runtime, validated, staging);

  const stored = await readCache(runtime);
  const removals = removalsBy(runtime, stored, validated);
  await pinInputs(runtime, stored);

  await staging.commitContent();
  const resources: Applied[] = [];
  const record = async (result: Applied): Promise<void> => {
    resources.push(result);
    if (result.result === 'unchanged') return;
    const action = result.result === 'created' ? 'Created' : 'Configured';
    await recorderOf(runtime).record({ action, object: auditName(runtime, result), reason });
  };
  for (const secret of loaded.secrets) await record(await storeSecret(runtime, secret));
  for (const each of inStoringOrder(runtime, loaded.resources)) {
    const own = { [setAnnotation]: set, [frozenAnnotation]: frozen.get(each) };
    await record(await retryOnConflict(() => storeResource(runtime, each, own)));
  }
  for (const resource of removed.toReversed()) resources.push(await removeResource(runtime, resource, reason));
  await openRevisions(runtime);
  return { resources, findings: [...validated.findings, ...findings], removals };
}

/** A process may be driving meanwhile, so each resource comes after those that it names or waits for. */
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

function removalsBy(runtime: Runtime, stored: Cache, validated: Validated): RemovalReport[] {
  const draft = new DryRunCache(
    runtime.kinds,
    stored.resources().filter((each) => !isA(deliveryType, each)),
  );
  applyTo(draft, validated, runtime.clock.now());
  return removalsBetween(runtime.kinds, stored, draft.cache);
}

/** Freezes each change whose content or clusters differ from what is stored. Gives the digests. */
async function freezeEdited(runtime: Runtime, { loaded, existing, set }: Validated, staging: Staging) {
  const { signal } = runtime;
  const { content, secrets } = staging;
  const { connections, driverFor } = openDrivers(runtime, { content, secrets });
  const stored = new Map(existing.resources.map((each) => [titleOf(each), each as Change]));
  const frozen = new Map<LoadedResource, string>();
  const findings: Finding[] = [];
  const problems: Problem[] = [];
  try {
    for (const each of loaded.resources) {
      const kind = runtime.kinds.find(({ type }) => type === each.type);
      const change = each.resource as Resource<ChangeSpec>;
      const before = stored.get(titleOf(change));
      if (!kind || (before && fingerprintOf(kind, before) === fingerprintOf(kind, change))) continue;
      const tools = { kind, driver: await driverFor(kind), content, signal };
      const result = await resolveRevision(change, set.members(), tools).catch(
        (error) => void problems.push(...placed(error, each)),
      );
      if (result) frozen.set(each, result.digest);
      findings.push(...(result?.findings ?? []));
    }
  } finally {
    await connections.close();
  }
  if (problems.length > 0) throw new InvalidInput(problems);
  return { frozen, findings };
}

/** Gives a driver's problems, which name only a field, their file and line. */
function placed(error: unknown, { problemAt }: LoadedResource): Problem[] {
  if (!(error instanceof InvalidInput)) throw error;
  return error.problems.map(({ field = 'spec', message }) => {
    const path = (field.match(/[\w-]+/g) ?? []).map((key) => (/^\d+$/.test(key) ? Number(key) : key));
    return problemAt({ path, message });
  });
}

async function storeSecret({ store }: Runtime, secret: Secret): Promise<Applied> {
  const result = await secretResult(store, secret);
  await store.secrets.put(secret);
  return result;
}

/** `own` are Sluice's annotations. One that is undefined keeps its stored value. */
async function storeResource(
  { store }: Runtime,
  { type, resource }: LoadedResource,
  own: Record<string, string | undefined>,
): Promise<Applied> {
  const { kind, metadata, spec } = resource;
  const { name } = metadata;
  const before = await store.get(type, name);
  const ours = Object.entries(own).map(([key, value]) => [key, value ?? before?.metadata.annotations?.[key]]);
  const given = keepingSwitches(metadata.annotations, before?.metadata.annotations);
  const annotations = orNothing({ ...given, ...Object.fromEntries(ours.filter(([, value]) => value)) });
  const labels = orNothing(metadata.labels);
  if (!before || before.metadata.deletionTimestamp) {
    // A deletion cannot be taken back, so the old resource is let go. Its Rollouts and Deliveries know the
    // change by name and stay, and the new revision supersedes the withdrawal like any other.
    if (before) await store.update({ ...before, metadata: { ...before.metadata, finalizers: undefined } });
    await store.create(type, { ...resource, metadata: { name, labels, annotations } });
    return { kind, name, result: 'created' };
  }
  const after = { ...before, metadata: { ...before.metadata, labels, annotations }, spec };
  if (sameJson(before, after)) return { kind, name, result: 'unchanged' };
  await store.update(after);
  return { kind, name, result: 'configured' };
}

const orNothing = (map: Record<string, string> | undefined) => (map && Object.keys(map).length > 0 ? map : undefined);
