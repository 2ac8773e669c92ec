// A failing webhook can refuse the very writes that lead to a version without it. helm and the manifests would remove
// it only after those writes, so it is removed as soon as it fails one.

import { hasStatus } from '../../../kube/client/client.ts';
import type { FailedWebhook } from '../../../kube/client/faults.ts';
import { readCatalog } from '../../../kube/discovery/catalog.ts';
import { isHook, parseManifest, type RenderedObject } from '../../manifest.ts';
import { toObservedObject } from '../../objects/read.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import { ownerMarksOf } from '../../objects/spec/marks.ts';
import { refersTo } from '../../objects/spec/names.ts';
import { capabilityFlags } from '../../program/client.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { readRecord } from '../../storage/records.ts';
import { withdrawalOfRelease } from '../decide/release-state.ts';
import { configurationsWith, type LiveWebhookConfiguration } from '../observe/webhooks.ts';
import { desiredReleaseFor, renderInputOf } from '../render/desired.ts';
import { onHelmError } from '../render/risky-objects.ts';
import type { ClusterServices } from '../services.ts';
import type { StepAction } from '../spec/actions.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import { successorTestOf } from './successors.ts';

interface RemovalContext {
  readonly request: ReleaseRequest;
  readonly action: StepAction;
  readonly services: ClusterServices;
}

/** Returns a function that removes a failing webhook of the owner's, if the version being delivered does not have it. */
export function droppedWebhookRemover(removal: RemovalContext): (webhook: FailedWebhook) => Promise<void> {
  const underWay = new Map<string, Promise<void>>();
  return (webhook) => {
    const key = JSON.stringify(webhook);
    const removing = underWay.get(key) ?? removeIfDropped(webhook, removal);
    underWay.set(key, removing);
    return removing.catch((error) => {
      underWay.delete(key);
      // The write that failed is repeated, and so is this removal.
      if (!hasStatus(error, 403, 404, 409)) throw error;
    });
  };
}

async function removeIfDropped(webhook: FailedWebhook, removal: RemovalContext): Promise<void> {
  const { kube, signal } = removal.services;
  for (const { path, live } of await configurationsWith(webhook, removal.services)) {
    const target = await targetObjectsBeside(live, removal);
    if (!target) continue;
    const { uid, resourceVersion } = live.metadata;
    const next = target.find((each) => refersTo(objectNameOf(each), objectNameOf(live)));
    const isNamed = ({ name }: { name?: string }): boolean => name === webhook.name;
    if (!next) {
      if (await mayDelete(live, removal))
        await kube.client.call('DELETE', path, { body: { preconditions: { uid, resourceVersion } }, signal });
    } else if (!(Object(next).webhooks ?? []).some(isNamed)) {
      await kube.client.call('PATCH', path, {
        body: { metadata: { resourceVersion }, webhooks: [{ name: webhook.name, $patch: 'delete' }] },
        contentType: 'application/strategic-merge-patch+json',
        query: { fieldManager: 'sluice' },
        signal,
      });
    }
  }
}

/**
 * Returns the objects that the release or the manifests which own this configuration are to have, or undefined if that
 * is not known.
 */
async function targetObjectsBeside(
  live: LiveWebhookConfiguration,
  removal: RemovalContext,
): Promise<readonly RenderedObject[] | undefined> {
  const { request } = removal;
  const { release } = ownerMarksOf(live);
  if (release)
    return releaseKey(release) in (request.checkpoint?.releases ?? {}) ? objectsOf(release, removal) : undefined;
  const isApplied = request.ownedObjects?.inventory.some((each) => refersTo(each, objectNameOf(live)));
  return isApplied ? (request.ownedObjects?.wanted() as RenderedObject[]) : undefined;
}

async function objectsOf(
  release: ReleaseName,
  { request, action, services }: RemovalContext,
): Promise<RenderedObject[] | undefined> {
  const { context, kube, helm, signal } = services;
  const key = releaseKey(release);
  if (action.verb === 'rollback' && releaseKey(action.release) === key) {
    const record = await readRecord(kube.client, release, { version: action.to }, signal);
    return record && parseManifest(record.manifest ?? '');
  }
  const resolved = request.releases.find((each) => releaseKey(each) === key);
  // An upgrade may be to a step of `maxVersionStep`, and not yet to what the revision has.
  const desired =
    action.verb === 'upgrade' && releaseKey(action.release) === key
      ? action.desired
      : resolved && (await desiredReleaseFor(resolved, request.cluster, request.secrets));
  if (!desired)
    return withdrawalOfRelease(request, release, request.checkpoint?.releases[key]) === 'Uninstall' ? [] : undefined;
  const rendering = await renderInputOf(release, desired, context.content);
  const flags = ['--is-upgrade', ...capabilityFlags(await readCatalog(kube.client, signal))];
  return helm.template(rendering, signal, flags).then(
    parseManifest,
    onHelmError(async () => undefined),
  );
}

/** Returns whether the delivery would delete the configuration in the end anyway. */
async function mayDelete(live: LiveWebhookConfiguration, { request, services }: RemovalContext): Promise<boolean> {
  const object = objectNameOf(live);
  const { release, isAdopted } = ownerMarksOf(live);
  if (await successorTestOf(request, services)(object)) return false;
  if (!release) {
    const seen = await toObservedObject({ object }, live, undefined, services);
    return request.ownedObjects?.wouldPrune(seen) ?? false;
  }
  const isKept = live.metadata.annotations?.['helm.sh/resource-policy'] === 'keep' || isHook(live);
  return !isKept && (!isAdopted || request.settings.onWithdraw === 'Uninstall');
}
