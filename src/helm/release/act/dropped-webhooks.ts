// A failing webhook can refuse the very writes that lead to a version without it. helm and the manifests would remove
// it only after those writes, so it is removed as soon as it fails one.

import { manifestsFor } from '../../../changes/addon/decide/desired.ts';
import { fateOfObject } from '../../../changes/addon/decide/manifests.ts';
import { refersTo, releaseKey } from '../../../changes/addon/spec/claims.ts';
import { objectNameOf } from '../../../changes/addon/spec/manifest-source.ts';
import type { AddonAction, AddonRequest, AddonTools } from '../../../changes/addon/spec/types.ts';
import { hasStatus } from '../../../kube/client/client.ts';
import type { FailedWebhook } from '../../../kube/client/faults.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { readCatalog } from '../../../kube/discovery/catalog.ts';
import { isHook, parseManifest, type RenderedObject } from '../../manifest.ts';
import { toObservedObject } from '../../objects/read.ts';
import { ownerMarksOf } from '../../objects/spec/marks.ts';
import { capabilityFlags } from '../../program/client.ts';
import { type ReleaseName, readRecord } from '../../storage/records.ts';
import { withdrawalOfRelease } from '../decide/release-state.ts';
import { configurationsWith, type LiveWebhookConfiguration } from '../observe/webhooks.ts';
import { desiredReleaseFor, renderInputOf } from '../render/desired.ts';
import { onHelmError } from '../render/risky-objects.ts';
import { successorsOf } from './successors.ts';

interface Scene {
  readonly request: AddonRequest;
  readonly action: AddonAction;
  readonly tools: AddonTools & KubeSession;
}

/** Gives a function that removes a failing webhook of the addon, if the version being delivered does not have it. */
export function droppedWebhookRemover(scene: Scene): (webhook: FailedWebhook) => Promise<void> {
  const removals = new Map<string, Promise<void>>();
  return (webhook) => {
    const key = JSON.stringify(webhook);
    const removal = removals.get(key) ?? removeIfDropped(webhook, scene);
    removals.set(key, removal);
    return removal.catch((error) => {
      removals.delete(key);
      // The write that failed is repeated, and so is this.
      if (!hasStatus(error, 403, 404, 409)) throw error;
    });
  };
}

async function removeIfDropped(webhook: FailedWebhook, scene: Scene): Promise<void> {
  const { kube, signal } = scene.tools;
  for (const { path, live } of await configurationsWith(webhook, scene.tools)) {
    const target = await targetObjectsBeside(live, scene);
    if (!target) continue;
    const { uid, resourceVersion } = live.metadata;
    const next = target.find((each) => refersTo(objectNameOf(each), objectNameOf(live)));
    const isNamed = ({ name }: { name?: string }): boolean => name === webhook.name;
    if (!next) {
      if (await mayDelete(live, scene))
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

/** What the release or the manifests that have this configuration are to have. Undefined if that is not known. */
async function targetObjectsBeside(
  live: LiveWebhookConfiguration,
  scene: Scene,
): Promise<readonly RenderedObject[] | undefined> {
  const { request } = scene;
  const { release } = ownerMarksOf(live);
  if (release)
    return releaseKey(release) in (request.checkpoint?.releases ?? {}) ? objectsOf(release, scene) : undefined;
  const isApplied = request.checkpoint?.objects?.some((each) => refersTo(each, objectNameOf(live)));
  return isApplied ? (manifestsFor(request.content, request.cluster) as RenderedObject[]) : undefined;
}

async function objectsOf(
  release: ReleaseName,
  { request, action, tools }: Scene,
): Promise<RenderedObject[] | undefined> {
  const { context, kube, releases, signal } = tools;
  const key = releaseKey(release);
  if (action.verb === 'rollback' && releaseKey(action.release) === key) {
    const record = await readRecord(kube.client, release, { version: action.to }, signal);
    return record && parseManifest(record.manifest ?? '');
  }
  const frozen = request.content?.releases.find((each) => releaseKey(each) === key);
  if (!frozen)
    return withdrawalOfRelease(request, release, request.checkpoint?.releases[key]) === 'Uninstall' ? [] : undefined;
  const rendering = await renderInputOf(
    release,
    await desiredReleaseFor(frozen, request.cluster, request.secrets),
    context.content,
  );
  const flags = ['--is-upgrade', ...capabilityFlags(await readCatalog(kube.client, signal))];
  return releases.template(rendering, signal, flags).then(
    parseManifest,
    onHelmError(async () => undefined),
  );
}

/** Only what the delivery would delete in the end anyway. */
async function mayDelete(live: LiveWebhookConfiguration, { request, tools }: Scene): Promise<boolean> {
  const object = objectNameOf(live);
  const { release, isAdopted } = ownerMarksOf(live);
  if (await successorsOf(request, tools)(object)) return false;
  if (!release) {
    const seen = await toObservedObject({ object }, live, undefined, tools);
    return fateOfObject(request, seen, request.target.intent === 'Withdraw') === 'Delete';
  }
  const isKept = live.metadata.annotations?.['helm.sh/resource-policy'] === 'keep' || isHook(live);
  return !isKept && (!isAdopted || request.spec.onWithdraw === 'Uninstall');
}
