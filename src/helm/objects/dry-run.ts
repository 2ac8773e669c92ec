// Asks the API server what it would make of a write, without storing anything.
import { ApiError, KubeClient } from '../../kube/client/client.ts';
import { failedWebhookIn } from '../../kube/client/faults.ts';
import type { KubeSession } from '../../kube/connections.ts';
import type { ServedKind } from '../../kube/discovery/discovery.ts';
import { type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import { Unreachable } from '../../model/reporting/errors.ts';
import type { Mapping } from '../../model/values/merge.ts';
import type { RenderedObject } from '../manifest.ts';
import { withAutoscaler } from './autoscalers.ts';
import { dryRunClientSide, retryOnConflict } from './client-side.ts';
import { embeddedApplierOf, managersAfterAdoption } from './decide/field-managers.ts';
import { threeWayMerge } from './decide/three-way-merge.ts';
import { compareWithExpected, type ExpectedObject, withAddress } from './read.ts';
import type { Manifest, ObjectName } from './spec/manifest.ts';
import { manifestManager, ownerMarksOf } from './spec/marks.ts';
import { isRejection } from './write.ts';

export interface PlannedWrite extends ExpectedObject {
  readonly object: ObjectName;
  readonly served: ServedKind;
  /** Without this, the object is created. */
  readonly live?: KubeObject;
  /** What the writer declared before. Without this, it writes over the fields of controllers too. */
  readonly previous?: Manifest;
  /** False for a write in the manner of Helm 3. */
  readonly serverSide: boolean;
}

export type DryRunOutcome =
  /** There is no result where the object was tried in another namespace, or depends on one that is yet to come. */
  | { readonly is: 'Accepted'; readonly result?: RenderedObject }
  | { readonly is: 'Refused'; readonly message: string }
  /** Its namespace does not exist yet, and an admission policy refuses the object in the namespace `default`. */
  | { readonly is: 'RefusedElsewhere'; readonly message: string }
  /** The server did not judge the object, as when Sluice may not write it or a webhook is down. */
  | { readonly is: 'Unknown'; readonly message: string };

export async function dryRunWrite(write: PlannedWrite, { kube, signal }: KubeSession): Promise<DryRunOutcome> {
  // A plan does not wait for a webhook to come back, so each request is sent once.
  const session = { kube: { ...kube, client: new KubeClient(kube.client.transport) }, signal };
  try {
    const result = await (write.live ? update(write, write.live, session) : create(write, session));
    return { is: 'Accepted', result: result as RenderedObject };
  } catch (error) {
    if (!lacksNamespace(error)) return outcomeOf(error);
  }
  // The server judges nothing in a namespace that does not exist.
  const elsewhere = { ...write, object: { ...write.object, namespace: 'default' } };
  const outcome = await create(elsewhere, session).then((): DryRunOutcome => ({ is: 'Accepted' }), outcomeOf);
  return outcome.is === 'Refused' && byAdmission.test(outcome.message)
    ? { ...outcome, is: 'RefusedElsewhere' }
    : outcome;
}

const byAdmission = /denied (the )?request|is forbidden/;

const lacksNamespace = (error: unknown): boolean =>
  error instanceof ApiError && error.status === 404 && /^namespaces "/.test(error.message);

function outcomeOf(error: unknown): DryRunOutcome {
  if (error instanceof Unreachable) return { is: 'Unknown', message: error.message };
  if (!(error instanceof ApiError)) throw error;
  const { status, message, fields } = error;
  if (/denied (the )?request/.test(message)) return { is: 'Refused', message };
  // The server looks for an object of that name last of all, so a hook that is still there has been judged.
  const exists = status === 409 && message.includes('already exists');
  // What the object refers to, such as a pod's ServiceAccount or a binding's Role, may be written just before it.
  const awaitsOther = [403, 404].includes(status) && /not found|no PriorityClass/.test(message);
  // Sluice migrates the stored objects before it writes a CRD that drops their version.
  const awaitsMigration = fields.length > 0 && fields.every((field) => field.startsWith('status.storedVersions'));
  if (exists || awaitsOther || awaitsMigration) return { is: 'Accepted' };
  const isJudged = isRejection(error) && !failedWebhookIn(message) && !message.includes('does not support dry run');
  return { is: isJudged ? 'Refused' : 'Unknown', message };
}

/** Server-side apply refuses a field that the kind does not have. Helm 3 lets the server drop it. */
function create({ manifest, object, served, manager, serverSide }: PlannedWrite, { kube, signal }: KubeSession) {
  const query = { dryRun: 'All', fieldManager: manager, fieldValidation: serverSide ? 'Strict' : 'Ignore' };
  const path = pathOf(served, { namespace: object.namespace });
  return kube.client.call<KubeObject>('POST', path, { body: withAddress(manifest, object), query, signal });
}

/** An object that is not yet its writer's is adopted first, which takes its fields from those who wrote it before. */
function asAdopted(live: KubeObject, { manager }: PlannedWrite): KubeObject {
  const { release, appliedBy } = ownerMarksOf(live);
  if ((manager === manifestManager ? appliedBy : release) !== undefined) return live;
  return { ...live, metadata: { ...live.metadata, managedFields: managersAfterAdoption(live) } };
}

async function update(write: PlannedWrite, live: KubeObject, session: KubeSession): Promise<KubeObject> {
  const { object, served, manifest, manager, previous } = write;
  const { kube, signal } = session;
  const path = pathOf(served, object);
  const scaled = await withAutoscaler(asAdopted(live, write), { declared: manifest, writer: manager }, session);
  const toApply: Mapping = previous ? compareWithExpected(object, scaled, write, previous).toApply : manifest;
  const declared = withAddress(toApply, object);
  if (write.serverSide) {
    // Before helm writes, it is given the fields of the program that applied the release until now.
    const applier = (manager === 'helm' && embeddedApplierOf(live)) || manager;
    return kube.client
      .apply(path, declared, signal, { manager: applier, dryRun: true })
      .catch((refusal) => dryRunClientSide({ path, declared, previous, manager, refusal }, session));
  }
  return retryOnConflict(async () => {
    const latest = await kube.client.call<KubeObject>('GET', path, { signal });
    const merge = { declared, live: asAdopted(latest, write), previous, manager, failure: { message: '', fields: [] } };
    const body = withAddress(threeWayMerge(merge).object, object, latest.metadata.resourceVersion);
    return kube.client.call('PUT', path, { body, query: { dryRun: 'All', fieldManager: manager }, signal });
  });
}
